"""All that a chat's card or a review shows of one version, beside the version itself."""

import hashlib
from dataclasses import dataclass

from baton.desk.inbox import Choices
from baton.fronts.console.pages import Visit
from baton.records import OUTREACH, Decision, Draft


@dataclass(frozen=True)
class Card:
    """`earlier` are the versions before it. `ours` are the URLs of the team's own pages among its sources."""

    draft: Draft
    choices: Choices
    earlier: list[Draft]
    ours: set[str]

    @property
    def rejection(self) -> tuple[Draft, Decision] | None:
        """The latest rejection of an earlier version, while this one waits."""
        rejected = [one for one in self.earlier if one.status == "rejected"]
        return (rejected[-1], rejected[-1].decisions[-1]) if rejected and self.is_waiting else None

    @property
    def is_waiting(self) -> bool:
        return self.draft.status == "pending"

    @property
    def notes(self) -> list[str]:
        """Those that are recorded, on this version or an earlier one."""
        return [made.note for one in (*self.earlier, self.draft) for made in one.decisions if made.note]

    @property
    def digest(self) -> str:
        """Changes when the card has to be drawn again."""
        shown = self.draft.model_dump_json() + self.choices.model_dump_json()
        return hashlib.sha256(shown.encode()).hexdigest()[:12]


def card(visit: Visit, draft: Draft) -> Card:
    desk, user = visit.desk, visit.user
    earlier = desk.earlier_versions(user, draft.ref) if draft.previous else []
    return Card(draft, desk.choices(user, draft.ref), earlier, _own_pages(visit, draft))


def _own_pages(visit: Visit, draft: Draft) -> set[str]:
    if draft.kind in OUTREACH or not (draft.claims or draft.sender_claims):
        return set()
    facts = visit.desk.facts(visit.user, ref=draft.ref).facts
    return {source.url for fact in facts if fact.ours and fact.origin == "page" for source in fact.sources}
