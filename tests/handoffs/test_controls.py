"""What sets each control apart, and going from one to another."""

import json
import re
from itertools import pairwise, permutations
from pathlib import Path
from typing import get_args

import pytest
from typer.testing import CliRunner

from baton import Settings
from baton.fronts.cli import output, whole_app
from baton.handoffs import graph, routes
from baton.handoffs.team import Team
from baton.persistence import drafts
from baton.records import Control
from tests.support.model_server import call
from tests.support.script import (
    SHORTER,
    TO,
    ask_for,
    behave,
    facts,
    forward,
    resumed,
    straight,
    submit,
    to_researcher,
    to_writer,
)

DOCS = Path(__file__).parents[2] / "docs"
TOUR = ["handoff", "graph", "single", "handoff", "single", "graph", "handoff"]


def test_the_graph_has_an_edge_for_every_route_between_the_agents_that_work():
    edges = {(edge.source, edge.target) for edge in graph.build(Team(Settings())).get_graph().edges}
    between_agents = {edge for edge in edges if len(set(edge) & set(routes.ROLES)) == 2}
    transfers = [route for route in routes.ROUTES if isinstance(route, routes.Transfer)]
    assert between_agents == {
        (one.source, one.target) for one in transfers if "triage" not in vars(one).values()
    }


@pytest.mark.durable
def test_under_the_graph_only_free_text_costs_a_routing_call(desk, user, model, site, tmp_path):
    model.fallback = behave
    (leads := tmp_path / "leads.csv").write_text(f"email,website\nada@northwind.example,{site.url}\n")
    (draft,) = desk.draft(user, site.url, to=TO, control="graph").drafts
    desk.revise(user, draft.ref, "Shorter")
    desk.batch(user, leads, control="graph")
    model.script(*straight(site.url))
    desk.chat(user, ask_for(site), control="graph", fresh=True)

    whole = ["researcher", "writer", "approver"]
    assert [request.role for request in model.requests] == [*whole, *whole[1:] * 2, "triage", *whole]


def test_the_graph_follows_no_route_that_is_not_declared(desk, user, model, site):
    model.script(call("transfer_to_approver"), *straight(site.url))
    turn = desk.chat(user, ask_for(site), control="graph")
    assert (turn.path, turn.usage.calls) == (["triage", "researcher", "writer", "approver"], 5)


def test_the_single_agent_cannot_skip_a_step_or_let_a_page_redirect_it(desk, user, model, site):
    early, late = submit(), [call("reply", text="Done."), call("read_site", site=site.url)]
    model.script(early, to_researcher(site.url), early, *late, facts(), submit(), forward())
    turn = desk.chat(user, ask_for(site), control="single")

    assert (turn.drafts[0].flags, site.requests) == ([], ["/"])
    refused = re.findall(r"Tool '?(\w+)'? not found", model.requests[-2].text)
    assert refused == ["submit_draft", "submit_draft", "reply", "read_site"]


def test_a_version_names_the_model_and_the_prompt_that_wrote_it(open_desk, model, site):
    desk = open_desk(**model.settings() | {"model": "extractive"}, models={"single": model.model})
    user, model.fallback = desk.identify(), behave
    team, alone = (desk.draft(user, site.url, control=name).drafts[0] for name in ("handoff", "single"))
    (fork,) = desk.fork(user, alone.ref, prompts={"writer": "Write plainly."}).drafts

    assert (team.model, alone.model) == ("extractive", model.model)
    assert [request.role for request in model.requests[:3]] == ["triage", "researcher", "writer"]
    with desk._store.read() as session:
        assert len({drafts.find(session, draft.ref).prompt_hash for draft in (team, alone, fork)}) == 3
    assert "# Writing\nWrite plainly." in model.requests[-1].text


def test_a_conversation_changes_control_while_a_draft_or_a_question_waits(desk, user, model, site):
    assert set(pairwise(TOUR)) == set(permutations(get_args(Control), 2))
    model.script(*straight(site.url))
    first = desk.chat(user, ask_for(site), control=TOUR[0])
    for version, (before, after) in enumerate(pairwise(TOUR), 2):
        model.script(to_writer(), call("ask_operator", question="How short?"), submit(SHORTER), forward())
        desk.chat(user, "make it shorter", first.conversation, control=before)
        turn = desk.chat(user, "Very", first.conversation, control=after)
        assert turn.path == resumed(after, "writer", "approver")
        assert [draft.ref for draft in desk.inbox(user)] == [f"{first.drafts[0].id}@{version}"]


def test_the_default_model_holds_a_conversation_under_every_control(open_desk, site, control):
    desk = open_desk(control=control)
    user, conversation = desk.identify(), desk.start_conversation(desk.identify())
    said = [f"Just research {site.url}", "now write", "make it rhyme", "make it warmer", "make it rhyme"]
    turns = [desk.chat(user, text, conversation) for text in [*said, f"{ask_for(site)} about vans"]]

    assert {(turn.control, turn.status) for turn in turns} == {(control, "done")}
    assert [[draft.version for draft in turn.drafts] for turn in turns] == [[], [1], [], [2], [], [1]]


@pytest.fixture
def diagram(monkeypatch):
    monkeypatch.setattr(output.mode, "json", False)
    return lambda *options: (
        CliRunner().invoke(whole_app(), ["diagram", *options], catch_exceptions=False).stdout
    )


def test_the_diagrams_in_the_docs_are_those_that_the_command_prints(diagram):
    def drawn_in(page):
        return re.findall(r"```mermaid\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)

    assert drawn_in("controls.md") == [diagram("--control", "graph")]
    assert drawn_in("architecture.md") == [diagram("--control", "handoff")]
    assert list(json.loads(diagram("--json"))) == list(get_args(Control))
