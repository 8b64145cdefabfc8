import threading

import pytest
from sqlalchemy import func, select

from baton.agents import reading_ahead
from baton.persistence import rate_limiter
from baton.persistence.tables import PageRow
from tests.support import script
from tests.support.model_server import call
from tests.support.script import FACT, FILLER, TO, UNCITED, page
from tests.support.web import Reply, serve

LINKS = '<a href="/about">About us</a> <a href="/news">News</a>'
PAGES = {
    "/": page(FACT, UNCITED, FILLER, links=LINKS),
    "/robots.txt": Reply("User-agent: *\nDisallow: /news", content_type="text/plain"),
    "/about": page("Northwind opened a fourth depot in Carlisle to serve Scottish grocers.", FILLER, UNCITED),
}
ASK = "Look at {site} and draft a note to " + TO
NO_WORK = call("reply", text="Which product is it for?")


def after(event, answer):
    """A model that thinks until the event has happened."""
    return lambda _: answer if event.wait(30) else None


def noting(event, reply):
    return lambda: event.set() or reply


def stored_pages(desk):
    with desk._store.read() as session:
        return session.scalar(select(func.count()).select_from(PageRow))


@pytest.fixture
def fetched(monkeypatch):
    """What is read ahead. Triage answers only once that is settled."""
    urls, settled, read = [], threading.Event(), reading_ahead._read
    source = reading_ahead._source

    async def noted(turn, url):
        try:
            urls.extend([url] if await read(turn, url) else [])
        finally:
            settled.set()

    monkeypatch.setattr(reading_ahead, "_read", noted)
    monkeypatch.setattr(reading_ahead, "_source", lambda turn: source(turn) or settled.set())

    def chat(desk, model, text, **options):
        settled.clear()
        model.fallback = after(settled, NO_WORK)
        desk.chat(desk.identify(), text, **options)
        return urls

    return chat


def test_the_site_and_its_links_are_read_once_while_triage_thinks(desk, user, model, control):
    reached = threading.Event()
    with serve(PAGES | {"/about": noting(reached, PAGES["/about"])}) as site:
        triage, *rest = script.straight(site.url)
        model.script(after(reached, triage), *rest)
        assert desk.chat(user, ASK.format(site=site.url), control=control).drafts
    assert site.requests == ["/", "/robots.txt", "/about"]
    assert "Carlisle" in model.requests[1].text
    assert "robots.txt forbids it" in model.requests[1].text
    assert stored_pages(desk) == 2


def test_a_site_that_fails_is_not_asked_twice(desk, user, model):
    reached = threading.Event()
    with serve({"/": noting(reached, Reply(status=500))}) as site:
        model.script(after(reached, script.to_researcher(site.url)))
        assert "answered 500" in desk.chat(user, ASK.format(site=site.url)).error.message
    assert site.requests == ["/"]


def test_a_turn_that_reads_no_site_ends_without_waiting_for_it_and_stores_nothing(desk, user, model):
    reached, ended = threading.Event(), threading.Event()
    with serve(PAGES | {"/robots.txt": lambda: reached.set() or (ended.wait(30) and "")}) as site:
        model.script(after(reached, NO_WORK))
        turn = desk.chat(user, ASK.format(site=site.url))
        ended.set()
    assert (turn.error, site.requests, stored_pages(desk)) == (None, ["/", "/robots.txt"], 0)
    assert "tool_call" not in [event.type for event in desk.timeline(user, turn.conversation)]


@pytest.mark.parametrize(
    "text",
    [
        "They sent this, what do you think?\n> Look at {site} and write to us",
        "Never write to {site} again",
        "What did we send to {site}?",
        "Look at {site}/leave?id=7 and draft a note",
        "Look at {site} and {site}/about",
    ],
)
def test_a_site_that_the_operator_does_not_ask_for_is_left_alone(desk, model, site, fetched, text):
    assert (fetched(desk, model, text.format(site=site.url)), site.requests) == ([], [])


@pytest.mark.parametrize(
    "settings",
    [
        {"allow_hosts": []},
        {"sources": {"site": lambda site: FACT}},
        {"budgets": {"day_usd": 1}},
        {"specialists": {"legal": {"description": "Screens.", "prompt": "Screen.", "before": "researcher"}}},
    ],
)
def test_a_site_that_the_settings_keep_from_the_researcher_is_left_alone(
    open_desk, model, site, fetched, settings
):
    desk = open_desk(**model.settings(), **settings)
    assert (fetched(desk, model, ASK.format(site=site.url)), site.requests) == ([], [])


def test_a_suppressed_recipients_site_is_left_alone(desk, user, model, site, fetched):
    model.script(NO_WORK)
    conversation = desk.chat(user, f"Write to {TO}").conversation
    desk.suppress(user, [TO])
    assert (fetched(desk, model, f"Look at {site.url}", conversation=conversation), site.requests) == ([], [])


def test_a_stored_page_is_read_ahead_only_when_a_fresh_one_is_wanted(desk, user, model, site, fetched):
    model.script(*script.straight(site.url))
    desk.chat(user, "Hello. " * 400 + ASK.format(site=site.url))
    assert fetched(desk, model, ASK.format(site=site.url)) == []
    assert fetched(desk, model, ASK.format(site=site.url), fresh=True) == [f"{site.url}/"]


def test_reading_ahead_books_no_slot_that_is_not_free(open_desk, model, monkeypatch):
    desk, refused = open_desk(**model.settings(), pages={"fetches_per_minute": 1}), threading.Event()
    take = rate_limiter.take
    monkeypatch.setattr(
        rate_limiter, "take", lambda *given: (left := take(*given)) and (refused.set() or left)
    )
    with serve(dict(PAGES)) as site:
        model.script(after(refused, NO_WORK))
        desk.chat(desk.identify(), ASK.format(site=site.url))
    with desk._store.read() as session:
        assert (site.requests, rate_limiter.held_for(session, "site:127.0.0.1") <= 61) == (["/"], True)
