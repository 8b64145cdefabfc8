"""Where each version is shown in Slack, and what its author should be told."""

from sqlalchemy.orm import Session

from baton.delivery import calls, outcomes
from baton.delivery.outcomes import Outcome
from baton.fronts.slack import watches
from baton.fronts.slack.watches import Place, Posted, Watch
from baton.persistence import drafts, state
from baton.persistence.tables import ConversationRow, ReceivedRow, StateRow, VersionRow
from baton.records import WENT_WRONG, Draft, Record, User
from baton.requests import private_key
from baton.review import warnings


class Card(Record):
    """A place where a version is to be shown, and the message there once it exists."""

    place: Place
    posted: Posted | None = None

    def serves(self, place: Place) -> bool:
        heads_it = self.posted and (self.posted.channel, self.posted.ts) == (place.channel, place.thread)
        return self.place == place or bool(heads_it)


class Shown(Record):
    """A version's cards, the notices and turns that followed it, and what has come back since it was sent."""

    cards: list[Card] = []
    told: list[str] = []
    came_back: dict[str, Outcome] = {}


class Notice(Record):
    """News for a draft's author. `key` tells it from other news of the same version."""

    key: str
    slack_id: str
    will_retry: bool
    outcome: Outcome | None = None


class Update(Record):
    """A version as it now stands, where it is shown, and what its author has yet to hear."""

    draft: Draft
    cards: list[Card]
    notices: list[Notice]
    outcomes: list[Outcome]


def shown(session: Session, ref: str) -> Shown:
    return Shown.model_validate(state.get(session, _name(ref)))


def remember(session: Session, ref: str, **changes: object) -> None:
    value = shown(session, ref).model_copy(update=changes).model_dump(exclude_defaults=True)
    session.merge(StateRow(name=_name(ref), value=value))


def show(session: Session, version: VersionRow, places: list[Place]) -> list[Watch]:
    """Add a card in each place that has none, and watch the version if anyone in Slack cares."""
    cards = shown(session, version.ref).cards
    if new := [Card(place=place) for place in places if not any(card.serves(place) for card in cards)]:
        remember(session, version.ref, cards=cards + new)
    if not (cards or new or version.draft.author.slack_id):
        return []
    watch = Watch(kind="version", subject=version.ref, conversation=version.draft.conversation_id)
    watches.wake(session, watch)
    return [watch]


def opened(session: Session, version: VersionRow, review_channel: str | None) -> list[Watch]:
    """A new version goes to the review channel, and to each thread that shows the one it replaces."""
    places, woken = [], []
    if version.parent_id:
        parent = session.get_one(VersionRow, version.parent_id)
        places = [card.place for card in shown(session, parent.ref).cards if card.place.thread]
        woken = show(session, parent, [])
    if review_channel and version.review.status == "pending":
        places.append(Place(channel=review_channel))
    return woken + (show(session, version, places) if places else [])


def answered(session: Session, received: int) -> list[Watch]:
    """Mail has come in about a version, so its cards change and its author is told."""
    version = session.get_one(ReceivedRow, received).version
    known = shown(session, version.ref)
    if not (known.cards or version.draft.author.slack_id) or not (outcome := outcomes.of(session, received)):
        return []
    remember(session, version.ref, came_back=known.came_back | {f"received {received}": outcome})
    return show(session, version, [])


def update(session: Session, ref: str) -> Update:
    version, known = drafts.find(session, ref), shown(session, ref)
    # Nobody needs to be told of a review that closed before its first card could be posted.
    cards = [
        card for card in known.cards if card.posted or card.place.thread or version.review.status == "pending"
    ]
    return Update(
        draft=warnings.record(session, version),
        cards=cards,
        notices=[notice for notice in _notices(version, known) if notice.key not in known.told],
        outcomes=list(dict.fromkeys(known.came_back.values())),
    )


def going_on(session: Session, ref: str) -> list[Watch]:
    """Watch the turn in which an agent goes on from this call, whoever decided it and wherever."""
    version = drafts.find(session, ref)
    turn, place = calls.turn_after(session, version), _place_to_go_on(session, version)
    if not (turn and place and is_untold(session, ref, turn)):
        return []
    watch = Watch(kind="turn", subject=turn, conversation=version.draft.conversation_id, place=place)
    watches.wake(session, watch)
    return [watch]


def is_untold(session: Session, ref: str, turn: str) -> bool:
    """True only the first time that anyone asks about this turn after a call."""
    told, key = shown(session, ref).told, f"turn {turn}"
    if key not in told:
        remember(session, ref, told=[*told, key])
    return key not in told


def _place_to_go_on(session: Session, version: VersionRow) -> Place | None:
    """The thread in which the call was asked for or, if it was only decided in Slack, that of its card."""
    author, cards = version.draft.author, shown(session, version.ref).cards
    owner = User(id=author.id, name=author.name, auth="slack")
    key = session.get_one(ConversationRow, version.draft.conversation_id).key
    places = [card.place for card in cards if private_key(owner, card.place.key) == key]
    if any(decision.auth == "slack" for decision in version.decisions):
        places += [
            Place(channel=card.place.channel, thread=card.place.thread or card.posted.ts)
            for card in cards
            if card.posted
        ]
    return next(iter(places), None)


def is_settled(draft: Draft) -> bool:
    on_its_way = draft.delivery is not None and draft.delivery.state not in ("sent", "cancelled")
    return draft.status != "pending" and not on_its_way


def _name(ref: str) -> str:
    return f"slack:shown:{ref}"


def _notices(version: VersionRow, known: Shown) -> list[Notice]:
    author = version.draft.author
    if author.slack_id is None or author.disabled_at:
        return []
    news = [
        Notice(key=key, slack_id=author.slack_id, will_retry=False, outcome=outcome)
        for key, outcome in known.came_back.items()
    ]
    return [bad, *news] if (bad := _bad_news(version, author.slack_id)) else news


def _bad_news(version: VersionRow, slack_id: str) -> Notice | None:
    author, delivery = version.draft.author, version.delivery
    if version.review.status == "rejected" and version.review.closed_by_id != author.id:
        return Notice(key="rejected", slack_id=slack_id, will_retry=False)
    # A withdrawal or an edit cancels a delivery too, but then the version is no longer approved.
    if delivery is None or version.review.status != "approved":
        return None
    if delivery.state not in WENT_WRONG:
        return None
    will_retry = delivery.state == "failed" and delivery.due_at is not None
    key = "retrying" if will_retry else f"{delivery.state} {delivery.attempts}"
    return Notice(key=key, slack_id=slack_id, will_retry=will_retry)
