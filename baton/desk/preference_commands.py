"""`/remember` and `/preferences` in a chat: their words, and their replies."""

import re

from baton.desk.remembering import Remembering
from baton.errors import InvalidInput
from baton.persistence import turns
from baton.records import Assignment, User
from baton.review import preferences
from baton.review.preferences import Preference
from baton.text import sites_in

LISTED = 20
IN_HAND = "this"
_SCOPE = re.compile(r'(?<!\S)(sender|company) ?= ?(?:"([^"]{0,200})"|(\S*))', re.IGNORECASE)


class PreferenceCommands(Remembering):
    def _obey_remember(self, user: User, conversation: str, words: str) -> str:
        sender, company, text = self._scoped(conversation, words)
        if sender is None and company is None:
            sender = self._sender_in_hand(conversation)
        kept = self.remember(user, text, sender=sender, company=company)
        lines = [f"Remembered for {kept.scope}: {kept.text}", f"To undo: /preferences delete {kept.id}"]
        if kept.company is None and sites_in(kept.text):
            lines.append("It is for every company. For one alone: /remember company=DOMAIN TEXT")
        return "\n".join([*lines, *preferences.caveats(self.settings)])

    def _obey_preferences(self, user: User, conversation: str, words: str) -> str:
        sender, company, rest = self._scoped(conversation, words)
        match rest.lower().split():
            case []:
                return _listed(self.preferences(user, sender=sender, company=company, limit=LISTED + 1))
            case ["delete", wanted]:
                gone = self.delete_preference(user, wanted)
                return f"Deleted for {gone.scope}: {gone.text}"
        raise InvalidInput("Say /preferences [sender=NAME] [company=DOMAIN], or /preferences delete ID.")

    def _scoped(self, conversation: str, words: str) -> tuple[str | None, str | None, str]:
        """The sender and the company that are named first or last, and the words between."""
        named: dict[str, str] = {}
        # Where the words are, once every scope is blanked out.
        masked = _SCOPE.sub(lambda found: " " * len(found[0]), words)
        start, end = len(masked) - len(masked.lstrip()), len(masked.rstrip())
        for name, quoted, bare in _SCOPE.findall(f"{words[:start]} {words[max(start, end) :]}"):
            if (name := name.lower()) in named:
                raise InvalidInput(f"Name one {name} at a time.")
            named[name] = quoted or bare.rstrip(",:;")
        if named.get("company", "").lower() == IN_HAND:
            named["company"] = preferences.company_of(self._in_hand(conversation))
        return named.get("sender"), named.get("company"), words[start:end]

    def _sender_in_hand(self, conversation: str) -> str | None:
        sender = self._in_hand(conversation).sender
        return sender if sender in self.settings.senders else None

    def _in_hand(self, conversation: str) -> Assignment:
        with self._store.read() as session:
            return Assignment.model_validate(turns.find_conversation(session, conversation).assignment)


def _listed(found: list[Preference]) -> str:
    if not found:
        return "There are no preferences. To add one: /remember TEXT"
    lines = [f"- {one.id}, by {one.author} for {one.scope}: {one.text}" for one in found[:LISTED]]
    more = ["…and older ones: narrow it with sender=NAME or company=DOMAIN."] if found[LISTED:] else []
    return "\n".join(["Preferences:", *lines, *more, "To delete one: /preferences delete ID"])
