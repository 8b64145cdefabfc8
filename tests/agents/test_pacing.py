import asyncio
import time

import pytest

from baton import Settings
from baton.evidence.pages import read_links, read_page
from baton.models import local
from baton.models.extractive import ExtractiveModel
from baton.persistence import rate_limiter
from baton.persistence.rate_limiter import RateLimit
from baton.turn import pacing
from tests.support.load import in_two_processes, start_batch
from tests.support.model_server import status
from tests.support.script import PAGES, behave
from tests.support.web import redirect, serve


def timed(arrivals, reply):
    return lambda *request: arrivals.append(time.time()) or reply(*request)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def keeps_to(per_minute, began, arrivals):
    return all(at >= began + number * 60 / per_minute for number, at in enumerate(sorted(arrivals)))


@pytest.mark.slow
def test_the_limits_on_a_site_and_on_a_model_hold_across_processes(database, open_desk, model):
    open_desk()
    fetches, requests = [], []
    model.script(*[timed(requests, lambda request: status(500, retry_after=0))] * 2)
    model.fallback = timed(requests, behave)
    routes = {"/old": timed(fetches, lambda: redirect("/")), "/": timed(fetches, lambda: PAGES["/"])}
    limits = {"BATON_LIMITS__REQUESTS_PER_MINUTE": "150", "BATON_PAGES__FETCHES_PER_MINUTE": "75"}
    with serve(routes) as site:
        began, endings = in_two_processes([f"{site.url}/old"] * 2, model.environment() | limits)
    assert (endings, len(requests), len(fetches)) == (["drafted"] * 2, 10, 4)
    assert keeps_to(150, began, requests)
    assert keeps_to(75, began, fetches)


def test_a_booked_slot_goes_before_those_who_wait_for_a_free_one(database, open_desk):
    pace = RateLimit("site:example", gap=1000, burst=2)
    with open_desk()._store.write() as session:
        assert (rate_limiter.take(session, pace), rate_limiter.book(session, pace)) == (None, 0)
        waits = [
            rate_limiter.take(session, pace),
            rate_limiter.book(session, pace),
            rate_limiter.take(session, pace),
        ]
    assert waits == pytest.approx([1000, 1000, 2000], abs=100)


@pytest.mark.durable
def test_a_chat_turn_passes_a_batch_that_waits_for_a_site(open_desk, monkeypatch, site):
    # No slot comes free until the chat turn has asked for one, however slow the machine is.
    booked, take, book = [], rate_limiter.take, rate_limiter.book
    monkeypatch.setattr(rate_limiter, "take", lambda *given: take(*given) if booked else 0.2)
    monkeypatch.setattr(rate_limiter, "book", lambda *given: booked.append(True) or book(*given))
    desk = open_desk(pages={"fetches_per_minute": 1, "links": 0})
    user = desk.identify()
    queued = start_batch(desk, user, [f"{site.url}/services"] * 4)
    eventually(lambda: len(pacing._waiting) == 3 and pacing._served)
    assert desk.draft(user, f"{site.url}/").drafts
    for turn in queued:
        desk.cancel(user, turn)
    assert site.requests[0] == "/"


@pytest.mark.durable
def test_a_chat_turn_gets_the_local_model_next(open_desk, monkeypatch, site):
    served, opened = [], []

    class Busy(ExtractiveModel):
        async def choose(self, call):
            served.append(pacing._served["local:"].in_batch)
            while not opened:
                await asyncio.sleep(0.01)
            return await super().choose(call)

    monkeypatch.setattr(local, "LocalModel", lambda source, **_: Busy())
    desk = open_desk(model="local:")
    user = desk.identify()
    queued = start_batch(desk, user, [f"{site.url}/"] * 3)
    eventually(lambda: len(pacing._waiting) == 2 and served)
    queued.append(desk.draft(user, site.url, wait=False).id)
    eventually(lambda: len(pacing._waiting) == 3)
    opened.append(True)
    assert all(desk.wait(user, turn).drafts for turn in queued)
    assert served[:2] == [True, False]


def test_waiting_for_the_model_does_not_count_against_the_limit_on_a_call(open_desk, model, site):
    model.fallback = behave
    desk = open_desk(**model.settings(), limits={"requests_per_minute": 6_000, "call_seconds": 2})
    with desk._store.write() as session:
        rate_limiter.book(session, RateLimit("model", gap=3))
    assert desk.draft(desk.identify(), site.url).drafts


@pytest.mark.durable
def test_a_cancelled_turn_leaves_the_line(open_desk, model, site):
    model.fallback = behave
    desk = open_desk(**model.settings(), limits={"requests_per_minute": 1})
    user = desk.identify()
    with desk._store.write() as session:
        rate_limiter.book(session, RateLimit("model", gap=1000))
    (turn,) = start_batch(desk, user, [site.url])
    eventually(lambda: "model" in pacing._served)
    desk.cancel(user, turn)
    eventually(lambda: "model" not in pacing._served)
    assert model.requests == []


def test_links_and_robots_txt_are_paced_outside_the_limit_on_a_fetch(site):
    settings, paced = Settings(allow_hosts=["127.0.0.1"], pages={"seconds": 1}), []

    async def pace(url):
        paced.append(url.removeprefix(site.url))
        await asyncio.sleep(1.1 if url.endswith("robots.txt") else 0)

    page = asyncio.run(read_page(f"{site.url}/", settings, pace=pace))
    pages, skipped = asyncio.run(read_links(page, page.links, settings, pace=pace))
    assert (len(pages), skipped) == (1, [])
    assert paced == site.requests == ["/", "/robots.txt", "/services"]


def test_only_the_operators_own_hosts_are_spared_the_polite_default():
    settings = Settings(allow_hosts=["intranet.example"])
    assert pacing.site_pace(settings, "http://intranet.example/") is None
    assert pacing.site_pace(settings, "https://www.other.example/a") == RateLimit("site:other.example", 1, 10)
