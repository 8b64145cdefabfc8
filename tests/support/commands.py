"""The real command line, in processes of its own."""

import json
import os
import subprocess
import sys

BATON = [sys.executable, "-m", "baton"]


def start(*arguments, env=None):
    environment = os.environ | {"BATON_ALLOW_HOSTS": "127.0.0.1", "COLUMNS": "200"} | (env or {})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*BATON, *map(str, arguments)], env=environment, encoding="utf-8", **pipes)


def finish(process, stdin=""):
    stdout, stderr = process.communicate(stdin, timeout=180)
    assert "Traceback" not in stderr
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def run(*arguments, env=None, stdin=""):
    return finish(start(*arguments, env=env), stdin)


def run_json(*arguments, env=None, code=0):
    done = run(*arguments, "--json", env=env)
    assert done.returncode == code, done.stdout + done.stderr
    return json.loads(done.stdout)
