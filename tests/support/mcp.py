"""Real MCP servers on loopback."""

import logging
import runpy
import socket
import sys
import threading
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest.mock import patch

import uvicorn
from mcp.server.mcpserver import MCPServer

EXAMPLE = Path(__file__).parents[2] / "examples" / "mcp_search.py"
EXAMPLE_COMMAND = [sys.executable, str(EXAMPLE)]


def child_command(fault="none"):
    """A server that starts at once. See mcp_child.py for its tools and faults."""
    return [sys.executable, "-IS", str(Path(__file__).with_name("mcp_child.py")), fault]


def new_server():
    """An `MCPServer` with no tools. Left alone, making one sets up the whole process's logging."""
    with patch.object(logging, "basicConfig"):
        return MCPServer("test")


@cache
def example_server():
    with patch.object(logging, "basicConfig"):
        return runpy.run_path(str(EXAMPLE))["server"]


@contextmanager
def serve_mcp(server, *, port=0, wrap=lambda app: app, **options):
    """Serves an `MCPServer` over Streamable HTTP, and gives its URL. `wrap` adds ASGI middleware."""
    app = wrap(server.streamable_http_app(**options))
    running = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", port)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        thread = threading.Thread(target=running.run, args=([listener],), daemon=True)
        thread.start()
        while not running.started:
            assert thread.is_alive(), "the server did not start"
            time.sleep(0.005)
        try:
            yield url
        finally:
            running.should_exit = True
            thread.join(30)
