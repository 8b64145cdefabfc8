import json

import pytest

from baton.errors import InvalidInput
from baton.evidence.checks.file import MAX_BYTES, MAX_CLAIM, check_file


def row(**changes):
    return json.dumps({"id": "a", "evidence": "Acme has 40 vans.", "claim": "Acme has 40 vans."} | changes)


def test_each_line_gets_a_verdict_in_a_file_saved_on_windows(tmp_path):
    path = tmp_path / "claims.jsonl"
    path.write_bytes(f"{row()}\r\n\r\n{row(id=2, claim='Acme has 50 vans.')}\r\n".encode("utf-8-sig"))
    verdicts = [(claim.id, claim.supported, len(claim.flags)) for claim in check_file(path)]
    assert verdicts == [("a", True, 0), (2, False, 1)]


@pytest.mark.parametrize(
    "line", ["{", "[]", '{"id": 1}', row(claim=" "), row(claim="a" * (MAX_CLAIM + 1)), "\xe9"], ids=range(6)
)
def test_a_bad_line_is_named(line, tmp_path):
    path = tmp_path / "claims.jsonl"
    path.write_bytes(f"{row()}\n{line}\n".encode("latin-1"))
    with pytest.raises(InvalidInput, match="line 2"):
        check_file(path)


@pytest.mark.parametrize(("size", "cause"), [(0, "no claims"), (MAX_BYTES + 1, "larger than 10 MB")])
def test_an_empty_or_huge_file_is_refused(size, cause, tmp_path):
    path = tmp_path / "claims.jsonl"
    path.write_bytes(b" " * size)
    with pytest.raises(InvalidInput, match=cause):
        check_file(path)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="Cannot read"):
        check_file(tmp_path / "claims.jsonl")
