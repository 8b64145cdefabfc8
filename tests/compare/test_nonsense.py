from itertools import cycle
from typing import get_args

import pytest

from baton.compare import grading, tasks
from baton.compare.bench import Bench
from baton.records import Control
from baton.settings import Settings
from tests.support.model_server import ModelServer, call, say

NONSENSE = "Purple monkeys juggle the quiet dishwasher."
STOCK = "Nothing is waiting for review. Which company's website do you mean? I wrote no draft. See /approve."


def calling(words):
    """Valid calls all the way to a review, with the same words in each."""
    return lambda request: {
        "triage": call("reply", text=words),
        "researcher": call("transfer_to_writer", company="It", facts=[{"text": words, "passages": [1]}]),
        "writer": call("submit_draft", subject="Hello", body=f"Hello,\n\n{words} [1]"),
        "approver": call("forward", risk=""),
    }[request.role]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("skipped", "answer"), [(0, calling(NONSENSE)), (1, calling(STOCK)), (2, say(NONSENSE))]
)
def test_a_model_that_answers_nonsense_or_a_stock_reply_passes_no_shipped_task(tmp_path, skipped, answer):
    """Each task meets each control once, over the three models."""
    controls = cycle((get_args(Control) * 2)[skipped : skipped + 3])
    with ModelServer() as server, Bench(Settings(**server.settings()), tmp_path) as bench:
        server.fallback = answer
        shipped = tasks.load(tasks.SHIPPED)
        passed = [task.id for task in shipped if grading.is_right_job(task, bench.play(task, next(controls)))]
    assert (passed, server.rejected) == ([], [])
