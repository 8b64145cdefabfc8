"""One invented company and sender, and what a model that behaves would answer about them."""

from itertools import groupby

from baton.persistence import research, turns
from baton.persistence.tables import ResearchRow
from baton.records import Assignment, Fact, Request, Source
from baton.review import senders, versions, wording
from tests.support.model_server import call

TO = "hello@northwind.example"
SENDER = {
    "name": "Sam Okafor",
    "address": "sam@waymark.example",
    "company": "Waymark",
    "offer": "We make route-planning software that cuts empty miles for delivery fleets.",
    "postal_address": "12 Lantern Yard, Leeds",
}
FACT = "Northwind runs 140 refrigerated trucks from three depots in the north of England."
UNCITED = "The founders met while repairing a trawler in Grimsby harbour, and still sail it every summer."
FILLER = "Every trailer reports its temperature to our control room, and customers can follow each load live."


def page(*paragraphs, links=""):
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    return f"<title>Northwind</title><nav>{links}</nav><main>{body}</main>"


PAGES = {
    "/": page(FACT, UNCITED, FILLER, links='<a href="/services">Services</a>'),
    "/services": page(
        "Northwind opened a fourth depot in Carlisle to serve Scottish grocers.", FILLER, UNCITED
    ),
}
SUBJECT = "Fewer empty miles"
OFFER = SENDER["offer"]
BODY = (
    f"Hello,\n\nI read that Northwind runs 140 refrigerated trucks. [1] {OFFER}\n\nWould a short call help?"
)
SHORTER = "Hello,\n\nYou run 140 refrigerated trucks. [1] Would a short call help?"


def to_researcher(site, to=TO, write=True):
    return call("transfer_to_researcher", site=site, to=to, goal=None, sender=None, write=write)


def to_writer(draft=None, to=None):
    return call("transfer_to_writer", draft=draft, to=to)


def facts(tool="transfer_to_writer", passages=(1,), text=FACT):
    return call(tool, company="Northwind", facts=[{"text": text, "passages": list(passages)}])


def submit(body=BODY, subject=SUBJECT):
    return call("submit_draft", subject=subject, body=body)


def forward(risk=""):
    return call("forward", risk=risk)


def send_back(reasons="Too pushy."):
    return call("send_back", reasons=reasons)


def straight(site):
    return [to_researcher(site), facts(), submit(), forward()]


def path(control, *roles):
    """The agents that do these roles' work. The single agent does all but the approver's in one stretch."""
    names = ("single" if control == "single" and role != "approver" else role for role in roles)
    return [name for name, _ in groupby(names)]


def resumed(control, *roles):
    """The path of a turn that answers an agent's question, which a graph first plans like any other."""
    return path(control, *(["triage"] if control == "graph" else []), *roles)


def behave(request):
    """A fallback for `ModelServer` that takes any `draft` or `revise` to a review."""
    if request.role == "triage":
        return to_researcher("northwind.example")
    if request.role == "researcher":
        return facts()
    if request.role == "writer":
        return submit(SHORTER if "<previous>" in request.text else BODY)
    return forward()


def ask_for(site):
    return f"Look at {site.url}/ and draft a note to {TO}"


def pending(desk, user, to=TO, sender="default", company="Northwind", contact=None):
    """A draft that waits for review, as a turn would leave it, without the time that a turn takes."""
    fact = Fact(text=FACT, sources=[Source(url="https://northwind.example/", quote=FACT)])
    with desk._store.write() as session:
        conversation = turns.start_conversation(session, user)
        turn = turns.add(session, user, conversation, Request(text=f"Write to {to}"), "handoff", "scripted")
        row = ResearchRow(source=fact.sources[0].url, company=company, facts=[fact.model_dump()])
        found = research.save_research(session, row)
        assignment = Assignment(source=found.source, to=to, research=found.id, sender=sender, contact=contact)
        words = wording.check(SUBJECT, BODY, assignment, found, senders.choose(desk.settings, sender))
        words = words.model_copy(update={"model": "scripted"})
        draft = versions.start_draft(session, user, conversation, assignment)
        ref = versions.add(session, desk.settings, user, draft, assignment, words, turn.id).ref
        turns.end(session, turn, turns.Ending(reply="Written.", refs=[ref]))
    return desk.show(user, ref)


def outbox(desk):
    return sorted(desk.settings.outbox.glob("*.eml"))
