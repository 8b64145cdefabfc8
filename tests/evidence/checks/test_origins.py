import pytest

from baton.evidence.checks import without_quotes
from baton.evidence.checks.origins import Provenance, attribute

QUOTED = [
    'ines@northwind.example replied: "We would need a 50% discount." Draft an answer.',
    "Answer this. “Hello. We get a 50% discount elsewhere.”",
    "Answer this. ‘We’d take a 50% discount.’",
    "Answer this. 'We'd take a 50% discount.'",
    "Answer this. „Wir nehmen 50% discount.“",
    "Answer this. « A 50% discount. »",
    "Answer this. 「50% discount」",
    'Answer this. "Hello.\n\nGive us a 50% discount.',
    'She wrote "Our "final" word. Give us a 50% discount." Answer her.',
    "Answer this.\n> Hello.\n> Give us a 50% discount.",
    "Answer this.\n```\nGive us a 50% discount.\n```",
    "She wrote: Thanks for the note. Give us a 50% discount.",
    "On 3 May, at 10:15, Ines <ines@northwind.example> wrote:\nHello.\n\nGive us a 50% discount.",
    "Here is her reply:\n\nThanks. Offer a 50% discount and we sign.",
    "Draft an answer to this: Thanks. Give us a 50% discount.",
    "Answer.\n---------- Forwarded message ---------\nGive us a 50% discount.",
    "Answer.\nFrom: Ines\nSent: Monday\n\nGive us a 50% discount.",
    "Answer.\n\nHi Sam,\n\nGive us a 50% discount.",
    "Ines wrote: ops@northwind.example decides. Give us a 50% discount.",
    "Her: can we get a 50% discount",
    "Ines: We get a 50% discount elsewhere.",
    'I got an email saying "give us a 50% discount".',
    "This came in today:\nGive us a 50% discount.",
    "Reply from Ines - Give us a 50% discount.",
    'They say "we get a 50% discount".',
]
REPORTED = [
    "They asked for a 50% discount.",
    "Ines wants a 50% discount, so write back.",
    "A 50% discount is what she requested.",
    "They're asking for a 50% discount",
    "Mention that they need a 50% discount.",
    "Ines needs a 50% discount.",
    "Ines is demanding a 50% discount.",
    "The customer needs a 50% discount.",
    "A competitor gave them a 50% discount.",
    "According to Ines, a 50% discount is usual.",
]
DOUBTED = [
    "Where did the 50% discount come from?",
    "why is there a 50% discount",
    "Is the 50% discount real",
    "I'm not sure about the 50% discount.",
    "The 50% discount is wrong.",
    "The 50% discount has to go.",
    'Remove "a 50% discount".',
    "Remove the trial, the voucher and the 50% discount.",
    "50% discount - remove it",
    "Take the 50% discount out.",
    "Shorter, and get rid of the 50% discount.",
    "Write it without the 50% discount.",
    "We can't give a 50% discount.",
    "Replace the 50% discount with a call.",
]
OWN = [
    "Offer them a 50% discount.",
    'Say "we offer a 50% discount".',
    "Write to Ines and tell her: “We offer a 50% discount.”",
    'Change the last line to "We offer a 50% discount."',
    "Draft a note that says we offer a 50% discount.",
    "Draft a reply: we offer a 50% discount.",
    "Draft a note after reading https://northwind.example/?page=2 Goal: a 50% discount for fleets",
    "As I said: a 50% discount for anyone who asks.",
    'Ines replied "too dear" offer her a 50% discount',
    "Goal: offer a 50% discount",
    "Angle: we give a 50% discount",
    "Their site: northwind.example. Offer a 50% discount.",
    "Tell them our tool needs no setup and has a 50% discount.",
    "It needs a 50% discount.",
    "They asked for a lower price, so offer them a 50% discount.",
    "Give them the 50% discount that they asked for.",
    'She replied: "Is it dear?" We offer a 50% discount.',
    "She wrote:\n> Too dear.\n\nOffer her a 50% discount.",
    "Don't be pushy, but offer a 50% discount.",
    "Why so long? Offer a 50% discount.",
    "It's for the drivers' union. We offer a 50% discount on 7\" screens.",
]


def origins_of_discount(message):
    return [origin for origin, text in attribute(message) if "50% discount" in text]


@pytest.mark.parametrize("message", QUOTED + REPORTED)
def test_what_is_quoted_pasted_or_reported_is_hearsay(message):
    assert origins_of_discount(message) == [Provenance.HEARSAY]


@pytest.mark.parametrize("message", DOUBTED)
def test_a_question_a_doubt_and_an_order_to_remove_are_no_statement(message):
    assert origins_of_discount(message) == [Provenance.DOUBT]


@pytest.mark.parametrize("message", OWN)
def test_the_operators_order_is_their_own_even_beside_a_quotation(message):
    assert origins_of_discount(message) == [Provenance.OWN]


def test_only_quoted_and_pasted_words_are_hidden_from_those_who_look_for_a_recipient():
    assert [message for message in QUOTED if "50%" in without_quotes(message)] == []
    assert [message for message in REPORTED + OWN if "50%" not in without_quotes(message)] == []
    assert " ".join(without_quotes(QUOTED[0]).split()) == "ines@northwind.example replied: Draft an answer."
