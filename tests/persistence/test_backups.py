import gzip
import json
import stat
from datetime import UTC, datetime

import pytest
from sqlalchemy import create_engine, select, update

from baton import BlockingDesk, InvalidInput, NotPermitted, Refused, Settings
from baton.persistence import backups, schema, state
from baton.persistence.tables import DeliveryRow, Row
from tests.persistence.test_formats import FORMATS, restore
from tests.support.commands import run, run_json
from tests.support.script import SENDER, outbox, pending

DIRECTIONS = [(a, b) for a in ("sqlite", "postgresql") for b in ("sqlite", "postgresql")]


@pytest.fixture
def new_desk(request, tmp_path):
    """Each has a home and a store of its own. On PostgreSQL that is a schema."""
    opened = []

    def new_desk(kind="sqlite", home=None):
        name, url = f"store{len(opened)}", None
        if kind == "postgresql":
            url = f"{request.getfixturevalue('postgres_url')}?options=-csearch_path%3D{name}"
            engine = create_engine(url)
            with engine.begin() as connection:
                connection.exec_driver_sql(f"CREATE SCHEMA {name}")
            engine.dispose()
        settings = Settings(home=home or tmp_path / name, database_url=url, senders={"default": SENDER})
        opened.append(desk := BlockingDesk(settings))
        return desk, desk.identify()

    yield new_desk
    for desk in opened:
        desk.close()


@pytest.fixture
def file(tmp_path):
    return tmp_path / "saved.baton"


def rows(desk):
    with desk._store.read() as session:
        return {
            table.name: session.execute(select(table).order_by(*table.primary_key)).all()
            for table in Row.metadata.sorted_tables
        }


def secret(desk):
    with desk._store.read() as session:
        return state.secret(session, "unsubscribe")


@pytest.mark.parametrize(("source", "target"), DIRECTIONS)
def test_a_store_moves_whole_between_databases_and_work_goes_on(new_desk, file, source, target):
    old, user = new_desk(source)
    token = old.add_user(user, "Zoë", ["reviewer"]).token
    old.suppress(user, ["gone@kranich.example"])
    old.approve(user, pending(old, user, "sent@kranich.example").ref)
    waiting = old.edit(user, pending(old, user).ref, subject="Grüße \\n 你好")
    saved = old.backup(user, file)

    new, user = new_desk(target)
    assert secret(new) != secret(old)
    assert new.restore(user, file).rows == saved.rows

    assert rows(new) | {"baton_state": None} == rows(old) | {"baton_state": None}
    assert (secret(new), new.authenticate(token).name) == (secret(old), "Zoë")
    with pytest.raises(Refused, match="suppression list"):
        new.edit(user, waiting.ref, to="gone@kranich.example")
    new.add_user(user, "Ben", ["reviewer"])
    new.lift_pause(user)
    assert new.approve(user, pending(new, user, "new@kranich.example").ref).delivery.state == "sent"


@pytest.mark.parametrize("was", ["queued", "sending", "failed"])
def test_mail_that_was_unsent_comes_back_uncertain_and_is_not_sent_again(new_desk, file, was):
    old, user = new_desk()
    old.pause(user)
    held = old.approve(user, pending(old, user).ref)
    old.lift_pause(user)
    with old._store.write() as session:
        session.execute(update(DeliveryRow).values(state=was, due_at=datetime.now(UTC)))
    old.backup(user, file)

    new, user = new_desk()
    assert new.restore(user, file).uncertain == 1
    assert new.paused(user).paused
    new.lift_pause(user)
    assert (new.resume(user).deliveries, outbox(new)) == ([], [])
    assert new.show(user, held.ref).delivery.state == "uncertain"
    new.resolve_delivery(user, held.ref, "retry")
    assert len(outbox(new)) == 1


def test_a_restored_review_warns_that_it_may_have_been_sent_since(new_desk, file):
    old, user = new_desk()
    waiting = pending(old, user)
    old.backup(user, file)
    new, user = new_desk()
    assert new.restore(user, file).reviews == 1
    edited, later = new.edit(user, waiting.ref, subject="Second"), pending(new, user, "new@kranich.example")
    assert [[flag.kind for flag in new.show(user, one.ref).flags] for one in (edited, later)] == [
        ["restored"],
        [],
    ]


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_what_is_written_during_a_backup_is_wholly_left_out(new_desk, file, monkeypatch, kind):
    old, user = new_desk(kind)
    first, line = pending(old, user), backups._line

    def write_meanwhile(value):
        if isinstance(value, dict) and value.get("table") == "baton_versions":
            pending(old, user, "late@kranich.example")
        return line(value)

    monkeypatch.setattr(backups, "_line", write_meanwhile)
    old.backup(user, file)
    new, user = new_desk()
    new.restore(user, file)
    assert (len(old.inbox(user)), [draft.ref for draft in new.inbox(user)]) == (2, [first.ref])


def newer(data):
    return gzip.compress(gzip.decompress(data).replace(schema.REVISIONS[-1].encode(), b"9999", 1))


def without_its_last_table(data):
    return gzip.compress(gzip.decompress(data).rpartition(b'{"table"')[0])


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_damaged_or_foreign_file_is_refused_by_name_and_nothing_is_restored(new_desk, file, kind):
    old, user = new_desk()
    pending(old, user)
    old.backup(user, file)
    whole, (new, user) = file.read_bytes(), new_desk(kind)
    before = rows(new)
    wrong = {
        "damaged_backup": [
            whole[:-1],
            whole[: len(whole) // 2],
            whole[:-8] + bytes(4) + whole[-4:],
            without_its_last_table(whole),
        ],
        "not_a_backup": [b"", b"SQLite format 3\0", gzip.compress(b'{"a": 1}\n'), gzip.compress(b"\xff")],
        "newer_backup": [newer(whole)],
    }
    for code, contents in wrong.items():
        for content in contents:
            file.write_bytes(content)
            with pytest.raises(InvalidInput, match=file.name) as refusal:
                new.restore(user, file)
            assert (refusal.value.code, rows(new)) == (code, before)
    file.write_bytes(whole)
    assert new.restore(user, file).reviews == 1


@pytest.mark.parametrize(
    "use",
    [
        pending,
        lambda desk, user: desk.suppress(user, ["gone@kranich.example"]),
        lambda desk, user: desk.add_user(user, "Ben", ["reviewer"]),
    ],
)
def test_a_store_that_holds_anything_is_not_restored_into(new_desk, file, use):
    desk, user = new_desk()
    desk.backup(user, file)
    use(desk, user)
    before = rows(desk)
    with pytest.raises(Refused, match="already holds"):
        desk.restore(user, file)
    assert rows(desk) == before


def test_only_an_admin_backs_up_or_restores(new_desk, file):
    desk, user = new_desk()
    ben = desk.authenticate(desk.add_user(user, "Ben", ["operator", "reviewer"]).token)
    for action in (desk.backup, desk.restore):
        with pytest.raises(NotPermitted):
            action(ben, file)
    assert not file.exists()


def test_a_backup_is_private_and_replaces_only_one_of_the_same_store(new_desk, file):
    (desk, user), (other, its_user) = new_desk(), new_desk()
    first = desk.backup(user, file)
    pending(desk, user)
    assert desk.backup(user, file).rows > first.rows
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    for taken in (file, other.settings.home / "baton.sqlite"):
        with pytest.raises(InvalidInput, match="not a backup of this store"):
            other.backup(its_user, taken)


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
@pytest.mark.parametrize("revision", ["0001", "0003"])
def test_a_backup_of_an_older_format_is_migrated(new_desk, file, tmp_path, monkeypatch, revision, kind):
    saved = json.loads((FORMATS / f"{revision}.json").read_text("utf-8"))
    restore(url := f"sqlite:///{tmp_path}/old.sqlite", revision, saved["rows"])
    engine, then = create_engine(url), backups.MetaData()
    with engine.connect() as connection, monkeypatch.context() as patch:
        then.reflect(connection)
        tables = backups._tables(then)
        patch.setattr(backups, "_tables", lambda: tables)
        header = backups.Header(baton_backup=1, revision=revision, store="old", at=datetime.now(UTC))
        backups._dump(connection, header, file)
    engine.dispose()

    desk, user = new_desk(kind)
    desk.restore(user, file)
    user = desk.identify()
    for draft in saved["drafts"]:
        shown = desk.show(user, draft["ref"]).model_dump(mode="json")
        assert [shown[field] for field in ("body", "hash")] == [draft["body"], draft["hash"]]
    desk.suppress(user, ["gone@kranich.example"])


@pytest.mark.slow
def test_doctor_notices_a_sqlite_store_left_beside_a_postgresql_one(new_desk, file):
    old, user = new_desk()
    new, admin = new_desk("postgresql", home=old.settings.home)

    def finding():
        return next(found for found in new.doctor(admin) if found.check == "sqlite store")

    assert finding().ok
    old.suppress(user, ["gone@kranich.example"])
    assert (finding().ok, "baton backup" in finding().detail) == (False, True)
    old.backup(user, file)
    new.restore(admin, file)
    assert (finding().ok, "Move it away" in finding().detail) == (True, True)
    old.suppress(user, ["later@kranich.example"])
    assert not finding().ok


def test_the_commands_back_up_and_restore(new_desk, file):
    old, user = new_desk()
    draft = pending(old, user)
    saved = run_json("backup", file, env={"BATON_HOME": str(old.settings.home)})
    assert (saved["file"], saved["rows"] > 0) == (str(file), True)
    assert "1 waiting draft may have been sent since" in run("restore", file).stdout
    assert [shown["ref"] for shown in run_json("inbox")] == [draft.ref]
    assert run_json("restore", file, code=3)["error"]["code"] == "store_not_empty"
