"""A flag stays until new evidence or new text clears it, and flags are bounded."""

import pytest

from baton.persistence import drafts
from baton.records import MAX_FLAGS, Flag, bounded_flags
from tests.support.script import (
    BODY,
    OFFER,
    TO,
    ask_for,
    facts,
    forward,
    pending,
    submit,
    to_researcher,
    to_writer,
)

WRONG = BODY.replace("140", "500")
PARTS = " ".join(f"P{number}" for number in range(10_000, 12_800))


def insists(body=WRONG):
    return [submit(body), forward()] * 3


def kinds(draft):
    return {flag.kind for flag in draft.flags}


@pytest.fixture
def flagged(desk, user, model, site):
    model.script(to_researcher(site.url), facts(), *insists())
    [draft] = desk.chat(user, ask_for(site)).drafts
    assert kinds(draft) == {"number"}
    return draft


def test_only_a_fact_clears_a_flag_and_the_reply_says_how_to_add_one(desk, user, model, flagged):
    model.script(*insists(), *insists(), submit(WRONG), forward())
    asked = desk.revise(user, flagged.ref, "Where did 500 trucks come from?")
    stated = desk.revise(user, asked.drafts[0].ref, "They run 500 refrigerated trucks.")
    assert asked.drafts[0].flags == stated.drafts[0].flags == flagged.flags
    assert f"baton facts {flagged.id} --add" in stated.reply

    desk.facts(user, ref=flagged.id, correct={1: "Northwind runs 500 refrigerated trucks."})
    backed = desk.revise(user, stated.drafts[0].ref, "Again.")
    assert backed.drafts[0].flags == []
    assert "--add" not in backed.reply


def test_the_note_backs_nothing_after_a_clean_version_an_edit_or_reopening(desk, user, model, flagged):
    model.script(submit(), forward())
    [clean] = desk.revise(user, flagged.ref, "They run 500 refrigerated trucks.").drafts
    assert clean.flags == []
    edited = desk.edit(user, clean.ref, body=clean.text.replace("140", "500"))
    desk.withdraw(user, edited.ref)
    assert kinds(edited) == kinds(desk.reopen(user, edited.ref)) == {"number"}


def test_a_further_draft_keeps_the_flag(desk, user, model, flagged):
    desk.edit(user, flagged.ref, body=flagged.text.replace("500", "140"))
    model.script(to_writer(to="ann@northwind.example"), *insists())
    message = "They run 500 refrigerated trucks. Also write to ann@northwind.example"
    [second] = desk.chat(user, message, flagged.conversation).drafts
    assert second.id != flagged.id
    assert kinds(second) == {"number"}


def test_a_quoted_wish_is_not_our_offer(desk, user, model, site):
    model.script(to_researcher(site.url), facts(), *insists(f"{BODY} We can offer a 50% discount."))
    turn = desk.chat(user, f'{site.url} {TO} replied: "We would need a 50% discount." Draft an answer.')
    assert {"offer", "number"} <= kinds(turn.drafts[0])


def test_a_models_markup_is_mended_or_flagged_and_a_persons_is_theirs(desk, user, model):
    draft = pending(desk, user)
    model.script(*insists(rf"Hello,\n\n**{OFFER}** ~~Yes~~\n\nBest,\nSam\n{TO}"))
    [written] = desk.revise(user, draft.ref, "Shorter.").drafts
    assert written.text == f"Hello,\n\n{OFFER} ~~Yes~~"
    assert kinds(written) == {"formatting"}

    readdressed = desk.edit(user, written.ref, to="ann@northwind.example")
    assert kinds(readdressed) == {"formatting"}
    edited = desk.edit(user, readdressed.ref, body=(mine := f"Hello,\n\n**{OFFER}**\n\nBest,\nSam"))
    assert (edited.text, edited.flags) == (mine, [])


def test_flags_past_the_limit_are_counted_and_hide_no_other_kind(desk, user):
    edited = desk.edit(user, pending(desk, user).ref, body=f"{PARTS}. We offer a discount.")
    assert len(edited.flags) == MAX_FLAGS + 1
    assert "offer" in kinds(edited)
    assert int(edited.flags[-1].text.split()[0].replace(",", "")) > 2_800 - MAX_FLAGS
    assert len(edited.model_dump_json()) < 150_000


def test_a_version_stored_with_thousands_of_flags_is_shown_within_the_limit(desk, user):
    ref = pending(desk, user).ref
    stored = [{"kind": "number", "text": f"“{at}” is new.", "sentence": PARTS} for at in range(300)]
    with desk._store.write() as session:
        drafts.find(session, ref).flags = [*stored, {"kind": "objection", "text": "Rude."}]
    [shown] = desk.inbox(user)
    assert len(shown.model_dump_json()) < 100_000
    assert kinds(shown) == {"number", "objection", "unlisted"}
    assert "250 more" in shown.flags[-1].text
    assert bounded_flags([*shown.flags, Flag(kind="length", text="Long.")])[:-1] == shown.flags
