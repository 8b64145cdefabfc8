import asyncio
import fcntl
import os
import signal
from contextlib import suppress

import pytest

from baton import Settings
from baton.errors import ToolError
from baton.evidence.mcp import transports
from baton.evidence.mcp.servers import McpServers
from tests.support.mcp import EXAMPLE_COMMAND, child_command
from tests.support.server import eventually

HELLO = {"content": [{"type": "text", "text": "Hello."}]}


@pytest.fixture(autouse=True)
def _little_grace(monkeypatch):
    monkeypatch.setattr(transports, "GRACE_SECONDS", 0.3)


def children():
    return [int(pid) for pid in (Settings().home / "pids").read_text().split()]


def all_gone():
    with (Settings().home / "pids").open() as pids, suppress(BlockingIOError):
        fcntl.flock(pids, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def failure(run, asking):
    with pytest.raises(ToolError) as raised:
        run(asking)
    return raised.value


def test_the_example_searches_the_example_sites(connect, run):
    servers = connect("search", command=EXAMPLE_COMMAND, timeout_seconds=120)
    (tool,) = run(servers.tools("crm"))
    assert (tool.name, tool.parameters["required"]) == ("search", ["query"])
    hits = run(servers.call("crm", "search", {"query": "Newcastle loading bays"})).split("\n\n")
    assert hits[0].startswith("url: https://northwind.example/news.html; text: Our Newcastle depot opened")
    assert len(hits) == len(set(hits))


def test_only_allowed_tools_are_listed_in_their_order_and_quietly(connect, run, capfd):
    tools = run(connect("tool2", "absent", "tool0", command=child_command()).tools("crm"))
    assert [tool.name for tool in tools] == ["tool2", "tool0"]
    assert tools[0].parameters == {"type": "object", "properties": {}}
    assert tools[0].description.startswith("Long words. Long")
    assert len(tools[0].description) <= 1_000
    assert capfd.readouterr() == ("", "")


def test_a_tool_off_the_list_is_refused_before_anything_starts(connect, run):
    servers = connect("echo", command=child_command())
    assert "allow-list" in str(failure(run, servers.call("crm", "die", {})))
    assert "no MCP server 'other'" in str(failure(run, servers.call("other", "echo", {})))
    assert not (Settings().home / "pids").exists()


def test_the_child_gets_only_what_is_listed_and_is_offered_nothing(connect, run, monkeypatch):
    private = ["BATON_TOKEN", "BATON_DATABASE_URL", "OPENAI_API_KEY", "MAIL_PASSWORD"]
    for name in (*private, "HANDED_ON"):
        monkeypatch.setenv(name, "sqlite://")
    servers = connect("world", command=child_command(), env={"GIVEN": "1"}, secret_env=["HANDED_ON"])
    world = run(servers.call("crm", "world", {}))
    assert [name for name in (*private, "GIVEN", "HANDED_ON", "PATH") if name in world] == [
        "GIVEN",
        "HANDED_ON",
        "PATH",
    ]
    assert world.endswith("offered: {}")


def test_a_secret_that_the_server_repeats_is_blanked(connect, run, monkeypatch):
    monkeypatch.setenv("KEY", "k-123456")
    servers = connect("leak", command=child_command(), secret_env=["KEY"], env={"OTHER": "o-654321"})
    refusal = failure(run, servers.call("crm", "leak", {"isError": True}))
    assert (refusal.code, str(refusal)) == (
        "tool_refused",
        "The MCP server crm refused leak: Bad keys *** and ***",
    )
    assert run(servers.call("crm", "leak", {})) == "Bad keys ***\nand o-654321"


@pytest.mark.parametrize(
    ("server", "cause"),
    [
        ({"command": ["./no-such-program"]}, "cannot be started: No such file"),
        ({"command": child_command(), "secret_env": ["NOT_SET"]}, "needs the variable NOT_SET"),
        ({"command": child_command("crash")}, "has stopped"),
        ({"command": child_command("babble")}, "writes something that is not MCP"),
        ({"command": child_command("mute"), "timeout_seconds": 0.1}, "did not answer within 0.1 seconds"),
        ({"command": child_command("endless list")}, "lists its tools on more pages than the limit"),
        ({"command": child_command("large schema")}, "has a schema for tool0 that is longer"),
    ],
)
def test_a_server_that_cannot_be_used_is_named_with_the_cause(connect, run, server, cause):
    error = failure(run, connect("tool0", "absent", **server).tools("crm"))
    assert error.code == "tool_failed"
    assert str(error).startswith(f"The MCP server crm {cause}")


@pytest.mark.parametrize(
    ("tool", "arguments", "cause", "started"),
    [
        ("die", {}, "has stopped with code 3", 2),
        ("flood", {}, "larger than the limit of 5 MB", 2),
        ("echo", {"content": 7}, "an answer that is not MCP", 2),
        ("error", {"code": -32603, "message": "Out of\nquota"}, "answered with an error: Out of quota", 1),
        ("error", {"code": -32602, "message": "No query"}, "refused error: No query", 1),
    ],
)
def test_the_call_after_a_failed_one_works(connect, run, tool, arguments, cause, started):
    servers = connect(tool, "echo", command=child_command())
    assert cause in str(failure(run, servers.call("crm", tool, arguments)))
    assert run(servers.call("crm", "echo", HELLO)) == "Hello."
    assert len(children()) == started


def test_many_tasks_share_one_child_and_each_gets_its_own_answer(connect, run):
    servers = connect("echo", command=child_command())

    async def ask_all():
        results = ({"content": [], "structuredContent": {"row": row}} for row in range(100))
        return await asyncio.gather(*(servers.call("crm", "echo", result) for result in results))

    assert run(ask_all()) == [f"row: {row}" for row in range(100)]
    assert len(children()) == 1


def test_a_child_that_died_while_idle_costs_no_call(connect, run):
    servers = connect("echo", command=child_command())
    run(servers.call("crm", "echo", HELLO))
    os.kill(children()[0], signal.SIGKILL)
    eventually(all_gone)
    run(asyncio.sleep(0.5))
    assert run(servers.call("crm", "echo", HELLO)) == "Hello."


def test_a_thousand_rows_wait_for_a_dead_server_once(connect, run):
    servers = connect("echo", command=child_command("mute"), timeout_seconds=1)

    async def rows():
        for _ in range(1_000):
            with pytest.raises(ToolError, match="did not answer within 1 seconds"):
                await servers.tools("crm")

    run(rows())
    assert len(children()) == 1


def test_a_tool_that_keeps_hanging_is_rested_and_the_others_go_on(connect, run):
    servers = connect("hang", "echo", command=child_command(), timeout_seconds=1)
    for _ in range(5):
        assert "did not answer" in str(failure(run, servers.call("crm", "hang", {})))
    assert len(children()) == 2
    assert run(servers.call("crm", "echo", HELLO)) == "Hello."


def test_a_caller_that_gives_up_does_not_take_the_connection_with_it(connect, run):
    servers = connect("echo", command=child_command())

    async def two_callers():
        first, second = (asyncio.create_task(servers.call("crm", "echo", HELLO)) for _ in range(2))
        await asyncio.sleep(0)
        first.cancel()
        return await second

    assert run(two_callers()) == "Hello."


@pytest.mark.parametrize("cancelled", ["never", "before closing", "while closing"])
def test_no_child_is_left_behind(cancelled):
    servers = McpServers(Settings(mcp={"crm": {"tools": ["echo"], "command": child_command("stubborn")}}))

    async def keep():
        try:
            await asyncio.sleep(60 if cancelled == "before closing" else 0)
        finally:
            await servers.close()

    async def work():
        await servers.call("crm", "echo", HELLO)
        assert not all_gone()
        await asyncio.wait([asyncio.create_task(keep())], timeout=None if cancelled == "never" else 0.05)

    asyncio.run(work())
    eventually(all_gone, seconds=5)
    with pytest.raises(ToolError, match="closing"):
        asyncio.run(servers.tools("crm"))
