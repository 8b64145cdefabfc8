"""The desk's methods for evidence: reading a source, checking claims, and amending facts."""

import asyncio
from collections.abc import Mapping, Sequence

from sqlalchemy.orm import Session

from baton.accounts import access
from baton.desk.wiring import Wiring
from baton.errors import InvalidInput
from baton.evidence.sources import locate
from baton.persistence import research
from baton.records import Fact, Page, Research, Source, User
from baton.review import facts
from baton.review.facts import Amendment

PASTE_BUDGET_TOKENS = 500
PASTED_FACTS = 8


class Researching(Wiring):
    def read(self, user: User, source: str) -> Page:
        """Every passage of a URL, a domain or a file, before any cut to the budget. Nothing is stored."""
        from baton.evidence.pages import read_page

        with self._store.read() as session:
            access.require(session, user, "operator")
        return asyncio.run(read_page(locate(source, files=True), self.settings))

    def facts(
        self,
        user: User,
        *,
        ref: str | None = None,
        conversation: str | None = None,
        strike: Sequence[int] = (),
        correct: Mapping[int, str] | None = None,
        add: Sequence[str] = (),
        paste: str | None = None,
    ) -> Research:
        """The facts behind a draft, or those in hand in a conversation, after any amendment."""
        added = [*map(facts.stated, add), *(_pasted(paste) if paste is not None else ())]
        change = Amendment(strike=list(strike), correct=dict(correct or {}), add=added)
        with self._store.write() as session:
            conversation, found = self._research(session, user, ref, conversation)
            if change != Amendment():
                return facts.amend(session, user, conversation, found, change)
        if found is None:
            raise InvalidInput("There are no facts in hand. Name a company's site, or give text with /paste.")
        return found

    def _research(
        self, session: Session, user: User, ref: str | None, conversation: str | None
    ) -> tuple[str, Research | None]:
        if ref:
            draft = access.version(session, user, ref, lock=True).draft
            return draft.conversation_id, research.record(draft.research)
        row = access.conversation(session, user, conversation or "", speak=True)
        return row.id, facts.in_hand(session, row)


def _pasted(text: str) -> list[Fact]:
    from baton.evidence.pages import page_from_text
    from baton.evidence.ranking import select

    best = select([page_from_text(text)], "", PASTE_BUDGET_TOKENS)[:PASTED_FACTS]
    return [
        facts.quoted(Source(url=page.url, quote=passage.text, origin=page.origin)) for page, passage in best
    ]
