import errno
import os
import stat

import pytest

from baton import InvalidInput, Settings
from baton.agents import prompts
from baton.desk import setup
from baton.files import atomic_write
from tests.support.commands import run_json


@pytest.fixture
def no_room(monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fail)


def test_a_full_disk_leaves_no_settings_and_no_prompt_to_be_kept(no_room):
    settings = Settings()
    for write in (lambda: setup.write_settings(settings.file, {}), lambda: prompts.copy(settings, "writer")):
        with pytest.raises(InvalidInput, match="cannot be written: No space left"):
            write()
    assert [path for path in settings.home.rglob("*") if path.is_file()] == []


def test_a_full_disk_leaves_an_earlier_backup_whole(desk, user, tmp_path, request):
    desk.backup(user, file := tmp_path / "saved")
    before = file.read_bytes()
    request.getfixturevalue("no_room")
    with pytest.raises(InvalidInput, match="No space left"):
        desk.backup(user, file)
    assert file.read_bytes() == before


def test_init_does_not_keep_an_empty_settings_file():
    file = Settings().file
    file.parent.mkdir()
    file.touch()
    assert run_json("init")["created"]
    assert "[senders.default]" in file.read_text("utf-8")


def test_a_replaced_file_keeps_its_permissions_and_the_links_to_it(tmp_path):
    (file := tmp_path / "results.csv").touch(mode=0o640)
    (link := tmp_path / "latest.csv").symlink_to(file)
    with atomic_write(link) as stream:
        stream.write(b"new")
    assert (file.read_bytes(), stat.S_IMODE(file.stat().st_mode), link.is_symlink()) == (b"new", 0o640, True)
