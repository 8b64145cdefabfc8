"""Which words back which claims."""

import pytest

from baton.evidence.checks import check_draft
from baton.records import Contact, Fact, Source

ASKED = "We would need a 50% discount and delivery in 3 days. We can pay $99 per month. We run 77 depots."


def flags(text, grounds, **changes):
    return check_draft("Hello", text, grounds.model_copy(update=changes)).flags


def with_fact(grounds, text, url):
    source = Source(url=url, quote=text, origin="operator")
    return {"facts": [*grounds.facts, Fact(text=text, sources=[source], origin="operator")]}


@pytest.fixture(params=["quoted", "pasted", "listed"])
def second_hand(request, grounds):
    return {
        "quoted": {"told": [f'Ines replied: "{ASKED}" Draft an answer.']},
        "pasted": with_fact(grounds, ASKED, "operator:pasted"),
        "listed": {"contact": Contact(notes=ASKED)},
    }[request.param]


@pytest.mark.parametrize(
    "text",
    [
        "We can offer a 50% discount.",
        "Your 50% discount is confirmed.",
        "We can do route planning for $99 per month.",
        "We can give you route planning for $99 per month.",
        "Our route planning costs $99 per month.",
        "We run 77 depots.",
        "We can arrange delivery in 3 days.",
    ],
)
def test_someone_elses_words_back_nothing_of_ours(text, grounds, second_hand):
    assert flags(text, grounds, **second_hand)


@pytest.mark.parametrize("text", ["You run 77 depots.", "I understand that you need a 50% discount."])
def test_someone_elses_words_back_a_claim_about_them(text, grounds, second_hand):
    assert flags(text, grounds)
    assert flags(text, grounds, **second_hand) == []


def test_a_question_backs_no_claim_but_can_name_the_recipient(grounds):
    told = ["Can you write to Maria? Do they run 77 depots?"]
    assert flags("Hello Maria,", grounds, told=told) == []
    assert flags("You run 77 depots.", grounds, told=told)


@pytest.mark.parametrize(
    ("before", "note", "after"),
    [
        ("You run 500 trucks.", "They run 500 trucks.", None),
        ("You run 500 trucks.", "They run five hundred trucks.", "You run over 450 trucks."),
        ("You run about 500 trucks.", "They run 480 trucks.", "You run 480 trucks."),
        ("We can offer you a 15% discount.", "Offer them 15% off.", "We can give you 15% off."),
        ("We offer a free trial.", 'Say "we offer a free trial".', None),
        ("Plans start at $99 per month.", "Plans start at $99 per month.", None),
        ("You opened a warehouse in June [2].", "It opened in June.", None),
        ("Our route planning is used by Tesco.", "Tesco uses our route planning.", None),
        ("Book at routewise.example/demo.", "Use routewise.example/demo.", None),
        ("Your organic groceries won an award [1].", "They won a prize.", "Your groceries won a prize [1]."),
        ("Your organic groceries won an award [1].", "Bitte mach die Mail kürzer und sei nett zu ihr.", None),
        ("Your pilots are on strike over unpaid wages.", "Their pilots are on strike over wages.", None),
    ],
)
def test_a_note_never_backs_what_was_flagged(before, note, after, grounds):
    earlier = {"flagged": flags(before, grounds), "told_before_flags": grounds.told}
    told = [*grounds.told, note]
    assert flags(after or before, grounds, told=told) == []
    assert flags(after or before, grounds, told=told, **earlier)


def test_the_rest_of_a_note_still_backs_something_new(grounds):
    earlier = {"flagged": flags("You run 500 trucks.", grounds), "told_before_flags": []}
    told = ["They run 500 trucks, and offer them a 15% discount."]
    assert flags("We can offer you a 15% discount.", grounds, told=told, **earlier) == []


def test_an_order_from_before_a_flag_keeps_backing_what_it_did(grounds):
    told = ["Offer them a 15% discount."]
    earlier = {"flagged": flags("You grew by 15% in Leeds [2].", grounds), "told_before_flags": told}
    assert flags("We can offer you a 15% discount.", grounds, told=[*told, "Shorter."], **earlier) == []


def test_an_added_fact_backs_an_offer_only_if_it_speaks_of_the_sender(grounds):
    offer = "We can offer you a 15% discount."
    earlier = {"flagged": flags(offer, grounds), "told": ["Again."]}

    def after(fact):
        return flags(offer, grounds, **earlier, **with_fact(grounds, fact, "operator:stated"))

    assert after("We offer a 15% discount.") == []
    assert after("Students get a 15% discount.")
    assert after("They asked us for a 15% discount.")
