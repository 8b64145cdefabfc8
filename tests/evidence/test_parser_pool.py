import asyncio
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from baton.errors import PageError
from baton.evidence import parser_pool
from baton.evidence.pages import read_page
from baton.settings import Settings

URL = "https://northwind.example/"
FACT = "Northwind runs 140 refrigerated trucks from three depots."
# The parser compares each attribute with all those before it.
ENDLESS = "<p " + " ".join(f"a{number}" for number in range(400_000)) + ">"


async def first_line(html, seconds=30):
    return (await parser_pool.parse(URL, html, seconds)).blocks[0].text


def test_parsing_ends_at_the_limit_and_the_next_page_is_read(tmp_path):
    (file := tmp_path / "page.html").write_text(ENDLESS)
    with pytest.raises(PageError, match=r"longer to parse than the limit of 0\.2 seconds"):
        asyncio.run(read_page(file.as_uri(), Settings(home=tmp_path, pages={"seconds": 0.2})))
    assert asyncio.run(first_line(FACT)) == FACT


def test_a_stalled_page_holds_up_no_other_and_cancelling_frees_its_process():
    async def run():
        stalled = [
            asyncio.create_task(first_line(ENDLESS, 600)) for _ in range(parser_pool.MAX_PROCESSES - 1)
        ]
        assert await asyncio.create_task(first_line(FACT)) == FACT
        stalled.append(asyncio.create_task(first_line(ENDLESS, 600)))
        await asyncio.sleep(0.05)
        assert all(task.cancel() for task in stalled)
        return await asyncio.wait_for(first_line(FACT), 30)

    assert asyncio.run(run()) == FACT


def test_threads_with_loops_of_their_own_each_get_their_own_page():
    lines = [f"{FACT} {number}" for number in range(40)]
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda line: asyncio.run(first_line(line)), lines)) == lines


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_script_with_no_main_guard_runs_once_may_fork_and_leaves_no_process(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import asyncio, os, sys\n"
        "from baton.evidence import parser_pool\n"
        f"asyncio.run(parser_pool.parse({URL!r}, {FACT!r}, 30))\n"
        "if child := os.fork():\n"
        "    os.waitpid(child, 0)\n"
        f"asyncio.run(parser_pool.parse({URL!r}, {FACT!r}, 30))\n"
        "print(parser_pool._pool._idle[0].process.pid)\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=60, check=True)
    assert (len(set(done.stdout.split())), len(done.stdout.split()), done.stderr) == (2, 2, "")
    for pid in done.stdout.split():
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)
