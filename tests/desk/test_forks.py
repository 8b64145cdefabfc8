import json
from pathlib import Path

import pytest
from sqlalchemy import update

from baton.errors import InvalidInput, NotFound, NotPermitted, Refused
from baton.persistence import turns
from baton.persistence.tables import EventRow, UserRow
from baton.records import Contact, Request
from tests.persistence.test_formats import restore
from tests.support.model_server import call, status
from tests.support.script import (
    FACT,
    SHORTER,
    TO,
    UNCITED,
    ask_for,
    behave,
    facts,
    forward,
    page,
    pending,
    straight,
    submit,
    to_researcher,
    to_writer,
)
from tests.support.team import hire


def asked(model, count):
    return [request.text for request in model.requests[-count:]]


def test_a_fork_is_a_new_unaddressed_draft_and_leaves_the_original_alone(database, desk, user, model, site):
    model.script(*straight(site.url))
    original = desk.draft(user, site.url, to=TO, fresh=True)
    sent = desk.approve(user, original.drafts[0].ref)
    log, first = desk.timeline(user, original.conversation, full=True), asked(model, 3)

    model.fallback, model.model = behave, "other"
    fork = desk.fork(user, sent.id, model="other", prompts={"approver": "Be strict."}, control="graph")

    (draft,) = fork.drafts
    assert (draft.to, draft.version, draft.status, draft.model) == (None, 1, "pending", "other")
    assert (fork.model, fork.control, fork.path) == ("other", "graph", ["researcher", "writer", "approver"])
    assert asked(model, 3)[:2] == first[:2]
    assert asked(model, 1)[0].startswith("Be strict.")
    assert site.requests.count("/") == 1
    assert desk.original_of(user, draft.ref) == desk.show(user, sent.ref) == sent
    assert desk.original_of(user, sent.ref) is None
    assert desk.timeline(user, original.conversation, full=True) == log
    assert desk.edit(user, draft.ref, to="ops@northwind.example").to == "ops@northwind.example"


def test_a_fork_reads_the_page_as_the_original_found_it(desk, user, model, tmp_path):
    (file := tmp_path / "about.html").write_text(page(FACT, UNCITED, FACT.replace("trucks", "vans")))
    model.fallback = behave
    original = desk.draft(user, str(file), control="graph")
    file.write_text(page("Northwind has closed."))
    assert desk.fork(user, original.id).drafts[0].claims == original.drafts[0].claims


def test_later_turns_use_the_originals_facts_and_not_a_forks(desk, user, model, site):
    model.fallback = behave
    original = desk.draft(user, site.url, control="graph")
    model.script(facts(passages=(2,), text=UNCITED))
    fork = desk.fork(user, original.id).drafts[0]
    desk.facts(user, ref=fork.ref, add=["They like boats."])

    later = desk.draft(user, site.url, control="graph").drafts[0]
    assert desk.facts(user, ref=later.ref) == desk.facts(user, ref=original.drafts[0].ref)


@pytest.mark.parametrize("noted", [True, False], ids=["noted", "deduced"])
def test_each_turn_of_a_chat_is_run_again_as_it_then_stood(desk, user, model, site, noted):
    model.script(*straight(site.url))
    first = desk.chat(user, ask_for(site))
    first_asked = asked(model, 2)
    shorten = [to_writer(), submit(SHORTER), forward()]
    model.script(*shorten)
    second = desk.chat(user, "Make it shorter", first.conversation)
    second_asked = asked(model, 3)
    model.fallback = behave
    desk.facts(user, conversation=first.conversation, correct={1: "Northwind runs 140 trucks by night."})
    third = desk.revise(user, second.drafts[0].ref, "Warmer")
    third_asked = asked(model, 2)
    desk.approve(user, third.drafts[0].ref)
    desk.prune(user, days=0)
    if not noted:
        with desk._store.write() as session:
            session.execute(update(EventRow).filter_by(type="message").values(detail={}))

    assert desk.fork(user, first.id, start="research").path == ["writer", "approver"]
    assert asked(model, 2) == first_asked
    model.script(*shorten)
    fork = desk.fork(user, second.id)
    assert asked(model, 3) == second_asked
    assert (fork.drafts[0].version, fork.drafts[0].to) == (1, None)
    desk.fork(user, fork.id, start="research")
    assert asked(model, 2) == second_asked[1:]
    desk.fork(user, third.drafts[0].id)
    assert asked(model, 2) == third_asked


def test_no_model_can_give_a_fork_the_originals_recipient(desk, user, model, site):
    model.script(*straight(site.url), *straight(site.url))
    fork = desk.fork(user, desk.chat(user, ask_for(site)).id)
    model.script(to_writer(to=TO), to_writer(), submit(SHORTER), forward())
    (revised,) = desk.chat(user, "Shorter", fork.conversation).drafts
    assert (revised.id, revised.version, revised.to) == (fork.drafts[0].id, 2, None)


def test_an_answer_to_a_question_goes_back_to_the_agent_that_asked(desk, user, model, site):
    model.script(to_researcher(site.url), facts(), call("ask_operator", question="How formal?"))
    question = desk.chat(user, ask_for(site))
    model.fallback = behave
    answer = desk.chat(user, "Very", question.conversation)
    original = asked(model, 2)
    assert desk.fork(user, answer.id).path == ["writer", "approver"]
    assert asked(model, 2) == original


def test_a_rows_contact_reaches_the_fork_and_no_other_recipient(desk, user, model, site):
    model.fallback = behave
    request = Request(text="Draft a note", source=site.url, to=TO, contact=Contact(name="Ines Varga"))
    fork = desk.fork(user, desk._submit(user, None, request, "graph", wait=True).id)
    assert "Ines Varga" in asked(model, 2)[0]
    desk.revise(user, desk.edit(user, fork.drafts[0].ref, to="ops@northwind.example").ref, "Shorter")
    assert "Ines Varga" not in asked(model, 2)[0]


def test_a_failed_turn_is_forked_from_the_research_that_it_reached(desk, user, model, site):
    model.script(facts(), status(400))
    failed = desk.draft(user, site.url, to=TO, control="graph")
    model.fallback = behave
    fork = desk.fork(user, failed.id, start="research", prompts={"writer": "Write a haiku."})
    assert (failed.status, fork.path) == ("failed", ["writer", "approver"])
    assert desk.original_of(user, fork.drafts[0].ref) is None

    compared = desk.beside_original(user, desk.fork(user, fork.id, start="research").id)
    assert compared.original.own_prompts == ["writer"]
    assert compared.original.prompt_hash != compared.fork.prompt_hash


def test_the_turns_of_an_earlier_format_are_forked(open_desk, monkeypatch, tmp_path):
    rows = json.loads((Path(__file__).parents[1] / "persistence/formats/0002.json").read_text())["rows"]
    monkeypatch.setenv("BATON_DATABASE_URL", url := f"sqlite:///{tmp_path}/old.sqlite")
    restore(url, "0002", rows)
    desk = open_desk()
    with desk._store.write() as session:
        owner = session.get(UserRow, rows["baton_turns"][0]["user_id"])
    user = desk.identify().model_copy(update={"id": owner.id, "name": owner.name})
    for turn in rows["baton_turns"]:
        (draft,) = desk.fork(user, turn["id"], start="research").drafts
        assert draft.to is None
        assert [desk.original_of(user, draft.ref).ref] == json.loads(turn["refs"])


def test_forgetting_a_person_blanks_the_forks_written_for_them(desk, user, model):
    model.fallback = behave
    original = pending(desk, user)
    fork = desk.fork(user, original.ref, start="research").drafts[0]
    assert fork.ref in desk.forget(user, TO).refs
    assert desk.show(user, fork.ref).body == "[forgotten]"
    for forgotten in (original, fork):
        with pytest.raises(Refused, match="forget"):
            desk.fork(user, forgotten.ref)


def test_what_cannot_be_forked_is_refused_with_the_reason(desk, user):
    ref = pending(desk, user).ref
    with desk._store.write() as session:
        running, bare = (
            turns.add(
                session, user, turns.start_conversation(session, user), Request(text="Hi"), "graph", "m"
            )
            for _ in range(2)
        )
        turns.end(session, bare, turns.Ending(reply="Hello."))
    for target, options, error, reason in [
        (desk.chat(user, "/inbox").id, {}, InvalidInput, "was a command"),
        (running.id, {}, Refused, "still queued"),
        (bare.id, {"start": "research"}, InvalidInput, "no research"),
        ("nothing", {}, NotFound, "no turn or draft"),
        (ref, {"start": "middle"}, InvalidInput, "start, research"),
        (ref, {"model": " "}, InvalidInput, "model's name"),
        (ref, {"prompts": {"editor": "Edit."}}, InvalidInput, "no agent 'editor'"),
        (ref, {"prompts": {"writer": " \n"}}, InvalidInput, "empty"),
        (ref, {"prompts": {"writer": "x" * 20_001}}, InvalidInput, "longer than"),
    ]:
        with pytest.raises(error, match=reason):
            desk.fork(user, target, **options)
    with pytest.raises(NotFound):
        desk.fork(hire(desk, "olga", "operator"), ref)
    with pytest.raises(NotPermitted, match="someone else's"):
        desk.fork(hire(desk, "rae", "operator", "reviewer"), ref)
