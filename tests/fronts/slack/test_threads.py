import pytest

from tests.support.script import TO
from tests.support.server import eventually
from tests.support.slack_server import BOT_ID, GENERAL, REVIEWS, direct

ways_in = pytest.mark.parametrize("socket", [False, True], ids=["http", "socket"])


def as_slack_sends_it(server):
    return f"Look at <{server.site}/northwind/> and draft a note to <mailto:{TO}|{TO}>"


def stored(server, ref):
    return server.desk.show(server.user("admin"), ref)


@ways_in
def test_a_mention_becomes_a_draft_that_is_revised_approved_and_delivered(start, socket):
    slack, server = start(socket=socket, worker=True, review_channel=REVIEWS)
    thread = slack.mention("UOPERATOR", as_slack_sends_it(server))
    slack.retry()
    eventually(lambda: len(slack.cards()) == 2)
    first = {card.channel: card for card in slack.cards()}
    draft = stored(server, first[GENERAL].ref)
    assert (first[GENERAL].thread, first[REVIEWS].thread, draft.to) == (thread, None, TO)
    assert draft.body in first[REVIEWS].text
    assert draft.claims[0].sources[0].quote in first[REVIEWS].text
    assert f"@Baton approve {draft.ref}" in slack.answers(thread)[0].text

    slack.press("UREVIEWER", first[REVIEWS], "Ask for changes")
    assert slack.submit("UREVIEWER", " ")["response_action"] == "errors"
    slack.submit("UREVIEWER", "Make it shorter")
    slack.retry()
    second = f"{draft.id}@2"
    eventually(lambda: len(slack.cards(second)) == 3)
    assert {card.thread for card in slack.cards(second)} == {thread, None, first[REVIEWS].ts}
    assert all("Make it shorter" in card.text and not card.buttons for card in first.values())

    slack.press("UREVIEWER", slack.card(second), "Approve")
    slack.retry()
    eventually(lambda: all("Delivered" in card.text for card in slack.cards(second)))
    assert [(made.reviewer, made.auth) for made in stored(server, second).decisions] == [
        ("reviewer", "slack")
    ]
    assert len(server.outbox()) == len(server.desk.inbox(server.user("admin"), None)) == 1
    assert len(slack.answers(thread)) == len(slack.saying(f"{second} was approved")) == 1


def test_a_direct_thread_is_one_conversation_in_which_prose_decides_nothing(start):
    slack, server = start(worker=True)
    thread = slack.write("UADMIN", as_slack_sends_it(server))
    ref = slack.card().ref
    prose = ["looks good", "approve of this?", f"approve {ref} or not?", f"please do not approve {ref}"]
    for text in prose:
        slack.write("UADMIN", text, thread)
    eventually(lambda: len(slack.answers(thread)) == 1 + len(prose))
    draft = stored(server, ref)
    log = server.desk.timeline(server.user("admin"), draft.conversation)
    assert {event.data["text"] for event in log if event.type == "message"} >= set(prose)
    assert (draft.decisions, slack.card().channel) == ([], direct("UADMIN"))

    other = slack.write("UADMIN", "facts")
    assert "Northwind" not in eventually(lambda: slack.answers(other))[0].text


def test_commands_work_in_a_thread(start):
    slack, server = start()
    ref = server.pending().ref
    thread = slack.mention("UREVIEWER", "inbox")
    assert f"@Baton reject {ref}" in slack.said("Waiting for review").text
    slack.mention("UREVIEWER", f"show {ref}", thread)
    card = slack.card(ref)
    assert f"{server.url}/review/{ref}" in card.text
    slack.mention("UREVIEWER", f"approve {ref} R&amp;D agree", thread)
    eventually(lambda: "Delivered" in card.text and slack.saying("Delivered"))
    assert stored(server, ref).decisions[0].note == "R&D agree"
    assert slack.cards() == [card]


def test_an_unregistered_user_is_told_once_how_to_be_added(start):
    slack, server = start(review_channel=REVIEWS)
    thread = slack.mention("U0NEW", "inbox")
    slack.retry()
    slack.press("U0NEW", slack.card(ref := server.pending().ref), "Approve")
    told = eventually(lambda: len(found := slack.saying("--slack-id U0NEW")) > 1 and found)
    assert {(message.thread, message.only_for) for message in told} == {(thread, None), (None, "U0NEW")}
    assert (len(told), stored(server, ref).decisions) == (2, [])


def test_a_button_obeys_roles_and_disabling(start):
    slack, server = start(review_channel=REVIEWS)
    card = slack.card(server.pending().ref)
    server.desk.disable_user(server.user("admin"), "reviewer")
    slack.press("UOPERATOR", card, "Approve")
    slack.press("UREVIEWER", card, "Approve")
    assert slack.said("role reviewer").only_for == "UOPERATOR"
    assert slack.said("is disabled").only_for == "UREVIEWER"
    assert stored(server, card.ref).decisions == []


def test_bots_edits_and_attachments_give_no_command(start):
    slack, server = start()
    command = f"approve {server.pending().ref}"
    slack.mention("UREVIEWER", command, bot_id="B0OTHER")
    slack.write("UREVIEWER", command, bot_id=BOT_ID)
    slack.write("UREVIEWER", command, subtype="message_changed")
    slack.write("UREVIEWER", command, channel=GENERAL, channel_type="channel")
    slack.write("UREVIEWER", "inbox", attachments=[{"text": command}])
    slack.said("Waiting for review")
    assert (len(slack.messages), server.outbox()) == (1, [])


def test_the_author_of_a_file_or_an_edit_is_told_that_it_was_not_read(start):
    slack, _ = start()
    ts = slack.write("UOPERATOR", "inbox", subtype="file_share", files=[{"name": "notes.txt"}])
    assert slack.said("Attachments are not read").only_for == "UOPERATOR"
    edited = {"user": "UOPERATOR", "ts": ts, "text": "help", "edited": {"ts": "9.1"}}
    slack.write(
        "UOPERATOR", "", subtype="message_changed", message=edited, previous_message={"text": "inbox"}
    )
    assert slack.said("Edits are not read").only_for == "UOPERATOR"


def test_an_edit_that_adds_the_mention_is_read_and_a_later_one_is_not(start):
    slack, _ = start()
    ts = slack.mention("UOPERATOR", "inbox", edited={"ts": "9.1"})
    slack.said("Nothing is waiting")
    slack.mention("UOPERATOR", "help", ts=ts, edited={"ts": "9.2"})
    assert slack.said("Edits are not read").only_for == "UOPERATOR"


@ways_in
def test_everything_is_acknowledged_while_slacks_api_hangs(start, socket):
    slack, server = start(socket=socket, review_channel=REVIEWS)
    card = slack.card(server.pending().ref)
    slack.mention("UREVIEWER", "help")
    slack.said("@Baton inbox")
    slack.answering.clear()
    for number in range(20):
        slack.mention(f"U{number}", "inbox")
    slack.press("UREVIEWER", card, "Approve")
    slack.answering.set()
    eventually(lambda: server.outbox() and len(slack.saying("not registered")) == 20)
