import json

import pytest
from typer.testing import CliRunner

from baton.errors import InvalidInput
from baton.fronts.cli import output, whole_app
from baton.persistence import drafts
from tests.support.commands import run_json
from tests.support.script import pending


@pytest.fixture
def baton(monkeypatch):
    def baton(*arguments):
        monkeypatch.setattr(output.mode, "json", False)
        done = CliRunner().invoke(whole_app(), arguments, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout) if "--json" in arguments else done.output

    return baton


def test_preferences_are_added_listed_and_deleted(baton):
    assert "cannot follow" in baton("remember", "No [bold]markup")
    formal = baton("remember", "Be formal", "--company", "northwind.example", "--json")
    assert "No [bold]markup" in baton("preferences")
    assert baton("preferences", "--company", "northwind.example", "--json") == [formal]
    assert baton("preferences", "delete", formal["id"], "--json") == formal
    assert "Be formal" not in baton("preferences")


def test_each_verdict_can_keep_its_note_but_not_for_a_batch(baton, open_desk):
    desk = open_desk(senders={})
    user = desk.identify()
    for verdict, keep in (("approve", "company"), ("reject", "sender")):
        baton(verdict, pending(desk, user).ref, "--note", f"Shorter, {verdict}", "--keep", keep, "--json")
    # In a process of its own, as DBOS would go on logging to the runner's closed stream.
    run_json("revise", pending(desk, user).ref, "--note", "More formal", "--keep", "sender")
    assert [one.company for one in desk.preferences(user)] == [None, None, "northwind.example"]
    with pytest.raises(InvalidInput, match="baton remember"):
        baton("reject", "--batch", "b1", "--note", "More formal", "--keep", "sender")


def test_a_prompt_is_copied_once_and_then_used(baton, tmp_path):
    built_in, file = baton("prompts", "writer"), tmp_path / "home" / "prompts" / "writer.md"
    assert str(file) in baton("prompts", "writer", "--copy")
    assert file.read_text("utf-8") == built_in

    file.write_text("Write tersely.")
    with pytest.raises(InvalidInput, match="already replaced"):
        baton("prompts", "writer", "--copy")
    with pytest.raises(InvalidInput, match="The agents are"):
        baton("prompts", "../writer", "--copy")
    assert baton("prompts", "writer") == "Write tersely.\n"

    (file.parents[1] / "baton.toml").write_text(
        '[specialists.scout]\ndescription = "Scouts"\nprompt = "Scout."'
    )
    origins = {one["agent"]: one["origin"] for one in baton("prompts", "--json")}
    assert [origins[name] for name in ("triage", "writer", "scout")] == [
        "built-in",
        "prompts/writer.md",
        "specialist",
    ]


def test_usage_shows_the_share_with_its_counts(baton, desk, user):
    refs = [pending(desk, user).ref for _ in range(2)]
    with desk._store.write() as session:
        for version in (drafts.find(session, ref) for ref in refs):
            version.prompt_hash, version.model = "0123456789ab", "large"
    assert "none decided" in baton("usage")
    desk.approve(user, refs[0])
    desk.reject(user, refs[1])
    assert "50% (1 of 2)" in baton("usage")


def test_what_a_teams_own_code_prints_stays_out_of_the_json(desk, user):
    ref, home = pending(desk, user).ref, desk.settings.home
    (home / "noisy.py").write_text("ask = print\nprint('loaded')")
    (home / "baton.toml").write_text('[sources]\nnoisy = "noisy.py:ask"')
    assert run_json("show", ref)["ref"] == ref
