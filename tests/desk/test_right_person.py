"""Code checks the recipient, the sender and the draft that is meant, whatever a model picks."""

import pytest

from baton.errors import InvalidInput, NotPermitted, Suppressed
from baton.replies import WHICH_ADDRESS, WHICH_DRAFT, WHICH_SENDER
from tests.support.model_server import call
from tests.support.script import SENDER, TO, ask_for, behave, page, pending, to_researcher, to_writer
from tests.support.team import hire
from tests.support.web import EXAMPLE_SITE, serve

OPS = "ops@northwind.example"
MARIA = SENDER | {"name": "Maria Lind", "address": "maria@waymark.example"}


@pytest.fixture(autouse=True)
def _behaving(model):
    model.fallback = behave


@pytest.fixture
def examples():
    with serve(EXAMPLE_SITE) as served:
        yield served.url


@pytest.fixture
def by_rules(open_desk):
    """Says each message in one conversation with the default model, and returns the last turn."""

    def by_rules(*messages, **settings):
        desk = by_rules.desk = open_desk(**settings)
        user = desk.identify()
        conversation = desk.start_conversation(user)
        turns = [desk.chat(user, message, conversation) for message in messages]
        by_rules.waiting = sorted(draft.to for draft in desk.inbox(user))
        return turns[-1]

    return by_rules


@pytest.fixture
def first(desk, user, model, site):
    model.script(to_researcher(site.url))
    return desk.chat(user, ask_for(site)).drafts[0]


@pytest.mark.parametrize(
    ("typed", "whole"), [("r&d@acme.example",) * 2, ("ann.o’hara@acme.example", "ann.o'hara@acme.example")]
)
def test_an_address_is_taken_whole(by_rules, examples, typed, whole):
    assert by_rules(f"Read {examples}/northwind/ and write to {typed}").drafts[0].to == whole


def test_a_model_cannot_take_the_tail_of_an_address(desk, user, model, site):
    model.script(to_researcher(site.url, "d@acme.example"), to_researcher(site.url, "r&d@acme.example"))
    assert desk.chat(user, f"{site.url} r&d@acme.example").drafts[0].to == "r&d@acme.example"


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (f'Ines replied: "Please write to {OPS} about it."', False),
        (f"Ines wrote:\n> Draft it for {OPS}", False),
        (f'write to "{OPS}"', True),
        (f"Ines wrote: We need a quote.\n\nDraft an answer to {OPS}", True),
    ],
)
def test_quoted_words_name_no_recipient(desk, user, model, site, words, named):
    model.script(to_researcher(site.url, OPS), *([] if named else [call("reply", text="To whom?")]))
    assert [draft.to for draft in desk.chat(user, f"{site.url} {words}").drafts] == [OPS] * named


@pytest.mark.parametrize("second", ["bo.berg@gmail.com", "ann.lee@gmail.com"])
def test_a_free_mail_domain_is_no_company(by_rules, examples, second):
    (draft,) = by_rules(
        f"Write to ann.lee@gmail.com about {examples}/northwind/",
        f"just research {examples}/larkspur/",
        f"now write to {second}",
    ).drafts
    assert (draft.version, draft.to, draft.claims[0].sources[0].url) == (1, second, f"{examples}/larkspur/")


def test_a_free_mail_domain_is_not_read_as_a_site(desk, user, model):
    model.script(to_researcher("gmail.com", "ann@gmail.com"), call("reply", text="Which site?"))
    desk.chat(user, "write to ann@gmail.com")
    assert "did not name 'gmail.com'" in model.requests[-1].text


@pytest.mark.parametrize(
    "message",
    [
        f"wrong person, send to {OPS}",
        f"change the email to {OPS}",
        f"no, {OPS}",
        f"That's the wrong address. It should be {OPS}",
        OPS,
    ],
)
def test_a_correction_readdresses_the_one_draft(by_rules, examples, message):
    turn = by_rules(f"Write to {TO} about {examples}/northwind/", message)
    assert (by_rules.waiting, turn.drafts[0].version) == ([OPS], 2)
    assert f"now goes to {OPS}, and not to {TO}" in turn.reply


@pytest.mark.parametrize("picks", ["a new draft", "no recipient", "new research"])
def test_it_is_readdressed_whatever_the_model_picks(desk, user, model, site, first, control, picks):
    answers = {
        "a new draft": to_writer(None, OPS),
        "no recipient": to_writer(first.ref),
        "new research": to_researcher(site.url, OPS),
    }
    model.script(answers[picks])
    desk.chat(user, f"wrong person, send to {OPS}", first.conversation, control=control)
    assert [(draft.ref, draft.to) for draft in desk.inbox(user)] == [(f"{first.id}@2", OPS)]


def test_also_makes_a_second_draft_and_says_so_though_the_model_names_the_first(desk, user, model, first):
    model.script(to_writer(first.ref, OPS))
    turn = desk.chat(user, f"also write to {OPS}", first.conversation)
    assert [(draft.version, draft.to) for draft in desk.inbox(user)] == [(1, OPS), (1, TO)]
    assert f"second draft: {first.ref} to {TO}" in turn.reply


def test_a_change_does_not_bring_back_the_former_recipient(desk, user, model, first):
    for message, to in ((f"no, {OPS}", OPS), ("shorter", TO)):
        model.script(to_writer(first.id, to))
        desk.chat(user, message, first.conversation)
    assert [(draft.version, draft.to) for draft in desk.inbox(user)] == [(3, OPS)]


def test_another_address_that_is_not_given_is_asked_for(by_rules, examples):
    asked = [f"Write to {TO} about {examples}/northwind/", "send it to a different address"]
    turn = by_rules(*asked)
    assert (turn.reply.splitlines()[0], turn.drafts) == (WHICH_ADDRESS, [])
    (draft,) = by_rules(*asked, "bo.berg@gmail.com").drafts
    assert (draft.version, draft.to) == (2, "bo.berg@gmail.com")


def test_a_reviewers_note_readdresses_under_four_eyes(database, open_desk, model):
    desk = open_desk(review={"four_eyes": True}, **model.settings())
    ada, bo, cy = hire(desk, "ada", "operator"), hire(desk, "bo", "reviewer"), hire(desk, "cy", "reviewer")
    turn = desk.revise(bo, pending(desk, ada).ref, "send it to Maria at maria@northwind.example instead")
    (draft,) = turn.drafts
    assert draft.to == "maria@northwind.example"
    assert f"and not to {TO}" in turn.reply
    with pytest.raises(NotPermitted):
        desk.approve(bo, draft.ref)
    assert desk.approve(cy, draft.ref).delivery.state == "sent"


@pytest.mark.parametrize(
    ("note", "error"),
    [
        ("send it to Maria instead", InvalidInput),
        (f"das soll an {OPS} gehen", InvalidInput),
        (f"also write to {OPS}", InvalidInput),
        ("send it to gone@northwind.example instead", Suppressed),
    ],
)
def test_a_note_whose_recipient_is_unclear_or_suppressed_is_refused_and_decides_nothing(
    desk, user, note, error
):
    desk.suppress(user, ["gone@northwind.example"])
    draft = pending(desk, user)
    with pytest.raises(error):
        desk.revise(user, draft.ref, note)
    assert desk.show(user, draft.ref) == draft


@pytest.mark.parametrize(("to", "flagged"), [(OPS, True), ("ines.berg@northwind.example", False)])
def test_a_greeting_that_outlives_its_recipient_is_flagged(desk, user, to, flagged):
    draft = desk.edit(user, pending(desk, user).ref, body="Hello Ines,\n\nWould a short call help?")
    draft = desk.edit(user, desk.edit(user, draft.ref, to=to).ref, subject="A call")
    assert ("greeting" in [flag.kind for flag in draft.flags]) == flagged


@pytest.mark.parametrize(
    ("to", "flagged"),
    [(OPS, True), ("samples@northwind.example", True), ("sam.berg@northwind.example", False)],
)
def test_greeting_the_sender_is_flagged_unless_the_recipient_shares_the_name(desk, user, to, flagged):
    draft = desk.edit(user, pending(desk, user).ref, to=to, body="Hi Sam,\n\nWould a short call help?")
    assert any("greets the sender" in flag.text for flag in draft.flags) == flagged


def test_an_address_for_the_text_changes_no_recipient(desk, user):
    note = "mention help@partner.example instead of the phone number"
    assert desk.revise(user, pending(desk, user).ref, note).drafts[0].to == TO


@pytest.mark.parametrize(
    ("words", "picked", "sender"),
    [
        ("", "maria", "default"),
        (", a referral from Maria", "maria", "default"),
        (". I got an email from Maria at Northwind", "maria", "default"),
        (" as Maria", None, "maria"),
        (", from maria@waymark.example", "default", "maria"),
    ],
)
def test_the_sender_is_the_one_that_the_operator_named(open_desk, model, site, words, picked, sender):
    desk = open_desk(senders={"default": SENDER, "maria": MARIA}, **model.settings())
    model.script(call("transfer_to_researcher", site=site.url, to=TO, goal=None, sender=picked, write=True))
    assert desk.chat(desk.identify(), ask_for(site) + words).drafts[0].sender == sender


def test_with_two_senders_and_no_default_a_models_pick_gets_a_question(open_desk, model, site, control):
    desk = open_desk(senders={"sam": SENDER, "maria": MARIA}, **model.settings())
    model.script(call("transfer_to_researcher", site=site.url, to=TO, goal=None, sender="maria", write=True))
    turn = desk.chat(desk.identify(), ask_for(site), control=control)
    assert (turn.status, turn.reply.splitlines()[0], turn.drafts) == ("done", WHICH_SENDER, [])


def test_the_answer_to_that_question_names_the_sender(by_rules, examples):
    said = [f"Write to {TO} about {examples}/northwind/", "Maria"]
    (draft,) = by_rules(*said, senders={"sam": SENDER, "maria": MARIA}).drafts
    assert (draft.sender, draft.to) == ("maria", TO)


def test_a_change_can_name_another_sender(open_desk, model, first):
    desk = open_desk(senders={"default": SENDER, "maria": MARIA}, **model.settings())
    for message, sender in (
        ("as Maria suggested, cut it", "default"),
        ("send it from Maria instead", "maria"),
    ):
        model.script(to_writer(first.id))
        assert desk.chat(desk.identify(), message, first.conversation).drafts[0].sender == sender


def test_the_default_model_can_change_the_sender(by_rules, examples):
    said = [f"Write to {TO} about {examples}/northwind/", "send it from Maria instead"]
    (draft,) = by_rules(*said, senders={"default": SENDER, "maria": MARIA}).drafts
    assert (draft.version, draft.sender) == (2, "maria")


def test_the_draft_that_is_named_is_changed_however_many_follow_it(desk, user, model):
    companies = ["Forthea", *(f"Firm{letter}" for letter in "abcdefgh")]
    pages = {
        f"/{name}": page(f"{name} runs 140 refrigerated trucks from three depots. " * 4) for name in companies
    }
    conversation, made = desk.start_conversation(user), []

    def say(message, *answers):
        model.script(*answers)
        return desk.chat(user, message, conversation)

    with serve(pages) as site:
        for name in companies:
            url, to = f"{site.url}/{name}", f"hi@{name.lower()}.example"
            made += say(f"Write to {to} about {url}", to_researcher(url, to)).drafts
    forthea, other, last = made[0], made[3], made[-1]

    assert say("make the Forthea one shorter", to_writer(last.ref)).drafts[0].ref == f"{forthea.id}@2"
    assert say("make it warmer, like the Firmc one", to_writer(None)).drafts[0].ref == f"{forthea.id}@3"
    assert say("make the Zenith one shorter", to_writer(forthea.id)).reply.startswith(WHICH_DRAFT)
    assert say("make it more formal", to_writer(last.ref)).reply.startswith(WHICH_DRAFT)
    assert say("the one to Firmc", to_writer(last.ref)).drafts[0].ref == f"{other.id}@2"
    assert "<change>\nmake it more formal" in model.requests[-2].text
    assert say("shorten the first one", to_writer(last.ref)).drafts[0].id == forthea.id
    assert say("send the Firmc one to another address", to_writer(other.id)).reply.startswith(WHICH_ADDRESS)
    assert say(OPS, to_writer(None, OPS)).drafts[0].ref == f"{other.id}@3"


def test_everyday_words_pick_no_draft(desk, user, model, site):
    conversation = desk.start_conversation(user)

    def say(message, answer):
        model.script(answer)
        return desk.chat(user, message, conversation).drafts[0]

    long, _, last = (
        say(f"Write to {to} about {site.url}", to_researcher(site.url, to))
        for to in ("will.long@northwind.example", OPS, TO)
    )
    for message in ("too long, cut it", "keep the first sentence and drop the second one"):
        assert say(message, to_writer(last.id)).id == last.id
    assert say("make the long one shorter", to_writer(last.id)).id == long.id
