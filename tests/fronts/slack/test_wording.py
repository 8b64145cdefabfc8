import pytest
from hypothesis import given
from hypothesis import strategies as st

from baton.fronts.slack import markup


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("<@UBOT> read <http://northwind.example|northwind.example>", "read northwind.example"),
        ("<https://a.example/?x=1&amp;y=2>", "https://a.example/?x=1&y=2"),
        ("<https://a.example/long|b.example>", "https://a.example/long"),
        ("to <mailto:jo@a.example|jo@a.example>", "to jo@a.example"),
        ("<@U1> in <#C1|sales> <!here>", "@U1 in #sales @here"),
        ("&lt;@UBOT&gt; &amp;lt;", "<@UBOT> &lt;"),
    ],
)
def test_slacks_markup_is_undone(sent, typed):
    assert markup.typed(sent, "UBOT") == typed


@pytest.mark.parametrize(
    ("typed", "command"),
    [
        ("approve 7k2m@1", "/approve 7k2m@1"),
        ("Approve\xa0`7k2m@1`.", "/approve 7k2m@1"),
        ("reject 7k2m@12 wrong\ncompany", "/reject 7k2m@12 wrong\ncompany"),
        ("revise 7k2m@1 could it be shorter?", "/revise 7k2m@1 could it be shorter?"),
        ("show 7k2m", "/show 7k2m"),
        ("strike 1, 3", "/strike 1, 3"),
        ("inbox", "/inbox"),
        ("/add They have a new depot", "/add They have a new depot"),
        ("", "/help"),
    ],
)
def test_an_exact_command_needs_no_slash(typed, command):
    assert markup.to_command(typed) == command


@pytest.mark.parametrize(
    "prose",
    [
        "looks good",
        "approve of this?",
        "approve this",
        "approve 7k2m@1?",
        "approve 7k2m@1 or wait?",
        "approve 7k2m@1, but not yet",
        "approve jo@1st.example",
        "do not approve 7k2m@1",
        "> approve 7k2m@1",
        "add a line about pricing",
        "help me write to a.example",
        "show me the facts",
    ],
)
def test_prose_stays_prose(prose):
    assert markup.to_command(prose) == prose


def test_a_reply_offers_commands_as_they_are_typed_in_slack():
    reply = "/approve 7k2m@1 · /add TEXT · a.example/show · /help/me"
    assert markup.worded(reply) == "@Baton approve 7k2m@1 · @Baton /add TEXT · a.example/show · /help/me"


@given(st.text("a &<\n😀", max_size=200), st.integers(20, 40))
def test_pieces_fit_and_lose_nothing(text, limit):
    pieces = list(markup.pieces(text, limit))
    assert "".join(pieces) == text
    assert all(markup.size(piece) <= limit for piece in pieces)
