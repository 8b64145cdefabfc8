"""The job as a LangGraph graph, paused by `interrupt` and kept by the SQLite checkpointer."""

import sqlite3
import uuid
from typing import Literal, TypedDict

import job
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

model = ChatOpenAI(model=job.MODEL)


class State(TypedDict, total=False):
    site: str
    to: str
    facts: str
    email: str
    status: str


def research(state: State) -> State:
    page = job.fetch_page(state["site"])
    return {"facts": model.invoke([("system", job.RESEARCH), ("user", page)]).text}


def write(state: State) -> State:
    return {"email": model.invoke([("system", job.WRITE), ("user", state["facts"])]).text}


def review(state: State) -> Command[Literal["send", "__end__"]]:
    if interrupt({"to": state["to"], "email": state["email"]}):
        return Command(goto="send")
    return Command(goto=END, update={"status": "Rejected."})


def send(state: State) -> State:
    return {"status": job.send_email(state["to"], *job.subject_and_body(state["email"]))}


builder = StateGraph(State).add_sequence([research, write, review]).add_node(send)
builder.add_edge(START, "research").add_edge("send", END)
connection = sqlite3.connect(job.HOME / "checkpoints.sqlite", check_same_thread=False)
graph = builder.compile(checkpointer=SqliteSaver(connection))


def draft(site: str, to: str) -> str:
    thread = str(uuid.uuid4())
    graph.invoke({"site": site, "to": to}, {"configurable": {"thread_id": thread}})
    return thread


def decide(thread: str, approved: bool) -> str:
    return graph.invoke(Command(resume=approved), {"configurable": {"thread_id": thread}})["status"]


if __name__ == "__main__":
    job.main(draft, decide)
