import re
import subprocess
import sys

import pytest

from baton.evidence.checks.words import either, memoized


def test_the_rules_are_not_loaded_until_something_is_checked():
    code = "import sys, baton.evidence.checks.file, baton.review.wording; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "baton.evidence.checks.words" not in loaded.split()


@pytest.mark.parametrize(
    ("text", "readings"), [("A sentence.", 1), ("A sentence. " * 1000, 2)], ids=["short", "long"]
)
def test_only_a_short_text_is_memoized(text, readings):
    read = []
    recall = memoized(read.append)
    recall(text)
    recall(text)
    assert len(read) == readings


def test_a_list_of_words_matches_the_longest_that_ends_a_word():
    pattern = either(["six", "sixty", "us", "us$", "日", "日元"])
    assert re.findall(pattern, "sixty sixth six5 us$a 日元 日a") == ["sixty", "six", "us$", "日元", "日"]
