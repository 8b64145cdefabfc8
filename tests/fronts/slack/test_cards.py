"""Posting, one pass at a time, so that a test can also say what was not posted."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

import pytest
from sqlalchemy import event, select

from baton.fronts.slack import messages, state, watches
from baton.fronts.slack.client import SlackClient
from baton.fronts.slack.poster import Poster
from baton.fronts.slack.state import Cursor, SlackState
from baton.fronts.slack.watches import Place
from baton.persistence.tables import StateRow, VersionRow
from baton.records import EXTRACTIVE, now
from tests.support.commands import run_json
from tests.support.mail_server import MailServer
from tests.support.script import pending
from tests.support.server import eventually
from tests.support.slack_server import BOT_TOKEN, GENERAL, REVIEWS, SlackServer, direct
from tests.support.threads import came_in

SITE = "https://baton.example/desk"


@pytest.fixture
def slack():
    with SlackServer() as slack:
        yield slack
    assert slack.rejected == []


@pytest.fixture
def desk(open_desk):
    return open_desk()


@pytest.fixture
def author(desk, user):
    return desk.authenticate(desk.add_user(user, "ola", ["operator", "reviewer"], slack_id="UOLA").token)


def poster(desk, slack, channel="#reviews"):
    """What one server does in a pass."""
    workspace = SlackClient(slack.settings()["api_url"], BOT_TOKEN)
    return partial(Poster(SlackState(desk, channel), workspace, SITE).catch_up, threading.Event())


@pytest.fixture
def new_poster(desk, slack):
    return partial(poster, desk, slack)


@pytest.fixture
def post(new_poster):
    return new_poster()


@pytest.fixture
def card(desk, user, slack, post):
    pending(desk, user)
    post()
    return slack.card()


def edited(desk, user, slack, post, **changes):
    draft = desk.edit(user, pending(desk, user).ref, **changes)
    post()
    return draft, slack.card(draft.ref)


def let_time_pass(monkeypatch, minutes):
    monkeypatch.setattr(watches, "now", lambda: now() + timedelta(minutes=minutes))


def test_a_card_has_the_whole_text_its_flags_a_link_and_buttons(desk, user, slack, post):
    body = "Hello <!channel> & <@U1>, *see* <https://b.example|our site> :tada:\n\n" + "We run 900 vans."
    draft, card = edited(desk, user, slack, post, subject="<!here> &amp;", body=body)
    assert draft.flags
    for part in (draft.subject, draft.body, draft.to, f"{SITE}/review/{draft.ref}", draft.flags[0].text):
        assert part in card.text
    assert list(card.buttons) == ["Approve", "Reject", "Ask for changes"]


def test_a_text_longer_than_a_section_is_spread_over_several(desk, user, slack, post):
    draft, card = edited(desk, user, slack, post, body="hello & thanks 😀 " * 300)
    assert draft.body.replace("\n", "") in card.text.replace("\n", "")
    assert "Approve" in card.buttons


def test_a_cut_text_cannot_be_approved_in_slack_by_any_means(start):
    slack, server = start(review_channel=REVIEWS)
    draft = server.desk.edit(server.user("admin"), server.pending().ref, body="hello & thanks " * 1_300)
    card = slack.card(draft.ref)
    assert list(card.buttons) == ["Reject", "Ask for changes"]
    card.buttons["Reject"]["action_id"] = "approve"
    slack.press("UREVIEWER", card, "Reject")
    slack.mention("UREVIEWER", f"approve {draft.ref}")
    slack.mention("UREVIEWER", f"/APP\u200bROVE  {draft.ref.upper()} fine")
    eventually(lambda: len(slack.saying("cannot be approved here")) == 3)
    assert server.desk.show(server.user("admin"), draft.ref).decisions == []


def test_a_card_that_slack_finds_too_long_is_posted_short_and_without_approve(desk, user, slack, post):
    slack.faults["chat.postMessage"] = ["msg_blocks_too_long"]
    pending(desk, user)
    post()
    assert "Approve" not in slack.card().buttons


@pytest.mark.parametrize(
    ("change", "shown"),
    [("approve", "Delivered"), ("reject", "was rejected by"), ("withdraw", "was withdrawn")],
)
def test_a_card_follows_a_decision_made_elsewhere(database, desk, user, card, post, change, shown):
    getattr(desk, change)(user, card.ref)
    post()
    assert shown in card.text
    assert card.buttons == {}


def test_a_card_follows_a_decision_made_in_another_process_while_the_server_was_down(card, slack, new_poster):
    run_json("reject", card.ref, "--note", "Not our market")
    new_poster()()
    assert "Not our market" in card.text
    assert slack.messages == [card]


def test_a_new_version_gets_a_card_and_closes_the_old_one(desk, user, slack, card, post):
    newer = desk.edit(user, card.ref, subject="Another")
    post()
    assert ("was replaced" in card.text, card.buttons) == (True, {})
    assert "Approve" in slack.card(newer.ref).buttons


def test_an_expired_review_loses_its_buttons(open_desk, desk, user, card, post):
    assert open_desk(review={"expiry_hours": 1e-9}).inbox(user) == []
    post()
    assert ("expired" in card.text, card.buttons) == (True, {})


def test_one_approval_of_two_is_shown_and_the_buttons_stay(start):
    slack, server = start(review_channel=REVIEWS, review={"approvals": 2})
    card = slack.card(server.pending().ref)
    slack.press("UREVIEWER", card, "Approve")
    eventually(lambda: "has that of reviewer" in card.text)
    slack.press("UADMIN", card, "Approve")
    eventually(lambda: "approved by reviewer and admin" in card.text)


def test_the_first_start_posts_no_history(desk, user, author, slack, new_poster):
    old = pending(desk, author)
    desk.reject(user, pending(desk, author).ref)
    post = new_poster()
    post()
    assert slack.messages == []
    desk.reject(user, old.ref)
    post()
    assert [message.channel for message in slack.messages] == [direct("UOLA")]


def test_two_servers_post_each_thing_once(database, desk, user, author, slack, new_poster):
    posters = [new_poster() for _ in range(3)]
    refs = [pending(desk, author).ref for _ in range(4)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda post: post(), posters))
        desk.reject(user, refs[0])
        list(pool.map(lambda post: post(), posters))
    assert sorted(card.ref for card in slack.cards()) == sorted(refs)
    assert (len(slack.messages), slack.calls.count("chat.update")) == (5, 1)


def test_work_claimed_by_a_server_that_died_is_taken_over(desk, user, slack, post, monkeypatch):
    pending(desk, user)
    dying = SlackState(desk, REVIEWS)
    assert dying.claim(dying.due()[0])
    post()
    assert slack.messages == []
    let_time_pass(monkeypatch, 2)
    post()
    assert len(slack.cards()) == 1


def test_an_answer_survives_a_restart(desk, user, slack, new_poster):
    SlackState(desk, None).answer_in(Place(channel=GENERAL, thread="1.1"), desk.chat(user, "/inbox"))
    new_poster()()
    new_poster()()
    assert [message.text for message in slack.answers("1.1")] == ["Nothing is waiting for review."]


@pytest.mark.parametrize("fault", ["service_unavailable", "not_in_channel", "ratelimited"])
def test_a_post_that_fails_is_tried_again_later(desk, user, slack, new_poster, monkeypatch, caplog, fault):
    post = new_poster()
    slack.faults["chat.postMessage"] = [fault]
    pending(desk, user)
    let_time_pass(monkeypatch, 1)
    post()
    let_time_pass(monkeypatch, 0)
    post()
    assert (slack.messages, "could not post in #reviews" in caplog.text) == ([], True)
    let_time_pass(monkeypatch, 2)
    post()
    assert len(slack.cards()) == 1


def test_a_deleted_card_is_let_go(desk, user, slack, card, post, monkeypatch):
    slack.messages.remove(card)
    desk.reject(user, card.ref)
    post()
    let_time_pass(monkeypatch, 60)
    post()
    assert (slack.messages, slack.calls.count("chat.update")) == ([], 1)


def test_an_author_hears_once_of_a_rejection_by_someone_else(desk, user, author, slack, new_poster):
    post = new_poster(None)
    desk.reject(author, pending(desk, author).ref)
    desk.approve(user, pending(desk, author).ref)
    desk.reject(user, ref := pending(desk, author).ref, "Not our market")
    post()
    desk.reopen(user, ref)
    post()
    [notice] = slack.messages
    assert notice.channel == direct("UOLA")
    assert all(part in notice.text for part in (f"{ref} was rejected", "Not our market", f"/review/{ref}"))


@pytest.mark.parametrize(
    ("faults", "news"),
    [
        ({"rcpt": "550 5.1.1 No such user"}, ["It was not sent", "No such user", "waits for a reviewer"]),
        ({"rcpt": "451 4.7.1 Greylisted"}, ["It was not sent", "will try again"]),
        ({"accepted": "cut"}, ["may or may not have been sent", "waits for a reviewer"]),
    ],
)
def test_an_author_hears_once_of_mail_that_goes_wrong(open_desk, user, author, slack, tmp_path, faults, news):
    with MailServer(tmp_path) as mail:
        mail.faults |= faults
        desk = open_desk(**mail.settings())
        desk.pause(user)
        ref = desk.approve(user, pending(desk, author).ref).ref
        post = poster(desk, slack, None)
        post()
        desk.lift_pause(user)
        desk.approve(user, ref)
    post()
    post()
    [notice] = slack.messages
    assert all(part in notice.text for part in news)


def test_an_author_hears_once_of_approved_mail_that_the_last_check_stops(
    desk, user, author, slack, new_poster
):
    post = new_poster(None)
    withdrawn, stopped = pending(desk, author), pending(desk, author)
    desk.pause(user)
    desk.withdraw(user, desk.approve(user, withdrawn.ref).ref)
    desk.lift_pause(user)
    desk.suppress(user, [stopped.to])
    desk.approve(user, stopped.ref)
    post()
    post()
    [notice] = slack.messages
    assert all(part in notice.text for part in (stopped.ref, "It was not sent", "suppression list"))
    assert "waits for a reviewer" not in notice.text


def test_a_card_says_that_the_extractive_model_is_no_llm(desk, user):
    draft = pending(desk, user).model_copy(update={"model": EXTRACTIVE})
    assert "not an LLM" in messages.card(draft, SITE).model_dump_json()


def test_an_event_is_remembered_for_two_days_and_then_its_row_is_deleted(database, desk, monkeypatch):
    def is_new(key, days):
        monkeypatch.setattr(state, "now", lambda: today + timedelta(days=days))
        return SlackState(desk, None).is_new(key)

    today = now()
    assert [is_new("C1:1.1", days) for days in (0, 0, -1, 2)] == [True, False, False, False]
    assert is_new("C1:2.2", 3)
    with desk._store.read() as session:
        names = session.scalars(select(StateRow.name)).all()
    assert [name[-6:] for name in names if "heard" in name] == ["C1:2.2"]
    assert state.CURSORS in names


def idle_cost(desk, post):
    """The instructions that SQLite runs in one pass."""
    steps = []

    def count(connection, *_):
        connection.set_progress_handler(lambda: steps.append(1), 1)

    event.listen(desk._store._reader, "checkout", count)
    post()
    cost = len(steps)
    event.remove(desk._store._reader, "checkout", count)
    return cost


def test_an_idle_pass_costs_no_more_as_drafts_pile_up(desk, user, slack, post, monkeypatch):
    monkeypatch.setattr(state, "WATCHES_PER_PASS", 2)
    costs = []
    for count in (2, 12):
        refs = [pending(desk, user).ref for _ in range(2 * count)]
        post()
        for ref in refs[:count]:
            desk.reject(user, ref)
        post()
        calls = len(slack.calls)
        costs.append(max(idle_cost(desk, post), idle_cost(desk, post)))
        assert len(slack.calls) == calls
    assert 0 < costs[1] <= costs[0] * 1.1

    desk.withdraw(user, refs[-1])
    for _ in range(8):
        post()
    assert "withdrawn" in slack.card(refs[-1]).text


def test_a_row_that_commits_out_of_order_is_still_read(desk, user):
    for _ in range(3):
        pending(desk, user)
    cursor = Cursor(last=0).past([1, 3])
    with desk._store.read() as session:
        assert cursor.unread(session, VersionRow.id) == [2]
        assert cursor.past([2]).unread(session, VersionRow.id) == []


def test_a_card_and_its_author_are_told_once_of_a_reply_but_not_its_text(desk, user, author, slack, post):
    ref = pending(desk, author).ref
    post()
    sent = desk.approve(user, ref)
    post()
    came_in(desk, sent, "auto_reply")
    came_in(desk, sent, text="A private answer")
    post()
    post()
    card, notice = slack.messages
    assert "It has had a reply." in card.text
    assert (notice.channel, f"{ref} to {sent.to} has had a reply" in notice.text) == (direct("UOLA"), True)
    assert "private" not in card.text + notice.text
