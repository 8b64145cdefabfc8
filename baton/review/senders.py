"""Whom a draft is from."""

from baton import next_steps
from baton.errors import InvalidInput, NotPermitted
from baton.records import User
from baton.settings import Settings
from baton.settings.mail import Sender

UNSET = Sender(name="Baton", address="no-sender@baton.invalid", company="", offer="", postal_address="")


def choose(settings: Settings, key: str) -> Sender:
    if key in settings.senders:
        return settings.senders[key]
    if key == "default" and not settings.senders:
        return UNSET
    known = ", ".join(settings.senders) or "none"
    raise InvalidInput(
        f"There is no sender {key[:40]!r} in {settings.file} (it has: {known}). {next_steps.OTHER_SENDER()}"
    )


def likely(settings: Settings, key: str) -> Sender:
    """The sender, or the default before any is chosen. With several and no default, nobody."""
    return settings.senders.get(key) or settings.senders.get(default_key(settings), UNSET)


def is_open_to(sender: Sender, user: User) -> bool:
    return sender.users is None or user.name in sender.users


def require_usable(settings: Settings, key: str, user: User) -> None:
    if not is_open_to(choose(settings, key), user):
        raise NotPermitted(f"{user.name} may not write as the sender {key!r}. {next_steps.OTHER_SENDER()}")


def default_key(settings: Settings) -> str:
    """A lone sender is the default, whatever it is called."""
    return next(iter(settings.senders)) if len(settings.senders) == 1 else "default"


def how_to_set(settings: Settings) -> str:
    return f"No sender is set. {next_steps.SET_SENDER(words=settings.file)}"


def profile(sender: Sender, *, short: bool = False) -> list[str]:
    """All that a model is told about the sender. A small model gets the `short` form."""
    if sender is UNSET:
        return ["Unknown. Name nobody and make no offer."]
    lines = {
        "Offer": [sender.offer],
        "Proof": sender.proof_points,
        "Serves": [] if short else [sender.serves],
        "Problem": [] if short else sender.problems,
        "Objection": [] if short else sender.objections,
        "Tone": [sender.tone],
    }
    labelled = (f"{label}: {text}" for label, texts in lines.items() for text in texts if text)
    return [f"Name: {sender.name}", f"Company: {sender.company}", *labelled]


def statements(sender: Sender) -> list[str]:
    """What backs a claim of ours. An objection is the other side's question, so only its answer does."""
    answers = (text.rpartition("?")[2].strip() for text in sender.objections)
    return list(filter(None, (sender.offer, *sender.proof_points, sender.serves, *sender.problems, *answers)))
