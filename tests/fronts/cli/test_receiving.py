from tests.support.commands import run, run_json
from tests.support.incoming import QUESTION, reply
from tests.support.script import TO, pending


def test_files_are_taken_in_in_order_and_then_read(desk, user, tmp_path):
    sent = desk.approve(user, pending(desk, user).ref)
    files = [tmp_path / "empty.eml", tmp_path / "reply.eml"]
    files[0].touch()
    files[1].write_bytes(reply(sent))

    tried = run_json("receive", *files, "--dry-run")
    assert [(one["kind"], one["addresses"], one["text"], one["ref"]) for one in tried] == [
        ("other", [], "", None),
        ("reply", [TO], QUESTION, sent.ref),
    ]
    assert "no file" in run_json("receive", *files, tmp_path / "typo.eml", code=2)["error"]["message"]
    assert desk.received(user, everything=True) == []

    assert "baton received 1 read|opt-out" in run("receive", *files).stdout
    assert f"> {QUESTION}" in run("received").stdout
    assert run_json("received", 1, "read")["holds_mail"] is False
