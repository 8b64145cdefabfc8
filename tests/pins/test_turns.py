"""What a job, a revision and a question store, ask of the model and return, under each control."""

import json
import re

from tests.support import commands, snapshots
from tests.support.model_server import call
from tests.support.script import (
    BODY,
    SHORTER,
    TO,
    ask_for,
    facts,
    forward,
    send_back,
    submit,
    to_researcher,
    to_writer,
)

# Clocks, whoever runs the tests, and counts that follow the length of a request, which is pinned itself.
VARYING = {
    "at",
    "created_at",
    "expires_at",
    "tried_at",
    "message_id",
    "hash",
    "input_tokens",
    "user",
    "author",
}


def test_a_job_a_revision_and_a_question_go_as_pinned(desk, user, model, site, control):
    def triage(reply):
        """Under the graph, code routes a command."""
        return [] if control == "graph" else [reply]

    turns = {}
    model.script(to_researcher(site.url), facts(), submit(), send_back(), submit(SHORTER), forward("Brief."))
    job = turns["a job with a send-back"] = desk.chat(user, ask_for(site), control=control)
    (draft,) = job.drafts

    model.script(submit(BODY), forward())
    turns["a revision"] = desk.revise(user, draft.ref, "Say what we offer.", control=control)

    model.script(to_writer(), call("ask_operator", question="How short?"), submit(SHORTER), forward())
    for title, message in {"a question": "make it shorter", "its answer": "Two sentences"}.items():
        turns[title] = desk.chat(user, message, job.conversation, control=control)

    model.script(*triage(to_researcher(site.url)), facts(), submit(), forward())
    arguments = ["draft", site.url, "--to", TO, "--fresh", "--control", control]
    printed = commands.run_json(*arguments, env=model.environment() | _senders(desk))
    turns["a command"] = desk.turn(user, printed["id"])

    assert [turn.status for turn in turns.values()] == ["done"] * len(turns)
    assert printed == turns["a command"].model_dump(mode="json")
    names = {site.url.removeprefix("http://"): "SITE"}
    for number, turn in enumerate(turns.values(), 1):
        names |= {turn.id: f"TURN{number}"}
    for number, turn in enumerate([job, turns["a command"]], 1):
        names |= {turn.conversation: f"CONVERSATION{number}", turn.drafts[0].id: f"DRAFT{number}"}

    results = {title: _result(turn) for title, turn in turns.items()}
    events = {title: _events(desk, user, turn) for title, turn in turns.items()}
    for name, sections in {"results": results, "events": events, "requests": _requests(model)}.items():
        text = "".join(f"## {title}\n" + "\n".join(lines) + "\n\n" for title, lines in sections.items())
        snapshots.check(f"{control}.{name}.txt", _renamed(text, names))


def _senders(desk):
    senders = {
        name: one.model_dump(mode="json", exclude_unset=True) for name, one in desk.settings.senders.items()
    }
    return {"BATON_SENDERS": json.dumps(senders)}


def _result(turn):
    record = _steady(turn.model_dump(mode="json"))
    drafts = record.pop("drafts")
    lines = [f"{key}: {_json(value)}" for key, value in record.items()]
    return lines + [f"draft.{key}: {_json(value)}" for draft in drafts for key, value in draft.items()]


def _events(desk, user, turn):
    """One line for each: its step, its parent's, and what it says."""
    steps, lines = {None: "-"}, []
    for event in desk.timeline(user, turn.conversation):
        if event.turn == turn.id:
            step, parent = (steps.setdefault(id, len(steps)) for id in (event.step_id, event.parent_step_id))
            lines.append(
                f"{step}<{parent} {event.type} {event.agent or '-'} {event.status} {_json(event.data)}"
            )
    return lines


def _requests(model):
    """Each tool and system prompt is given whole once, and by its number from then on."""
    seen = {}

    def once(kind, text):
        known = text in seen
        return f"{kind} #{seen.setdefault(text, len(seen) + 1)}" + ("" if known else f": {text}")

    sections = {}
    for number, request in enumerate(model.requests, 1):
        body = dict(request.body)
        tools, messages = body.pop("tools"), body.pop("messages")
        lines = [once("options", _json(body))]
        lines += [once(f"tool {name}", _json(tool)) for name, tool in zip(request.tools, tools, strict=True)]
        for message in map(dict, messages):
            role, content = message.pop("role"), message.pop("content", None)
            words = content if isinstance(content, str) else _json(content)
            lines.append(
                once(role, words.replace("\n", "\n    ") + (f" {_json(message)}" if message else ""))
            )
        sections[f"request {number}"] = lines
    return sections


def _json(value):
    return json.dumps(_steady(value), ensure_ascii=False, sort_keys=True)


def _steady(value):
    if isinstance(value, dict):
        varies = (key for key in value if value[key] is not None and (key in VARYING or key.endswith("_ms")))
        return {key: _steady(inner) for key, inner in value.items()} | dict.fromkeys(varies, "*")
    return [*map(_steady, value)] if isinstance(value, list) else value


def _renamed(text, names):
    """Gives what is random a name. Calls are numbered as they appear."""
    calls = dict.fromkeys(re.findall(r'"tool_call_id": "(\w+)"', text))
    names = names | {id: f"CALL{number}" for number, id in enumerate(calls, 1)}
    text = re.sub(r"\b([A-Z][a-z]+day )?\d{4}-\d\d-\d\d(T[\d:.]+Z)?", "DATE", text)
    return re.sub(
        rf"(?:\b|(?<=\\n))({'|'.join(map(re.escape, names))})\b", lambda found: names[found[0]], text
    )
