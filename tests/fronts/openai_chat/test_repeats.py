from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from baton.fronts.openai_chat import chats
from baton.records import now
from tests.support.chats import Chat, said
from tests.support.server import served

WAITING = "what is waiting?"
RETRY = {"extra_headers": {"X-Stainless-Retry-Count": "1"}}


@pytest.fixture
def server():
    with served() as server:
        yield server


@pytest.fixture
def after(monkeypatch):
    return lambda minutes: monkeypatch.setattr(chats, "now", lambda: now() + timedelta(minutes=minutes))


def drafts(server):
    return server.desk.inbox(server.user("admin"), None)


def conversations(server):
    user = server.user("admin")
    timelines = [server.desk.timeline(user, one.id) for one in server.desk.conversations(user)]
    return sorted([event.data["text"] for event in events if event.type == "message"] for events in timelines)


@pytest.mark.parametrize("greeting", [[], [{"role": "assistant", "content": "How can I help?"}]])
def test_a_question_in_a_new_chat_gets_the_present_answer(server, greeting):
    first, second = Chat(server, "admin"), Chat(server, "admin")
    first.messages, second.messages = list(greeting), list(greeting)
    first.say(WAITING)
    Chat(server, "admin").say(server.request)
    assert drafts(server)[0].ref in second.say(WAITING)


def test_each_of_many_chats_that_open_alike_is_its_own_and_its_retry_is_not(server):
    for count in range(1, 8):
        chat = Chat(server, "admin")
        assert chat.say("/inbox") == chat.regenerate(**RETRY)
        assert conversations(server) == [["/inbox"]] * count


def test_a_request_for_a_draft_is_a_retry_only_while_a_client_could_be_retrying(server, after):
    chat = Chat(server, "admin")
    assert chat.say(server.request) == chat.regenerate()
    after(11)
    chat.regenerate(**RETRY)
    assert len(drafts(server)) == 1
    Chat(server, "admin").say(server.request)
    assert len(drafts(server)) == 2


def test_a_chat_that_went_on_is_not_replayed_and_copies_of_the_next_make_one_draft(server):
    first = Chat(server, "admin")
    first.say(server.request)
    first.say("/help")
    chats = [Chat(server, "admin") for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda chat: chat.say(server.request), chats))) == 1
    first.say("/inbox")
    chats[0].say("/facts")
    assert conversations(server) == [[server.request, "/facts"], [server.request, "/help", "/inbox"]]
    assert len(drafts(server)) == 2


def test_a_decision_sent_again_is_made_once_however_late(server, after):
    Chat(server, "admin").say(server.request)
    chat = Chat(server, "admin")
    assert chat.say(f"/approve {drafts(server)[0].ref}") == chat.regenerate()
    after(60)
    chat.regenerate()
    assert len(drafts(server)[0].decisions) == len(server.outbox()) == 1


@pytest.mark.parametrize("name", ["Idempotency-Key", "X-Baton-Message-Id"])
def test_an_id_alone_says_whether_an_opening_is_a_repeat(server, after, name):
    for minutes, key in [(0, "a"), (0, "b"), (60, "a")]:
        after(minutes)
        Chat(server, "admin", **{name: key}).say(server.request)
    assert conversations(server) == [[server.request]] * 2


@pytest.mark.parametrize("keeps_mark", [True, False])
def test_chats_that_opened_alike_each_continue_in_their_own_conversation(server, keeps_mark):
    first, second = Chat(server, "admin"), Chat(server, "admin")
    steps = [(first, "/help"), (second, "/help"), (first, "/inbox"), (second, "/facts")]
    for chat, words in [*steps, (first, server.request), (second, "/help")]:
        reply = chat.say(words)
        chat.regenerate(**RETRY)
        chat.messages[-1]["content"] = reply if keeps_mark else "Rewritten."
    assert conversations(server) == [["/help", "/facts", "/help"], ["/help", "/inbox", server.request]]


@pytest.mark.parametrize("keeps_mark", [True, False])
def test_a_client_with_message_ids_and_no_chat_id_keeps_each_conversation(server, after, keeps_mark):
    first, second = Chat(server, "admin"), Chat(server, "admin")
    steps = [(first, "/help"), (first, server.request), (second, "/help"), (second, server.request)]
    for number, (chat, words) in enumerate(steps):
        options = {"extra_headers": {"X-Baton-Message-Id": f"id-{number}"}}
        reply = chat.say(words, **options)
        after(60 * (number % 3))
        assert chat.regenerate(**options) == reply
        chat.messages[-1]["content"] = reply if keeps_mark else reply.partition("[baton-chat]")[0]
    assert conversations(server) == [["/help", server.request]] * 2


def test_a_message_id_finds_its_chat_behind_many_that_opened_alike(server):
    replies = [Chat(server, "admin", **{"Idempotency-Key": str(n)}).say("/help") for n in [*range(12), 0]]
    assert replies[-1] == replies[0] != replies[1]
    assert conversations(server) == [["/help"]] * 12


def test_with_a_chat_id_and_no_transcript_a_later_question_is_answered_afresh(server, after):
    def say(words):
        return Chat(server, "admin", **{"X-Baton-Chat-Id": "one"}).say(words)

    say(WAITING)
    say(server.request)
    assert drafts(server)[0].ref in say(WAITING)
    say(WAITING)
    assert said(server, "admin") == [WAITING, server.request, WAITING]
    after(3)
    say(WAITING)
    say(server.request)
    assert said(server, "admin") == [WAITING, server.request, WAITING, WAITING]
