"""A next step is worded by the front that shows it, and no other message names a command."""

import ast
import re
from pathlib import Path
from string import Formatter

import pytest

import baton
from baton import next_steps
from baton.next_steps import STEPS, NextStep, Piece

SOURCE = Path(baton.__file__).parent
FOR_A_TERMINAL = re.compile(
    r"\bbaton [a-z]|\b(?:BATON|OPENAI|OTEL|SSL)_[A-Z]|(?<![\w-])--[a-z]{2}|pip install"
    r"|\{[\w.]*(?:_variable|_setting|_env)\}"
)
# Files and folders whose messages reach only a terminal, a log or a program, and some single messages.
NEVER_IN_A_BROWSER = (
    *("next_steps.py", "compare/", "telemetry/", "fronts/cli/", "fronts/mcp/", "fronts/server.py"),
    *("fronts/slack/__init__.py", "fronts/slack/state.py", "persistence/backups.py", "persistence/store.py"),
    *("delivery/notifications.py", "delivery/webhook_client.py", "settings/webhooks.py"),
    *("desk/claims.py", "desk/proposal.py"),
)
EXCEPTIONS = (
    "A token from `baton users add`.",
    "--role inbound",
    "This needs an MCP token.",
    "is being sent right now.",
    "|--jinja",
    " or --column ",
)


def messages(code):
    """The strings of a module that hold more than a name, without its docstrings."""
    nodes = list(ast.walk(ast.parse(code)))
    skipped = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    skipped |= {id(part) for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
    for node in nodes:
        if isinstance(node, ast.JoinedStr | ast.Constant) and id(node) not in skipped:
            text = "".join(map(shown, getattr(node, "values", [node])))
            yield from [text] if " " in text else []


def shown(part):
    return str(part.value) if isinstance(part, ast.Constant) else f"{{{ast.unparse(part.value)}}}"


def test_no_message_names_a_command_or_a_variable_except_as_a_next_step():
    found = [
        (name, text)
        for file in SOURCE.rglob("*.py")
        if not (name := file.relative_to(SOURCE).as_posix()).startswith(NEVER_IN_A_BROWSER)
        for text in messages(file.read_text())
        if FOR_A_TERMINAL.search(text) and not any(known in text for known in EXCEPTIONS)
    ]
    assert found == []


@pytest.mark.parametrize("code", ['f"See: baton show {ref}"', '"Set BATON_X."', 'f"Set {at.key_variable}."'])
def test_a_message_that_names_one_is_noticed(code):
    assert any(map(FOR_A_TERMINAL.search, messages(f"raise Refused({code})")))


def test_the_console_names_none_in_words_of_its_own():
    files = [*SOURCE.glob("fronts/console/templates/*.html"), *SOURCE.glob("fronts/console/static/*.js")]
    named = re.compile(r"\bbaton [a-z]+|\b(?:BATON|OPENAI)_[A-Z]+")
    assert files
    assert [(file.name, found) for file in files for found in named.findall(file.read_text())] == []


def test_every_step_is_read_back_from_a_stored_text_and_worded_without_a_terminal():
    examples = {"ref": "7k2m@2", "setting": "OPENAI_API_KEY", "words": "two words.toml", "rest": "Ana Lima"}
    for step in STEPS:
        names = filter(None, (name for _, name, _, _ in Formatter().parse(step.terminal)))
        values = {name: examples.get(name, "a.b@c.example") for name in names}
        stored = f"It failed. {step(**values)}\nNothing was sent."
        assert list(next_steps.parse(stored)) == [
            "It failed. ",
            NextStep(step, values),
            "\nNothing was sent.",
        ]
        in_console = "".join(piece.text for piece in next_steps.in_console(stored))
        assert not FOR_A_TERMINAL.search(f"{in_console} {next_steps.in_chat(stored)}")


def test_a_terminal_gets_a_command_a_chat_a_slash_command_and_the_console_a_link():
    said = f"It expired. {next_steps.REOPEN(ref='7k2m@2')}"
    assert said == "It expired. For a new review: baton reopen 7k2m@2"
    assert next_steps.in_chat(said) == "It expired. For a new review: /reopen 7k2m@2"
    link = Piece("Reopen it on its page.", "/review/7k2m@2")
    assert next_steps.in_console(said) == [Piece("It expired. "), link]


def test_other_words_stay_as_they_are():
    said = "Check ACME. We pass the baton show by show. See it with: baton show ../../signout"
    assert next_steps.in_console(said) == [Piece(said)]
