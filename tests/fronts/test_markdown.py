import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from baton.fronts import markdown
from baton.records import Claim, Flag, Source
from tests.support.script import FACT, TO, pending

MARKUP = [
    "![logo](https://tracker.example/p.png)",
    "[your invoice](https://elsewhere.example)",
    "[ref]: https://elsewhere.example\n\n[ref]",
    "<img src=x> <!-- unseen --> <think>unseen</think>",
    "```html\n<b>x</b>\n```",
    "a | b\n--- | ---\nc | d",
    "Title\n===\n# Heading\n    indented\n> quoted\n7. seven\n- item\n+ item\n***",
    r"$\phantom{unseen}$ \[x\] &lt; &#60; ~~struck~~ _slanted_ **bold** line\\",
]


def link(path):
    return f"https://desk.example/baton{path}"


def rendered(text):
    return BeautifulSoup(MarkdownIt().enable(["table", "strikethrough"]).render(text), "html.parser")


def assert_stays_text(words):
    page = rendered(markdown.text(words))
    assert {tag.name for tag in page.find_all()} <= {"p", "br"}
    assert page.get_text().split() == words.split()


@pytest.mark.parametrize("words", MARKUP)
def test_markup_reads_as_the_text_that_it_is(words):
    assert_stays_text(words)


@given(st.lists(st.sampled_from([*"\\`*_[]()<>|~$&#;:!=+-.1a \t\n", "amp", "http://a.b", "    "])))
def test_any_mixture_of_punctuation_reads_as_itself(pieces):
    assert_stays_text("".join(pieces))


def test_what_chats_look_for_before_parsing_is_gone():
    text = markdown.text(r"<think> :::artifact $$x$$ \(x\)")
    assert not any(mark in text for mark in ("<", "::", "$", "\\"))


def test_ordinary_words_and_addresses_are_left_alone():
    words = "Tom & Jerry's (first_last@a.example) saw https://a.example/x_y?a=1&b=2: 3.5% off!"
    assert markdown.text(words) == words


def test_a_draft_shows_its_ref_whole_text_sources_and_review(open_desk):
    desk = open_desk()
    draft = pending(desk, desk.identify())
    page = rendered(markdown.draft(draft, link))
    assert " ".join(draft.body.split()) in " ".join(page.blockquote.get_text().split())
    assert all(part in page.get_text() for part in (draft.ref, TO, draft.subject, FACT, "No flags."))
    assert [a["href"] for a in page("a")] == [link(f"/review/{draft.ref}")]


def test_no_part_of_a_draft_becomes_markup(open_desk):
    desk, words = open_desk(), "\n\n".join(MARKUP)
    texts = dict.fromkeys(("from_header", "to", "subject", "body", "risk", "edited_by"), words)
    lists = {
        "claims": [Claim(text=words, sources=[Source(url=words, quote=words)])],
        "flags": [Flag(kind="link", text=words)],
    }
    page = rendered(markdown.draft(pending(desk, desk.identify()).model_copy(update=texts | lists), link))
    assert {tag.name for tag in page.find_all()} == {"p", "br", "strong", "blockquote", "ul", "li", "a"}
    assert [a["href"] for a in page("a")] == [page.a.get_text()]
    assert "link: ![logo]" in page.get_text()
