"""The two screens of a conversation, the chat and the timeline, and its events grouped by turn for them."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Annotated

from fastapi import Form, Response

from baton import replies
from baton.desk import BlockingDesk
from baton.errors import BatonError, InvalidInput, Refused
from baton.fronts import checking, reply_lines
from baton.fronts.console import conversations
from baton.fronts.console.cards import Card, card
from baton.fronts.console.conversations import Skip
from baton.fronts.console.pages import CurrentVisit, Visit, page_router, url
from baton.records import Action, Draft, Event, Turn, User, draft_id

TURNS_A_PAGE = 20

Text = Annotated[str, Form()]

router = page_router()


@dataclass(frozen=True)
class Bar:
    """One row of the waterfall. `start` and `width` are percentages of the turn."""

    event: Event
    milliseconds: float
    start: float
    width: float


@dataclass(frozen=True)
class TurnLog:
    """A turn with its events, and what people and the mail did between it and the next.

    `call` is the tool's call that the turn goes on from. If there is one, no person wrote the message.
    `being_checked` is the text that the approver has now.
    """

    turn: Turn
    events: list[Event]
    afterwards: list[Event]
    call: Draft | None
    being_checked: str | None = None

    @property
    def message(self) -> Event:
        return self.events[0]

    @property
    def by_hand(self) -> list[str]:
        """The refs of the versions that people made after it, by editing or reopening."""
        reviews = (event.data for event in self.afterwards if event.type == "human_approval")
        return [review["ref"] for review in reviews if review["action"] == "opened"]

    @property
    def out_of_sight(self) -> list[str]:
        """The refs that it ended with, and that the reader may no longer see."""
        named = self.events[-1].data.get("refs", [])
        return [ref for ref in named if all(draft.ref != ref for draft in self.turn.drafts)]

    @property
    def reports_call(self) -> bool:
        """Whether the reply gives the state that the call still has."""
        return self.call is not None and replies.state(self.call) in self.turn.reply

    @property
    def answer(self) -> Turn:
        """The turn without that report, which is shown apart, as a tool's result is outside text."""
        return reply_lines.without_state(self.turn, self.call) if self.call else self.turn

    @property
    def steps(self) -> list[Event]:
        return [event for event in self.events if event.type == "step_start"]

    @property
    def doing(self) -> str | None:
        """What a running turn is at. A wait lasts until the next event."""
        current = self.events[-1:] if self.events[-1].type == "wait" else self.steps
        return current[-1].data["doing"] if current else None

    @property
    def milliseconds(self) -> float:
        return self._at(self.events[-1])

    def bars(self) -> list[Bar]:
        # An agent holds the baton until the next takes it. Any other event is logged as it ends.
        ends = dict(zip((step.seq for step in self.steps), [*self.steps[1:], self.events[-1]], strict=False))
        scale, bars = 100 / max(self.milliseconds, 1), []
        for event in self.events:
            if event.type not in ("message", "turn_end"):
                start = max(self._at(event) - event.elapsed_ms, 0)
                length = self._at(ends[event.seq]) - start if event.seq in ends else event.elapsed_ms
                bars.append(Bar(event, length, round(start * scale, 2), round(length * scale, 2)))
        return bars

    def _at(self, event: Event) -> float:
        return (event.created_at - self.message.created_at) / timedelta(milliseconds=1)


@dataclass(frozen=True)
class ConversationPage:
    """A page of a conversation. `earlier` is the `before` of the page that precedes it."""

    exchanges: list[TurnLog]
    earlier: int | None
    last_seq: int
    owner: str | None

    def has_run(self, exchange: TurnLog) -> list[str]:
        """Those of its suggestions that have been sent since."""
        later = [one.message.data["text"] for one in self.exchanges if one.message.seq > exchange.message.seq]
        return [command for command in exchange.turn.suggestions if command in later]

    def action_of(self, ref: str) -> Action:
        """What approving a draft does, as far as this page's turns show."""
        drafts = (draft for one in self.exchanges for draft in one.turn.drafts)
        return next((draft.action for draft in drafts if draft.id == draft_id(ref)), "email")


def _read_page(
    desk: BlockingDesk, user: User, conversation: str, before: int | None, since: int = 0, full: bool = False
) -> ConversationPage:
    """The last turns before the event `before` or, for a page that is open, all from the event `since` on."""
    events = desk.timeline(user, conversation)
    starts = [
        event.seq for event in events if event.type == "message" and not (before and event.seq >= before)
    ]
    shown = [seq for seq in starts if seq >= since] if since else starts[-TURNS_A_PAGE:]
    first = min(shown, default=1)
    owner = owner_of(events)
    if full:
        events = desk.timeline(user, conversation, full=True, after=first - 1)
    return ConversationPage(
        exchanges=_by_turn(desk, user, events, shown),
        earlier=first if len(starts) > len(shown) else None,
        last_seq=events[-1].seq if events else 0,
        owner=owner,
    )


def owner_of(events: Sequence[Event]) -> str | None:
    """The conversation's owner, who is the sender of its first message."""
    return events[0].data.get("user") if events else None


def continuation(visit: Visit, draft: Draft) -> str | None:
    """The address of the turn in which an agent goes on from this call, if there is one."""
    if not draft.call or draft.status == "pending":
        return None
    events = visit.desk.timeline(visit.user, draft.conversation)
    newest_first = [event for event in reversed(events) if event.type == "message"]
    for later, message in enumerate(newest_first):
        if message.data.get("resumes") == draft.ref:
            before = message.seq + 1 if later >= TURNS_A_PAGE else None
            return f"{url(visit.request, f'/chat/{draft.conversation}', before=before)}#turn-{message.turn}"
    return None


def _by_turn(desk: BlockingDesk, user: User, events: Sequence[Event], starts: Sequence[int]) -> list[TurnLog]:
    exchanges: dict[str | None, TurnLog] = {}
    latest = None
    for event in events:
        if event.type == "message":
            latest = event.turn
            if event.turn and event.seq in starts:
                call = desk.show(user, ref) if (ref := event.data.get("resumes")) else None
                exchanges[event.turn] = TurnLog(desk.turn(user, event.turn), [], [], call)
        if exchange := exchanges.get(event.turn or latest):
            (exchange.events if event.turn else exchange.afterwards).append(event)
    return [
        one if one.turn.ended else replace(one, being_checked=checking.text_of(desk, user, one.events))
        for one in exchanges.values()
    ]


@router.get("/chat")
@router.get("/chat/{conversation}")
def chat(
    visit: CurrentVisit, conversation: str = "", before: int | None = None, skip: Skip = 0, since: int = 0
) -> Response:
    return _chat(visit, conversation, before, skip, since=since)


@router.post("/chat")
@router.post("/chat/{conversation}")
def say(visit: CurrentVisit, conversation: str = "", text: Text = "", key: Text = "") -> Response:
    # After a lost response, or the Back button, the form's key comes again with whatever was typed next.
    once = f"{key} {text}" if key else None
    try:
        turn = visit.desk.chat(visit.user, text, conversation or None, key=once, wait=False)
    except (InvalidInput, Refused) as error:
        return _chat(visit, conversation, problem=error, typed=text)
    return visit.redirect(f"/chat/{turn.conversation}")


@router.post("/turns/{turn}/cancel")
def cancel(visit: CurrentVisit, turn: str) -> Response:
    return visit.redirect(f"/chat/{visit.desk.cancel(visit.user, turn).conversation}")


@router.post("/turns/{turn}/retry")
def retry(visit: CurrentVisit, turn: str) -> Response:
    return visit.redirect(f"/chat/{visit.desk.try_again(visit.user, turn, wait=False).conversation}")


@router.get("/timeline")
def latest_timeline(visit: CurrentVisit) -> Response:
    if conversation := visit.desk.latest_conversation(visit.user):
        return visit.redirect(f"/timeline/{conversation}")
    return visit.page("timeline.html", conversation="", thread=None, **conversations.listing(visit, 0))


@router.get("/timeline/{conversation}")
def timeline(visit: CurrentVisit, conversation: str, before: int | None = None, skip: Skip = 0) -> Response:
    thread = _read_page(visit.desk, visit.user, conversation, before, full=True)
    return visit.page(
        "timeline.html", conversation=conversation, thread=thread, **conversations.listing(visit, skip)
    )


def _cards(visit: Visit, exchanges: Sequence[TurnLog]) -> dict[str, list[Card]]:
    """For each turn: its own drafts, then the versions made by hand after it that no turn shows."""
    of_turns = {draft.ref for one in exchanges for draft in one.turn.drafts}
    cards = {}
    for one in exchanges:
        by_hand = [visit.desk.show(visit.user, ref) for ref in one.by_hand if ref not in of_turns]
        cards[one.turn.id] = [card(visit, draft) for draft in (*one.turn.drafts, *by_hand)]
    return cards


def _chat(
    visit: Visit,
    conversation: str,
    before: int | None = None,
    skip: int = 0,
    problem: BatonError | None = None,
    typed: str = "",
    since: int = 0,
) -> Response:
    thread = _read_page(visit.desk, visit.user, conversation, before, since) if conversation else None
    return visit.page(
        "chat.html",
        problem,
        conversation=conversation,
        thread=thread,
        cards=_cards(visit, thread.exchanges if thread else []),
        turn_choices=partial(visit.desk.turn_choices, visit.user),
        before=before,
        typed=typed,
        key=secrets.token_urlsafe(),
        settings=visit.desk.settings,
        **conversations.listing(visit, skip),
    )
