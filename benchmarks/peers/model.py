"""One model for every side: it answers at once and rightly, with the same facts and the same email."""

import re
from typing import Any

import loopback
from loopback import Answer

PEERS_MODEL = "loopback-peer"
FACTS = 4
SUBJECT = "Fewer empty miles"
# The words are long so that about 800 characters stay under the limit of 120 words.
EMAIL = """\
Hello,

I read this: “{fact}”{citation}

{offer}

Would a straightforward introductory conversation, sometime convenient, be worthwhile for understanding \
whether unnecessary repositioning journeys, unpredictable collection requirements, complicated scheduling \
arrangements or seasonal fluctuations currently represent significant operational difficulties throughout \
your distribution business, and whether your transport colleagues, particularly those responsible for \
coordinating everyday deliveries, might appreciate discussing practical alternatives, implementation \
considerations and outstanding questions beforehand?"""

# Each with the team's tool that does the same.
SINGLE_AGENTS_TOOLS = {
    "submit_draft": "submit_draft",
    "report_facts": "transfer_to_writer",
    "read_site": "transfer_to_researcher",
}


def email(fact: str, citation: str = "") -> dict[str, str]:
    body = EMAIL.format(fact=fact, citation=citation, offer=loopback.SENDER["offer"])
    return {"subject": SUBJECT, "body": body}


def for_baton(request: dict[str, Any], text: str) -> Answer:
    said = loopback.answer(request)
    if said.tool != "submit_draft":
        return said
    number, fact = re.findall(r"^\[(\d+)\] (.+?\.)", text, re.MULTILINE)[0]
    return Answer(said.tool, email(fact, f" [{number}]"))


def for_batons_single_agent(request: dict[str, Any]) -> Answer:
    """It does what the agent whose brief it was last given would do."""
    system, last = request["messages"][0], request["messages"][-1]
    offered = {tool["function"]["name"] for tool in request["tools"]}
    own = next(name for name in SINGLE_AGENTS_TOOLS if name in offered)
    as_team = {"messages": [system, last], "tools": [{"function": {"name": SINGLE_AGENTS_TOOLS[own]}}]}
    return Answer(own, for_baton(as_team, last["content"]).arguments)


def for_a_peer(request: dict[str, Any], text: str) -> Answer:
    tools = {tool["function"]["name"] for tool in request.get("tools", ())}
    facts = re.findall(r"^(?:- )?((?:We|Our|Last) [a-z ]+.*\d.*\.)$", text, re.MULTILINE)[:FACTS]
    if "transfer_to_researcher" in tools:
        return Answer("transfer_to_researcher")
    if "fetch_page" in tools and not facts:
        return Answer("fetch_page", {"url": re.findall(r"http://\S+/", text)[0]})
    listed = "\n".join(f"- {fact}" for fact in facts)
    written = email(facts[0].partition(".")[0] + ".")
    if "submit_email" in tools:
        return Answer("submit_email", written)
    if "You research a company" in request["messages"][0]["content"]:
        return Answer("transfer_to_writer" if "transfer_to_writer" in tools else None, prose=listed)
    prose = f"Subject: {SUBJECT}\n\n{written['body']}"
    if not tools:
        return Answer(prose=prose)
    last, to = request["messages"][-1], re.findall(r"\S+@\S+", text)[0]
    just_handed_off = last["content"] == '{"assistant": "Writer"}'
    if last["role"] == "tool" and not just_handed_off:
        return Answer(prose=last["content"])
    if "request_approval" in tools:
        return Answer("request_approval", {"input": f"To: {to}\n{prose}\n\n- {facts[0]}"})
    return Answer("send_email", {"to": to} | written)


def answer(request: dict[str, Any]) -> Answer:
    text = "\n".join(message.get("content") or "" for message in request["messages"][1:])
    if request["model"] == PEERS_MODEL:
        return for_a_peer(request, text)
    if "do each job alone" in request["messages"][0]["content"]:
        return for_batons_single_agent(request)
    return for_baton(request, text)


if __name__ == "__main__":
    loopback.serve(answer)
