import json
import socket
import threading
from itertools import islice

import pytest
from typer.testing import CliRunner

from baton.compare.bench import Bench
from baton.compare.comparison import Comparison, Plan
from baton.compare.jobs import share_of
from baton.compare.tasks import Task
from baton.errors import BatonError
from baton.fronts.cli import controls, output
from baton.settings import Settings
from tests.support import script
from tests.support.model_server import ModelServer

JOB = {"draft": "northwind.example", "to": script.TO}


def task(*messages, **fields):
    return Task.model_validate({"id": "a", "messages": list(messages), "expect": {}} | fields)


@pytest.fixture
def tasks_file(tmp_path):
    lines = [
        {"id": "job", "messages": [JOB], "expect": {"to": script.TO}},
        {"id": "hopeless", "messages": ["What is waiting?"], "expect": {"drafts": 1}},
    ]
    (file := tmp_path / "tasks.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return file


def test_no_run_inherits_from_another_and_none_can_reach_the_network(tmp_path, monkeypatch):
    reached = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *place, **_: reached.append(place))
    monkeypatch.setattr(socket.socket, "connect", lambda _, place: reached.append(place))
    theirs = Settings(
        database_url=f"sqlite:///{tmp_path}/theirs.sqlite", smtp_url="smtp://127.0.0.1:9", token="x"
    )
    with Bench(theirs, tmp_path / "scratch") as bench:
        (approved,) = bench.play(task(JOB, "/approve {ref}"), "graph").drafts
        again = bench.play(task(JOB), "graph")
        own = bench.play(task(JOB, pages={"www.northwind.example": script.PAGES["/services"]}), "graph")
        dead = bench.play(
            task(JOB, {"draft": "unlisted.example"}, "/show REF", pages={JOB["draft"]: 503}), "graph"
        )

    assert (approved.status, approved.delivery.state) == ("approved", "sent")
    assert not list((tmp_path / "scratch").glob("outbox/*"))
    assert (again.turns[0].usage.calls, [draft.flags for draft in again.drafts]) == (3, [[]])
    assert own.drafts[0].claims[0].sources[0].quote in script.PAGES["/services"]
    causes = "503", "was not found", "no draft"
    assert all(cause in exchange.reply for cause, exchange in zip(causes, dead.exchanges, strict=True))
    assert reached == []
    assert {path.name for path in tmp_path.iterdir()} == {"scratch"}


def test_an_interrupted_comparison_goes_on_is_graded_anew_and_never_mixes_with_another(tasks_file, tmp_path):
    plan = Plan(tasks_file=tasks_file, controls=["handoff", "graph"])

    def comparison(settings=None, fresh=False, **changes):
        return Comparison(
            settings or Settings(), plan.model_copy(update=changes), tmp_path / "out", fresh=fresh
        )

    runs = comparison().run()
    finished = list(islice(runs, 3))
    runs.close()
    (journal,) = (tmp_path / "out").iterdir()
    journal.write_text(journal.read_text() + '\n{"task": "cut sh')
    assert comparison().results().runs == finished[:2]

    assert len(list(comparison(repeats=2).run(minutes=0))) == 1
    assert comparison().results().runs[:3] == finished
    assert comparison().left == 0
    tasks_file.write_text(tasks_file.read_text().replace('"drafts": 1', '"drafts": 0'))
    assert not all(run.success for run in finished)
    assert [run.success for run in comparison().results().runs] == [True] * 4
    assert comparison(Settings(providers={"judge": {"url": "http://127.0.0.1:9/v1"}})).left == 0
    assert comparison(seed=1).left == comparison(fault_rate=0.1).left == 4
    assert comparison(Settings(model="other")).left == comparison(fresh=True).left == 4


def test_a_model_that_cannot_be_used_stops_the_comparison_unscored(tasks_file, tmp_path, model):
    settings = Settings(**model.settings() | {"openai_api_key": "sk-wrong-0123456789"})
    comparison = Comparison(settings, Plan(tasks_file=tasks_file), tmp_path / "out")
    with pytest.raises(BatonError, match="OPENAI_API_KEY"):
        list(comparison.run())
    assert comparison.left == comparison.planned


def test_a_served_model_is_priced_and_its_repairs_are_counted(tasks_file, tmp_path, model):
    model.script(script.call("show", what="waiting"), script.facts(passages=[99]))
    model.fallback = script.behave
    settings = Settings(**model.settings(), prices={model.model: {"input": 1e6, "output": 1e6}})
    tasks_file.write_text(json.dumps({"id": "job", "messages": [JOB], "expect": {"drafts": 1}}))
    (run,) = Comparison(
        settings, Plan(tasks_file=tasks_file, controls=["graph"], fault_rate=1e-9), tmp_path
    ).run()
    assert (run.right_job, run.success_unrepaired, run.repairs[0]) == (True, False, "mistake")
    assert run.calls == len(model.requests) - 1
    assert run.cost_usd == run.input_tokens + run.output_tokens > 0


def test_the_command_prints_one_document_and_writes_the_report(tasks_file, tmp_path, monkeypatch):
    monkeypatch.setattr(output.mode, "json", False)
    result = CliRunner().invoke(controls.app, ["compare", str(tasks_file), "--out", str(tmp_path), "--json"])
    document = json.loads(result.stdout)
    assert {(run["task"], run["control"], run["success"]) for run in document["runs"]} == {
        (name, control, name == "job") for name in ("job", "hopeless") for control in controls.CONTROLS
    }
    assert document == json.loads((tmp_path / "results.json").read_text())
    assert document["summary"]["model"] == "extractive"
    assert "hopeless" in (tmp_path / "report.html").read_text()


def test_a_graphs_plan_and_its_answer_are_apart_in_the_path(tmp_path, model):
    looks = [script.call("look_up_senders"), script.call("look_up_usage")]
    model.script(script.call("plan", step="look_up"), looks, script.call("reply", text="Sam."))
    with Bench(Settings(**model.settings()), tmp_path) as bench:
        (exchange,) = bench.play(task("Who is the sender?"), "graph").exchanges
    assert (exchange.path(), list(exchange.repairs())) == (["Plan", "Answer"], [])


@pytest.mark.slow
def test_runs_that_go_at_once_share_no_research_and_no_drafts(tasks_file, tmp_path):
    together = threading.Barrier(3, timeout=120)

    def answer(request):
        if request.role == "triage":
            return script.call("show", what="waiting")
        if request.role == "approver":
            together.wait()
        return script.behave(request)

    line = {"messages": [JOB, "/approve {ref}"], "expect": {"drafts": 1, "status": "approved"}}
    tasks_file.write_text("\n".join(json.dumps(line | {"id": name}) for name in range(6)))
    with ModelServer() as server:
        server.fallback = answer
        plan = Plan(tasks_file=tasks_file, controls=["graph"])
        comparison = Comparison(Settings(**server.settings()), plan, tmp_path / "out")
        runs = list(comparison.run(at_once=3))
    assert [run.right_job for run in runs] == [True] * 6
    assert all(run.path[0][0] == "researcher" for run in runs)
    assert not together.broken
    assert not comparison.results().timed


def test_processes_together_keep_within_the_days_budget_and_the_rate():
    share = share_of(Settings(budgets={"day_usd": 2, "turn_usd": 1}, limits={"requests_per_minute": 10}), 4)
    assert (share.budgets.day_usd, share.budgets.turn_usd, share.limits.requests_per_minute) == (0.5, 1, 2)
