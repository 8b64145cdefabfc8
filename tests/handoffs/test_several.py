"""Several companies, several drafts and pasted rows in a chat."""

import time
from datetime import timedelta

import pytest

from baton.batches import pasted
from baton.evidence.checks.origins import Provenance, attribute
from baton.persistence.tables import DraftRow
from baton.turn import subjects
from tests.support.model_server import call
from tests.support.script import (
    FACT,
    FILLER,
    UNCITED,
    behave,
    page,
    pending,
    submit,
    to_researcher,
    to_writer,
)
from tests.support.web import serve

NAMES = ("acme", "contoso", "fabrikam", "globex")


@pytest.fixture
def sites():
    with serve({f"/{name}": page(FACT, UNCITED, FILLER) for name in NAMES}) as served:
        yield {f"jo@{name}.example": f"{served.url}/{name}" for name in NAMES}


@pytest.fixture
def chat(desk, user, model):
    """Sends a message in one conversation. The chat's triage makes the given calls, and every row behaves."""
    conversation, calls = desk.start_conversation(user), []

    def answer(request):
        if {"reply", "plan"} & set(request.tools):
            return calls.pop(0)
        return chat.rows(request)

    def chat(message, *made, **options):
        calls[:] = made
        return desk.chat(user, message, conversation=conversation, **options)

    model.fallback, chat.rows = answer, behave
    return chat


def several(sites, count=2, **more):
    companies = [{"site": site, "to": to} for to, site in list(sites.items())[:count]]
    return call("do_several", companies=companies, **more)


def asking(sites, count=2):
    return "Write to " + " and ".join(f"{to} at {site}" for to, site in list(sites.items())[:count]) + "."


def table(sites):
    return "Write to these:\nEmail,Website\n" + "\n".join(f"{to},{site}" for to, site in sites.items())


def recipients(turn):
    return [draft.to.removeprefix("jo@").removesuffix(".example") for draft in turn.drafts]


def test_two_companies_get_two_drafts_and_both_can_then_be_changed(chat, sites, desk, user, control):
    turn = chat(asking(sites), several(sites), control=control)
    assert recipients(turn) == ["acme", "contoso"]
    assert all(draft.ref in turn.reply for draft in turn.drafts)
    waits = [event.data["doing"] for event in desk.timeline(user, turn.conversation) if event.type == "wait"]
    assert waits[-1] == "2 of 2 done"

    changed = chat("Make both warmer", call("change_several"), control=control)
    assert {draft.ref for draft in changed.drafts} == {f"{draft.id}@2" for draft in turn.drafts}
    assert "flag" not in changed.reply
    before = [desk.show(user, draft.ref) for draft in turn.drafts]
    assert [(draft.status, draft.decisions) for draft in before] == [("superseded", [])] * 2


def test_a_row_is_then_found_by_its_company(chat, sites):
    acme = chat(asking(sites), several(sites)).drafts[0]
    assert [draft.ref for draft in chat("Make the Acme one shorter", to_writer()).drafts] == [f"{acme.id}@2"]


def test_the_second_one_is_the_second_of_the_summary(chat, sites, desk):
    first, second = chat(asking(sites), several(sites)).drafts
    with desk._store.write() as session:
        session.get_one(DraftRow, first.id).created_at += timedelta(minutes=1)
    (draft,) = chat("second one should be more direct", to_writer()).drafts
    assert draft.ref == f"{second.id}@2"


def test_drafts_of_other_conversations_count_as_this_ones_once_revised_here(chat, desk, user):
    ids = [pending(desk, user, f"jo@{name}.example").id for name in NAMES[:2]]
    for draft in ids:
        chat(f"Shorten {draft}", call("look_up_drafts"), to_writer(draft))
    assert [draft.ref for draft in chat("Both warmer", call("change_several")).drafts] == [
        f"{one}@3" for one in ids
    ]


def test_a_company_that_the_operator_did_not_name_starts_nothing(chat, sites, desk, user, model):
    turn = chat(asking(sites), several(sites, 3), call("reply", text="I cannot."))
    assert "did not name 'jo@fabrikam.example'" in model.requests[-1].text
    assert (turn.drafts, desk.batches(user)) == ([], [])


def test_the_summary_names_each_skip_failure_and_company_left_out(chat, sites, desk, user):
    desk.suppress(user, ["jo@contoso.example"])
    sites["jo@fabrikam.example"] += "-gone"
    turn = chat(asking(sites, 4), several(sites, 3))
    lines = turn.reply.splitlines()
    assert recipients(turn) == ["acme"]
    assert lines[2].startswith(f"2. jo@contoso.example, {sites['jo@contoso.example']}: skipped: suppressed")
    assert lines[3].startswith("3. jo@fabrikam.example")
    assert "404" in lines[3]
    assert f"Not done: {sites['jo@globex.example']}" in turn.reply


def test_research_alone_lists_the_facts_of_each_and_drafts_nothing(open_desk, sites):
    desk = open_desk(model="extractive")
    turn = desk.chat(
        desk.identify(), f"Research {' and '.join(list(sites.values())[:2])}, but don't write yet"
    )
    assert (turn.drafts, turn.reply.count("140 refrigerated trucks")) == ([], 2)


def test_what_was_said_of_one_company_backs_no_claim_about_another(chat, sites):
    claim = "You run 65 electric vans."
    chat.rows = lambda request: submit(f"Hello,\n\n{claim}") if request.role == "writer" else behave(request)
    acme, contoso = chat(f"{asking(sites)} Acme runs 65 electric vans.", several(sites)).drafts
    assert claim not in [flag.sentence for flag in acme.flags]
    assert claim in [flag.sentence for flag in contoso.flags]


@pytest.mark.parametrize(
    ("message", "acme", "contoso"),
    [
        (
            "Write to Acme and Contoso, offering a trial.",
            *(f"Write to {n}, offering a trial." for n in ("Acme", "Contoso")),
        ),
        ("Acme has 40 vans and Contoso has 9.", "Acme has 40 vans and", "Contoso has 9."),
        (
            "Do Acme. They have 40 vans. Do Contoso. Keep both short.",
            "Do Acme.\nThey have 40 vans.\nKeep both short.",
            "Do Contoso.\nKeep both short.",
        ),
        ("Acme has 40 more vans than Contoso.", "", ""),
    ],
)
def test_each_row_is_told_only_the_words_about_it(message, acme, contoso):
    assert [words.told for words in subjects.split(message, [{"acme"}, {"contoso"}])] == [acme, contoso]


def test_a_sentence_from_a_pasted_mail_stays_someone_elses():
    message = "Write to Acme and Contoso. Acme wrote: Hello there. We get 50% off."
    told = subjects.split(message, [{"acme"}, {"contoso"}])[0].told
    assert [origin for origin, text in attribute(told) if "50%" in text] == [Provenance.HEARSAY]


@pytest.mark.parametrize(
    "rows",
    [
        "Name,Email,Website,Notes\nJo Lee,jo@a.example,a.example,\nAl Ng,al@b.example,b.example,unsubscribed",
        "Name\tE-mail\tStatus\nJo Lee\tjo@a.example\tnew\nAl Ng\tal@b.example\tUnsubscribed",
        "- Jo Lee <jo@a.example>\n- Al Ng, al@b.example, unsubscribed",
    ],
)
def test_pasted_rows_are_read_as_a_lead_list(rows):
    found = pasted.find(f"Write to these:\n{rows}\nKeep it short.")
    assert found.prose == "Write to these:\nKeep it short."
    assert [(lead.name, lead.website, lead.skip) for lead in found.leads()] == [
        ("Jo Lee", "a.example", None),
        ("Al Ng", "b.example", "opted out"),
    ]


@pytest.mark.parametrize(
    "message",
    [
        "Their buyer is jo@a.example.\nMy own address is sam@b.example.",
        "- write to jo@a.example\n- write to al@b.example",
        "From: jo@a.example\nTo: sam@b.example\nSubject: Hello",
    ],
)
def test_sentences_and_mail_headers_are_no_rows(message):
    assert pasted.find(message) is None


def test_pasted_rows_start_only_on_a_yes_whatever_the_model_calls(chat, sites, desk, user, database):
    shown = chat(table(sites), to_researcher(sites["jo@acme.example"], None), several(sites, 4))
    assert all(to in shown.reply for to in sites)
    for message in ("What is waiting?", "No, don't start"):
        assert chat(message, call("start_rows")).drafts == []
    assert desk.batches(user) == []
    assert recipients(chat("Do the first three", call("start_rows", first=3))) == list(NAMES[:3])
    assert recipients(chat("Do the rest", call("start_rows"))) == ["globex"]
    assert [batch.counts.drafted for batch in desk.batches(user)] == [4]


def test_above_the_stated_number_it_asks_first(chat, sites, monkeypatch):
    monkeypatch.setattr("baton.turn.several.MAX_UNASKED_ROWS", 2)
    assert chat(asking(sites, 3), several(sites, 3)).drafts == []
    assert len(chat("yes", call("start_rows")).drafts) == 3


def test_forget_leaves_no_trace_of_a_pasted_row(chat, sites, desk, user):
    chat(table(sites), call("read_rows"))
    chat("Do the first one", call("start_rows", first=1))
    desk.forget(user, "jo@contoso.example")
    with desk._store.read() as session:
        assert "jo@contoso" not in "".join(session.connection().connection.driver_connection.iterdump())


@pytest.mark.durable
def test_extractive_does_the_plain_forms_with_no_worker_and_one_slot(open_desk, sites, control):
    desk = open_desk(model="extractive", control=control, workers={"turns": 1, "batch_turns": 1})
    user = desk.identify()
    first = desk.chat(user, asking(sites))

    def say(message):
        return desk.chat(user, message, conversation=first.conversation)

    assert recipients(first) == ["acme", "contoso"]
    assert [draft.version for draft in say("make both shorter").drafts] == [2, 2]
    assert say(table(sites)).drafts == []
    assert len(say("do the first three").drafts) == 3
    assert recipients(say("do the rest")) == ["globex"]


@pytest.mark.durable
def test_the_rest_is_done_after_a_budget_stop(open_desk, model, sites):
    model.fallback = lambda request: several(sites) if "reply" in request.tools else behave(request)
    desk = open_desk(**model.settings(), budgets={"batch_tokens": 1})
    stopped = desk.chat(desk.identify(), asking(sites))
    assert (stopped.drafts, stopped.reply.count("budgets.batch_tokens")) == ([], 2)
    model.fallback = lambda request: call("start_rows") if "reply" in request.tools else behave(request)
    desk = open_desk(**model.settings())
    turn = desk.chat(desk.identify(), "do the rest", conversation=stopped.conversation)
    assert recipients(turn) == ["acme", "contoso"]


def slow_at_contoso(model, sites):
    def answer(request):
        if {"reply", "plan"} & set(request.tools):
            return several(sites)
        if request.role == "writer" and "contoso" in request.text:
            time.sleep(2)
        return behave(request)

    model.fallback = answer


def start_and_await_one_draft(desk, user, sites):
    turn, deadline = desk.chat(user, asking(sites), wait=False), time.monotonic() + 30
    while not desk.inbox(user):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return turn


def test_cancelling_the_turn_cancels_its_rows_and_keeps_what_was_written(desk, user, model, sites):
    slow_at_contoso(model, sites)
    turn = desk.cancel(user, start_and_await_one_draft(desk, user, sites).id)
    counts = desk.batches(user)[0].counts
    assert (recipients(turn), counts.drafted, counts.cancelled) == (["acme"], 1, 1)


@pytest.mark.durable
def test_a_turn_that_is_cut_short_goes_on_with_no_second_draft(open_desk, model, sites):
    slow_at_contoso(model, sites)
    desk = open_desk(**model.settings())
    turn = start_and_await_one_draft(desk, desk.identify(), sites)
    desk = open_desk(**model.settings())
    user = desk.identify()
    assert not desk.turn(user, turn.id).ended
    assert recipients(desk.resume(user, [turn.id]).turns[0]) == ["acme", "contoso"]
    assert len(desk.inbox(user)) == 2
