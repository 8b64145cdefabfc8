"""The examples that use Baton as a gate for work that is not outreach."""

import ast
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import baton
from tests.support.model_server import call
from tests.support.script import forward, submit
from tests.support.server import served
from tests.support.team import hire

EXAMPLES = Path(__file__).parents[2] / "examples"
ANA = "ana@customer.example"


@pytest.mark.parametrize(("name", "lines"), [("support_desk.py", 80), ("langgraph_gate.py", 40)])
def test_each_is_short_and_uses_only_the_public_api(name, lines):
    source = (EXAMPLES / name).read_text("utf-8")
    imports = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom)]
    ours = [f"{node.module}.{one.name}" for node in imports for one in node.names if "baton" in node.module]
    assert {name.removeprefix("baton.") for name in ours} <= set(baton.__all__)
    assert len(source.splitlines()) < lines


def test_the_support_desk_refunds_after_two_approvals_and_cites_its_help(model, monkeypatch, capsys):
    main = runpy.run_path(str(EXAMPLES / "support_desk.py"))["main"]
    with baton.BlockingDesk(worker=False) as desk:
        ann, bob = (desk.add_user(desk.identify(), name, ["reviewer"]).token for name in ("ann", "bob"))
    environment = {"BATON_MODEL": model.model, "OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": model.key}
    for name, value in environment.items():
        monkeypatch.setenv(name, value)

    def say(message, token=None):
        if token:
            monkeypatch.setenv("BATON_TOKEN", token)
        main(message)
        return capsys.readouterr().out

    def answer(request):
        (number,) = re.findall(r"\[(\d+)\] \(ours\).*working days to arrive", request.text)
        return submit(f"Hello,\n\nA refund takes 5 to 7 working days to arrive. [{number}]", "Your refund")

    model.script(
        call("transfer_to_billing", note=None),
        call("issue_refund", order="A-1042", pounds=59, reason="broken"),
        call("transfer_to_writer", draft=None, to=ANA, kind="answer"),
        answer,
        forward(),
    )
    (ref,) = set(re.findall(r"\w{4}@1", say(f"Order A-1042 arrived broken. Refund it, and tell {ANA}.")))
    assert "Refunded" not in say(f"/approve {ref}", ann)
    printed = say(f"/approve {ref}", bob)
    assert "Refunded £59.00 for order A-1042" in printed
    assert ("help/returns.md" in printed, "flag:" in printed) == (True, False)


def test_the_langgraph_agent_waits_for_the_decision_even_on_an_edited_text():
    with served(worker=False) as server:
        environment = os.environ | {"BATON_TOKEN": server.tokens["operator"], "LANGSMITH_TRACING": "false"}
        command = [sys.executable, EXAMPLES / "langgraph_gate.py", server.url, ANA]
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, encoding="utf-8") as agent:
            try:
                ref, reviewer = agent.stdout.readline().split()[1], hire(server.desk, "ann", "reviewer")
                assert (server.desk.show(reviewer, ref).flags, server.outbox()) == ([], [])
                edited = server.desk.edit(reviewer, ref, subject="Your parcel")
                server.desk.approve(reviewer, edited.ref)
                assert agent.communicate(timeout=60)[0] == f"{edited.ref} is approved\n"
            finally:
                agent.kill()
        assert len(server.outbox()) == 1
