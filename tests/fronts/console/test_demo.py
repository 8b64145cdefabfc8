import json
import os
import subprocess
import sys
from itertools import takewhile

import httpx


def test_the_demo_serves_drafts_at_each_stage_and_leaves_nothing_behind(tmp_path):
    command = [sys.executable, "-m", "baton", "demo", "--serve", "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | {"TMPDIR": str(tmp_path)}
    ) as demo:
        try:
            printed = json.loads("".join(takewhile(lambda line: line != "}\n", demo.stdout)) + "}")
            with httpx.Client(base_url=printed["url"], follow_redirects=True, trust_env=False) as client:
                assert "is not in the evidence" in client.get(printed["sign_in"]).text
                flagged, revised, answer, follow_up, sent = client.get("/api/drafts?status=all").json()[
                    "items"
                ]
        finally:
            demo.terminate()
    assert flagged["edited_by"]
    assert (revised["version"], revised["flags"]) == (2, [])
    assert sent["delivery"]["state"] == follow_up["delivery"]["state"] == "sent"
    assert (answer["kind"], answer["follows"], answer["flags"]) == ("reply", follow_up["ref"], [])
    assert (demo.returncode, list(tmp_path.iterdir())) == (0, [])
