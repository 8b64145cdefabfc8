"""What Baton posts, in Block Kit. Text from a page, a model or a person goes only into plain text."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from baton import next_steps, replies
from baton.delivery.outcomes import Outcome
from baton.fronts import draft_labels, reply_lines
from baton.fronts.slack import markup
from baton.fronts.slack.cards import Notice
from baton.records import Draft, ProposedCall, Record, Turn, Verdict

Block = dict[str, Any]

# Slack refuses blocks at an undocumented total, somewhere above 11,000 characters.
TEXT_CHARS = 8_500
SOURCE_CHARS = 1_500
STATE_CHARS = 800
PREVIEW_CHARS = 300
INPUT_CHARS = 3_000
LINE_CHARS = 60
MAX_INPUTS = 90
BUTTONS: dict[Verdict, str] = {"approve": "Approve", "reject": "Reject", "revise": "Ask for changes"}
OUTCOMES: dict[Outcome, str] = {
    "replied": "{} has had a reply.",
    "bounced": "{} bounced.",
    "opted_out": "{} was answered with an opt-out.",
}
SUGGESTION = "suggestion"
EDIT = "edit"
MAX_LINKS = 10
FINISHED = "The wait is over."
CUT = "It is too long to show whole in Slack, so it cannot be approved here. Open the review to read it."


class Message(Record):
    """A Slack message. `text` is what a notification shows."""

    text: str
    blocks: list[Block]

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]


def say(text: str, *more: Block) -> Message:
    preview = markup.escape(markup.clipped(text, PREVIEW_CHARS))
    return Message(text=preview, blocks=[*_sections(markup.clipped(text, TEXT_CHARS)), *more])


def answer(turn: Turn, site: str) -> list[Message]:
    """The whole reply, in as many messages as it takes. A draft for review gets a card besides."""
    lines = reply_lines.of(turn.reply)
    reply = "\n".join(text if kind == "source" else markup.worded(text) for kind, text in lines)
    links = [_link(draft, site) for draft in turn.for_review[:MAX_LINKS]]
    posts = _in_full(reply, *links)
    for draft in turn.drafts:
        if draft.ref in turn.shown:
            parts = [_state(draft), *_to_read(draft), _sources(draft)]
            posts += _in_full("\n\n".join(filter(None, parts)), _link(draft, site))
    return posts + [_suggestion(turn, number) for number in range(len(turn.suggestions))]


def notice(draft: Draft, news: Notice, site: str) -> Message:
    if news.outcome:
        mail = f"Your mail {draft.ref} to {draft.to or 'someone since forgotten'}"
        return say(OUTCOMES[news.outcome].format(mail), _link(draft, site))
    lines = [f"Your {draft_labels.noun(draft).lower()} “{draft.title}”:", _state(draft)]
    if news.will_retry:
        lines.append("Baton will try again.")
    elif draft.delivery and draft.delivery.state != "cancelled":
        lines.append(markup.worded(f"It waits for a reviewer. {next_steps.DELIVERIES()}"))
    return say("\n".join(lines), _link(draft, site))


def is_whole(draft: Draft) -> bool:
    return markup.size("".join(_to_read(draft))) <= TEXT_CHARS


def card(draft: Draft, site: str, *, cut: bool = False, outcomes: Sequence[Outcome] = ()) -> Message:
    """A version and its review. `cut` asks for the short form, which a long draft gets anyway."""
    cut = cut or not is_whole(draft)
    parts = _to_read(draft)
    if cut:
        parts = [markup.clipped(part, SOURCE_CHARS) for part in parts]
    envelope, body, warnings = parts
    blocks = [
        {"type": "header", "text": _plain(f"{draft_labels.noun(draft)} {draft.ref}")},
        *_sections(envelope),
        {"type": "divider"},
        *_sections(body),
        {"type": "divider"},
        *_sections(warnings),
        *_sections(_sources(draft)),
        *_sections(f"{_state(draft)} {CUT}" if cut else _state(draft)),
        *_sections(" ".join(OUTCOMES[outcome].format("It") for outcome in outcomes)),
        _link(draft, site),
    ]
    if draft.status == "pending":
        offered = [verdict for verdict in BUTTONS if not (cut and verdict == "approve")]
        buttons = [_button(verdict, draft) for verdict in offered]
        if draft.call and _inputs(draft.call):
            buttons.append(
                {"type": "button", "action_id": EDIT, "text": _plain("Edit arguments"), "value": draft.ref}
            )
        blocks.append({"type": "actions", "elements": buttons})
    return Message(
        text=markup.escape(markup.clipped(markup.worded(replies.state(draft)), PREVIEW_CHARS)), blocks=blocks
    )


def change_form(ref: str, metadata: str) -> Block:
    note = {"type": "plain_text_input", "action_id": "note", "multiline": True, "max_length": INPUT_CHARS}
    label = _plain(f"What should change in {ref}?")
    return {
        "type": "modal",
        "callback_id": "revise",
        "private_metadata": metadata,
        "title": _plain(BUTTONS["revise"]),
        "submit": _plain("Ask"),
        "blocks": [{"type": "input", "block_id": "note", "label": label, "element": note}],
    }


def arguments_form(ref: str, call: ProposedCall, metadata: str) -> Block:
    inputs = _inputs(call)
    words = f"{call.tool}, {ref}. Saving makes a new version, which needs its own approval. It runs nothing."
    if left_out := [name for name in call.fields if name not in inputs.values()]:
        words += f" These do not fit here, and can be changed in the review: {', '.join(left_out)}"
    return {
        "type": "modal",
        "callback_id": EDIT,
        "private_metadata": metadata,
        "title": _plain("Edit arguments"),
        "submit": _plain("Save"),
        "blocks": [
            *_sections(markup.clipped(words, markup.SECTION_CHARS)),
            *(_input(block, name, call.fields[name]) for block, name in inputs.items()),
        ],
    }


def changed_arguments(call: ProposedCall, values: Mapping[str, Block]) -> dict[str, str]:
    """What someone changed in `arguments_form`. Slack may trim a value, and gives an empty one as null."""
    typed = {name: values[block][EDIT]["value"] or "" for block, name in _inputs(call).items()}
    return {name: value for name, value in typed.items() if value.strip() != call.fields[name].strip()}


def form_error(call: ProposedCall | None, values: Mapping[str, Block], reason: str) -> dict[str, str]:
    """Slack shows an error only under an input: that of an argument which it names, or else the first."""
    named = (block for block, name in (_inputs(call) if call else {}).items() if f" {name}:" in reason)
    return {next(named, next(iter(values))): markup.clipped(reason, STATE_CHARS)}


def _inputs(call: ProposedCall) -> dict[str, str]:
    """The names of the arguments that fit in a form, by the id of each one's block."""
    fitting = [name for name, value in call.fields.items() if markup.size(value) <= INPUT_CHARS]
    return {f"argument {place}": name for place, name in enumerate(fitting[:MAX_INPUTS])}


def _input(block: str, name: str, value: str) -> Block:
    element = {
        "type": "plain_text_input",
        "action_id": EDIT,
        "multiline": "\n" in value or len(value) > LINE_CHARS,
        "max_length": INPUT_CHARS,
        **({"initial_value": value} if value else {}),
    }
    label = _plain(markup.clipped(name.strip() or '""', PREVIEW_CHARS))
    return {"type": "input", "block_id": block, "label": label, "optional": True, "element": element}


def _in_full(text: str, *last: Block) -> list[Message]:
    *first, final = markup.pieces(text, TEXT_CHARS)
    return [*map(say, first), say(final, *last)]


def _suggestion(turn: Turn, number: int) -> Message:
    """The command stands whole above its button, whose label Slack would cut. The value only points to it."""
    text = f"{reply_lines.SUGGESTED}\n{turn.suggestions[number]}"
    button = {
        "type": "button",
        "action_id": SUGGESTION,
        "text": _plain("Run"),
        "value": f"{turn.id} {number}",
    }
    fits = markup.size(text) <= TEXT_CHARS
    return say(text, *([{"type": "actions", "elements": [button]}] if fits else []))


def _to_read(draft: Draft) -> list[str]:
    """What must be shown whole before anyone approves."""
    return [_envelope(draft), draft_labels.content(draft), _warnings(draft)]


def _envelope(draft: Draft) -> str:
    by = f"Submitted by {draft.submitted_by}" if draft.submitted_by else f"Asked for by {draft.author}"
    edited = f", {draft.by_hand}" if draft.by_hand else ""
    model = f". Model: {replies.model_label(draft.model)}" if draft.model else ""
    headers = (f"{name}: {value}" for name, value in draft_labels.headers(draft).items())
    return "\n".join([f"{by}{edited}{model}", *headers])


def _warnings(draft: Draft) -> str:
    lines = [f"⚠ {flag.kind}: {markup.worded(flag.text)}" for flag in draft.flags] or (
        [] if draft.call else ["No flags."]
    )
    if draft.call and draft.status == "pending":
        lines.append(draft_labels.RUNS_THE_TOOL)
    return "\n".join([*lines, f"Risk: {draft.risk}"] if draft.risk else lines)


def _sources(draft: Draft) -> str:
    if draft.call:
        return ""
    sources = (source for claim in draft.claims for source in claim.sources)
    quotes = (f"“{source.quote}” ({draft_labels.where_from(source)})" for source in sources)
    listed = "\n".join(dict.fromkeys(quotes))
    room = max(SOURCE_CHARS, TEXT_CHARS - markup.size("".join(_to_read(draft))))
    rest = "\nThe rest is in the review." if markup.size(listed) > room else ""
    return f"Sources:\n{markup.clipped(listed, room)}{rest}" if listed else "No sources are cited."


def _state(draft: Draft) -> str:
    notes = [f"{decision.reviewer}: {decision.note}" for decision in draft.decisions if decision.note]
    return markup.clipped("\n".join([markup.worded(replies.state(draft)), *notes]), STATE_CHARS)


def _link(draft: Draft, site: str) -> Block:
    link = f"<{markup.escape(site)}/review/{draft.ref}|Open the review of {draft.ref}>"
    return {"type": "context", "elements": [{"type": "mrkdwn", "text": link, "verbatim": True}]}


def _button(verdict: Verdict, draft: Draft) -> Block:
    """A verdict's button. Its value is the ref and, to approve, a line for each warning on the card."""
    value = "\n".join([draft.ref, *draft.warnings]) if verdict == "approve" else draft.ref
    style = {"approve": {"style": "primary"}, "reject": {"style": "danger"}}.get(verdict, {})
    label = "Approve and run" if draft.call and verdict == "approve" else BUTTONS[verdict]
    return {"type": "button", "action_id": verdict, "text": _plain(label), "value": value, **style}


def _sections(text: str) -> list[Block]:
    return [{"type": "section", "text": _plain(piece)} for piece in markup.pieces(text) if piece.strip()]


def _plain(text: str) -> Block:
    return {"type": "plain_text", "text": markup.escape(text), "emoji": False}
