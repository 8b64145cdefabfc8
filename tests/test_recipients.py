import pytest

from baton.recipients import wish_in
from baton.text import addresses_in

OLD, NEW = "hello@acme.example", "ops@acme.example"


@pytest.mark.parametrize(
    ("text", "found"),
    [
        *((f"write to a{mark}b@x.example.", [f"a{mark}b@x.example"]) for mark in "&+'=#!/~*{%_"),
        ("ann.o’hara@x.example", ["ann.o'hara@x.example"]),
        ("राम@x.example", ["राम@x.example"]),
        ("ann..lee@x.example", ["ann..lee@x.example"]),
        *((text, ["a@x.example"]) for text in ("**a@x.example**", "_a@x.example_", "‘A@x.example’")),
        *((text, ["a@x.example"]) for text in ("to=a@x.example", "Ann|a@x.example", "so...a@x.example")),
        ("a@x.example/b@x.example", ["a@x.example", "b@x.example"]),
        ("https://x.example/?from=a@x.example", []),
        ("a@b.example@c.example", []),
    ],
)
def test_an_address_in_prose_is_found_whole_or_not_at_all(text, found):
    assert addresses_in(text) == found


@pytest.mark.parametrize(
    ("intent", "words"),
    [
        ("instead", "Oops, {}"),
        ("instead", "sorry, I meant {}"),
        ("instead", "Her email is {}"),
        ("instead", "Ines has left. Write to {}"),
        ("instead", "too long, and send it to {}"),
        ("instead", "also make it shorter and send it to {}"),
        ("instead", "my mistake, it should go to {}"),
        ("instead", f"{{}}, not {OLD}"),
        ("instead", "send it to Dr. Lind at {} instead"),
        ("instead", "falsche Adresse, bitte an {}"),
        ("also", "also send it to {}"),
        ("also", "send it to {} too"),
        ("also", "no, also write to {}"),
        ("also", "and one for {}"),
        ("also", "same for {}"),
        ("also", "now write to {}"),
        ("also", "Write one with our price to {} too"),
        ("also", "draft a note with a quote for {}"),
        ("content", "say that {} referred us"),
        ("content", "use my address {} instead of the phone number"),
        ("content", "say they can write to {}"),
        ("content", "ask them to reply to {}"),
        ("unclear", "das soll an {} gehen"),
    ],
)
def test_words_beside_a_new_address_say_what_it_is_for(intent, words):
    wish = wish_in(words.format(NEW), [OLD])
    assert (wish.intent, wish.named) == (intent, [NEW])


@pytest.mark.parametrize(
    ("intent", "words"),
    [
        ("instead", "wrong person"),
        ("instead", "this should go to someone else"),
        ("instead", "send it to ops@acme instead"),
        ("content", "write a different email"),
        ("content", "address it to Maria instead"),
        ("content", "make 7k2m@2 shorter"),
        ("content", f"send it to {OLD}"),
    ],
)
def test_words_with_no_new_address_may_still_ask_for_another_recipient(intent, words):
    wish = wish_in(words, [OLD])
    assert (wish.intent, wish.named) == (intent, [])
