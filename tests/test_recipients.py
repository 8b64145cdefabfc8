import pytest

from baton.recipients import wish_in
from baton.text import addresses_in
from baton.turn.request import own_words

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
        ("instead", "use her new email {}"),
        ("instead", "put {} as the recipient"),
        ("instead", f"remove {OLD} and use {{}}"),
        ("instead", f"replace {OLD} with {{}}"),
        ("instead", "change it to {}"),
        ("instead", "send it to {} and make it shorter too"),
        ("instead", "send it to the new CEO, {}"),
        ("instead", "scratch that, write to {}"),
        ("instead", "the email is wrong, {}"),
        ("instead", "send it to our contact {}"),
        ("instead", "also send it to {} instead"),
        ("also", f"send it to both {OLD} and {{}}"),
        ("also", "send it to {}, too"),
        ("also", "also write to {} in case the first bounces"),
        ("also", "write a rather short note to {}"),
        ("also", "now write to {} about rotas instead of routes"),
        ("also", "add {} as a second recipient"),
        ("content", "add a line: questions go to {}"),
        ("content", "for questions they can use {}"),
        ("content", "the address in the text should be {}"),
        ("content", "{} referred us, mention that"),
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
        ("instead", "send it to her colleague"),
        ("instead", "send it to a different email"),
        ("instead", "that's not the right person"),
        ("instead", "mention the trial and send it to Maria instead"),
        ("content", "ask if she is the wrong person"),
        ("content", "offer to send it to someone else"),
        ("content", "go to the point instead"),
        ("content", "the link should go to the pricing page instead"),
        ("content", "use another contact method"),
        ("content", "use our new address in the text"),
        ("content", "write a different email"),
        ("content", "address it to Maria instead"),
        ("content", "make 7k2m@2 shorter"),
        ("content", f"send it to {OLD}"),
    ],
)
def test_words_with_no_new_address_may_still_ask_for_another_recipient(intent, words):
    wish = wish_in(words, [OLD])
    assert (wish.intent, wish.named) == (intent, [])


@pytest.mark.parametrize(
    "words",
    [
        "Write to this company: https://acme.example, {}",
        "Her email is: {}",
        "Acme's site: acme.example, write to {}",
        "Marketing sent me a lead: {}",
        "From Maria: write to {}",
        "Background: we met at a fair. Email {}",
        'Write to "Ann Lee <{}>"',
        'to="{}"',
    ],
)
def test_an_address_after_a_label_or_alone_in_quotes_is_the_operators_own(words):
    assert addresses_in(own_words(words.format(NEW))) == [NEW]
