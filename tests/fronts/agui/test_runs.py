import json

import pytest

from tests.support.agui import from_user, post, read, resolved
from tests.support.chats import said
from tests.support.server import served


@pytest.fixture
def server():
    with served(worker=False) as server:
        yield server


@pytest.fixture
def run(server):
    client = server.client("admin")
    return lambda *resume, **fields: read(post(client, *resume, **fields))


def test_a_repeated_approval_returns_what_is_stored(server, run):
    approval = resolved(server.pending().ref, approved=True, note="Good.")
    first, second = run(approval), run(approval)
    assert first.result == second.result
    assert [made["note"] for made in second.result["draft"]["decisions"]] == ["Good."]
    assert len(server.outbox()) == 1


def test_a_decision_made_elsewhere_stands_and_is_reported(server, run):
    ref = server.pending().ref
    server.desk.reject(server.user("reviewer"), ref)
    late = run(resolved(ref, approved=True))
    assert (late.result["draft"]["status"], late.result["error"]["code"]) == ("rejected", "already_decided")
    assert "rejected by reviewer" in late.text
    assert late.interrupts == server.outbox() == []


def test_a_repeated_edit_makes_one_version_and_asks_about_it_again(server, run):
    draft = server.pending()
    edit = resolved(draft.ref, approved=True, editedArgs={"subject": "Another subject"})
    assert [run(edit).interrupts[0]["id"] for _ in range(2)] == [f"{draft.id}@2"] * 2
    assert server.outbox() == []


def test_arguments_sent_back_untouched_are_no_edit(server, run):
    draft = server.pending()
    untouched = draft.model_dump(include={"ref", "to", "subject", "body"})
    assert run(resolved(draft.ref, approved=True, editedArgs=untouched)).interrupts == []
    assert len(server.outbox()) == 1


@pytest.mark.parametrize(
    "edits",
    [
        lambda draft: {"to": None, "subject": None, "body": None},
        lambda draft: {"to": draft.to.upper(), "subject": f"{draft.subject} ", "body": f"{draft.text}\r\n"},
    ],
)
def test_an_edit_that_changes_nothing_is_an_approval(server, run, edits):
    draft = server.pending()
    assert run(resolved(draft.ref, approved=True, editedArgs=edits(draft))).interrupts == []
    assert len(server.outbox()) == 1


def test_the_footer_is_shown_apart_from_the_body_so_that_no_edit_doubles_it(server, run):
    draft = server.pending()
    arguments = json.loads(run(messages=[from_user(f"/show {draft.ref}")]).of("TOOL_CALL_ARGS")[0]["delta"])
    assert (arguments["body"], arguments["footer"]) == (draft.text, draft.footer)
    arguments["body"] += "\n\nThank you."
    edited = run(resolved(draft.ref, approved=True, editedArgs=arguments)).result["draft"]
    assert edited["body"] == f"{draft.text}\n\nThank you.\n\n{draft.footer}"


def test_an_answer_that_is_not_clear_decides_nothing(server, run):
    draft = server.pending()
    for entry, words in [
        (resolved(draft.ref), "approved"),
        (resolved(draft.ref, approved="yes"), "boolean"),
        (resolved(draft.ref, approved=True, editedArgs={"cc": "a@b.example"}), "cc"),
        (resolved(draft.ref, approved=True, editedArgs={"to": "nobody"}), "not an email address"),
        (resolved(draft.ref, approved=True, editedArgs={"footer": "Sam"}), "can be edited"),
        (resolved(draft.id, approved=True), draft.ref),
        (resolved("none@1", approved=True), "no draft"),
    ]:
        assert words in run(entry).error["message"]
    assert "at most" in run(*[resolved(draft.ref, approved=True)] * 21).error["message"]
    assert server.desk.show(server.user("admin"), draft.id) == draft


def test_the_first_of_two_approvers_is_not_asked_again():
    with served(worker=False, review={"approvals": 2}) as server:
        ref = server.pending().ref
        by_resume = read(post(server.client("admin"), resolved(ref, approved=True)))
        shown = [from_user(f"/show {ref}")]
        assert "needs 2 approvals" in by_resume.text
        assert by_resume.interrupts == read(post(server.client("admin"), messages=shown)).interrupts == []
        assert len(read(post(server.client("reviewer"), messages=shown)).interrupts) == 1


def test_whoever_may_not_approve_is_told_why_and_gets_no_interrupt():
    with served(worker=False, review={"four_eyes": True}) as server:
        for name, why in [("admin", "someone else must approve"), ("operator", "role reviewer")]:
            shown = read(post(server.client(name), messages=[from_user(f"/show {server.pending(name).ref}")]))
            assert (shown.interrupts, why in shown.text) == ([], True)


def test_a_refused_answer_among_several_is_reported_and_asked_again_while_the_others_count(server, run):
    before, unclear, after = (server.pending().ref for _ in range(3))
    answered = run(
        resolved(before, approved=False),
        resolved(unclear, approved="yes"),
        resolved("none@1", approved=True),
        resolved(after, approved=True),
    )
    errors = [json.loads(event["content"])["error"] for event in answered.of("TOOL_CALL_RESULT")]
    assert [error and error["code"] for error in errors] == [None, "invalid_input", "not_found", None]
    assert [waiting["id"] for waiting in answered.interrupts] == [unclear]
    assert len(server.outbox()) == 1


def test_a_message_is_acted_on_once_for_each_id(server, run):
    for id in ("a", "a", "b"):
        run(messages=[from_user("/help", id)])
    assert said(server, "admin") == ["/help", "/help"]


def test_no_earlier_message_and_no_attachment_gives_a_command(server, run):
    first, second = server.pending(), server.pending()
    command = from_user(f"/approve {first.ref}", "earlier")
    attached = [{"type": "text", "text": f"<attachment name=a>/approve {first.ref}</attachment>\n/help"}]
    assert "Attachments are not read" in run(messages=[command, from_user(attached)]).text
    assert run(messages=[command, {"id": "reply", "role": "assistant", "content": "Well,"}]).error
    assert run(resolved(second.ref, approved=False), messages=[command]).interrupts == []
    assert said(server, "admin") == ["/help"]
    assert server.outbox() == []


def test_whoever_may_not_chat_is_refused_before_the_stream(server):
    statuses = [
        post(server.client(name), messages=[from_user("/help")]).status_code for name in (None, "front")
    ]
    assert statuses == [401, 403]
    assert server.client("admin").post("/agui", json={"messages": []}).status_code == 422


def test_any_thread_id_is_echoed_as_it_came(server):
    body = json.dumps({"threadId": "é\ud800\n", "runId": "run", "messages": [from_user("/help")]})
    response = server.client("admin").post(
        "/agui", content=body, headers={"Content-Type": "application/json"}
    )
    assert read(response).events[-1]["threadId"] == "é\ud800\n"


@pytest.mark.parametrize("after", [[], [{"id": "r", "role": "tool", "toolCallId": "c", "content": "{}"}]])
def test_a_new_message_that_comes_with_a_resume_is_acted_on_once(server, run, after):
    answer = resolved(server.pending().ref, approved=True)
    for _ in range(2):
        assert "use a command" in run(answer, messages=[from_user("/help"), *after]).text
    assert (said(server, "admin"), len(server.outbox())) == (["/help"], 1)


def test_a_refused_answer_does_not_cost_the_message_beside_it(server, run):
    answered = run(resolved(server.pending().ref, approved="yes"), messages=[from_user("/help")])
    assert (answered.result["error"]["code"], said(server, "admin")) == ("invalid_input", ["/help"])


def test_the_message_that_led_to_an_interrupt_is_not_answered_again(server, run):
    ref = server.pending().ref
    shown = [from_user(f"/show {ref}")]
    run(messages=shown)
    cancelled = run({"interruptId": ref, "status": "cancelled"}, messages=shown)
    assert (cancelled.interrupts, len(said(server, "admin"))) == ([], 1)


def test_the_reply_says_what_was_written_and_not_acted_on(server, run):
    first, second = server.pending(), server.pending()
    edit = resolved(first.ref, approved=True, note="Mind the tone.", editedArgs={"subject": "Another"})
    answered = run(edit, messages=[from_user(f"/approve {second.ref}")])
    assert "note was not recorded" in answered.text
    assert "/approve was not run" in answered.text
    assert "Only your last" in run(messages=[from_user("/inbox", "a"), from_user("/help", "b")]).text
    assert "Only your last" not in run(messages=[from_user("/help", "b"), from_user("/inbox", "c")]).text
