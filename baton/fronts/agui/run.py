"""One AG-UI run. Nothing is held once it ends: an interrupt is only a review that waits in the store.

A message is taken while an interrupt is open, since a review may wait for days. If the transcript lacks
Baton's tool calls, a message with a new id is still acted on, unless it is `/approve`.
"""

import json
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from uuid import uuid4

from ag_ui.core import (
    BaseEvent,
    CustomEvent,
    ResumeEntry,
    RunAgentInput,
    RunErrorEvent,
    RunFinishedEvent,
    RunFinishedInterruptOutcome,
    RunFinishedSuccessOutcome,
    RunStartedEvent,
    StepFinishedEvent,
    StepStartedEvent,
    SubagentErrorEvent,
    SubagentFinishedEvent,
    SubagentStartedEvent,
    TextMessageContentEvent,
    TextMessageEndEvent,
    TextMessageStartEvent,
    TextPart,
    UserMessage,
)

from baton import replies
from baton.desk import Desk
from baton.errors import BatonError, InvalidInput, NewWarning, Refused, StoreError
from baton.fronts import attachments, markdown, reply_lines, retries
from baton.fronts.agui import interrupts
from baton.records import Draft, Event, Turn, User

MAX_RESUMES = 20
APPROVAL_NOT_RUN = "Your /approve was not run, as it may be an old message. Send it again by itself."


@dataclass
class Run:
    desk: Desk
    user: User
    conversation: str
    asked: RunAgentInput
    link: markdown.Linker
    _touched: dict[str, Draft] = field(default_factory=dict)
    _for_review: set[str] = field(default_factory=set)
    _suggestions: list[str] = field(default_factory=list)

    async def events(self) -> AsyncIterator[BaseEvent]:
        yield RunStartedEvent(thread_id=self.asked.thread_id, run_id=self.asked.run_id)
        try:
            async for event in self._work():
                yield event
            async for event in self._finish():
                yield event
        except StoreError:
            # Its message names the database, so it goes to the log, and the stream is cut.
            raise
        except BatonError as error:
            yield RunErrorEvent(code=error.code, message=markdown.text(str(error)))

    async def _work(self) -> AsyncIterator[BaseEvent]:
        resume = self.asked.resume or []
        if len(resume) > MAX_RESUMES:
            raise InvalidInput(f"A run can answer at most {MAX_RESUMES} interrupts.")
        unanswered = self._unanswered()
        if not (resume or unanswered):
            raise InvalidInput("The last message must have the role user, unless the run has a resume.")
        alone = len(resume) == 1 and not await self._any_unread(unanswered)
        for entry in resume:
            async for event in self._resume(entry, alone=alone):
                yield event
        if unanswered:
            async for event in self._message(unanswered[-1], unanswered[:-1]):
                yield event

    def _unanswered(self) -> list[UserMessage]:
        """The person's messages since the last reply. With a resume, a client may add results after them."""
        silent = ("system", "developer", *(("tool", "activity", "reasoning") if self.asked.resume else ()))
        spoken = [message for message in self.asked.messages if message.role not in silent]
        latest = list(takewhile(lambda message: message.role == "user", reversed(spoken)))
        return [message for message in reversed(latest) if isinstance(message, UserMessage)]

    async def _any_unread(self, messages: list[UserMessage]) -> bool:
        words = [attachments.own_words(_text(message)) for message in messages]
        return await retries.any_unread(self.desk, self.user, self.conversation, words)

    async def _message(self, message: UserMessage, before: list[UserMessage]) -> AsyncIterator[BaseEvent]:
        words = attachments.required_words(_text(message))
        answered = [entry.interrupt_id for entry in self.asked.resume or []]
        # A client that sends no tool calls back does not show whether its message came after them.
        may_be_old = not all(interrupts.calls_for(ref, self.asked.messages) for ref in answered)
        if may_be_old and words.lower().startswith("/approve"):
            if await self._any_unread([message]):
                for event in _say([APPROVAL_NOT_RUN]):
                    yield event
            return
        key = json.dumps([self.conversation, message.id, words])
        submitted = await retries.submit(self.desk, self.user, words, self.conversation, key)
        if may_be_old and submitted.is_repeat and _led_to(submitted.turn, answered):
            return
        notes = [attachments.NOT_READ] if _has_attachments(message) else []
        notes += [retries.ONLY_THE_LAST] if await self._any_unread(before) else []
        async for event in self._turn(submitted.turn, notes):
            yield event

    async def _resume(self, entry: ResumeEntry, *, alone: bool) -> AsyncIterator[BaseEvent]:
        seen = interrupts.warnings_shown(entry.interrupt_id, self.asked.messages)
        try:
            outcome = await interrupts.apply_answer(self.desk, self.user, entry, seen)
        except (InvalidInput, Refused) as refusal:
            if alone:
                raise
            # RUN_ERROR would say that nothing changed, though the other answers, or the message, count.
            outcome = await interrupts.refused(self.desk, self.user, entry, refusal)
            self._for_review.add(entry.interrupt_id)
        yield interrupts.result(entry.interrupt_id, outcome, self.asked.messages)
        parts = [markdown.text(outcome.error.message)] if outcome.error else []
        if draft := outcome.draft:
            self._touched[draft.id] = draft
            if draft.ref != entry.interrupt_id or (outcome.error and outcome.error.code == NewWarning.code):
                self._for_review.add(draft.ref)
                parts.append(markdown.draft(draft, self.link))
            parts.append(markdown.text(replies.state(draft)))
        if interrupts.loses_note(entry, outcome):
            parts.append(replies.NOTE_NOT_KEPT)
        for event in _say(parts):
            yield event
        if draft and draft.call and (after := await self.desk.turn_after(self.user, draft.ref, wait=False)):
            async for event in self._turn(after, [], decided=draft):
                yield event

    async def _turn(
        self, turn: Turn, notes: list[str], decided: Draft | None = None
    ) -> AsyncIterator[BaseEvent]:
        """`decided` is the call that the turn goes on from. That decision counts, even if the turn fails."""
        steps = StepTranslator()
        async for logged in self.desk.follow(self.user, turn.id):
            for event in steps.translate(logged):
                yield event
        turn = await self.desk.turn(self.user, turn.id)
        if decided:
            turn = reply_lines.without_state(turn, decided)
        elif turn.error:
            raise BatonError(turn.reply, code=turn.error.code)
        # A version that is only shown must not displace one that this run is to ask about.
        self._touched = {draft.id: draft for draft in turn.drafts} | self._touched
        self._touched |= {draft.id: draft for draft in turn.for_review}
        self._for_review |= {draft.ref for draft in turn.for_review}
        self._suggestions = turn.suggestions
        for event in _say([markdown.turn(turn, self.link), *notes], steps.holder):
            yield event

    async def _finish(self) -> AsyncIterator[BaseEvent]:
        waiting = []
        for draft in (draft for draft in self._touched.values() if draft.ref in self._for_review):
            choices = await self.desk.choices(self.user, draft.ref)
            if choices.may_approve:
                waiting.append(interrupts.interrupt(draft, self.asked.messages, self.link))
                for event in interrupts.call(draft, waiting[-1]):
                    yield event
            elif choices.why_not:
                for event in _say([markdown.text(f"{draft.ref}: {choices.why_not}")]):
                    yield event
        drafts = [draft.model_dump(mode="json") for draft in self._touched.values()]
        yield RunFinishedEvent(
            thread_id=self.asked.thread_id,
            run_id=self.asked.run_id,
            result={"conversation": self.conversation, "drafts": drafts, "suggestions": self._suggestions},
            outcome=RunFinishedInterruptOutcome(interrupts=waiting)
            if waiting
            else RunFinishedSuccessOutcome(),
        )


def _led_to(turn: Turn, refs: list[str]) -> bool:
    """Whether the turn asked about one of these versions, or an earlier one that was edited into it."""
    versions = (ref.partition("@") for ref in refs)
    return any(
        draft.id == id and number.isdecimal() and draft.version <= int(number)
        for id, _, number in versions
        for draft in turn.for_review
    )


def _say(paragraphs: list[str], agent: str | None = None) -> Iterator[BaseEvent]:
    if not any(paragraphs):
        return
    message_id = str(uuid4())
    yield TextMessageStartEvent(message_id=message_id, role="assistant", name=agent)
    yield TextMessageContentEvent(message_id=message_id, delta="\n\n".join(paragraphs))
    yield TextMessageEndEvent(message_id=message_id)


def _text(message: UserMessage) -> str:
    if isinstance(message.content, str):
        return message.content
    return "\n".join(part.text for part in message.content if isinstance(part, TextPart))


def _has_attachments(message: UserMessage) -> bool:
    parts = [] if isinstance(message.content, str) else message.content
    return attachments.found_in(_text(message)) or not all(isinstance(part, TextPart) for part in parts)


class StepTranslator:
    """A turn's log as AG-UI events: an agent is a step, and one that is called as a tool a subagent.

    The log says only when an agent starts, so this keeps track of what is still to be closed.
    """

    def __init__(self) -> None:
        self.holder: str | None = None
        self._subagent: str | None = None

    def translate(self, event: Event) -> Iterator[BaseEvent]:
        if event.type == "step_start" and event.parent_step_id:
            yield from self._close_subagent()
            self._subagent = event.step_id
            doing = markdown.text(event.data["doing"])
            yield SubagentStartedEvent(subagent_run_id=event.step_id, name=event.agent, description=doing)
        elif event.type == "step_start":
            yield from self._close()
            self.holder = event.agent
            yield StepStartedEvent(step_name=event.agent)
        elif event.type == "wait":
            yield CustomEvent(name="wait", value={"doing": markdown.text(event.data["doing"])})
        elif event.type == "llm_call" and "passed_to" in event.data:
            return
        elif event.type == "llm_call" and event.status == "failed" and self._subagent:
            failed, self._subagent = self._subagent, None
            yield SubagentErrorEvent(subagent_run_id=failed, message=markdown.text(event.data["error"]))
        elif event.type == "turn_end":
            yield from self._close()

    def _close(self) -> Iterator[BaseEvent]:
        yield from self._close_subagent()
        if self.holder:
            yield StepFinishedEvent(step_name=self.holder)

    def _close_subagent(self) -> Iterator[BaseEvent]:
        if self._subagent:
            yield SubagentFinishedEvent(subagent_run_id=self._subagent)
            self._subagent = None
