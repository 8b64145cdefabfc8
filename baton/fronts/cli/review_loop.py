"""The interactive loop of `baton review`. A key acts on the version that was shown, by its full ref."""

from collections import Counter, deque
from contextlib import suppress

from rich.text import Text

from baton import replies
from baton.desk import BlockingDesk, commands
from baton.errors import InvalidInput, Refused
from baton.fronts.cli import editor, views
from baton.fronts.cli.keyboard import Keyboard
from baton.fronts.cli.output import out, say
from baton.fronts.cli.turns import go_on
from baton.records import Draft, User, draft_id

DRAFTS_A_PAGE = 25

KEYS = {
    "a": ("approve", "Approve this version: deliver it or run its tool, once, or release it to copy."),
    "r": ("reject", "Reject this version."),
    "c": ("revise", "Ask the writer for changes. The new version joins this walk when it is written."),
    "e": ("edit", "Change it in $EDITOR. The new version is shown, and needs a decision of its own."),
    "=": ("set", "Type new values for the call's arguments. The new version needs a decision of its own."),
    "s": ("skip", "Leave it as it is, and go on."),
    "b": ("back", "Go to the draft before. A decision that was made stands."),
    "q": ("quit", "Stop, once the revisions that you asked for are written."),
    "?": ("help", "Show this."),
}
DECIDING = "ar"


class ReviewQueue:
    """The order in which drafts are shown. It holds refs only, and fetches them a page at a time."""

    def __init__(self, desk: BlockingDesk, user: User, batch: str | None) -> None:
        self._desk, self._user, self._batch = desk, user, batch
        self._behind: list[str] = []
        self._ahead: deque[str] = deque()
        self._last_fetched: str | None = None
        self.total = desk.tally(user, batch=batch).reviews

    @property
    def position(self) -> str:
        number = len(self._behind) + 1
        return f"{number:,} of {max(self.total, number):,}"

    def current(self) -> str | None:
        if not self._ahead:
            self._fetch()
        return self._ahead[0] if self._ahead else None

    def forward(self) -> None:
        self._behind.append(self._ahead.popleft())

    def back(self) -> None:
        if self._behind:
            self._ahead.appendleft(self._behind.pop())

    def add(self, ref: str) -> None:
        """Put a new version next, unless its draft is already ahead in the queue."""
        if draft_id(ref) not in map(draft_id, self._ahead):
            self._ahead.appendleft(ref)
            self.total += 1

    def _fetch(self) -> None:
        page = self._desk.waiting(
            self._user, limit=DRAFTS_A_PAGE, after=self._last_fetched, batch=self._batch
        )
        self._ahead += page
        self._last_fetched = page[-1] if page else self._last_fetched


class ReviewLoop:
    def __init__(self, desk: BlockingDesk, user: User, keyboard: Keyboard, batch: str | None) -> None:
        self._desk, self._user, self._keyboard, self._batch = desk, user, keyboard, batch
        self._queue = ReviewQueue(desk, user, batch)
        self._revisions: list[str] = []
        self._outcomes: dict[str, str] = {}

    def run(self) -> None:
        with suppress(KeyboardInterrupt, EOFError):
            while (ref := self._next()) and (action := self._ask(draft := self._show(ref))) != "quit":
                try:
                    self._act(action, draft)
                except (InvalidInput, Refused) as refusal:
                    say(str(refusal), "red")
            while self._revisions:
                self._await_revision()
        self._summarise()

    def _next(self) -> str | None:
        while not self._queue.current() and self._revisions:
            self._await_revision()
        return self._queue.current()

    def _show(self, ref: str) -> Draft:
        """Print the draft's newest version, which after a refusal may not be the one that was listed."""
        draft = self._desk.show(self._user, draft_id(ref))
        before = self._desk.show(self._user, draft.previous) if draft.previous else None
        out.line()
        out.rule(Text(self._queue.position, "bold"), align="left", style="dim")
        out.print(views.draft(draft, before, self._desk.thread_of(self._user, draft.ref)))
        return draft

    def _ask(self, draft: Draft) -> str:
        choices = self._desk.choices(self._user, draft.ref)
        if remark := choices.why_not or (draft.status != "pending" and replies.state(draft)):
            say(remark, "yellow")
        changes = ["edit", *["set"] * bool(draft.call)] if draft.status == "pending" else []
        actions = [*choices.verdicts, *changes, "skip", "back", "quit", "help"]
        offered = {key: action for key, (action, _) in KEYS.items() if action in actions}
        question = _question(self._queue.position, draft, offered)
        while (action := offered[self._keyboard.key(question, "".join(offered), DECIDING)]) == "help":
            for key in offered:
                say(f"  {key}  {KEYS[key][1]}")
        return action

    def _act(self, action: str, draft: Draft) -> None:
        match action:
            case "approve":
                self._decided(self._desk.approve(self._user, draft.ref, seen=draft.warnings), "approved")
            case "reject":
                self._decided(self._desk.reject(self._user, draft.ref), "rejected")
            case "revise":
                self._revise(draft)
            case "edit":
                with self._keyboard.released():
                    editor.edit(self._desk, self._user, draft)
                self._outcomes[draft.ref] = "edited"
            case "set":
                self._set(draft)
            case "skip":
                self._outcomes.setdefault(draft.ref, "skipped")
                self._advance()
            case "back":
                self._queue.back()

    def _set(self, draft: Draft) -> None:
        if draft.call and (words := self._keyboard.line("NAME=VALUE (Nothing cancels.) ")):
            self._desk.edit(self._user, draft.ref, arguments=commands.named_values(draft.call, words))
            self._outcomes[draft.ref] = "edited"

    def _revise(self, draft: Draft) -> None:
        if note := self._keyboard.line("What should change? (Nothing cancels.) "):
            self._revisions.append(self._desk.revise(self._user, draft.ref, note, wait=False).id)
            say(f"{draft.ref} went back to the writer.", "bold")
            self._outcomes[draft.ref] = "sent back"
            self._advance()

    def _decided(self, draft: Draft, outcome: str) -> None:
        unsent = draft.delivery and draft.delivery.went_wrong
        is_waiting = draft.status == "pending"
        say(replies.state(draft) if is_waiting else views.standing(draft), "red" if unsent else "bold")
        self._outcomes[draft.ref] = outcome
        self._advance()
        for made in go_on(self._desk, self._user, draft):
            self._queue.add(made.ref)

    def _advance(self) -> None:
        self._queue.forward()
        for turn in [turn for turn in self._revisions if self._desk.turn(self._user, turn).ended]:
            self._receive(turn)

    def _await_revision(self) -> None:
        with out.status(f"Waiting for the writer: {len(self._revisions)} to come. Ctrl-C stops waiting."):
            self._desk.wait(self._user, self._revisions[0])
        self._receive(self._revisions[0])

    def _receive(self, revision: str) -> None:
        turn = self._desk.turn(self._user, revision)
        self._revisions.remove(revision)
        for draft in turn.drafts:
            say(f"{draft.ref} is back from the writer.", "bold")
            self._queue.add(draft.ref)
        if not turn.drafts:
            say(turn.reply, "red" if turn.error else "yellow")

    def _summarise(self) -> None:
        done = ", ".join(
            f"{count:,} {name}" for name, count in sorted(Counter(self._outcomes.values()).items())
        )
        waiting = self._desk.tally(self._user, batch=self._batch).reviews
        out.line()
        say(
            f"{done or 'Nothing decided'}. {f'{waiting:,} still' if waiting else 'Nothing is'} waiting.",
            "bold",
        )
        if self._revisions:
            say("Some revisions are not written yet. Finish them with: baton resume", "yellow")


def _question(position: str, draft: Draft, offered: dict[str, str]) -> Text:
    """The key prompt. It names the version and recipient, as a long draft's top may have scrolled away."""
    keys = (Text.assemble((key, "bold cyan"), f" {action}") for key, action in offered.items())
    what = f"runs {draft.call.tool} if approved" if draft.call else replies.destination(draft)
    heading = f"\n{position} · {draft.ref} {what}\n"
    return Text.assemble((heading, "bold"), Text("  ").join(keys))
