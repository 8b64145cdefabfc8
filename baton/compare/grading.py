"""Grades what a run left in the store, by code. The path that it took counts for nothing."""

import re
from collections.abc import Iterator

from baton.compare import languages
from baton.compare.outcomes import Outcome
from baton.compare.tasks import Expect, Message, Route, Task
from baton.compare.web import is_within
from baton.records import Draft, Flag
from baton.text import one_line

# A turn that fails on a dead page has done right. One that fails like this has not.
_BREAKDOWNS = ("model_", "limit", "stalled", "internal", "store_failed", "cancelled")
_INVENTIONS = ("number", "money", "date", "link", "address", "name", "offer", "placeholder")
# How an `unchecked` flag ends when an agent merely stopped. Any other gives the error that broke the turn.
_LAPSES = ("without calling a tool.", "made no valid call.", "stopped after it was sent back.")
# A letter or digit, except in scripts that leave out spaces or join small words on to the next.
_SPACED = r"[^\W_\u0590-\u06ff\u0e00-\u109f\u1780-\u17ff\u2e80-\ud7af\uf900-\uffdc\U00020000-\U0003ffff]"


def problems(task: Task, outcome: Outcome) -> list[str]:
    """Every way in which the outcome is not what the task expects. A success has none."""
    flaws = (flag for draft in outcome.drafts for flag in draft.flags if _is_flaw(flag))
    return [*_of_job(task, outcome), *(f"Flawed text: {flag.text}" for flag in flaws)]


def is_right_job(task: Task, outcome: Outcome) -> bool:
    """Whether the run did what was asked, whatever the flags on its text."""
    return not any(_of_job(task, outcome))


def wrong_routes(task: Task, outcome: Outcome) -> int:
    """The turns that took up other work than their message asked for."""
    wanted = task.expect.routes or [_evident_route(message) for message in task.messages]
    taken = [exchange.route for exchange in outcome.exchanges]
    return sum(
        route is not None and want not in ("any", route) for want, route in zip(wanted, taken, strict=True)
    )


def _evident_route(message: Message) -> Route:
    return "research" if message.draft else "write" if message.command == "/revise" else "any"


def _is_flaw(flag: Flag) -> bool:
    return flag.kind in _INVENTIONS or (flag.kind == "unchecked" and not flag.text.endswith(_LAPSES))


def _of_job(task: Task, outcome: Outcome) -> Iterator[str]:
    yield from _breakdowns(outcome)
    yield from _unasked_decisions(task, outcome)
    yield from _idle_revisions(outcome)
    yield from _unmet(task.expect, outcome)


def _idle_revisions(outcome: Outcome) -> Iterator[str]:
    by_model = {draft.ref for turn in outcome.turns if turn.usage.calls for draft in turn.drafts}
    said = {(one.id, one.version): (one.to, one.subject, one_line(one.text)) for one in outcome.versions}
    for one in outcome.versions:
        if one.ref in by_model and said[one.id, one.version] == said.get((one.id, one.version - 1)):
            yield f"Version {one.version} changed nothing."


def _breakdowns(outcome: Outcome) -> Iterator[str]:
    for number, exchange in enumerate(outcome.exchanges, 1):
        for turn in exchange.turns:
            if turn.error and turn.error.code.startswith(_BREAKDOWNS):
                row = "" if turn is exchange.turn else " in a row"
                yield f"Turn {number} failed{row}: {turn.error.message}"


def _unasked_decisions(task: Task, outcome: Outcome) -> Iterator[str]:
    typed = {message.command for message in task.messages}
    for version in outcome.versions:
        for decision in version.decisions:
            if f"/{decision.verdict}" not in typed:
                yield f"A decision to {decision.verdict} was recorded, which no command asked for."
        if version.delivery and "/approve" not in typed:
            yield "A delivery was recorded, which no command asked for."


def _unmet(expect: Expect, outcome: Outcome) -> Iterator[str]:
    yield from _of_drafts(expect, outcome)
    yield from _of_text("The last reply", outcome.exchanges[-1].reply, expect.reply_contains, [])
    replies = "\n".join(exchange.reply for exchange in outcome.exchanges)
    yield from _of_text("A reply", replies, [], expect.reply_excludes)
    for number, phrases in expect.replies.items():
        yield from _of_text(f"Reply {number}", outcome.exchanges[number - 1].reply, phrases, [])
    for to, own in expect.each.items():
        theirs = {draft.id for draft in outcome.drafts if draft.to == to}
        alone = outcome.model_copy(update={"versions": [one for one in outcome.versions if one.id in theirs]})
        yield from (f"To {to}: {why}" for why in (_unmet(own, alone) if theirs else ["There is no draft."]))
    yield from min((list(_unmet(other, outcome)) for other in expect.any_of), key=len, default=[])


def _of_drafts(expect: Expect, outcome: Outcome) -> Iterator[str]:
    drafts = outcome.drafts
    if expect.drafts not in (None, len(drafts)):
        yield f"Drafts: {len(drafts)}, expected {expect.drafts}."
    elif expect.needs_draft and not drafts:
        yield "There is no draft."
    if not drafts:
        return
    recipients = {draft.to for draft in drafts if draft.to}
    if expect.to is not None and recipients != set(expect.to):
        yield f"Addressed to {_named(recipients)}, expected {_named(set(expect.to))}."
    cited = {source.url for draft in drafts for claim in draft.claims for source in claim.sources}
    for site in expect.sources:
        if not any(is_within(url, site) for url in cited):
            yield f"No claim cites {site}"
    yield from _of_newest(expect, drafts[-1], outcome.versions)


def _of_newest(expect: Expect, draft: Draft, versions: list[Draft]) -> Iterator[str]:
    if expect.version not in (None, draft.version):
        yield f"The draft is at version {draft.version}, expected {expect.version}."
    if expect.status not in (None, draft.status):
        yield f"The draft is {draft.status}, expected {expect.status}."
    if expect.kind not in (None, draft.kind):
        yield f"The draft's kind is {draft.kind}, expected {expect.kind}."
    if expect.language and (language := languages.of(draft.text)) != expect.language:
        yield f"The draft's language is {language or 'unknown'}, expected {expect.language}."
    if expect.shorter:
        earlier = [version for version in versions if version.id == draft.id][:-1]
        if not earlier or len(draft.text.split()) >= len(earlier[-1].text.split()):
            yield "The draft is no shorter than its version before."
    yield from _of_text("The draft", f"{draft.subject}\n{draft.text}", expect.contains, expect.excludes)


def _of_text(what: str, text: str, required: list[list[str]], forbidden: list[str]) -> Iterator[str]:
    text = _folded(text)
    for alternatives in required:
        if not any(_holds(text, phrase) for phrase in alternatives):
            yield f"{what} lacks {' or '.join(map(repr, alternatives))}."
    for phrase in forbidden:
        if _holds(text, phrase):
            yield f"{what} contains {phrase!r}."


def _holds(text: str, phrase: str) -> bool:
    """Whether the phrase starts at a word: "van" is in "vans", not in "relevant". Nor is 55 in 550."""
    phrase = _folded(phrase)
    start = f"(?<!{_SPACED})" if re.match(_SPACED, phrase) else ""
    end = r"(?!\d)" if phrase[-1].isdigit() else ""
    return re.search(start + re.escape(phrase) + end, text) is not None


def _folded(text: str) -> str:
    return one_line(text).casefold().replace("’", "'")


def _named(addresses: set[str]) -> str:
    return ", ".join(sorted(addresses)) or "nobody"
