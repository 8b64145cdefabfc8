import re

import pytest

from baton.evidence.checks import Grounds, check_draft
from baton.records import Fact, Source

FERRIES = "Fjord Lines runs 12 ferries between Bergen and the islands every day."
DOCK = "In May we opened a dry dock in Stavanger."
QUOTES = [f"Welcome aboard! {FERRIES}", DOCK]
EVIDENCE = f"Company: Fjord Lines\n[1] {QUOTES[0]}\n[2] {QUOTES[1]}"
OFFER = "We help fleet operators plan crew rosters."
PROOF = "Birch Shipping cut overtime by 18% with us."
TOOLS = ["submit_draft"]
IN_CHAT = [*TOOLS, "ask_operator"]


def sender(offer=OFFER):
    return f"Name: Ada Moss\nCompany: Rota\nOffer: {offer}\nProof: {PROOF}"


def flags(made, offer=OFFER):
    facts = [Fact(text=text, sources=[Source(url="https://fjord.example/", quote=text)]) for text in QUOTES]
    grounds = Grounds(facts=facts, profile=[offer, PROOF], told=[], names=["Fjord Lines", "Rota", "Ada Moss"])
    return check_draft(made["subject"], made["body"], grounds).flags


def stored(made):
    return f"Subject: {made['subject']}\n\n" + re.sub(r" \[\d\]", "", made["body"])


@pytest.fixture
def write(call):
    def write(tools=TOOLS, results=(), **sections):
        return call(tools, results, **{"sender": sender(), "evidence": EVIDENCE} | sections)

    return write


@pytest.fixture
def previous(write):
    return stored(write())


def test_a_note_quotes_one_whole_sentence_and_asks_one_question(write):
    body = write()["body"]
    assert f"“{FERRIES}” [1]" in body
    assert body.count("?") == 1
    assert body.endswith("?")
    assert len(body.split()) < 85


@pytest.mark.parametrize(
    ("offer", "sentence"),
    [
        (OFFER, "At Rota, we help fleet operators plan crew rosters."),
        ("Crew planning software for fleets", "At Rota, we offer crew planning software for fleets."),
        ("a rota tool that helps crews", "At Rota, we offer a rota tool that helps crews."),
        ("AI planning for fleets", "At Rota, we offer AI planning for fleets."),
        ("Rota plans crew rosters for fleets.", " Rota plans crew rosters for fleets.\n"),
        ("helps fleets plan rosters", "Rota helps fleets plan rosters."),
        ("Cut overtime with better rosters", "at Rota: Cut overtime with better rosters."),
        ("Wir planen die Dienste für Flotten.", "Kurz zu Rota: Wir planen die Dienste für Flotten."),
    ],
)
def test_an_offer_of_any_form_reads_as_a_sentence(write, offer, sentence):
    made = write(sender=sender(offer))
    assert sentence in made["body"]
    assert flags(made, offer) == []


@pytest.mark.parametrize(
    ("offer", "subject"),
    [
        ("We make crew-planning software that cuts overtime.", "Crew-planning software for Fjord Lines"),
        ("a rota tool for fleets", "Rota tool for Fjord Lines"),
        ("We make planning easy for fleets.", "A question for Fjord Lines"),
        ("Pianifichiamo i turni con un software per la flotta.", "A question for Fjord Lines"),
    ],
)
def test_the_subject_names_the_product_when_the_offer_does(write, offer, subject):
    assert write(sender=sender(offer))["subject"] == subject


@pytest.mark.parametrize("language", ["English", "de", "French", "es-MX"])
@pytest.mark.parametrize("manner", ["a note", "a formal note", "a warm note", "keep it short"])
@pytest.mark.parametrize("profile", [sender(), "Unknown. Name nobody and make no offer."])
def test_no_template_raises_a_flag(write, language, manner, profile):
    assert flags(write(sender=profile, language=language, request=manner)) == []


@pytest.mark.parametrize(
    ("asked", "greeting"),
    [
        ("write to ana.berg@fjord.example", "Hello Ana,"),
        ("draft a note to Ana Berg (ab@fjord.example)", "Hello Ana,"),
        ("draft a note to Dr. Ana Berg at ab@fjord.example", "Hello Dr. Berg,"),
        ("write to customer.care@fjord.example", "Hello,"),
        ("write to berg@fjord.example", "Hello,"),
        ("write to Fjord Lines at hello@fjord.example", "Hello,"),
        ("write to fjord.example in German", "Guten Tag,"),
    ],
)
def test_a_name_is_used_only_when_it_is_plainly_given(write, asked, greeting):
    assert write(request=asked)["body"].splitlines()[0] == greeting


def test_shorter_is_much_shorter_and_keeps_what_a_person_wrote(write, previous):
    edited = previous.replace("\n\nWould", " We met at the boat show.\n\nWould")
    made = write(previous=edited, change="Too long, make it shorter please")
    assert len(stored(made).split()) < 0.75 * len(edited.split())
    assert "We met at the boat show." in made["body"]
    assert f"“{FERRIES}” [1]" in made["body"]


@pytest.mark.parametrize(
    ("change", "gained", "lost"),
    [
        ("add some proof", PROOF, None),
        ("make it longer", PROOF, None),
        ("add another fact", f"“{DOCK}” [2]", None),
        ("more formal", "Dear Fjord Lines team,", "Hello"),
        ("a bit less formal", "Hi there,", "Hello"),
        ("use another fact", f"“{DOCK}” [2]", FERRIES),
        ("use fact 2", DOCK, FERRIES),
        ("mention their dry dock", DOCK, FERRIES),
        ('change the subject to "Rosters, and ferries"', "Rosters, and ferries\n", "A question"),
        ("address it to Ana", "Hello Ana,", None),
        ("remove the sentence about rosters", FERRIES, "rosters"),
        ('add "I am in Bergen soon, and free."', "I am in Bergen soon, and free.\n\nWould", None),
        ('replace "short call" with "coffee"', "open to a coffee", "short call"),
        ("translate it into French", "Bonjour,", "Would"),
        ("Warmer and shorter. Her name is Ana.", "Hi Ana,", "stood out"),
        ("send it to ola.lind@fjord.example instead", "Hello Ola,", None),
    ],
)
def test_a_change_that_rules_can_make_is_made(write, previous, change, gained, lost):
    made = write(previous=previous, change=change)
    text = f"{made['subject']}\n{made['body']}"
    assert gained in text
    assert lost is None or lost not in text


def test_a_new_recipient_is_not_greeted_by_the_old_name(write):
    previous = stored(write(request="write to ana.berg@fjord.example"))
    assert write(previous=previous, change="send it to info@fjord.example")["body"].startswith("Hello,")


def test_a_struck_fact_gives_way_to_one_that_stands(write, previous):
    body = write(previous=previous, evidence=f"Company: Fjord Lines\n[1] {DOCK}", change="now write")["body"]
    assert f"“{DOCK}” [1]" in body
    assert FERRIES not in body


@pytest.mark.parametrize(
    "change",
    [
        "make it rhyme",
        "shorter and add a joke",
        "in Japanese",
        "mention whales",
        "use fact 9",
        "not so short",
    ],
)
def test_a_change_beyond_the_rules_gets_a_question_in_a_chat(write, previous, change):
    question = write(IN_CHAT, previous=previous, change=change)["question"]
    assert question.endswith("?")


def test_without_a_chat_it_is_a_failure_that_says_what_to_do(answer):
    found = answer(TOOLS, sender=sender(), evidence=EVIDENCE, language="ja")
    assert found.attempts == 1
    assert "only in English, German, French and Spanish" in found.failure.message
    assert "BATON_MODEL" in found.failure.message


@pytest.mark.parametrize(
    ("reply", "tool"),
    [("ok, shorter then", "submit_draft"), ("what is waiting?", "transfer_to_triage")],
)
def test_after_its_question_it_takes_an_answer_and_passes_on_anything_else(write, previous, reply, tool):
    change = f"make it rhyme\nYou asked: What shall I do instead?\nAnswer: {reply}"
    assert write([*IN_CHAT, "transfer_to_triage"], previous=previous, change=change)["tool"] == tool


def test_when_sent_back_it_drops_its_own_flagged_sentences_but_not_a_persons(write, previous):
    edited = previous.replace("\n\nWould", " We have 900 customers.\n\nWould")
    reasons = ["Sent back.\n- “900” is not in the profile.\n- “18%” is not in the profile."]
    body = write(results=reasons, previous=edited, change="add proof")["body"]
    assert "900 customers" in body
    assert "18%" not in body


def test_the_approver_sends_back_flags_and_forwards_the_rest(call, write, previous):
    tools = ["forward", "send_back"]
    assert call(tools, sender=sender(), draft=previous, flags="“9” is unsupported.")["tool"] == "send_back"
    assert call(tools, sender=sender(), draft=previous) == {"tool": "forward", "risk": ""}
    assert "Not translated" in call(tools, sender=sender(), draft=stored(write(language="de")))["risk"]
