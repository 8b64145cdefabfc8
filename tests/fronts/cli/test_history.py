import json

import pytest
from typer.testing import CliRunner

from baton.fronts.cli import output, whole_app
from tests.support.script import behave, pending


@pytest.fixture
def baton(model, monkeypatch):
    monkeypatch.setattr(output.mode, "json", False)

    def run(*arguments):
        return (
            CliRunner().invoke(whole_app(), arguments, env=model.environment(), catch_exceptions=False).stdout
        )

    return run


@pytest.mark.parametrize(("width", "beside"), [(140, True), (60, False)])
def test_a_fork_is_shown_beside_its_original_or_below_it(
    baton, desk, user, model, tmp_path, monkeypatch, width, beside
):
    monkeypatch.setattr(output.out, "_width", width)
    (prompt := tmp_path / "plain.md").write_text("Write plainly.")
    model.fallback = behave
    ref = pending(desk, user).ref

    shown = baton(
        "fork", ref, "--from", "research", "--prompt", str(prompt), "--prompt", f"approver={prompt}"
    )

    assert [request.text.startswith("Write plainly.") for request in model.requests[:2]] == [True, True]
    heading = next(line for line in shown.splitlines() if f"Original {ref}" in line)
    assert ("Fork" in heading) is beside
    for figure in ("Model", "Prompt", "Control", "Calls", "Tokens", "Cost", "Flags"):
        assert shown.count(figure) == 2


def test_prune_reports_in_words_or_as_json(baton):
    assert baton("prune", "--dry-run").startswith("Would drop 0 workflows, 0 pages")
    assert json.loads(baton("prune", "--days", "0", "--json"))["pages"] == 0
