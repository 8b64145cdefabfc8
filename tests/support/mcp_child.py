"""An MCP server of the older protocol, by hand, so that it starts at once and can misbehave.

Its argument names a fault. It adds its process id to `pids`, in the folder where it runs, and holds a
shared lock on that file for as long as it lives.
"""

import fcntl
import json
import os
import signal
import sys
import time

FAULT = sys.argv[-1]
STATE = {"capabilities": None}


def text(words, **more):
    return {"content": [{"type": "text", "text": words}], **more}


def page_of_tools(cursor):
    number = int(cursor or 0)
    schema = {"type": "object", **({"description": "x" * 30_000} if FAULT == "large schema" else {})}
    if FAULT == "alternatives":
        schema["anyOf"] = [
            {"properties": {key: {"type": "string"}}, "required": [key]} for key in ("id", "name")
        ]
    tool = {"name": f"tool{number}", "description": "Long\x1b[31m words. " * 500, "inputSchema": schema}
    last = number == 2 and FAULT != "endless list"
    return {"tools": [tool], **({} if last else {"nextCursor": str(number + 1)})}


def call(name, arguments):
    match name:
        case "die":
            os._exit(3)
        case "hang":
            time.sleep(60)
        case "flood":
            return text("x" * 6_000_000)
        case "world":
            return text(json.dumps({"env": sorted(os.environ), "offered": repr(STATE["capabilities"])}))
        case "leak":
            return text(f"Bad keys {os.environ['KEY']}\nand {os.environ['OTHER']}", **arguments)
    return arguments


def answer(method, params):
    match method:
        case "initialize":
            STATE["capabilities"] = params["capabilities"]
            about = {"name": "child", "version": "1"}
            return {"result": {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": about}}
        case "tools/list":
            return {"result": page_of_tools(params.get("cursor"))}
        case "tools/call" if params["name"] == "error":
            return {"error": params["arguments"]}
        case "tools/call":
            return {"result": call(params["name"], params["arguments"])}
    return {"error": {"code": -32601, "message": "No such method"}}


def main():
    pids = os.open("pids", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    fcntl.flock(pids, fcntl.LOCK_SH)
    os.write(pids, b"%d\n" % os.getpid())
    if FAULT == "stubborn":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if os.fork() == 0:
            time.sleep(60)
    print("Starting", flush=True)
    print("A log line", file=sys.stderr, flush=True)
    if FAULT == "crash":
        sys.exit(2)
    while FAULT == "babble":
        print("<html>")
    for request in map(json.loads, sys.stdin):
        if "id" in request and FAULT != "mute":
            reply = answer(request["method"], request.get("params") or {})
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
    if FAULT == "stubborn":
        time.sleep(60)


if __name__ == "__main__":
    main()
