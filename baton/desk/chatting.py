"""A person's message. Slash commands are parsed here, by code, and never reach a model."""

import re

from sqlalchemy.exc import IntegrityError

from baton import replies
from baton.accounts import access
from baton.desk.preference_commands import PreferenceCommands
from baton.desk.researching import Researching
from baton.desk.reviewing import Reviewing
from baton.desk.working import Working
from baton.errors import BatonError, InvalidInput, StoreError
from baton.persistence import turns
from baton.persistence.turns import Ending
from baton.records import Control, Draft, Failure, Request, Turn, User
from baton.requests import checked_language, checked_message, private_key

MAX_COMMAND_CHARS = 200_000
_TERMINAL_COMMAND = re.compile(r"baton (?=show|reopen|withdraw|inbox|preferences)")
HELP = """\
Name a company's site and whom to write to, or use a command:
/inbox · /show REF · /approve REF [NOTE] · /reject REF [NOTE] · /revise REF NOTE · /withdraw REF
/reopen REF · /facts · /strike N · /correct N TEXT · /add TEXT · /paste TEXT
/remember [sender=NAME] [company=DOMAIN] TEXT · /preferences · /preferences delete ID"""


class Chatting(Reviewing, Researching, PreferenceCommands, Working):
    def chat(
        self,
        user: User,
        message: str,
        conversation: str | None = None,
        *,
        language: str | None = None,
        fresh: bool = False,
        control: Control | None = None,
        key: str | None = None,
        wait: bool = True,
    ) -> Turn:
        """One turn. Pass only what the user wrote themselves: a command in it acts as them.

        A message sent again with the same `key` is not acted on again, and gets the first turn.
        """
        if not (turn := self._keyed(user, key)):
            try:
                if message.lstrip().startswith("/"):
                    return self._command(user, message, conversation, control, key, wait)
                text, private = checked_message(message), private_key(user, key)
                request = Request(text=text, language=checked_language(language), fresh=fresh, key=private)
                return self._submit(user, conversation, request, control, wait)
            except IntegrityError:
                if not (turn := self._keyed(user, key)):
                    raise
        self._adopt(turn)
        return self._outcome(user, turn, wait)

    def _keyed(self, user: User, key: str | None) -> str | None:
        if (private := private_key(user, key)) is None:
            return None
        with self._store.read() as session:
            return turns.keyed(session, user, private)

    def _command(
        self,
        user: User,
        message: str,
        conversation: str | None,
        control: Control | None,
        key: str | None,
        wait: bool,
    ) -> Turn:
        message = checked_message(message, MAX_COMMAND_CHARS)
        conversation = conversation or self.start_conversation(user)
        with self._store.read() as session:
            access.conversation(session, user, conversation, speak=True)
        name, rest = _first_word(message)
        try:
            if name.lower() == "/revise":
                ref, note = _first_word(rest)
                return self.revise(
                    user, ref, note, conversation=conversation, control=control, key=key, wait=wait
                )
            ending = self._obey(user, conversation, name.lower(), rest)
        except StoreError:
            raise
        except BatonError as error:
            ending = Ending(
                reply=_TERMINAL_COMMAND.sub("/", str(error)),
                error=Failure(code=error.code, message=str(error)),
            )
        with self._store.write() as session:
            turn = self._add(
                session, user, conversation, Request(text=message, key=private_key(user, key)), control
            )
            turns.end(session, turn, ending)
        return self.turn(user, turn.id)

    def _obey(self, user: User, conversation: str, name: str, rest: str) -> Ending:
        word, more = _first_word(rest)
        match name:
            case "/inbox":
                return Ending(reply=replies.waiting(self.inbox(user, limit=replies.LISTED_DRAFTS + 1)))
            case "/show":
                return _about(self.show(user, word))
            case "/approve":
                return _about(self.approve(user, word, more), more)
            case "/reject":
                return _about(self.reject(user, word, more), more)
            case "/withdraw":
                return _about(self.withdraw(user, word))
            case "/reopen":
                return _about(self.reopen(user, word))
            case "/remember":
                return Ending(reply=self._obey_remember(user, conversation, rest))
            case "/preferences":
                return Ending(reply=self._obey_preferences(user, conversation, rest))
            case "/facts":
                found = self.facts(user, conversation=conversation)
            case "/strike":
                numbers = [_number(word) for word in rest.replace(",", " ").split() or [""]]
                found = self.facts(user, conversation=conversation, strike=numbers)
            case "/correct":
                found = self.facts(user, conversation=conversation, correct={_number(word): more})
            case "/add":
                found = self.facts(user, conversation=conversation, add=[rest])
            case "/paste":
                found = self.facts(user, conversation=conversation, paste=rest)
            case "/help":
                return Ending(reply=HELP)
            case _:
                raise InvalidInput(f"There is no command {name[:40]}. {HELP}")
        return Ending(
            reply=f'{replies.facts(found)}\nSay "now write" for a draft from these.',
            gist=replies.FACTS_LISTED,
        )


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
