import asyncio
import socket
from urllib.parse import urlsplit

import pytest
from starlette.responses import HTMLResponse, JSONResponse, Response

from baton.errors import ToolError
from tests.support.mcp import example_server, new_server, serve_mcp

QUERY = {"query": "refrigerated trucks"}


def answering(response, when=lambda headers: True):
    """Middleware that answers some requests in the server's place."""

    def wrap(app):
        async def wrapped(scope, receive, send):
            instead = scope["type"] == "http" and when(dict(scope["headers"]))
            await (response if instead else app)(scope, receive, send)

        return wrapped

    return wrap


OLDER = answering(Response(status_code=400), lambda headers: headers.get(b"mcp-method") == b"server/discover")


@pytest.fixture
def awkward():
    server = new_server()

    @server.tool()
    async def wait(seconds: float) -> str:
        await asyncio.sleep(seconds)
        return "Done."

    @server.tool(structured_output=False)
    def flood() -> str:
        return "x" * 6_000_000

    return server


def test_the_example_answers_whoever_has_the_token(connect, run, monkeypatch):
    guard = answering(Response(status_code=401), lambda headers: headers[b"authorization"] != b"Bearer right")
    monkeypatch.setenv("RIGHT", "right")
    monkeypatch.setenv("WRONG", "wrong")
    with serve_mcp(example_server(), wrap=guard) as url:
        servers = connect("search", url=url, token_env="RIGHT")
        assert "140 refrigerated trucks" in run(servers.call("crm", "search", QUERY))
        with pytest.raises(ToolError, match="The query has no words") as refusal:
            run(servers.call("crm", "search", {"query": "?"}))
        assert refusal.value.code == "tool_refused"
        with pytest.raises(ToolError, match=r"HTTP 401\. Check token_env"):
            run(connect("search", url=url, token_env="WRONG").tools("crm"))


def test_a_server_that_was_down_is_used_once_it_is_up(connect, run, monkeypatch):
    monkeypatch.setattr("baton.evidence.mcp.servers.MAX_COOLDOWN_SECONDS", 0)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
        servers = connect("search", url=f"http://127.0.0.1:{port}/mcp?key=a-secret")
        with pytest.raises(ToolError, match="crm cannot be reached") as raised:
            run(servers.tools("crm"))
    assert "a-secret" not in str(raised.value)
    with serve_mcp(example_server(), port=port):
        assert [tool.name for tool in run(servers.tools("crm"))] == ["search"]


def test_a_session_that_a_restart_lost_costs_no_call(connect, run):
    no_stream = answering(Response(status_code=405), lambda headers: b"content-length" not in headers)
    with serve_mcp(example_server(), wrap=lambda app: no_stream(OLDER(app))) as url:
        servers = connect("search", url=url)
        first = run(servers.call("crm", "search", QUERY))
    with serve_mcp(example_server(), port=urlsplit(url).port, wrap=lambda app: no_stream(OLDER(app))):
        assert run(servers.call("crm", "search", QUERY)) == first


def test_a_call_that_times_out_leaves_a_later_one_to_finish(connect, run, awkward):
    async def overlapping(servers):
        await servers.tools("crm")
        slow = asyncio.create_task(servers.call("crm", "wait", {"seconds": 60}))
        await asyncio.sleep(1.7)
        return await asyncio.gather(
            slow, servers.call("crm", "wait", {"seconds": 0.5}), return_exceptions=True
        )

    with serve_mcp(awkward) as url:
        slow, later = run(overlapping(connect("wait", url=url, timeout_seconds=2)))
    assert (str(slow), later) == ("The MCP server crm did not answer within 2 seconds.", "Done.")


@pytest.mark.parametrize("wrap", [lambda app: app, OLDER], ids=["json", "events"])
def test_an_answer_past_the_limit_is_refused(connect, run, awkward, wrap):
    with serve_mcp(awkward, wrap=wrap) as url:
        servers = connect("flood", url=url)
        with pytest.raises(ToolError, match="larger than the limit of 5 MB"):
            run(servers.call("crm", "flood", {}))
        run(servers.close())


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (HTMLResponse("<h1>Welcome</h1>"), "Unexpected content type: text/html"),
        (JSONResponse({"hello": "world"}), "an answer that is not MCP"),
        (Response(status_code=503), "HTTP 503"),
        (Response(b"x", headers={"Content-Encoding": "gzip"}), "compressed"),
    ],
)
def test_what_is_not_an_mcp_server_is_named_so(connect, run, response, cause):
    with serve_mcp(new_server(), wrap=answering(response)) as url, pytest.raises(ToolError, match=cause):
        run(connect("search", url=url).tools("crm"))
