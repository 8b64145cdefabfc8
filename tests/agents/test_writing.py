"""What the writer and the approver are shown, what sends a text back, and going back to a version."""

import json

import pytest

from baton.agents.writer import OUTLINE
from baton.desk.claims import check_with_model
from baton.errors import InvalidInput, ModelError
from baton.records import now
from tests.support.model_server import call
from tests.support.script import (
    BODY,
    FACT,
    OFFER,
    SENDER,
    SHORTER,
    TO,
    UNCITED,
    facts,
    forward,
    pending,
    send_back,
    submit,
    to_researcher,
)

DOUBTED = "I read that Northwind runs 140 refrigerated trucks."
FULL = SENDER | {
    "serves": "We serve regional hauliers.",
    "problems": ["Dispatchers plan by hand."],
    "objections": ["Is there a free trial? It runs on the phones that drivers carry."],
}


def doubt(sentence=DOUBTED):
    return call("forward", risk="", flags=[{"sentence": sentence, "why": "They lease them."}])


def restore(number):
    return call("restore_version", number=number)


def kinds(draft):
    return [flag.kind for flag in draft.flags]


def asked(model, role):
    return [request for request in model.requests if request.role == role]


@pytest.fixture
def revise(desk, user, model):
    def revise(draft, *answers, note="Change it."):
        model.script(*answers)
        return desk.revise(user, draft.ref, note).drafts[0]

    return revise


def test_the_approver_sees_all_that_the_writer_could_use(open_desk, model, site):
    desk = open_desk(**model.settings(), senders={"default": FULL})
    model.script(to_researcher(site.url), facts(passages=(1, 2)), submit(f"Hello,\n\n{OFFER}"), forward())
    desk.draft(desk.identify(), site.url, to=TO, goal="Ask who plans the routes")
    for [request] in (asked(model, "writer"), asked(model, "approver")):
        for part in (FACT, UNCITED, TO, "Ask who plans", f"Today: {now():%Y-%m-%d}", *FULL["problems"]):
            assert part in request.text
        assert OUTLINE not in request.text


@pytest.mark.parametrize("own_prompt", [False, True])
def test_only_a_small_model_with_the_built_in_prompt_gets_an_outline(
    open_desk, model, site, monkeypatch, own_prompt
):
    monkeypatch.setattr("baton.settings.Settings.is_small", lambda *_: True)
    prompts = {"writer": "Write a haiku, then call submit_draft."} if own_prompt else {}
    desk = open_desk(**model.settings(), senders={"default": FULL}, prompts=prompts)
    model.script(to_researcher(site.url), facts(), submit(), forward())
    desk.draft(desk.identify(), site.url, to=TO)
    [writer] = asked(model, "writer")
    assert (OUTLINE in writer.text) != own_prompt
    assert "Today" not in writer.text


@pytest.mark.parametrize(
    ("match", "language", "expected"),
    [(False, None, None), (True, None, "That of the evidence"), (True, "French", "French\n")],
)
def test_a_sender_can_write_in_the_recipients_language(open_desk, model, site, match, language, expected):
    desk = open_desk(**model.settings(), senders={"default": SENDER | {"match_language": match}})
    model.script(to_researcher(site.url), facts(), submit(), forward())
    desk.draft(desk.identify(), site.url, to=TO, language=language)
    text = asked(model, "writer")[0].text
    assert f"<language>\n{expected}" in text if expected else "<language>" not in text


def test_the_answer_to_an_objection_backs_a_claim_and_the_objection_does_not(open_desk):
    desk = open_desk(senders={"default": FULL})
    user = desk.identify()
    body = "We serve regional hauliers. Our software runs on the phones that drivers carry."
    backed = desk.edit(user, pending(desk, user).ref, body=body)
    assert (kinds(backed), len(backed.sender_claims)) == ([], 2)
    backed = desk.edit(user, backed.ref, body="It needs only the phones that your drivers carry.")
    assert (kinds(backed), len(backed.sender_claims)) == ([], 1)
    assert "offer" in kinds(desk.edit(user, backed.ref, body="We have a free trial."))


@pytest.mark.parametrize(
    "sentence",
    [
        "Long runs north can leave a lot of unpaid mileage.",
        "Scale may shift which lanes pay their way.",
        "I'm guessing the three depots in England stretch your planners.",
        "Lange Touren können leere Rückfahrten bedeuten.",
        "Sie betreiben einhundertvierzig Kühllaster [1].",
    ],
)
def test_a_hedged_thought_or_a_translated_number_is_not_flagged(desk, user, revise, sentence):
    assert revise(pending(desk, user), submit(f"{BODY}\n\n{sentence}"), forward()).flags == []


@pytest.mark.parametrize(
    ("sentence", "is_sure"),
    [
        ("That is a lot of return legs to fill.", False),
        ("A new site would make four depots [1].", False),
        ("With growers able to rent a trailer or buy one, I'd guess you plan a lot.", False),
        ("Hartley Foods would say the same.", False),
        ("Long runs can mean 30% waste.", True),
        ("You run 500 trucks [1].", True),
        ("We offer a free trial.", True),
        ("See https://deals.example/book.", True),
        ("Ask for [Your Name].", True),
        ("You run refrigerated trucks [7].", True),
    ],
)
def test_only_a_sure_flag_sends_a_text_back_over_the_approver(desk, user, revise, sentence, is_sure):
    mended = [submit(), forward()] if is_sure else []
    draft = revise(pending(desk, user), submit(f"{BODY}\n\n{sentence}"), forward("Harmless."), *mended)
    assert (sentence[:12] in draft.text, bool(draft.flags)) == (not is_sure, not is_sure)


@pytest.mark.parametrize(
    ("sentence", "is_ours"),
    [
        ('Your site says "we offer a survey of every room".', False),
        ('We could help you keep your "money-back guarantee".', False),
        ('We offer your team a "money-back guarantee".', True),
        ('You get a "money-back guarantee".', True),
        ('We could help you keep your "lifetime guarantee".', True),
    ],
)
def test_quoting_their_words_is_no_offer_of_ours(desk, user, sentence, is_ours):
    ref = pending(desk, user).ref
    desk.facts(
        user, ref=ref, paste="We offer a survey of every room, and a money-back guarantee on each move."
    )
    assert ("offer" in kinds(desk.edit(user, ref, body=sentence))) == is_ours


def test_the_approvers_flag_stays_until_its_sentence_goes(desk, user, revise):
    flagged = revise(pending(desk, user), submit(), doubt("Northwind runs 140"))
    [flag] = flagged.flags
    assert (flag.kind, flag.sentence) == ("meaning", DOUBTED)
    assert "They lease them" in flag.text

    again = revise(flagged, submit(subject="Empty miles"), forward(), note="They do run refrigerated trucks.")
    edited = desk.edit(user, again.ref, subject="Miles")
    assert again.flags == edited.flags == [flag]
    assert desk.edit(user, edited.ref, body=OFFER).flags == []


def test_a_doubtful_flag_sends_a_text_back_if_the_approver_agrees_or_is_small(
    desk, user, revise, monkeypatch
):
    named = submit(f"{BODY} We already work with Globex Foods.")
    insisted = revise(pending(desk, user), *[named, send_back("Globex is no customer.")] * 3)
    assert {"name", "objection"} <= set(kinds(insisted))

    monkeypatch.setattr("baton.settings.Settings.is_small", lambda *_: True)
    assert "Globex" not in revise(pending(desk, user), named, forward(), submit(), forward()).text


def test_a_doubt_that_quotes_nothing_is_on_the_whole_text(desk, user, revise):
    assert kinds(revise(pending(desk, user), submit(), doubt("Zzz"))) == ["objection"]


def test_going_back_is_offered_only_when_there_is_an_earlier_version(desk, user, model, revise):
    first = pending(desk, user)
    second = revise(first, submit(SHORTER, "Trucks"), forward())
    third = revise(second, restore(2), restore(1), note="Go back to the first version.")
    before, after, _ = asked(model, "writer")
    assert ("restore_version" in before.tools, "restore_version" in after.tools) == (False, True)
    assert "<versions>" not in before.text
    assert f"{DOUBTED} [1]" in after.text
    assert (third.version, third.status, third.flags) == (3, "pending", [])
    for field in ("subject", "body", "claims", "sender_claims"):
        assert getattr(third, field) == getattr(first, field)


def test_flags_come_back_with_a_version_or_a_part_of_it(desk, user, revise):
    flagged = revise(pending(desk, user), *[submit(f"{BODY} We save you 37%."), doubt()] * 3)
    clean = revise(flagged, submit(SHORTER), forward())
    assert ({"number", "meaning"} <= set(kinds(flagged)), clean.flags) == (True, [])
    back = revise(clean, restore(2), note="We save you 37%, so go back.")
    assert back.flags == flagged.flags

    clean = revise(back, submit(SHORTER), forward())
    assert kinds(revise(clean, submit(f"Hello,\n\n{DOUBTED} [1]"), forward())) == ["meaning"]


def test_a_restored_version_is_checked_against_todays_facts_and_recipient(desk, user, revise):
    first = desk.edit(user, pending(desk, user).ref, body=f"Hello Northwind,\n\n{DOUBTED}")
    named = desk.edit(user, first.ref, body=f"Hello Maria,\n\n{DOUBTED}")
    moved = desk.edit(user, named.ref, to="ann@northwind.example", body=f"Hello,\n\n{OFFER}")
    desk.facts(user, ref=moved.id, correct={1: "Northwind runs 90 refrigerated trucks."})
    back = revise(moved, restore(3))
    assert (back.to, back.text) == ("ann@northwind.example", named.text)
    assert {"number", "greeting"} <= set(kinds(back))


@pytest.fixture
def claims(tmp_path):
    def claims(*texts):
        rows = (json.dumps({"id": at, "evidence": FACT, "claim": text}) for at, text in enumerate(texts))
        (file := tmp_path / "claims.jsonl").write_text("\n".join(rows))
        return file

    return claims


@pytest.mark.durable
def test_checking_a_file_with_the_model_adds_flags_and_removes_none(desk, model, claims):
    answers = {"owns": doubt("Northwind owns trucks."), "500": forward(), "hires": send_back("No.")}
    answers |= {"has": call("forward"), "runs": forward()}
    model.fallback = lambda request: next(
        answer for word, answer in answers.items() if f"Northwind {word} trucks" in request.text
    )
    results = check_with_model(desk.settings, claims(*(f"Northwind {word} trucks." for word in answers)))
    assert [kinds(one) for one in results] == [["meaning"], ["number"], ["objection"], ["unchecked"], []]
    assert [one.supported for one in results] == [False, False, False, False, True]

    with pytest.raises(ModelError, match="did not check"):
        check_with_model(desk.settings, claims("Northwind has trucks."))


def test_checking_with_the_model_needs_a_language_model(open_desk, claims):
    with pytest.raises(InvalidInput, match="needs a language model"):
        check_with_model(open_desk().settings, claims(FACT))
