"""`python -m MODULE` without the seconds that imports take: a process forked from one that has done them.

Run as a program, this is that one. It forks twice, so that Linux hands the new process to the test's own,
which can then signal it and wait for it as for any child.
"""

import atexit
import ctypes
import gc
import json
import os
import runpy
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

PRELOADED = [
    *("baton.fronts.cli", "baton.fronts.server", "baton.runtime.engine"),
    *("baton.handoffs.graph", "baton.handoffs.controls", "baton.models.extractive", "baton.delivery.smtp"),
    *("anyio._backends._asyncio", "httpcore", "httpcore2", "truststore"),
    *("openai.resources.chat.completions", "openai.resources.responses.responses"),
    *("psycopg", "sqlalchemy.dialects.postgresql", "sqlalchemy.dialects.sqlite"),
]
# The OpenAI client builds each of its models on first use. These take the longest.
PREBUILT = ["Response", "ResponseOutputItemAddedEvent", "ResponseOutputItemDoneEvent"]
# Its consoles measure the terminal as they are made, so each process imports it for itself.
IMPORTED_ANEW = "baton.fronts.cli"
READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_")
PR_SET_CHILD_SUBREAPER = 36


def _read_at_start(environment):
    return {
        name: value
        for name, value in environment.items()
        if name.startswith(READ_AT_START) and not name.startswith(("LANGSMITH", "LANGCHAIN"))
    }


_STARTED_WITH = _read_at_start(os.environ)
_asking = threading.Lock()


def can_fork(environment):
    return sys.platform == "linux" and _read_at_start(environment) == _STARTED_WITH


class Forked(subprocess.Popen):
    """Takes `[python, "-m", module, *arguments]`, with `env` and all three streams given."""

    def _execute_child(self, args, _executable, _preexec, _close, _pass, cwd, env, *rest):
        pipes = rest[3:9]
        stdin, _, _, stdout, _, stderr = pipes
        order = json.dumps({"argv": args[2:], "cwd": str(cwd or Path.cwd()), "env": env}, default=str)
        with _asking:
            line = _server()
            socket.send_fds(line, [order.encode()], [stdin, stdout, stderr])
            answer = line.recv(32)
        self.pid, self._child_created = int(answer), True
        self._close_pipe_fds(*pipes)


@cache
def _server():
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0) == 0
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        server = subprocess.Popen(
            [sys.executable, "-m", __name__],
            cwd=Path(__file__).parents[2],
            env=_STARTED_WITH,
            stdin=theirs,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    assert ours.recv(32) == b"ready", server.stderr.read().decode()
    atexit.register(lambda: (ours.close(), server.communicate()))
    return ours


def _preload():
    gc.disable()
    for module in PRELOADED:
        # One that is broken fails again in the command that needs it, where its traceback is seen.
        with suppress(Exception):
            import_module(module)
    for model in PREBUILT:
        getattr(import_module("openai.types.responses"), model).model_rebuild()
    import_module("sqlalchemy.orm").configure_mappers()
    for module in [name for name in sys.modules if name.startswith(IMPORTED_ANEW)]:
        del sys.modules[module]
    vars(sys.modules["baton.fronts"]).pop("cli", None)
    # The collector writes to all that it visits, and each process would then copy those pages.
    gc.freeze()
    gc.enable()


def _next_order():
    """Returns only in a new process, with what that is to run."""
    with socket.socket(fileno=os.dup(0)) as line:
        line.send(b"ready")
        while True:
            order, streams, *_ = socket.recv_fds(line, 1 << 20, 3)
            if not order:
                os._exit(0)
            told, tell = os.pipe()
            if not (between := os.fork()):
                if pid := os.fork():
                    os.write(tell, str(pid).encode())
                    os._exit(0)
                _close(told, tell)
                return json.loads(order), streams
            os.waitpid(between, 0)
            _close(tell, *streams)
            line.send(os.read(told, 32))
            _close(told)


def _become(order, streams):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    _close(*streams)
    os.chdir(order["cwd"])
    os.environ.clear()
    os.environ.update(order["env"])
    time.tzset()
    tempfile.tempdir = None
    sys.argv = order["argv"]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)


def _close(*descriptors):
    for descriptor in descriptors:
        os.close(descriptor)


if __name__ == "__main__":
    _preload()
    _become(*_next_order())
