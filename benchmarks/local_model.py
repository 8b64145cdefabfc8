"""Draft and revise a note for each page, to be read: python benchmarks/local_model.py MODEL PAGE...

With SmolLM3-3B as all four agents and default settings, on two shared cores, so CPU time is the better guide:

Page                        Draft: calls  CPU, s  Wall, s  Revision: calls  CPU, s  Wall, s
Forthea, with the download  4             279     181      2                54      31
Kan.bn                      8             271     163      6                173     100
Official Translations       8             282     159      2                38      19
Einstein Moving             8             248     155      6                176     105
Tutor Doctor                8             221     132      6                154     89

Every turn reached a review. Three drafts greeted the recipient by email address, and one greeted the sender.
Three stopped in mid-sentence, at the grammar's limit. Three revisions changed nothing. Two asked for the
call, and one of those was shorter. These readings are model-labelled.
"""

import argparse
import time
from collections.abc import Iterator
from tempfile import TemporaryDirectory

from baton import BlockingDesk, Settings
from baton.desk.example import RECIPIENT, SENDER
from baton.records import Draft, Event, Turn, User
from baton.settings.sections import Limits

CHANGE = "Make it shorter, and ask for a call next week."
# A model on a CPU can take minutes over one call.
PATIENT = Limits(call_seconds=3600, seconds=14400)


def watch(desk: BlockingDesk, user: User, started: Turn) -> Turn:
    """Print each call as it ends, then the version that a reviewer would see."""
    began, cpu = time.monotonic(), time.process_time()
    for event in desk.follow(user, started.id):
        if event.type in ("llm_call", "tool_call"):
            print(step(desk.timeline(user, event.conversation, full=True, after=event.seq - 1)[0]))
    turn = desk.turn(user, started.id)
    took = f"{time.monotonic() - began:.0f} s ({time.process_time() - cpu:.0f} s of CPU)"
    print(f"\n{turn.status} after {turn.usage.calls} calls and {took}")
    print(*(version(turn.drafts[-1]) if turn.drafts else [turn.reply]), sep="\n", end="\n\n", flush=True)
    return turn


def step(event: Event) -> str:
    if event.type == "tool_call":
        return f"  {event.status}: {event.data}"
    cost = f"{event.input_tokens} in, {event.output_tokens} out, {event.elapsed_ms / 1000:.0f} s"
    return f"{event.agent} ({cost}): {event.data.get('output', event.data)}"


def version(draft: Draft) -> Iterator[str]:
    yield f"{draft.ref}  {draft.subject}\n{draft.text}"
    for claim in draft.claims:
        yield f"  claim: {claim.text}"
        yield from (f"    quote: {source.quote}" for source in claim.sources)
    yield from (f"  flag ({flag.kind}): {flag.text}" for flag in draft.flags)


def run(desk: BlockingDesk, page: str) -> None:
    print(f"=== {page}", flush=True)
    user = desk.identify()
    for draft in watch(desk, user, desk.draft(user, page, to=RECIPIENT, wait=False)).drafts:
        print(f"--- {CHANGE}")
        watch(desk, user, desk.revise(user, draft.ref, CHANGE, wait=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", help="as in BATON_MODEL")
    parser.add_argument("pages", nargs="+", help="files or URLs")
    parser.add_argument("--home", help="keep the drafts and timelines in this folder")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        settings = Settings(
            home=arguments.home or scratch,
            database_url=None,
            model=arguments.model,
            senders={"default": SENDER},
            limits=PATIENT,
        )
        with BlockingDesk(settings) as desk:
            for page in arguments.pages:
                run(desk, page)


if __name__ == "__main__":
    main()
