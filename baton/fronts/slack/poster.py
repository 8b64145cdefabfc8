"""From the store to Slack: answers, cards that follow their review, and notices for authors."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial

from baton.fronts.slack import messages
from baton.fronts.slack.cards import Card, Notice, Update
from baton.fronts.slack.client import SlackClient, SlackError
from baton.fronts.slack.state import Answer, SlackState
from baton.fronts.slack.watches import Place, Posted
from baton.records import Draft

logger = logging.getLogger("baton")


class Poster:
    def __init__(self, state: SlackState, client: SlackClient, site: str) -> None:
        self._state, self._client, self.site = state, client, site
        self._quiet_until = 0.0

    def catch_up(self, stop: threading.Event) -> None:
        """One pass. Whatever it leaves undone stays due, for a later pass or another server."""
        queue = deque(self._state.due())
        while queue and not stop.wait(max(0, self._quiet_until - time.monotonic())):
            if work := self._state.claim(watch := queue.popleft()):
                done = [self._attempt(call) for call in self._calls(work)]
                queue += self._state.release(watch, work, failed=not all(done))

    def _calls(self, work: Answer | Update) -> list[Callable[[], object]]:
        if isinstance(work, Answer):
            return [partial(self._answer, work)]
        notices = [partial(self._tell, work.draft, notice) for notice in work.notices]
        return [*(partial(self._show, work, card) for card in work.cards), *notices]

    def _attempt(self, call: Callable[[], object]) -> bool:
        if time.monotonic() < self._quiet_until:
            return False
        try:
            call()
        except SlackError as error:
            logger.warning("%s It will be tried again.", error)
            self._quiet_until = time.monotonic() + error.wait
            return False
        return True

    def _answer(self, work: Answer) -> None:
        """Post the answer's messages in order. After a failure it goes on from the first that is missing."""
        if work.doing or work.progress:
            self._show_progress(work)
        posts = messages.answer(work.turn, self.site) if work.turn.ended else []
        for count, message in enumerate(posts[work.posted :], work.posted + 1):
            self._client.post(work.place, message)
            if count < len(posts):
                self._state.note_posted(work.turn.id, count)

    def _show_progress(self, work: Answer) -> None:
        posted: Posted | None = None
        try:
            card = Card(place=work.place, posted=work.progress)
            posted = self._put(card, messages.say(work.doing or messages.FINISHED))
        except SlackError as error:
            if error.reason != "message_not_found":
                raise
        if posted != work.progress:
            self._state.note_progress(work.turn.id, posted)

    def _show(self, work: Update, card: Card) -> None:
        draft, message = work.draft, partial(messages.card, work.draft, self.site, outcomes=work.outcomes)
        posted: Posted | None = None
        try:
            posted = self._put(card, message())
        except SlackError as error:
            if error.reason in ("msg_blocks_too_long", "msg_too_long"):
                posted = self._put(card, message(cut=True))
            elif error.reason != "message_not_found":
                raise
        if posted != card.posted:
            self._state.note_card(draft.ref, card.place, posted)

    def _put(self, card: Card, message: messages.Message) -> Posted:
        if card.posted is None:
            return self._client.post(card.place, message)
        if card.posted.digest == message.digest:
            return card.posted
        return self._client.replace(card.posted, message)

    def _tell(self, draft: Draft, notice: Notice) -> None:
        self._client.post(Place(channel=notice.slack_id), messages.notice(draft, notice, self.site))
        self._state.note_told(draft.ref, notice)
