import threading
from pathlib import Path

import pytest
from sqlalchemy import create_engine, inspect, text

from baton import Refused
from tests.support.model_server import call
from tests.support.refunds import finish, refund, support
from tests.support.script import (
    BODY,
    FACT,
    FILLER,
    behave,
    facts,
    forward,
    outbox,
    page,
    pending,
    submit,
    to_researcher,
)
from tests.support.web import serve

pytestmark = pytest.mark.durable

HER = "zoe.quill@northwind.example"


def everything_stored(database):
    if database.startswith("sqlite"):
        file = Path(database.removeprefix("sqlite:///"))
        return (
            b"".join(part.read_bytes() for part in file.parent.glob(f"{file.name}*"))
            .decode("latin-1")
            .lower()
        )
    engine = create_engine(database)
    with engine.connect() as connection:
        tables = [
            f"{schema}.{name}"
            for schema in ("public", "baton_dbos")
            for name in inspect(engine).get_table_names(schema)
        ]
        rows = [connection.execute(text(f"SELECT * FROM {table}")).all() for table in tables]
    engine.dispose()
    return str([[tuple(row) for row in table] for table in rows]).lower()


def test_forgetting_leaves_no_trace_but_hashes_and_decisions(desk, user, model, database):
    with serve(
        {"/": page(FACT, FILLER, f"Write to our buyer at {HER} about chilled freight contracts.")}
    ) as site:
        model.script(
            to_researcher(site.url, to=HER), facts(), submit(BODY.replace("Hello", "Hello Zoe")), forward()
        )
        first = desk.chat(user, f"Read {site.url} and write to Zoe, {HER.upper()}").drafts[0]
        model.fallback = behave
        other = desk.draft(user, site.url, to="ops@northwind.example", goal="Another").drafts[0]
    for fact in ("Zoe had twins in May.", "They sail."):
        desk.chat(user, f"/add {fact}", first.conversation)
    sent = desk.approve(user, desk.edit(user, first.ref, subject="For Zoe").ref, "Zoe will like it")
    waiting = pending(desk, user, to=HER)
    before = desk.timeline(user, first.conversation)
    assert "zoe" in everything_stored(database)

    desk.forget(user, HER)

    assert "zoe" not in everything_stored(database)
    after = desk.show(user, sent.ref)
    assert (after.hash, after.status, after.to, outbox(desk)) == (sent.hash, "approved", None, [])
    assert [(made.reviewer, made.hash, made.at) for made in after.decisions] == [
        (user.name, sent.hash, sent.decisions[0].at)
    ]
    assert [event.type for event in desk.timeline(user, first.conversation)] == [
        event.type for event in before
    ]
    assert (desk.show(user, waiting.ref).status, desk.show(user, other.ref)) == ("withdrawn", other)
    for attempt in (lambda: desk.reopen(user, waiting.ref), lambda: desk.draft(user, site.url, to=HER)):
        with pytest.raises(Refused):
            attempt()


def test_forgetting_cancels_work_in_flight(desk, user, model, site, database):
    reached, forgotten = threading.Event(), threading.Event()
    model.script(
        to_researcher(site.url),
        facts(),
        lambda _: (reached.set(), forgotten.wait(30), submit(f"Hi {HER}"))[2],
    )
    turn = desk.draft(user, site.url, to=HER, wait=False)
    assert reached.wait(30)
    desk.forget(user, HER)
    forgotten.set()
    model.fallback = behave
    desk.draft(user, site.url)
    assert (desk.turn(user, turn.id).status, len(desk.inbox(user))) == ("cancelled", 1)
    assert "zoe" not in everything_stored(database)


def test_an_address_that_merely_contains_theirs_is_left_alone(desk, user):
    kept = [pending(desk, user, to=to) for to in (f"not.{HER}", f"{HER}.org")]
    assert desk.forget(user, HER).refs == []
    assert desk.inbox(user) == kept[::-1]


@pytest.mark.parametrize("place", ["arguments", "result"])
def test_an_address_in_a_calls_arguments_or_result_is_forgotten(open_desk, model, database, place):
    def issue_refund(order: str, amount: int, reason: str = ""):
        return {"paid": f"Zoe\n{HER}" if place == "result" and order == "A1" else "yes"}

    desk = open_desk(**model.settings(), **support(issue_refund))
    first = refund(reason=f"Zoe\n{HER}" if place == "arguments" else "")
    model.script(call("transfer_to_support", note=None), first, refund("B2"), finish())
    (hers,) = desk.chat(user := desk.identify(), "Refund both.").drafts
    (other,) = desk.chat(user, f"/approve {hers.ref}", hers.conversation).drafts
    assert desk.forget(user, HER).refs == [hers.ref]
    assert "zoe" not in everything_stored(database)
    assert desk.show(user, hers.ref).hash == hers.hash
    assert desk.approve(user, other.ref).delivery.state == "sent"
    assert desk.turn_after(user, other.ref).status == "done"
