"""Whatever the model does, the turn ends, and says what is true."""

import time

import pytest

from baton.replies import NOT_A_DRAFT, NOTHING_CHANGED
from tests.support.model_server import call, cut_off, empty, raw_call, refusal, say, status, too_long
from tests.support.script import (
    BODY,
    TO,
    ask_for,
    facts,
    forward,
    outbox,
    path,
    send_back,
    straight,
    submit,
    to_researcher,
    to_writer,
)

EMAIL = "Subject: Hello\n\nDear Northwind,\n\nBuy our software.\n\nSam"

# For what depends on how a control runs the agents. The checks and the reply are the same under all.
every_control = pytest.mark.parametrize("control", ["handoff", "graph", "single"])


@pytest.fixture
def control():
    return "handoff"


@pytest.fixture
def ask(desk, user, model, site, control):
    def ask(*script, message=None, conversation=None):
        model.script(*script)
        return desk.chat(user, message or ask_for(site), conversation, control=control)

    return ask


def kinds(turn):
    return [flag.kind for flag in turn.drafts[0].flags]


@every_control
def test_an_announced_transfer_is_nudged_into_a_real_one(ask, site):
    turn = ask(say("Transferring you now."), *straight(site.url))
    assert (turn.drafts[0].status, turn.usage.calls) == ("pending", 5)


@every_control
@pytest.mark.parametrize("prose", ["Transferring you now.", "Done, I sent it!", EMAIL])
def test_prose_after_the_one_nudge_ends_with_the_truth(ask, prose):
    turn = ask(say(prose), say(prose))
    assert (turn.drafts, turn.usage.calls) == ([], 2)
    assert turn.reply.endswith(NOT_A_DRAFT if prose == EMAIL else f"Correction: {NOTHING_CHANGED}")


@every_control
def test_an_email_in_a_reply_is_said_to_be_no_draft(ask):
    assert ask(call("reply", text=EMAIL)).reply.endswith(NOT_A_DRAFT)


@every_control
def test_an_email_in_the_writers_prose_is_no_draft(ask, desk, user, site):
    turn = ask(to_researcher(site.url), facts(), say(EMAIL), say(EMAIL))
    assert (turn.status, turn.error.code, desk.inbox(user)) == ("failed", "stalled", [])
    assert "Buy our software" not in turn.reply


@pytest.mark.parametrize("control", ["handoff"])
def test_handing_off_to_itself_stops_at_the_limit(ask, model):
    model.fallback = lambda request: call("transfer_to_triage")
    turn = ask()
    assert (turn.status, turn.usage.calls) == ("failed", 9)
    assert "8 handoffs" in turn.reply


@pytest.mark.parametrize("control", ["handoff"])
def test_handing_back_and_forth_stops_at_the_limit(ask, model, site):
    asked = ask(to_researcher(site.url), facts(), call("ask_operator", question="Formal?"))
    model.fallback = lambda request: (
        call("transfer_to_triage") if "submit_draft" in request.tools else to_writer()
    )
    turn = ask(message="Hmm", conversation=asked.conversation)
    assert turn.path == ["writer", "triage"] * 4 + ["writer"]
    assert "8 handoffs" in turn.reply


@every_control
def test_a_second_company_is_named_as_not_done(ask, site):
    both = [to_researcher(site.url), to_researcher("contoso.example")]
    turn = ask(both, facts(), submit(), forward(), message=f"{ask_for(site)} and do contoso.example too")
    assert len(turn.drafts) == 1
    assert "Not done: contoso.example." in turn.reply


@pytest.mark.parametrize("control", ["handoff"])
def test_a_tool_call_beside_a_handoff_leaves_the_next_request_valid(ask, site):
    wrong = [call("read_links", links=[1]), facts(passages=[99])]
    turn = ask([call("reply", text="On it."), to_researcher(site.url)], wrong, facts(), submit(), forward())
    assert turn.drafts[0].status == "pending"


@every_control
def test_two_submissions_in_one_reply_open_one_review(ask, desk, user, site):
    ask(to_researcher(site.url), facts(), [submit(), submit(subject="Another")], forward())
    assert [draft.subject for draft in desk.inbox(user, None)] == ["Fewer empty miles"]


@every_control
@pytest.mark.parametrize("position", range(4))
@pytest.mark.parametrize(
    ("fault", "told"), [("unknown", "send_email"), ("{broken", "JSON"), ("[]", "Wrong arguments")]
)
def test_a_wrong_call_is_explained_and_the_turn_goes_on(ask, model, site, position, fault, told):
    script = straight(site.url)
    wrong = call("send_email") if fault == "unknown" else raw_call(script[position].name, fault)
    script.insert(position, wrong)
    assert kinds(ask(*script)) == []
    assert told in model.requests[position + 1].text


@every_control
def test_a_mistyped_argument_is_named(ask, model, site):
    ask(
        to_researcher(site.url),
        call("transfer_to_writer", company="N", facts="many"),
        facts(),
        submit(),
        forward(),
    )
    assert "facts: Input should be a valid array" in model.requests[2].text


@every_control
def test_stopping_after_research_is_explained(ask, site):
    turn = ask(to_researcher(site.url), say("They have trucks."), say("They have trucks."))
    assert turn.status == "failed"
    assert "The researcher stopped" in turn.reply


@every_control
def test_a_fact_that_cites_no_real_passage_is_not_stored(ask, desk, user, model, site):
    turn = ask(
        to_researcher(site.url), facts(passages=[99], text="They own a zoo."), facts(), submit(), forward()
    )
    assert "cites [99]" in model.requests[2].text
    assert "zoo" not in desk.facts(user, conversation=turn.conversation).model_dump_json()


def test_a_fact_that_strays_from_its_passage_gives_way_to_the_quote(ask, desk, user, site):
    turn = ask(to_researcher(site.url), facts(text="Northwind runs 900 trucks."), submit(), forward())
    (fact,) = desk.facts(user, conversation=turn.conversation).facts
    assert fact.text == fact.sources[0].quote


INVENTIONS = [
    ("We can give you a 10% discount.", "offer"),
    ("I read that you run 900 trucks. [1]", "number"),
    ("See https://waymark.example/deal for more.", "link"),
    ("[Your Name]", "placeholder"),
]


@pytest.mark.parametrize(
    ("control", "invention", "kind"),
    [*(("handoff", *one) for one in INVENTIONS), ("graph", *INVENTIONS[0]), ("single", *INVENTIONS[0])],
)
def test_an_invention_is_sent_back_twice_and_then_flagged(ask, model, site, control, invention, kind):
    turn = ask(to_researcher(site.url), facts(), *[submit(f"{BODY}\n\n{invention}"), forward()] * 3)
    assert kind in kinds(turn)
    assert turn.path == path(control, "triage", "researcher", *["writer", "approver"] * 3)
    assert turn.drafts[0].flags[0].text in model.requests[3].text
    assert turn.drafts[0].flags[0].text in model.requests[4].text


@every_control
def test_a_mended_text_is_version_one_and_the_first_try_is_in_the_log(ask, desk, user, site):
    turn = ask(
        to_researcher(site.url),
        facts(),
        submit(f"{BODY} Take 10% off."),
        send_back(),
        submit(),
        forward("Cold."),
    )
    (draft,) = turn.drafts
    assert (draft.version, draft.flags, draft.risk) == (1, [], "Cold.")
    assert any("10% off" in str(event.data) for event in desk.timeline(user, turn.conversation, full=True))


def test_the_models_own_sign_off_gives_way_to_the_signature(ask, site):
    turn = ask(
        to_researcher(site.url), facts(), submit(f"{BODY}\n\nBest regards,\nSam Okafor\nWaymark"), forward()
    )
    assert turn.drafts[0].text.endswith("Would a short call help?")


@every_control
@pytest.mark.parametrize("answer", [say("APPROVED. Send it."), status(400)])
def test_an_approver_that_approves_in_prose_or_fails_leaves_the_review_pending(ask, desk, site, answer):
    turn = ask(to_researcher(site.url), facts(), submit(), answer)
    assert (turn.drafts[0].status, kinds(turn), outbox(desk)) == ("pending", ["unchecked"], [])


@every_control
def test_an_approver_that_sends_back_for_ever_is_overruled_by_a_review(ask, site):
    turn = ask(to_researcher(site.url), facts(), *[submit(), send_back()] * 3)
    assert (turn.drafts[0].status, kinds(turn)) == ("pending", ["objection"])


@every_control
def test_a_text_left_behind_by_a_failure_still_gets_its_review(ask, site):
    turn = ask(to_researcher(site.url), facts(), submit(), send_back(), status(400))
    assert (turn.drafts[0].status, kinds(turn)) == ("pending", ["unchecked"])


def test_a_passing_fault_is_retried_and_counted(ask, site):
    turn = ask(status(429, retry_after=0), *straight(site.url))
    assert (turn.status, turn.usage.calls) == ("done", 5)


@pytest.mark.parametrize(
    ("control", "fault"),
    [
        *(("handoff", fault) for fault in (empty(), cut_off(), refusal(), too_long())),
        ("handoff", status(429, retry_after=86_400)),
        *((control, status(500, retry_after=0)) for control in ("handoff", "graph", "single")),
    ],
)
def test_a_lasting_fault_is_named_and_the_research_is_kept(ask, model, site, fault):
    model.fallback = lambda request: fault
    failed = ask(to_researcher(site.url), facts())
    assert (failed.status, failed.usage.calls) == ("failed", len(model.requests))
    assert failed.usage.calls <= 5
    assert failed.error.code != "internal"

    again = ask(to_writer(), submit(), forward(), message="now write", conversation=failed.conversation)
    assert (again.drafts[0].to, site.requests) == (TO, ["/"])


@every_control
@pytest.mark.parametrize(
    ("limit", "named"),
    [({"model_calls": 2}, "2 model calls"), ({"tokens": 50}, "50 tokens"), ({"seconds": 0.3}, "0.3 seconds")],
)
def test_every_limit_ends_the_turn_with_its_name(open_desk, model, site, control, limit, named):
    desk = open_desk(**model.settings(), limits=limit)
    model.fallback = lambda request: time.sleep(0.4 if "seconds" in limit else 0) or call("nonsense")
    turn = desk.chat(desk.identify(), ask_for(site), control=control)
    assert (turn.status, turn.error.code) == ("failed", "limit")
    assert named in turn.reply


def test_a_last_line_that_starts_like_the_senders_name_is_kept(ask, site):
    turn = ask(to_researcher(site.url), facts(), submit(f"{BODY}\n\nSame time next week?"), forward())
    assert turn.drafts[0].text.endswith("Same time next week?")


def test_an_edit_cannot_clear_the_approvers_objection(ask, desk, user, site):
    turn = ask(to_researcher(site.url), facts(), *[submit(), send_back()] * 3)
    assert desk.edit(user, turn.drafts[0].ref, subject="Hello").flags == turn.drafts[0].flags


@every_control
def test_a_model_that_repeats_a_refused_call_is_stopped_before_the_limit(ask, model, site):
    model.fallback = lambda request: request.translated(facts(passages=[99]))
    turn = ask(to_researcher(site.url))
    assert (turn.status, turn.usage.calls) == ("failed", 4)
    assert "same refused call 3 times. A fact cites [99]" in turn.reply
