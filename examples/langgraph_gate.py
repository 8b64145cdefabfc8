"""A LangGraph agent whose text goes out only through Baton's review. Start `baton serve` first.

BATON_TOKEN=… python examples/langgraph_gate.py http://127.0.0.1:8000 ana@customer.example
"""

import hashlib
import json
import os
import sys

import httpx
from langgraph.graph import START, StateGraph

RECORD = "Order A-1042 left our Bristol warehouse on 3 March with Parcelways."
baton = httpx.Client(base_url=sys.argv[1], headers={"Authorization": f"Bearer {os.environ['BATON_TOKEN']}"})


def write(state: dict) -> dict:
    """Your agent, with any model and tools, goes here."""
    return state | {"subject": "Your order", "body": f"Hello,\n\n{RECORD}", "evidence": [RECORD]}


def gate(state: dict) -> dict:
    """Submit the text and wait for a person. With the key, a node that runs again submits nothing new."""
    key = {"Idempotency-Key": hashlib.sha256(json.dumps(state).encode()).hexdigest()}
    draft = baton.post("/api/drafts", json=state, headers=key, timeout=60).raise_for_status().json()
    print(f"Submitted {draft['ref']}", flush=True)
    with baton.stream("GET", f"/api/conversations/{draft['conversation']}/events", timeout=None) as stream:
        events = (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))
        while draft["status"] == "pending":
            if next(events).get("type") == "human_approval":
                draft = baton.get(f"/api/drafts/{draft['id']}").raise_for_status().json()
    return state | {"ref": draft["ref"], "status": draft["status"]}


graph = StateGraph(dict).add_sequence([write, gate]).add_edge(START, "write").compile()
print("{ref} is {status}".format(**graph.invoke({"to": sys.argv[2]})))
