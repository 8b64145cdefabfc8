"""Slash commands in a chat. They are parsed here, by code, and never reach a model."""

import re
from typing import TYPE_CHECKING, cast

from baton import next_steps, replies
from baton.accounts import access
from baton.delivery.addresses import address_or_domain
from baton.delivery.inbound import intake
from baton.desk import mail, submit
from baton.desk.inbound import Finding
from baton.errors import BatonError, InvalidInput, StoreError
from baton.persistence import turns
from baton.persistence.turns import Ending
from baton.records import Assignment, Control, Draft, Failure, ProposedCall, Request, Turn, User
from baton.requests import checked_message, private_key
from baton.review import preferences
from baton.review.preferences import Preference
from baton.text import address, addresses_in, sites_in

if TYPE_CHECKING:
    from baton.desk.facade import BlockingDesk

MAX_COMMAND_CHARS = 200_000
HELP = """\
Name a company's site and whom to write to, or use a command:
/inbox · /show REF · /approve REF [NOTE] · /reject REF [NOTE] · /revise REF NOTE · /withdraw REF
/reopen REF · /set REF NAME=VALUE · /facts · /strike N · /correct N TEXT · /add TEXT · /paste TEXT
/remember [sender=NAME] [company=DOMAIN] TEXT · /preferences · /preferences delete ID
/suppress ADDRESS|DOMAIN [REASON] · /reply ADDRESS TEXT · /received [ID [read|opt-out]]"""
LISTED = 20
SUGGESTED = 5
GIST_CHARS = 400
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
    access.require_person(user)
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
            reply=next_steps.with_slash_commands(str(error)),
            gist=f"Refused: {error}"[:GIST_CHARS],
            error=Failure(code=error.code, message=str(error)),
        )
    with desk._store.write() as session:
        request = Request(text=message, key=private_key(user, key))
        turn = submit.add_turn(session, desk.settings, user, conversation, request, control, desk._executor)
        turns.end(session, turn, ending)
    return going_on(desk, user, message, desk.turn(user, turn.id), wait)


def going_on(desk: "BlockingDesk", user: User, message: str, turn: Turn, wait: bool) -> Turn:
    """After a decision on a call that was made in this conversation, the agent's turn is the answer."""
    call = decided_call(message, turn)
    if call and call.conversation == turn.conversation and replies.NOTE_NOT_KEPT not in turn.reply:
        return desk.turn_after(user, call.ref, wait=wait) or turn
    return turn


def decided_call(message: str, turn: Turn) -> Draft | None:
    """The tool's call that this message approved or rejected, if `turn` is that of the command itself."""
    decides = _first_word(message)[0].lower() in ("/approve", "/reject") and not turn.path
    return next((draft for draft in turn.drafts if draft.call and decides), None)


def named_values(call: ProposedCall, words: str) -> dict[str, str]:
    """Read `NAME=VALUE …`. A value runs up to the next of the call's names, unless it is in quotes."""
    ahead = rf"(?:{'|'.join(map(re.escape, call.fields))})="
    quoted, bare = rf'["“]([^"“”]*)["”]\s*(?={ahead}|\Z)', rf"(.*?)(?:(?<=\s)(?={ahead})|\Z)"
    pair, at = re.compile(rf"([^=]+)= *(?:{quoted}|{bare})", re.DOTALL), 0
    values: dict[str, str] = {}
    while at < len(words) or not values:
        if not (found := pair.match(words, at)):
            raise InvalidInput(f"Give NAME=VALUE. The arguments are: {', '.join(call.fields) or 'none'}.")
        if (name := found[1].strip()) in values:
            raise InvalidInput(f"{name[:40]} is given twice. If a value holds NAME=, put it in quotes.")
        values[name], at = found[3].strip() if found[2] is None else found[2], found.end()
    return values


def _carry_out(desk: "BlockingDesk", user: User, conversation: str, name: str, rest: str) -> Ending:
    word, more = _first_word(rest)
    match name:
        case "/inbox":
            waiting = desk.inbox(user, limit=replies.LISTED_DRAFTS + 1)
            refs = ", ".join(draft.ref for draft in waiting[: replies.LISTED_DRAFTS])
            return Ending(reply=replies.waiting(waiting), gist=f"Listed as waiting: {refs or 'nothing'}.")
        case "/show":
            return _show(desk, user, word)
        case "/set":
            return _set(desk, user, word, more)
        case "/approve":
            return _about(desk.approve(user, word, more), more)
        case "/reject":
            return _about(desk.reject(user, word, more), more)
        case "/withdraw":
            return _about(desk.withdraw(user, word))
        case "/reopen":
            return _about(desk.reopen(user, word))
        case "/remember":
            return _remember(desk, user, conversation, rest)
        case "/preferences":
            return _preferences(desk, user, conversation, rest)
        case "/suppress":
            return _suppress(desk, user, word, more)
        case "/reply":
            return _reply(desk, user, word, more)
        case "/received":
            return _received(desk, user, word, more)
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


def _show(desk: "BlockingDesk", user: User, ref: str) -> Ending:
    """A call comes with what its agent went on to do, as most chats cannot be told when that happens."""
    shown = _about(draft := desk.show(user, ref))
    if not (draft.call and (after := desk.turn_after(user, draft.ref, wait=False))):
        return shown
    said = replies.after_call(after.reply, draft) if after.ended else "The agent is still going on from it."
    refs = [*shown.refs, *(one.ref for one in after.for_review if one.ref != draft.ref)]
    return shown.model_copy(update={"reply": f"{shown.reply}\n\n{said}".strip(), "refs": refs})


def _set(desk: "BlockingDesk", user: User, ref: str, words: str) -> Ending:
    if not words:
        raise InvalidInput("To change an argument of a tool's call: /set REF NAME=VALUE")
    draft = desk.show(user, ref)
    if not draft.call:
        raise InvalidInput(
            f"{draft.ref} is a text, and has no arguments. To change it: /revise {draft.ref} NOTE"
        )
    edited = _about(desk.edit(user, ref, arguments=named_values(draft.call, words)))
    return edited.model_copy(update={"reply": f"{edited.reply}\n{replies.how_to_decide(edited.refs[0])}"})


def _remember(desk: "BlockingDesk", user: User, conversation: str, words: str) -> Ending:
    sender, company, text = _scoped(desk, conversation, words)
    if sender is None and company is None:
        sender = _current_sender(desk, conversation)
    kept = desk.remember(user, text, sender=sender, company=company)
    lines = [f"Remembered for {kept.scope}: {kept.text}", f"To undo: /preferences delete {kept.id}"]
    if kept.company is None and sites_in(kept.text):
        lines.append("It is for every company. For one alone: /remember company=DOMAIN TEXT")
    reply = "\n".join([*lines, *preferences.caveats(desk.settings)])
    return Ending(reply=reply, gist=f"Stored preference {kept.id} for {kept.scope}.")


def _preferences(desk: "BlockingDesk", user: User, conversation: str, words: str) -> Ending:
    sender, company, rest = _scoped(desk, conversation, words)
    match rest.lower().split():
        case []:
            found = desk.preferences(user, sender=sender, company=company, limit=LISTED + 1)
            return Ending(reply=_listed(found), gist="Listed the preferences.")
        case ["delete", wanted]:
            gone = desk.delete_preference(user, wanted)
            return Ending(reply=f"Deleted for {gone.scope}: {gone.text}", gist=f"Deleted {gone.id}.")
    raise InvalidInput("Say /preferences [sender=NAME] [company=DOMAIN], or /preferences delete ID.")


def _suppress(desk: "BlockingDesk", user: User, named: str, reason: str) -> Ending:
    if not named or _starts_with_entry(reason):
        raise InvalidInput("Name one address or domain at a time: /suppress ADDRESS|DOMAIN [REASON]")
    entry = address_or_domain(named.rstrip(",:;"))
    since = "now" if desk.suppress(user, [entry], reason).added else "already"
    who = "it" if "@" in entry else "anyone there"
    listed = f"{entry} is {since} on the suppression list, so no mail goes to {who}."
    held = mail.unsent_to(desk._store, user, entry)
    lines = [f"- {draft.ref} to {draft.to} ({draft.status})" for draft in held[:LISTED]]
    if held:
        more = [f"…and {len(held) - LISTED} more."] if held[LISTED:] else []
        lines = ["These drafts stay, but will not be sent even if approved:", *lines, *more]
    return Ending(
        reply="\n".join([listed, *(lines or ["No draft that you can see is waiting to go there."])]),
        gist=listed,
        suggestions=[f"/withdraw {draft.ref}" for draft in held if draft.author == user.name][:SUGGESTED],
    )


def _reply(desk: "BlockingDesk", user: User, named: str, text: str) -> Ending:
    if "@" not in named or not text:
        raise InvalidInput("To paste what someone answered: /reply ADDRESS TEXT")
    with desk._store.read() as session:
        access.require(session, user, "operator")
    pasted = intake.paste(desk._store, desk.settings, user, address(named.strip("<>,:;")), text)
    gist = f"Stored what {pasted.contact} answered to {pasted.ref} ({pasted.kind})."
    return Ending(reply=next_steps.with_slash_commands(replies.received(pasted)), gist=gist)


def _received(desk: "BlockingDesk", user: User, number: str, finding: str) -> Ending:
    if not number:
        found = desk.received(user, limit=LISTED)
    elif not (number.isdecimal() and len(number) < 10):
        raise InvalidInput("Name received mail by its number. /received lists what is unread.")
    elif finding:
        found = [desk.resolve_received(user, int(number), cast(Finding, finding.lower()))]
    else:
        found = [desk.show_received(user, int(number))]
    shown = "\n\n".join(replies.received(one, whole=bool(number) and not finding) for one in found)
    # The gist has none of its text, which a model may see only as evidence.
    gist = f"Marked received mail {number}: {finding}." if finding else "Showed received mail."
    return Ending(reply=next_steps.with_slash_commands(shown) or "No received mail is unread.", gist=gist)


def _starts_with_entry(reason: str) -> bool:
    """A second address would otherwise be kept as the reason, and go on getting mail."""
    first, _ = _first_word(re.sub(r"^(?:[,;&]|and\b|or\b)\s*", "", reason))
    return bool(addresses_in(first) or sites_in(first))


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
    # Not the reply itself, which may quote a mail server.
    delivery = f", and its delivery is {draft.delivery.state}" if draft.delivery else ""
    gist = f"{draft.ref} is {draft.status}{delivery}."
    return Ending(reply=replies.state(draft) + lost, gist=gist, refs=[draft.ref])


def _first_word(text: str) -> tuple[str, str]:
    word, rest, *_ = [*text.split(maxsplit=1), "", ""]
    return word, rest


def _number(word: str) -> int:
    if not (word.isdecimal() and len(word) < 4):
        raise InvalidInput("Name a fact by its number. /facts lists them.")
    return int(word)
