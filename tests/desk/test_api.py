import asyncio
import subprocess
import sys
from pathlib import Path

import baton
from baton import BlockingDesk, Desk, Settings
from tests.support.script import TO, behave


def test_the_public_names_are_these():
    assert baton.__all__ == [
        *("BatonError", "BlockingDesk", "Desk", "Draft", "Event", "InvalidInput", "Kind", "Message"),
        *("NotFound", "NotPermitted", "NotSent", "Refused", "Settings", "Specialist", "Turn", "User"),
        "create_app",
    ]


def test_the_async_desk_has_every_method_of_the_blocking_one():
    def methods(kind):
        return {name for name in dir(kind) if not name.startswith("_")}

    assert methods(Desk) == methods(BlockingDesk)


def test_several_jobs_can_be_awaited_side_by_side(model, site):
    async def main():
        async with Desk(Settings(**model.settings(), allow_hosts=["127.0.0.1"])) as desk:
            user = await desk.identify()
            turns = await asyncio.gather(*(desk.draft(user, site.url, to=TO) for _ in range(5)))
            seen = [event.type async for event in desk.follow(user, turns[0].id)]
            return seen, [await desk.approve(user, turn.drafts[0].ref) for turn in turns]

    model.fallback = behave
    seen, approved = asyncio.run(main())
    assert (seen[0], seen[-1]) == ("message", "turn_end")
    assert [draft.delivery.state for draft in approved] == ["sent"] * 5


def test_a_desk_that_is_no_worker_only_submits(site):
    with BlockingDesk(worker=False) as desk:
        assert desk.draft(desk.identify(), site.url).status == "queued"
    assert site.requests == []


def test_the_example_drafts_in_one_process_and_decides_in_another():
    script = Path(__file__).parents[2] / "examples" / "draft_then_decide.py"
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    drafted, decided = (line.split() for line in done.stdout.splitlines() if line.startswith("process"))
    assert drafted[1] != decided[1]
    assert "sent" in decided
