"""From Slack to the desk: messages, buttons and forms. Each is acknowledged first and acted on once."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from slack_bolt import Ack, App

from baton import replies
from baton.desk import BlockingDesk
from baton.errors import BatonError, InvalidInput, NewWarning, NotFound, Refused, StoreError
from baton.fronts import attachments
from baton.fronts.slack import markup, messages
from baton.fronts.slack.client import SlackClient, SlackError
from baton.fronts.slack.state import SlackState
from baton.fronts.slack.watches import Place
from baton.records import Draft, ProposedCall, Record, Turn, User

Payload = dict[str, Any]

WORKERS = 16
# The other subtypes are edits, deletions, joins and the like.
MESSAGE_SUBTYPES = (None, "file_share", "thread_broadcast")
EDIT_NOT_READ = "Edits are not read. Send the new wording as a new message."

logger = logging.getLogger("baton")


class Origin(Record):
    """The message that someone wrote, or pressed a button in."""

    channel: str
    ts: str
    thread_ts: str | None = None

    @property
    def thread(self) -> Place:
        return Place(channel=self.channel, thread=self.thread_ts or self.ts)

    @property
    def beside(self) -> Place:
        """Where an ephemeral message goes, as Slack shows none in a thread that has no replies yet."""
        return Place(channel=self.channel, thread=self.thread_ts)


class UserAction(Record):
    """Who did something, and where. A retry from Slack has the same `key`."""

    key: str
    slack_id: str
    origin: Origin
    typed: bool = False


class Form(Record):
    ref: str
    origin: Origin


class Listener:
    def __init__(self, desk: BlockingDesk, slack: SlackState, client: SlackClient) -> None:
        self._desk, self._slack, self._client = desk, slack, client
        self._pool = ThreadPoolExecutor(WORKERS, thread_name_prefix="slack")
        self.app = App(
            name="Baton",
            client=client.client,
            # Bolt would pass `self` to a bound method.
            authorize=lambda: client.bot(),
            # The listeners only hand work to the pool, so that a busy pool delays no acknowledgement.
            process_before_response=True,
            # The route checks the signature, as Bolt would parse the body first.
            request_verification_enabled=False,
        )
        self.app.event("app_mention")(self._on_message)
        self.app.event("message")(self._on_message)
        for button in (*messages.BUTTONS, messages.SUGGESTION, messages.EDIT):
            self.app.action(button)(self._on_button)
        self.app.view("revise")(self._on_form)
        self.app.view(messages.EDIT)(self._on_arguments)

    def close(self) -> None:
        """Finish what was acknowledged: Slack will not send it again."""
        self._pool.shutdown()

    def _on_message(self, event: Payload) -> None:
        addressed = event["type"] == "app_mention" or event.get("channel_type") == "im"
        if not addressed or "bot_id" in event:
            return
        if event.get("subtype") == "message_changed":
            self._on_change(event)
        elif event.get("subtype") in MESSAGE_SUBTYPES:
            if "edited" in event:
                self._later(_edit_action(event), partial(self._edited_mention, event))
            else:
                self._later(_message_action(event), partial(self._chat, event))

    def _on_change(self, event: Payload) -> None:
        """Say that edits are not read. Link previews and Baton's own updates also arrive as changes."""
        message, before = event.get("message", {}), event.get("previous_message", {})
        if "edited" in message and "bot_id" not in message and message.get("text") != before.get("text"):
            act = _edit_action(message | {"channel": event["channel"]})
            self._later(act, lambda _, act: self._tell_user(act, EDIT_NOT_READ))

    def _on_button(self, ack: Ack, body: Payload, action: Payload) -> None:
        ack()
        origin = Origin.model_validate(body["message"] | {"channel": body["channel"]["id"]})
        act = UserAction(key=body["trigger_id"], slack_id=body["user"]["id"], origin=origin)
        if action["action_id"] == "revise":
            self._later(act, partial(self._ask, body["trigger_id"], action["value"]))
        elif action["action_id"] == messages.EDIT:
            self._later(act, partial(self._offer_arguments, body["trigger_id"], action["value"]))
        elif action["action_id"] == messages.SUGGESTION:
            self._later(act, partial(self._run_suggestion, action["value"]))
        else:
            self._later(act, partial(self._decide, action["action_id"], action["value"]))

    def _on_form(self, ack: Ack, body: Payload, view: Payload) -> None:
        note = view["state"]["values"]["note"]["note"]["value"] or ""
        if not note.strip():
            ack(response_action="errors", errors={"note": "Say what should change."})
            return
        ack()
        form = Form.model_validate_json(view["private_metadata"])
        act = UserAction(key=view["id"], slack_id=body["user"]["id"], origin=form.origin)
        self._later(act, partial(self._revise, form.ref, note))

    def _on_arguments(self, ack: Ack, body: Payload, view: Payload) -> None:
        """Edit before the acknowledgement, as only that can keep the form open with what was typed.

        No model runs, and a repeat is refused as stale.
        """
        form, values = Form.model_validate_json(view["private_metadata"]), view["state"]["values"]
        call = None
        try:
            user = self._slack.identify(body["user"]["id"])
            call = self._call(user, form.ref)
            self._desk.edit(user, form.ref, arguments=messages.changed_arguments(call, values))
        except BatonError as error:
            ack(response_action="errors", errors=messages.form_error(call, values, _reason(error)))
        else:
            ack()

    def _later(self, act: UserAction, work: Callable[[User, UserAction], None]) -> None:
        self._pool.submit(self._once, act, work).add_done_callback(_log_failure)

    def _once(self, act: UserAction, work: Callable[[User, UserAction], None]) -> None:
        try:
            if self._slack.is_new(act.key):
                work(self._slack.identify(act.slack_id), act)
        except BatonError as error:
            self._refuse(act, _reason(error))

    def _edited_mention(self, event: Payload, user: User, act: UserAction) -> None:
        """Act on a message that an edit first addressed to Baton. Any other edit is not read."""
        if self._slack.is_new((sent := _message_action(event)).key):
            self._chat(event, user, sent)
        else:
            self._tell_user(act, EDIT_NOT_READ)

    def _chat(self, event: Payload, user: User, act: UserAction) -> None:
        if event.get("files"):
            self._tell_user(act, attachments.NOT_READ)
        text = event.get("text", "")
        message = markup.to_command(markup.typed(text, self._client.bot().bot_user_id or ""))
        if ref := markup.approved_ref(message):
            self._require_whole(user, ref)
        conversation = self._desk.start_conversation(user, act.origin.thread.key)
        self._follow(self._desk.chat(user, message, conversation, key=f"slack:{act.key}", wait=False), act)

    def _run_suggestion(self, value: str, user: User, act: UserAction) -> None:
        """Send the command as this person's message. The desk lets only the conversation's owner."""
        turn, number = value.split()
        offered = self._desk.turn(user, turn)
        command = offered.suggestions[int(number)]
        ran = self._desk.chat(user, command, offered.conversation, key=f"slack:{value}", wait=False)
        if self._slack.is_new(ran.id):
            self._follow(ran, act)
        else:
            self._tell_user(act, "You have already run that command.")

    def _decide(self, verdict: str, value: str, user: User, act: UserAction) -> None:
        ref, *seen = value.split("\n")
        decided = self._approve(user, ref, seen) if verdict == "approve" else self._desk.reject(user, ref)
        self._tell_user(act, replies.state(decided))

    def _approve(self, user: User, ref: str, seen: list[str]) -> Draft:
        self._require_whole(user, ref)
        try:
            return self._desk.approve(user, ref, seen=seen)
        except NewWarning:
            self._slack.refresh(ref)
            raise

    def _ask(self, trigger: str, ref: str, user: User, act: UserAction) -> None:
        form = Form(ref=ref, origin=act.origin)
        self._client.open_form(trigger, messages.change_form(ref, form.model_dump_json()))

    def _offer_arguments(self, trigger: str, ref: str, user: User, act: UserAction) -> None:
        metadata = Form(ref=ref, origin=act.origin).model_dump_json()
        self._client.open_form(trigger, messages.arguments_form(ref, self._call(user, ref), metadata))

    def _call(self, user: User, ref: str) -> ProposedCall:
        if call := self._desk.show(user, ref).call:
            return call
        raise InvalidInput(f"{ref} has no arguments to edit.")

    def _revise(self, ref: str, note: str, user: User, act: UserAction) -> None:
        self._follow(self._desk.revise(user, ref, note, wait=False), act)

    def _follow(self, turn: Turn, act: UserAction) -> None:
        is_new = self._slack.answer_in(act.origin.thread, turn)
        if not turn.ended:
            self._tell_user(act, "On it. The answer will be in the thread.")
        elif not is_new:
            self._tell_user(act, "That call is decided, and the agent's answer is in the thread.")

    def _require_whole(self, user: User, ref: str) -> None:
        with suppress(NotFound):  # The desk has its own words for a draft that they may not decide.
            draft = self._desk.show(user, ref)
            if draft.status == "pending" and not messages.is_whole(draft):
                raise Refused(f"{draft.ref} was not approved. {messages.CUT}")

    def _refuse(self, act: UserAction, reason: str) -> None:
        if act.typed:
            self._client.post(act.origin.thread, messages.say(reason))
        else:
            self._tell_user(act, reason)

    def _tell_user(self, act: UserAction, text: str) -> None:
        # A message that is lost must not be reported as if the work had failed.
        try:
            self._client.post_ephemeral(act.origin.beside, act.slack_id, messages.say(text))
        except SlackError as error:
            logger.warning("%s", error)


def _reason(error: BatonError) -> str:
    if not isinstance(error, StoreError):
        return markup.worded(str(error))
    # Its message names the database, and a channel may have guests.
    logger.error("%s", error)
    return "The database cannot be used just now. The server's log says why."


def _message_action(message: Payload) -> UserAction:
    origin = Origin.model_validate(message)
    return UserAction(
        key=f"{origin.channel}:{origin.ts}", slack_id=message["user"], origin=origin, typed=True
    )


def _edit_action(message: Payload) -> UserAction:
    sent = _message_action(message)
    return sent.model_copy(update={"key": f"{sent.key}:{message['edited']['ts']}"})


def _log_failure(done: Future[None]) -> None:
    if error := done.exception():
        logger.error("%s", error, exc_info=None if isinstance(error, BatonError) else error)
