"""A repeated decision changes nothing, so whoever gives it a new note is told."""

import pytest

from baton.replies import NOTE_NOT_KEPT
from tests.support.commands import run
from tests.support.script import pending


@pytest.mark.parametrize("verb", ["approve", "reject"])
def test_a_chat_says_when_a_repeats_note_was_not_recorded(desk, user, verb):
    command = f"/{verb} {pending(desk, user).ref}"
    replies = [desk.chat(user, f"{command} {note}").reply for note in ("First.", "First.", "", "Second.")]
    assert [NOTE_NOT_KEPT in reply for reply in replies] == [False, False, False, True]


@pytest.mark.parametrize("verb", ["approve", "reject"])
def test_the_command_line_says_so_too(desk, user, verb):
    ref = pending(desk, user).ref
    said = [run(verb, ref, "--note", note).stderr for note in ("First.", "Second.")]
    assert [NOTE_NOT_KEPT in text for text in said] == [False, True]
