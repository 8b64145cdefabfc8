import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from baton.evidence.passages import MAX_CHARS, Block, passages_of


@pytest.mark.parametrize(
    "template",
    [
        "Dr. Lee of Northwind Inc. Europe opened depot {} for 2.5 million pounds. ",
        "当社は第{}倉庫を開設しました。",
    ],
)
def test_a_long_paragraph_is_cut_between_sentences(template):
    passages = passages_of([Block("".join(map(template.format, range(40))))])
    assert len(passages) > 1
    assert all(passage.text.startswith(template[:3]) for passage in passages)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.text("abAB1 .,。語\n", max_size=40), min_size=20, max_size=60).map("".join))
def test_every_passage_is_a_short_exact_run_of_the_text(text):
    for passage in passages_of([Block(text)]):
        assert 0 < len(passage.text) <= MAX_CHARS
        assert passage.text in " ".join(text.split())
