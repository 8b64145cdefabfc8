"""The real command line, in processes of its own."""

import json
import os
import subprocess
import sys

from tests.support import forking

BATON = [sys.executable, "-m", "baton"]

_started = []


def start(*arguments, env=None, cold=False, module="baton"):
    """`cold` starts a new interpreter, which takes seconds. So does a `PYTHON...` variable in `env`."""
    environment = os.environ | {"BATON_ALLOW_HOSTS": "127.0.0.1", "COLUMNS": "200"} | (env or {})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    launch = forking.Forked if not cold and forking.can_fork(environment) else subprocess.Popen
    command = [sys.executable, "-m", module, *map(str, arguments)]
    _started.append(process := launch(command, env=environment, encoding="utf-8", **pipes))
    return process


def finish(process, stdin=""):
    stdout, stderr = process.communicate(stdin, timeout=180)
    assert "Traceback" not in stderr, stderr
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def run(*arguments, env=None, stdin="", cold=False):
    return finish(start(*arguments, env=env, cold=cold), stdin)


def run_json(*arguments, env=None, code=0, cold=False):
    done = run(*arguments, "--json", env=env, cold=cold)
    assert done.returncode == code, done.stdout + done.stderr
    return json.loads(done.stdout)


def kill_leftovers():
    while _started:
        with _started.pop() as process:
            process.kill()
