"""Made-up records of a comparison."""

from baton.compare.results import Results, Run
from baton.records import now


def run(task, control, success=True, **changes):
    usual = {
        "kind": "straight",
        "request": "free_text",
        "repeat": 0,
        "right_job": success,
        "success_unrepaired": success,
        "problems": [] if success else ["No draft was written."],
        "repairs": [],
        "wrong_routes": 0,
        "calls": 4,
        "input_tokens": 900,
        "output_tokens": 100,
        "cost_usd": None,
        "seconds": 2,
        "flags": 0,
        "faults": [],
        "path": [["triage", "writer"]],
        "steps": [["submit_draft"]],
        "messages": ["Write to Dana."],
        "replies": ["A draft is waiting."],
        "drafts": ["Hello Dana"],
    }
    return Run(task=str(task), control=control, success=success, **usual | changes)


def results(runs, **changes):
    usual = {
        "model": "small",
        "controls": ["handoff", "graph"],
        "repeats": 1,
        "fault_rate": 0,
        "seed": 0,
        "tasks_file": "tasks.toml",
        "planned": len(runs),
        "started_at": now(),
    }
    return Results(runs=runs, **usual | changes)


def graph_wins(tasks, **changes):
    return [
        one
        for task in range(tasks)
        for one in (run(task, "handoff", False, **changes), run(task, "graph", calls=3, **changes))
    ]
