"""Ends a Python process that is about to look up or contact anything but loopback. For the warm-up."""

import os
import sys
from typing import Any


def refuse_the_outside(event: str, arguments: tuple[Any, ...]) -> None:
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto"):
        host = arguments[1][0]
    else:
        return
    if host not in ("127.0.0.1", b"127.0.0.1"):
        print(f"Stopped before contacting {host!r}.", file=sys.stderr, flush=True)
        # Telemetry code would swallow an exception.
        os._exit(1)


sys.addaudithook(refuse_the_outside)
