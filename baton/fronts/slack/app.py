"""The Slack app: its two transports, HTTP and Socket Mode, and the threads that run with the server."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from fastapi import APIRouter, FastAPI, Request, Response
from pydantic import SecretStr
from slack_bolt.adapter.socket_mode import SocketModeHandler
from slack_bolt.adapter.starlette.handler import to_bolt_request, to_starlette_response
from slack_sdk.signature import SignatureVerifier

from baton.desk import BlockingDesk
from baton.errors import InvalidInput, NotIdentified
from baton.fronts.slack.client import UNREACHABLE, SlackClient, SlackError, as_slack_error
from baton.fronts.slack.listener import Listener
from baton.fronts.slack.poster import Poster
from baton.fronts.slack.state import SlackState
from baton.fronts.web import link
from baton.settings.sections import Slack

DEFAULT_SITE = "http://127.0.0.1:8000"
RECONNECT_SECONDS = 5
STOP_SECONDS = 10

logger = logging.getLogger("baton")


class SlackApp:
    def __init__(self, desk: BlockingDesk, settings: Slack) -> None:
        self._poll_seconds = settings.poll_seconds
        self._secret, self._app_token = _revealed(settings.signing_secret), _revealed(settings.app_token)
        if not ((bot_token := _revealed(settings.bot_token)) and (self._secret or self._app_token)):
            raise InvalidInput(
                "[slack] needs bot_token, with signing_secret (for HTTP) or app_token (for Socket Mode)."
            )
        client = SlackClient(settings.api_url, bot_token)
        _check_tokens(client, self._app_token)
        slack = SlackState(desk, settings.review_channel)
        self._listener = Listener(desk, slack, client)
        self._poster = Poster(slack, client, desk.settings.public_url or DEFAULT_SITE)
        self.router = APIRouter(lifespan=self._lifespan, include_in_schema=False)
        if self._secret:
            self.router.post("/slack/events")(self._events)

    async def _events(self, request: Request) -> Response:
        body = await request.body()
        if not SignatureVerifier(self._secret).is_valid_request(body, request.headers):
            raise NotIdentified("Slack's signature is missing, wrong or old. Check slack.signing_secret.")
        self._poster.site = link(request, "")
        try:
            signed = to_bolt_request(request, body)
        except ValueError as error:
            raise InvalidInput(f"The body is not one of Slack's: {error}") from error
        return to_starlette_response(await asyncio.to_thread(self._listener.app.dispatch, signed))

    @asynccontextmanager
    async def _lifespan(self, app: FastAPI) -> AsyncIterator[None]:
        self._poster.site = app.state.desk.settings.public_url or app.state.url or DEFAULT_SITE
        stop = threading.Event()
        loops = [self._post, self._hold_socket] if self._app_token else [self._post]
        threads = [threading.Thread(target=loop, args=(stop,), daemon=True) for loop in loops]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            for thread in threads:
                await asyncio.to_thread(thread.join, STOP_SECONDS)
            await asyncio.to_thread(self._listener.close)

    def _post(self, stop: threading.Event) -> None:
        while not stop.wait(self._poll_seconds):
            try:
                self._poster.catch_up(stop)
            except Exception as error:  # It outlives any one fault, such as a database restart.
                logger.warning("Posting to Slack failed: %s", error)

    def _hold_socket(self, stop: threading.Event) -> None:
        """Connect in Socket Mode, retrying until it works. After that the client reconnects by itself."""
        with closing(SocketModeHandler(self._listener.app, self._app_token).client) as socket:
            while not stop.is_set():
                try:
                    with as_slack_error("open Socket Mode"):
                        socket.connect()
                    stop.wait()
                except SlackError as error:
                    logger.warning("%s It will be tried again.", error)
                    stop.wait(RECONNECT_SECONDS)


def _check_tokens(client: SlackClient, app_token: str) -> None:
    """Refuse to start with a wrong token. An outage at Slack is only logged."""
    try:
        client.bot()
        if app_token:
            client.check_app_token(app_token)
    except SlackError as error:
        if error.reason != UNREACHABLE and not error.wait:
            raise InvalidInput(f"{error} Copy it again from the app's settings in Slack.") from error
        logger.warning("%s It will be tried again.", error)


def _revealed(secret: SecretStr | None) -> str:
    return secret.get_secret_value().strip() if secret else ""
