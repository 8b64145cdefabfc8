import json
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx

from tests.support import commands, script
from tests.support.streams import numbers, post, start, stream, until


@contextmanager
def serving(env, port=0):
    with commands.start("serve", "--port", port, "--json", env=env) as process:
        try:
            yield process, json.loads("".join(process.stdout.readline() for _ in range(4)))
        finally:
            process.kill()


def stop(process, how):
    process.send_signal(how)
    done = commands.finish(process)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_turn_and_its_stream_carry_on_across_a_restart(open_desk, model, site):
    desk = open_desk()
    token = desk.add_user(desk.identify(), "ana", ["operator"]).token
    env = model.environment() | {"BATON_SENDERS": json.dumps({"default": script.SENDER})}
    env["BATON_WORKERS__DRAIN_SECONDS"] = "1"
    asked, restarted = threading.Event(), threading.Event()

    def hang(request):
        asked.set()
        restarted.wait(120)
        return script.submit()

    model.script(script.to_researcher(site.url), script.facts(), hang, script.submit(), script.forward())
    with httpx.Client(headers={"Authorization": f"Bearer {token}"}, timeout=60) as client:
        with serving(env) as (process, announced):
            client.base_url = announced["url"]
            assert announced["url"].startswith("http://127.0.0.1:")
            assert httpx.get(announced["sign_in"]).status_code < 400
            conversation = start(client)
            with stream(client, conversation) as frames:
                post(client, conversation, script.ask_for(site))
                assert asked.wait(60)
                stop(process, signal.SIGTERM)
                before = list(frames)
        restarted.set()
        port, last = client.base_url.port, numbers(before)[-1]
        with serving(env, port) as (process, _), stream(client, conversation, last) as frames:
            after = until(frames, "turn_end")
            stop(process, signal.SIGINT)

    logged = desk.timeline(desk.identify(), conversation)
    assert [frame.data for frame in before + after if frame.id] == [e.model_dump(mode="json") for e in logged]
    assert after[-1].data["data"]["status"] == "done"


def test_a_port_in_use_is_one_clear_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = commands.run("serve", "--port", port)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert f"port {port}: Address already in use" in line


def test_the_command_line_loads_no_web_framework():
    check = "import sys, baton.fronts.cli; sys.exit('fastapi' in sys.modules or 'starlette' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
