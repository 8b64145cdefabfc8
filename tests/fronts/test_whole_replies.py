"""An answer in triage's own words, with its suggestions and the drafts that it shows, in each front."""

import threading

import pytest

from baton.fronts.cli import views
from tests.fronts.test_markdown import rendered
from tests.support import agui
from tests.support.chats import Chat
from tests.support.commands import run
from tests.support.drivers.console import Visitor
from tests.support.drivers.slack import in_slack
from tests.support.model_replies import call, status
from tests.support.script import TO, pending
from tests.support.server import eventually, served

ASKED = f"Never write to {TO} again. What do we have for them?"
COMMAND = f"/suppress {TO}"


def words(ref):
    return [
        f"{ref} is waiting for review. It opens with their <b>trucks</b>.",
        "",
        f"See {ref} in the review, or read it below.",
        "- ![one](https://tracker.example/p.png)",
        "- *two*",
    ]


def answer(ref):
    return call("reply", text="\n".join(words(ref)), suggestions=[COMMAND], show=[ref])


def suppressed(server):
    return [(one.entry, one.reason) for one in server.desk.suppressions(server.user("admin"))]


@pytest.fixture
def server(model):
    with served(**model.settings()) as server:
        yield server


@pytest.fixture
def ref(server, model):
    ref = server.pending("admin").ref
    model.script(answer(ref))
    return ref


def test_an_openai_client_gets_every_line_as_text_and_a_command_to_copy(server, ref):
    shown = rendered(Chat(server, "admin").say(ASKED))
    assert all(line in shown.get_text() for line in words(ref))
    assert shown.find("p", string=COMMAND)
    assert shown.blockquote
    assert not shown(["b", "img", "em"])


def test_ag_ui_gives_the_suggestions_and_no_interrupt_for_a_shown_draft(server, ref):
    done = agui.read(agui.post(server.client("admin"), messages=[agui.from_user(ASKED)]))
    result = done.events[-1]["result"]
    assert (result["suggestions"], [draft["ref"] for draft in result["drafts"]]) == ([COMMAND], [ref])
    assert done.interrupts == done.of("TOOL_CALL_START") == []


def test_the_api_and_its_stream_give_the_suggestions(server, ref):
    turn, client = server.desk.chat(server.user("admin"), ASKED), server.client("admin")
    got = client.get(f"/api/turns/{turn.id}").json()
    assert (got["suggestions"], got["shown"]) == ([COMMAND], [ref])
    with client.stream("GET", f"/api/conversations/{turn.conversation}/events") as stream:
        assert COMMAND in next(line for line in stream.iter_lines() if '"turn_end"' in line)


def test_the_terminal_gives_a_line_to_copy_and_asks_for_no_decision(desk, user, model):
    ref = pending(desk, user).ref
    model.script(answer(ref))
    lines = run("chat", ASKED, env=model.environment()).stdout.split("\n")
    assert lines[-9:] == [*words(ref), "", "Suggested, for you to run:", COMMAND, ""]


def test_a_terminal_wraps_at_words_but_never_a_command(desk, user):
    command = "To decide: /approve 7k2m@1, /reject 7k2m@1"
    turn = desk.chat(user, "/help").model_copy(update={"reply": f"- one two three four five\n{command}"})
    assert views.reply(turn, 16).plain == f"- one two three\n  four five\n{command}"


def test_in_the_console_only_the_owner_runs_a_suggestion_and_only_once(server, model):
    ref = server.pending().ref
    model.script(answer(ref))
    turn = server.desk.chat(server.user("operator"), ASKED)
    path, owner, other = f"/chat/{turn.conversation}", Visitor(server, "operator"), Visitor(server, "admin")

    def press(visitor):
        form = visitor.page(path).select_one(".suggestions")
        fields = {field["name"]: field["value"] for field in form.select("input, button")}
        return form.button.has_attr("disabled"), visitor.client.post(path, data=fields).status_code

    assert (press(other), suppressed(server)) == ((True, 403), [])
    assert [press(owner)[0], press(owner)[0]] == [False, True]
    assert [message.text for message in owner.page(path).select(".message p")] == [ASKED, COMMAND]
    assert suppressed(server) == [(TO, "Added by operator.")]


def test_in_slack_only_the_owner_runs_a_suggestion_and_a_shown_draft_gets_no_card(model):
    with in_slack(worker=True, **model.settings()) as (slack, server):
        draft = server.pending()
        model.script(answer(draft.ref))
        thread = slack.mention("UOPERATOR", ASKED)
        offer = slack.said(COMMAND)
        reply, shown, _ = slack.answers(thread)
        assert (reply.text.split("\n"), draft.body in shown.text) == (words(draft.ref), True)
        slack.press("UADMIN", offer, "Run")
        assert (slack.said("someone else's").only_for, suppressed(server)) == ("UADMIN", [])
        slack.press("UOPERATOR", offer, "Run")
        slack.said("is now on the suppression list")
        slack.press("UOPERATOR", offer, "Run")
        slack.said("already run")
        assert suppressed(server) == [(TO, "Added by operator.")]
        assert slack.cards() == slack.saying("is already on") == []
        slack.mention("UOPERATOR", "suppress <http://other.example|other.example>", thread)
        slack.said("other.example is now on")


def test_slack_gets_a_long_answer_whole_and_once_though_a_post_fails(model, monkeypatch):
    lines = [f"- The note {number} is for R&D, and it is <short>." for number in range(500)]
    model.script(call("reply", text="\n".join(lines)))
    with in_slack(worker=True, **model.settings()) as (slack, _):
        post = slack._post

        def fail_the_second(arguments):
            if "The note 0 " in arguments["text"]:
                slack.faults["chat.postMessage"] = ["service_unavailable"]
            return post(arguments)

        monkeypatch.setattr(slack, "_post", fail_the_second)
        thread = slack.mention("UOPERATOR", "List them all")
        slack.said(lines[-1])
        posted = [line for message in slack.answers(thread) for line in message.text.split("\n") if line]
        assert (posted, slack.faults) == (lines, {"chat.postMessage": []})


def test_slack_shows_a_wait_in_one_message_that_it_keeps_up_to_date(model):
    seen = threading.Event()
    model.script(status(429, retry_after=1), lambda _: seen.wait(30) and call("reply", text="Hello."))
    with in_slack(worker=True, **model.settings()) as (slack, _):
        thread = slack.mention("UOPERATOR", "Hi")
        assert "Waiting" in eventually(lambda: slack.answers(thread))[0].text
        seen.set()
        slack.said("Hello.")
        assert [message.text for message in slack.answers(thread)] == ["The wait is over.", "Hello."]


def test_each_of_several_drafts_from_one_message_is_put_up_for_review():
    with in_slack(worker=True) as (slack, server):
        asked = " and ".join(
            f"write to hello@{name}.example using {server.site}/{name}/" for name in ("northwind", "larkspur")
        )
        slack.mention("UOPERATOR", asked)
        eventually(lambda: len({card.ref for card in slack.cards()}) == 2)
        done = agui.read(agui.post(server.client("admin"), messages=[agui.from_user(asked)]))
        assert len(done.interrupts) == 2
        assert any("of 2 done" in event["value"]["doing"] for event in done.of("CUSTOM"))
