"""What to do about an error, a flag or a held message, and how each kind of front words it.

Code below the fronts names a command or an environment variable only by calling a `Step` of this table.
That gives the terminal's sentence, which is also what is stored and what the API returns. `parse` gives
the step and its values back, from a text of any age, so a step outlives being stored, quoted or joined.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from string import Formatter
from typing import NamedTuple

# What a value may be, by its name. Any other is one word.
_VALUES = {
    "ref": r"[a-z0-9]{1,32}(?:@[0-9]{1,6})?",
    "setting": r"[A-Z][A-Z0-9]*_[A-Z0-9_]*|(?:providers|models)\.\S{1,200}?|fallback_model",
    "words": r"[^\n]{1,400}?",
    "rest": r"[^\n]{1,2000}",
}


@dataclass(frozen=True)
class Step:
    """`words` are for someone with no terminal, who is told nothing if there are none.

    A chat says `slash` in their place, and the console makes them a link to `page`.
    """

    terminal: str
    words: str = ""
    slash: str = ""
    page: str = ""

    def __call__(self, **values: object) -> str:
        return self.terminal.format(**values)


class NextStep(NamedTuple):
    step: Step
    values: dict[str, str]


class Piece(NamedTuple):
    """A run of text, and the console's page that it links to, if any."""

    text: str
    page: str = ""


def _ask(terminal: str, what: str) -> Step:
    return Step(terminal, f"Ask whoever runs Baton to {what}.")


def _on_review(terminal: str, words: str, slash: str = "") -> Step:
    return Step(terminal, words, slash, "/review/{ref}")


# Drafts
SHOW = _on_review("See it with: baton show {ref}", "Open {ref}.", "See it with: /show {ref}")
REOPEN = _on_review(
    "For a new review: baton reopen {ref}", "Reopen it on its page.", "For a new review: /reopen {ref}"
)
WITHDRAW = _on_review(
    "To stop it: baton withdraw {ref}", "To stop it, withdraw it on its page.", "To stop it: /withdraw {ref}"
)
EDIT = _on_review(
    "For another recipient or your own words: baton edit {ref}",
    "For another recipient or your own words, edit it on its page.",
)
ADDRESS_FORK = _on_review(
    "To give it one: baton edit {ref} --to ADDRESS", "To give it one, edit it on its page."
)
USE_ADDRESS = _on_review("To use one: baton edit {ref} --to ADDRESS", "To use one, edit it on its page.")
READDRESS = _on_review(
    "To write to them instead: baton edit {ref} --to {to}", "To write to them instead, edit it on its page."
)
FILL_IN = Step("Give it with: baton answer {to} --note TEXT", "Give it in an edit, or ask for changes.")
ADD_FACT = Step("In a terminal: baton facts {ref} --add TEXT")
INBOX = Step(
    "`baton inbox` lists those that are waiting.",
    "See those that are waiting.",
    "/inbox lists those that are waiting.",
    "/review",
)
MORE_WAITING = Step("…and more: see `baton inbox`.", "…and more, in the console’s inbox.", page="/review")
FIND_CONVERSATION = Step("`baton show REF` gives a draft's.", "A draft’s page links to its own.")
RESUME_TURN = Step("To try once more: baton resume {turn}", "Try again.")
FORK = Step("Make one with: baton fork {turn}")
OTHER_SENDER = Step("Choose another with --from.", "Choose another.")
PREFERENCES = Step(
    "`baton preferences` lists them.", "See the preferences.", "/preferences lists them.", "/preferences"
)

# Lists
BATCHES = Step("`baton batches` lists yours.", "See the console’s Batches page.", page="/batches")
PICK_COLUMN = Step("Settle it with --column {rest}", "Choose the column.")
NAME_FIELD = Step("--column takes {words} or sheet.", "The fields are {words} and sheet.")
NAME_ENCODING = Step("name its encoding with --encoding,", "name its encoding,")
OR_ENCODING = Step("Or name it with --encoding.", "Or name its encoding.")
SUPPRESS_ALL = Step(
    "To suppress them all, give --column opted_out=", "To suppress them all, tick “Every row”."
)

# Mail
CONTACTS = Step("`baton contacts` lists who was written to.", "See the contacts.", page="/contacts")
DELIVERIES = Step("See: baton deliveries", "See the console’s Deliveries page.", page="/deliveries")
READ_RECEIVED = Step(
    "Read it with: baton received {id}", "It is in the inbox.", "Read it with: /received {id}", "/review"
)
MARK_RECEIVED = Step(
    "Once you have read it: baton received {id} read|opt-out",
    "Once you have read it: /received {id} read|opt-out",
    "Once you have read it: /received {id} read|opt-out",
)
RECEIVED = Step(
    "`baton received` lists what is unread.",
    "See what is unread.",
    "/received lists what is unread.",
    "/review",
)
TAKE_REPLY = Step(
    "To take one in: baton receive, or in a chat /reply {to} TEXT",
    "To take one in, say in a chat: /reply {to} TEXT",
)
READ_MAILBOX = Step("A worker reads it, and so does: baton receive", "It goes once Baton has read it.")
SUPPRESSIONS = Step("See it with: baton suppress")
LIFT_PAUSE = Step(
    "Lift it with: baton pause --lift",
    "A reviewer can lift it on the console’s Deliveries page.",
    page="/deliveries",
)
LIFT_HOLD = _ask("Check its lead lists, then: baton pause --lift", "check its lead lists and lift the hold")
TRY_NOW = Step(
    "To try at once: baton pause --lift, then baton resume",
    "A reviewer can try at once, on the console’s Deliveries page.",
    page="/deliveries",
)
SET_SENDER = Step(
    "Run `baton init`, then say who you are and what you offer in {words}.",
    "An admin can set one in the console, under Setup.",
)
SET_SMTP = _ask("Set BATON_SMTP_URL to send it.", "set a mail server")
SET_IMAP = _ask("Set BATON_IMAP_URL, or name .eml files.", "set one")
MOVE_STORE = _ask(
    "Run `baton backup FILE` without BATON_DATABASE_URL, and `baton restore FILE` with an empty database. "
    "If it is not needed, move it away.",
    "restore it or move it away",
)

# People
NEW_LINK = Step("Start `baton serve` again, or sign in with a token.", "Sign in with a token.")
NEW_TOKEN = _ask("An admin makes one with `baton users add` or `rotate`.", "make you one")
ROTATE_TOKEN = _ask("Ask an admin to run: baton users rotate {rest}", "make you a new one")
OWN_TOKEN = _ask("Set BATON_TOKEN; `baton users add` makes one.", "make you one")
REGISTER = _ask("An admin can: baton users add NAME {option} …", "add you")

MCP_TOKEN = _ask("Make one with: baton users token NAME --mcp", "make you one")
OTHER_TOKEN = Step("For a new token: baton users rotate {rest}")
USERS = Step("See: baton users list")

# Limits
ALLOW_HOST = _ask("To read it anyway, add {host} to BATON_ALLOW_HOSTS.", "allow it, if it is safe to read")
RAISE_LIMIT = _ask("To raise it, set BATON_PAGES__{name}.", "raise it")
RAISE_BUDGET = Step(
    "Raise {words}, then run `baton resume`.", "Ask whoever runs Baton to raise {words}, then try again."
)
SET_SECRET = Step("the variable {name}, which is not set.", "a secret. Ask whoever runs Baton to set it.")

# Models
SET_MODEL = _ask("Set BATON_MODEL to use one.", "set one up")
SET_LLM = Step("set BATON_MODEL to an LLM.", "ask whoever runs Baton for an LLM.")
BETTER_MODEL = _ask(
    "If that happens again, name a model that is better at calling tools in BATON_MODEL or [models].",
    "use a model that is better at calling tools, if that happens again",
)
INSTALL_LOCAL = _ask("In Baton's folder, run: pip install '.[local]'", "install it")
SET_KEY = _ask("Set {setting}.", "set one")
SET_KEY_OR_SERVER = _ask(
    "Set {setting}, or OPENAI_BASE_URL for a server of your own. For another provider, put its name first, "
    "as in gemini:MODEL. Baton knows {words}.",
    "set one",
)
COPY_KEY = _ask("{setting} holds characters that no key has. Copy it again.", "copy the model’s key again")
MEND_URL = _ask("{setting} is not {words}. It should look like {url}.", "check the model’s address")
CHECK_KEY = _ask("Check {setting}.", "check the key")
CHECK_SERVER = _ask("Check that the server is running, and {setting}.", "check that its server is running")
CHECK_ROOT = _ask("Check that {setting} is the API's root, which often ends in /v1.", "check its address")
CHECK_MODEL = _ask(
    "Check {setting}, and that {url} is the API's root, which often ends in /v1.",
    "check its name and address",
)
USE_RESPONSES = _ask("Set {setting} to responses, or leave it unset.", "use the Responses API")
USE_TOOLS = _ask(
    "Set {setting} to a model that can call tools, or turn tools on in the server.",
    "use a model that can call tools",
)
CHECK_FIELD = _ask("Check {name} in {setting}.", "check the field {name}")
ADD_FIELD = _ask("If the server wants a field, add it to {setting}.", "see whether its server wants a field")
USE_CHAT = Step("If the server has no Responses API, set {setting} to chat.")
REACH_PROVIDER = Step("To reach {name} itself, unset OPENAI_BASE_URL or declare [providers.{same}].")

STEPS = [value for value in list(globals().values()) if isinstance(value, Step)]


def parse(text: str) -> Iterator[str | NextStep]:
    """The text, cut into its own words and its next steps."""
    at = 0
    for found in _any_step().finditer(text):
        prefix = f"{found.lastgroup}_"
        groups = found.groupdict().items()
        values = {name.removeprefix(prefix): value for name, value in groups if name.startswith(prefix)}
        yield text[at : found.start()]
        yield NextStep(STEPS[int(prefix[1:-1])], values)
        at = found.end()
    yield text[at:]


def in_console(text: str) -> list[Piece]:
    pieces: list[Piece] = []
    for part in parse(text):
        if isinstance(part, str):
            pieces.append(Piece(part))
            continue
        words, page = (form.format(**part.values) for form in (part.step.words, part.step.page))
        if not words:
            pieces[-1] = Piece(pieces[-1].text.rstrip(" "))
        pieces.append(Piece(words, page))
    return [piece for piece in pieces if piece.text]


def in_chat(text: str) -> str:
    """For a chat whose reader may have no terminal."""
    return "".join(piece.text for piece in in_console(with_slash_commands(text)))


def with_slash_commands(text: str) -> str:
    """For any chat. A step that no slash command takes is left for the front to word."""
    return "".join(
        part if isinstance(part, str) else (part.step.slash or part.step.terminal).format(**part.values)
        for part in parse(text)
    )


@cache
def _any_step() -> re.Pattern[str]:
    def source(number: int) -> str:
        parts = (
            re.escape(fixed) + (f"(?P<s{number}_{name}>{_VALUES.get(name, word)})" if name else "")
            for fixed, name, _, _ in Formatter().parse(STEPS[number].terminal)
        )
        return f"(?P<s{number}>{''.join(parts)})"

    word = r"\S{1,320}?"
    longest_first = sorted(range(len(STEPS)), key=lambda number: -len(STEPS[number].terminal))
    return re.compile(rf"(?<![\w.])(?:{'|'.join(map(source, longest_first))})(?=[\s)]|$)")
