"""Texts that are no outreach email: one to copy, and a team's own kinds."""

import pytest

from baton import InvalidInput, Kind
from tests.support import script
from tests.support.model_server import call
from tests.support.script import TO, forward, outbox, submit
from tests.support.team import hire

NOTE = "I read that Northwind runs 140 refrigerated trucks. [1] Shall we connect?"
HELP = "A refund goes back to the card that paid, and takes 5 to 7 working days to arrive."
ANSWER = "Hello Ana,\n\nYour refund goes back to the card that paid. It takes 5 to 7 working days. [1]"
ANA = "ana@customer.example"


def to_writer(kind, to=None):
    return call("transfer_to_writer", draft=None, to=to, kind=kind)


@pytest.fixture
def support(open_desk, model, tmp_path):
    (folder := tmp_path / "help").mkdir()
    (folder / "Refunds.MD").write_text(f"# Refunds\n\n{HELP}\n")
    kind = {"description": "an answer to a customer", "guidance": "Be warm.", "evidence": [str(folder)]}

    def support(transports=(), **changes):
        kinds = {"answer": Kind(**kind | {"transport": "mail"} | changes)}
        desk = open_desk(**model.settings(), kinds=kinds, transports=dict(transports))
        return desk, desk.identify()

    return support


def test_a_linkedin_note_is_a_text_to_copy_and_leaves_the_email_alone(desk, user, model, site, control):
    model.script(*script.straight(f"{site.url}/"), to_writer("text"), submit(NOTE), forward())
    first = desk.chat(user, script.ask_for(site), control=control)
    (note,) = desk.chat(user, "Write a LinkedIn note instead", first.conversation, control=control).drafts
    assert (note.kind, note.to, note.subject, note.footer, note.flags) == ("text", None, "", "", [])
    assert (note.body, note.claims[0].sources[0].quote) == (NOTE.replace(" [1]", ""), script.FACT)
    assert desk.show(user, first.drafts[0].id) == first.drafts[0]
    released = desk.approve(user, note.ref)
    assert (released.status, released.delivery, outbox(desk)) == ("approved", None, [])


def test_the_extractive_model_writes_a_note_and_a_post_within_their_limits(open_desk, site):
    desk = open_desk()
    chat = desk.chat(user := desk.identify(), script.ask_for(site)).conversation
    (note,) = desk.chat(user, "Write a LinkedIn note instead, 200 characters at most", chat).drafts
    (post,) = desk.chat(user, "write a short post about them", chat).drafts
    assert len(note.body) <= 200
    assert (note.kind, post.kind, post.version, len(desk.inbox(user))) == ("text", "text", 1, 3)


def test_what_was_asked_of_one_text_is_not_asked_of_the_next(desk, user, model, site):
    model.script(script.to_researcher(f"{site.url}/", to=None), script.facts(), submit(NOTE), forward())
    chat = desk.chat(user, f"Write a cheeky post about {site.url}/").conversation
    model.script(to_writer("email", TO), submit(), forward())
    (email,) = desk.chat(user, f"Now an email to {TO}", chat).drafts
    assert (email.kind, email.version) == ("email", 1)
    assert ["cheeky" in one.text for one in model.requests if one.role == "writer"] == [True, False]


def test_posts_for_several_companies_are_texts_too(open_desk, site):
    desk = open_desk()
    turn = desk.chat(desk.identify(), f"Write a short post for each of {site.url}/ and {site.url}/services")
    assert [draft.kind for draft in turn.drafts] == ["text", "text"]
    assert "recipient" not in turn.reply


def test_a_text_over_the_operators_limit_goes_back_and_the_limit_holds_for_an_edit(desk, user, model):
    model.script(submit("Come and see us at the stand today."), forward(), submit("Come by."), forward())
    (draft,) = desk.draft(user, kind="text", goal="An invitation, 5 words at most").drafts
    assert "It has 8 words; the limit is 5." in model.requests[2].text
    assert (draft.body, draft.flags) == ("Come by.", [])
    edited = desk.edit(user, draft.ref, body="Come and see us at the stand.")
    assert [flag.kind for flag in edited.flags] == ["length"]
    with pytest.raises(InvalidInput, match="has no recipient"):
        desk.edit(user, edited.ref, to=TO)


def test_triage_chooses_a_teams_kind_and_a_correct_answer_has_no_flag_or_opt_out(support, model, control):
    desk, user = support(footer="Spokes Support")
    model.script(to_writer("answer", ANA), submit(ANSWER, "Your refund"), forward())
    (draft,) = desk.chat(user, f"{ANA} asks how long a refund takes", control=control).drafts
    assert "answer: an answer to a customer" in model.requests[0].text
    assert all(words in model.requests[1].text for words in ("Be warm.", HELP))
    assert (draft.kind, draft.to, draft.flags, draft.footer) == ("answer", ANA, [], "Spokes Support")
    assert {source.url[-10:] for claim in draft.claims for source in claim.sources} == {"Refunds.MD"}
    desk.approve(user, draft.ref)
    (mail,) = outbox(desk)
    assert "unsubscribe" not in mail.read_text().lower()
    assert desk.submit(user, "Again", "Hello.", to=ANA, kind="answer").flags == []


@pytest.mark.parametrize(("checks", "flagged", "calls"), [(["number"], True, 3), (["link"], False, 1)])
def test_only_the_kinds_own_checks_apply(support, model, checks, flagged, calls):
    desk, user = support(checks=checks)
    model.fallback = lambda _: submit("A refund takes 90 working days. [1]")
    (draft,) = desk.draft(user, kind="answer", to=ANA, goal="How long does a refund take?").drafts
    assert bool(draft.flags) == flagged
    assert [request.role for request in model.requests] == ["writer"] * calls


def test_a_kind_goes_by_its_own_transport_once_and_under_its_own_policy(support, model):
    taken = []
    desk, user = support({"tickets": taken.append}, transport="tickets", review={"approvals": 2})
    model.script(submit(ANSWER), forward())
    (draft,) = desk.draft(user, kind="answer", goal="How long does a refund take?").drafts
    desk.approve(hire(desk, "ann", "reviewer"), draft.ref)
    assert taken == []
    second = hire(desk, "bob", "reviewer")
    assert {desk.approve(second, draft.ref).delivery.state for _ in range(2)} == {"sent"}
    assert ([(one.kind, one.body) for one in taken], outbox(desk)) == ([("answer", draft.body)], [])


def test_a_text_keeps_the_effect_that_it_was_written_for_when_its_kind_changes(support, model):
    desk, user = support(transport=None)
    model.script(submit(ANSWER), forward())
    (draft,) = desk.draft(user, kind="answer", to=ANA, goal="How long does a refund take?").drafts
    desk, user = support()
    assert (desk.approve(user, draft.ref).delivery, outbox(desk)) == (None, [])


def test_missing_evidence_is_named_by_the_turn_and_by_doctor(support, model, tmp_path):
    desk, user = support(evidence=[str(tmp_path / "gone")])
    turn = desk.draft(user, kind="answer", goal="How long does a refund take?")
    assert (turn.status, "gone is no file" in turn.reply) == ("failed", True)
    model.fallback = script.behave
    (finding,) = (one for one in desk.doctor(user) if one.check == "kind answer")
    assert (finding.ok, "gone is no file" in finding.detail) == (False, True)


@pytest.mark.parametrize(
    ("name", "kind", "cause"),
    [
        ("text", {}, "Baton's own"),
        ("sms", {"transport": "phone"}, "is neither"),
        ("sms", {"transport": "relay"}, "carries mail"),
        ("sms", {"opt_out": True}, "opt_out goes with"),
        ("sms", {"checks": ["spelling"]}, "checks"),
    ],
)
def test_a_wrong_kind_is_refused_at_start(open_desk, name, kind, cause):
    with pytest.raises(InvalidInput, match=cause):
        open_desk(
            kinds={name: {"description": "a text"} | kind},
            transports={"relay": print},
            mail={"transport": "relay"},
        )


@pytest.mark.parametrize(
    ("job", "cause"),
    [({"kind": "poem", "goal": "x"}, "no kind"), ({}, "needs research"), ({"kind": "text"}, "goal")],
)
def test_a_job_that_cannot_be_done_is_refused_before_any_model_call(desk, user, model, job, cause):
    with pytest.raises(InvalidInput, match=cause):
        desk.draft(user, **job)
    assert model.requests == []
