"""What the processes under test talk to: a page for each job and a model, which count what they are asked."""

import re
import threading
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import partial

from tests.support import script

FETCH = "read_page"
TRIAGE, RESEARCHER, WRITER, APPROVER = (
    f"model:{agent}" for agent in ("triage", "researcher", "writer", "approver")
)
WORK = [TRIAGE, FETCH, RESEARCHER, WRITER, APPROVER]
JOBS = range(200, 400)
PATIENCE = 180


@dataclass
class Hold:
    """Keeps one request waiting until it is released. `instead` then replaces the model's answer."""

    reached: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)
    instead: object = None

    def wait(self):
        assert self.reached.wait(PATIENCE), "the request never came"

    def release(self, instead=None):
        self.instead = instead
        self.released.set()


class World:
    """A job is known by its number of trucks, which is in its URL, its page, its fact and its draft."""

    def __init__(self):
        self.url = None
        self.pages = {f"/{job}-refrigerated": partial(self._page, job) for job in JOBS}
        self.asked = defaultdict(Counter)
        self._unused = iter(JOBS)
        self._holds = {}

    def job(self):
        return next(self._unused)

    def request(self, job):
        """Its "no" keeps the page from being read ahead, so that the work comes in one order."""
        return f"Look at {self._source(job)} and draft a note to {script.TO}, with no jargon"

    def hold(self, job, work):
        """Holds the next request for this work."""
        return self._holds.setdefault((job, work, self.asked[job][work] + 1), Hold())

    def release_all(self):
        for hold in self._holds.values():
            hold.released.set()

    def answer(self, request):
        job = int(re.search(r"(\d+)[ -]refrigerated", request.text)[1])
        if request.role == "triage":
            return self._meet(job, TRIAGE) or script.to_researcher(self._source(job))
        if request.role == "researcher":
            return self._meet(job, RESEARCHER) or script.facts(text=_about(job, script.FACT))
        if request.role == "writer":
            return self._meet(job, WRITER) or script.submit(_about(job, script.BODY))
        return self._meet(job, APPROVER) or script.forward()

    def _page(self, job):
        self._meet(job, FETCH)
        return script.page(_about(job, script.FACT), script.UNCITED, script.FILLER)

    def _source(self, job):
        return f"{self.url}/{job}-refrigerated"

    def _meet(self, job, work):
        self.asked[job][work] += 1
        if hold := self._holds.get((job, work, self.asked[job][work])):
            hold.reached.set()
            hold.released.wait()
            return hold.instead
        return None


def once(*, but_twice=None):
    """What a job asks of the world."""
    return Counter(WORK) + Counter([but_twice] if but_twice else [])


def step_of(work, control):
    """The name under which a turn records this work."""
    return "model:single" if control == "single" and work in (TRIAGE, RESEARCHER, WRITER) else work


def _about(job, text):
    return text.replace("140", str(job))
