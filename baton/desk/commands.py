"""Slash commands in a chat. They are parsed here, by code, and never reach a model."""

import re
from typing import TYPE_CHECKING

from baton import replies
from baton.accounts import access
from baton.desk import submit
from baton.errors import BatonError, InvalidInput, StoreError
from baton.persistence import turns
from baton.persistence.turns import Ending
from baton.records import Assignment, Control, Draft, Failure, Request, Turn, User
from baton.requests import checked_message, private_key
from baton.review import preferences
from baton.review.preferences import Preference
from baton.text import sites_in

if TYPE_CHECKING:
    from baton.desk.facade import BlockingDesk

MAX_COMMAND_CHARS = 200_000
_TERMINAL_COMMAND = re.compile(r"baton (?=show|reopen|withdraw|inbox|preferences)")
HELP = """\
Name a company's site and whom to write to, or use a command:
/inbox · /show REF · /approve REF [NOTE] · /reject REF [NOTE] · /revise REF NOTE · /withdraw REF
/reopen REF · /facts · /strike N · /correct N TEXT · /add TEXT · /paste TEXT
/remember [sender=NAME] [company=DOMAIN] TEXT · /preferences · /preferences delete ID"""
LISTED = 20
CURRENT_COMPANY = "this"
_SCOPE = re.compile(r'(?<!\S)(sender|company) ?= ?(?:"([^"]{0,200})"|(\S*))', re.IGNORECASE)


def run(
    desk: "BlockingDesk",
    user: User,
    message: str,
    conversation: str | None,
    control: Control | None,
    key: str | None,
    wait: bool,
) -> Turn:
    """Carry out a command as this user, and store it as a turn. A refusal becomes its reply."""
    message = checked_message(message, MAX_COMMAND_CHARS)
    conversation = conversation or desk.start_conversation(user)
    with desk._store.read() as session:
        access.conversation(session, user, conversation, speak=True)
    name, rest = _first_word(message)
    try:
        if name.lower() == "/revise":
            ref, note = _first_word(rest)
            return desk.revise(
                user, ref, note, conversation=conversation, control=control, key=key, wait=wait
            )
        ending = _carry_out(desk, user, conversation, name.lower(), rest)
    except StoreError:
        raise
    except BatonError as error:
        ending = Ending(
            reply=_TERMINAL_COMMAND.sub("/", str(error)),
            error=Failure(code=error.code, message=str(error)),
        )
    with desk._store.write() as session:
        request = Request(text=message, key=private_key(user, key))
        turn = submit.add_turn(session, desk.settings, user, conversation, request, control, desk._executor)
        turns.end(session, turn, ending)
    return desk.turn(user, turn.id)


def _carry_out(desk: "BlockingDesk", user: User, conversation: str, name: str, rest: str) -> Ending:
    word, more = _first_word(rest)
    match name:
        case "/inbox":
            return Ending(reply=replies.waiting(desk.inbox(user, limit=replies.LISTED_DRAFTS + 1)))
        case "/show":
            return _about(desk.show(user, word))
        case "/approve":
            return _about(desk.approve(user, word, more), more)
        case "/reject":
            return _about(desk.reject(user, word, more), more)
        case "/withdraw":
            return _about(desk.withdraw(user, word))
        case "/reopen":
            return _about(desk.reopen(user, word))
        case "/remember":
            return Ending(reply=_remember(desk, user, conversation, rest))
        case "/preferences":
            return Ending(reply=_preferences(desk, user, conversation, rest))
        case "/facts":
            found = desk.facts(user, conversation=conversation)
        case "/strike":
            numbers = [_number(word) for word in rest.replace(",", " ").split() or [""]]
            found = desk.facts(user, conversation=conversation, strike=numbers)
        case "/correct":
            found = desk.facts(user, conversation=conversation, correct={_number(word): more})
        case "/add":
            found = desk.facts(user, conversation=conversation, add=[rest])
        case "/paste":
            found = desk.facts(user, conversation=conversation, paste=rest)
        case "/help":
            return Ending(reply=HELP)
        case _:
            raise InvalidInput(f"There is no command {name[:40]}. {HELP}")
    return Ending(
        reply=f'{replies.facts(found)}\nSay "now write" for a draft from these.',
        gist=replies.FACTS_LISTED,
    )


def _remember(desk: "BlockingDesk", user: User, conversation: str, words: str) -> str:
    sender, company, text = _scoped(desk, conversation, words)
    if sender is None and company is None:
        sender = _current_sender(desk, conversation)
    kept = desk.remember(user, text, sender=sender, company=company)
    lines = [f"Remembered for {kept.scope}: {kept.text}", f"To undo: /preferences delete {kept.id}"]
    if kept.company is None and sites_in(kept.text):
        lines.append("It is for every company. For one alone: /remember company=DOMAIN TEXT")
    return "\n".join([*lines, *preferences.caveats(desk.settings)])


def _preferences(desk: "BlockingDesk", user: User, conversation: str, words: str) -> str:
    sender, company, rest = _scoped(desk, conversation, words)
    match rest.lower().split():
        case []:
            return _listed(desk.preferences(user, sender=sender, company=company, limit=LISTED + 1))
        case ["delete", wanted]:
            gone = desk.delete_preference(user, wanted)
            return f"Deleted for {gone.scope}: {gone.text}"
    raise InvalidInput("Say /preferences [sender=NAME] [company=DOMAIN], or /preferences delete ID.")


def _scoped(desk: "BlockingDesk", conversation: str, words: str) -> tuple[str | None, str | None, str]:
    """The sender and the company that are named first or last, and the words between."""
    named: dict[str, str] = {}
    # Where the words are, once every scope is blanked out.
    masked = _SCOPE.sub(lambda found: " " * len(found[0]), words)
    start, end = len(masked) - len(masked.lstrip()), len(masked.rstrip())
    for name, quoted, bare in _SCOPE.findall(f"{words[:start]} {words[max(start, end) :]}"):
        if (name := name.lower()) in named:
            raise InvalidInput(f"Name one {name} at a time.")
        named[name] = quoted or bare.rstrip(",:;")
    if named.get("company", "").lower() == CURRENT_COMPANY:
        named["company"] = preferences.company_of(_assignment(desk, conversation))
    return named.get("sender"), named.get("company"), words[start:end]


def _current_sender(desk: "BlockingDesk", conversation: str) -> str | None:
    sender = _assignment(desk, conversation).sender
    return sender if sender in desk.settings.senders else None


def _assignment(desk: "BlockingDesk", conversation: str) -> Assignment:
    with desk._store.read() as session:
        return Assignment.model_validate(turns.find_conversation(session, conversation).assignment)


def _listed(found: list[Preference]) -> str:
    if not found:
        return "There are no preferences. To add one: /remember TEXT"
    lines = [f"- {one.id}, by {one.author} for {one.scope}: {one.text}" for one in found[:LISTED]]
    more = ["…and older ones: narrow it with sender=NAME or company=DOMAIN."] if found[LISTED:] else []
    return "\n".join(["Preferences:", *lines, *more, "To delete one: /preferences delete ID"])


def _about(draft: Draft, note: str = "") -> Ending:
    lost = f"\n{replies.NOTE_NOT_KEPT}" if replies.loses_note(draft, note) else ""
    return Ending(reply=replies.state(draft) + lost, refs=[draft.ref])


def _first_word(text: str) -> tuple[str, str]:
    word, rest, *_ = [*text.split(maxsplit=1), "", ""]
    return word, rest


def _number(word: str) -> int:
    if not (word.isdecimal() and len(word) < 4):
        raise InvalidInput("Name a fact by its number. /facts lists them.")
    return int(word)
