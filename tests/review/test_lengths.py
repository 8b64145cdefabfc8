import pytest

from baton.records import Length
from baton.review import lengths

FIFTY = Length(most=50, unit="words")


@pytest.mark.parametrize(
    ("words", "most", "unit"),
    [
        ("a LinkedIn note, 300 characters max", 300, "characters"),
        ("keep it under 200 chars", 199, "characters"),
        ("no more than 1,200 characters", 1200, "characters"),
        ("a 40-word post", 40, "words"),
        ("about 100 words", 114, "words"),
        ("in two sentences", 2, "sentences"),
        ("höchstens 30 Wörter", 30, "words"),
    ],
)
def test_the_operators_words_set_a_limit(words, most, unit):
    assert lengths.asked_for(words, FIFTY) == Length(most=most, unit=unit)


@pytest.mark.parametrize(
    "words",
    ["at least 80 words", "cut 10 words", "change the first two sentences", "20 words shorter", "be warmer"],
)
def test_other_numbers_leave_the_limit_as_it_is(words):
    assert lengths.asked_for(words, FIFTY) == FIFTY


def test_asking_for_a_longer_text_lifts_the_limit():
    assert lengths.asked_for("make it longer", FIFTY) is None
