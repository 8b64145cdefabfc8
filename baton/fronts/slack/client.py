"""The calls that Baton makes to Slack's Web API."""

from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException

from slack_bolt.authorization import AuthorizeResult
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError

from baton.errors import BatonError
from baton.fronts.slack.messages import Block, Message
from baton.fronts.slack.watches import Place, Posted

TIMEOUT_SECONDS = 10
UNREACHABLE = "unreachable"


class SlackError(BatonError):
    """A call failed. `reason` is Slack's word for it, and `wait` the pause that Slack asks for."""

    code = "slack_failed"

    def __init__(self, doing: str, reason: str, wait: float = 0) -> None:
        super().__init__(f"Slack could not {doing}: {reason}.")
        self.reason, self.wait = reason, wait


class SlackClient:
    def __init__(self, api_url: str, bot_token: str) -> None:
        self._token = bot_token
        self._bot: AuthorizeResult | None = None
        # The client's own retry, after a lost connection, could post twice.
        self.client = WebClient(base_url=api_url, timeout=TIMEOUT_SECONDS, retry_handlers=[])

    def bot(self) -> AuthorizeResult:
        """Who Baton is in Slack. It is asked only until Slack has answered."""
        if self._bot is None:
            with as_slack_error("accept slack.bot_token"):
                answer = self.client.auth_test(token=self._token)
            self._bot = AuthorizeResult.from_auth_test_response(
                auth_test_response=answer, bot_token=self._token
            )
        return self._bot

    def check_app_token(self, app_token: str) -> None:
        with as_slack_error("accept slack.app_token"):
            self.client.apps_connections_open(app_token=app_token)

    def post(self, place: Place, message: Message) -> Posted:
        with as_slack_error(f"post in {place.channel}"):
            answer = self.client.chat_postMessage(
                token=self._token,
                channel=place.channel,
                thread_ts=place.thread,
                text=message.text,
                blocks=message.blocks,
                mrkdwn=False,
                parse="none",
                unfurl_links=False,
                unfurl_media=False,
            )
        return Posted(channel=answer["channel"], ts=answer["ts"], digest=message.digest)

    def replace(self, posted: Posted, message: Message) -> Posted:
        with as_slack_error(f"update a message in {posted.channel}"):
            self.client.chat_update(
                token=self._token,
                channel=posted.channel,
                ts=posted.ts,
                text=message.text,
                blocks=message.blocks,
                parse="none",
            )
        return posted.model_copy(update={"digest": message.digest})

    def post_ephemeral(self, place: Place, slack_id: str, message: Message) -> None:
        """Post a message that only this user sees."""
        with as_slack_error(f"answer {slack_id} in {place.channel}"):
            self.client.chat_postEphemeral(
                token=self._token,
                channel=place.channel,
                thread_ts=place.thread,
                user=slack_id,
                text=message.text,
                blocks=message.blocks,
                parse="none",
            )

    def open_form(self, trigger: str, form: Block) -> None:
        with as_slack_error("open the form"):
            self.client.views_open(token=self._token, trigger_id=trigger, view=form)


@contextmanager
def as_slack_error(doing: str) -> Iterator[None]:
    try:
        yield
    except SlackApiError as error:
        response = error.response
        if response.status_code >= 500:
            raise SlackError(doing, UNREACHABLE) from error
        wait = float(response.headers.get("Retry-After") or response.headers.get("retry-after") or 0)
        raise SlackError(doing, response.get("error", UNREACHABLE), wait) from error
    except (OSError, HTTPException) as error:
        raise SlackError(doing, UNREACHABLE) from error
