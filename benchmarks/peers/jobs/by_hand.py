"""The job with no framework: one tool loop on the OpenAI client, and one SQLite table."""

import json
import sqlite3
import sys
from typing import Any

import job
from openai import OpenAI

MAX_CALLS = 8

database = sqlite3.connect(job.HOME / "drafts.sqlite")
database.execute("CREATE TABLE IF NOT EXISTS drafts (recipient, subject, body, approved)")


def tool(name: str, description: str, *arguments: str) -> dict[str, Any]:
    properties = {argument: {"type": "string"} for argument in arguments}
    schema = {"type": "object", "properties": properties, "required": arguments}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}


TOOLS = [
    tool("fetch_page", "Fetch the text of a web page.", "url"),
    tool("submit_email", "Submit the email for review.", "subject", "body"),
]


def draft(site: str, to: str) -> str:
    client = OpenAI()
    messages: list[Any] = [
        {"role": "system", "content": f"{job.RESEARCH}\n{job.WRITE}"},
        {"role": "user", "content": f"Research {site} and write to {to}"},
    ]
    for _ in range(MAX_CALLS):
        message = (
            client.chat.completions.create(model=job.MODEL, messages=messages, tools=TOOLS).choices[0].message
        )
        messages.append(message)
        for call in message.tool_calls or []:
            arguments = json.loads(call.function.arguments)
            if call.function.name == "submit_email":
                return save(to, **arguments)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": job.fetch_page(**arguments)})
    sys.exit("The model wrote no email.")


def save(to: str, subject: str, body: str) -> str:
    with database:
        return str(
            database.execute("INSERT INTO drafts VALUES (?, ?, ?, NULL)", (to, subject, body)).lastrowid
        )


def decide(row: str, approved: bool) -> str:
    with database:
        email = database.execute(
            "UPDATE drafts SET approved = ? WHERE rowid = ? AND approved IS NULL "
            "RETURNING recipient, subject, body",
            (approved, row),
        ).fetchone()
    if email is None:
        sys.exit("That draft is not waiting.")
    return job.send_email(*email) if approved else "Rejected."


if __name__ == "__main__":
    job.main(draft, decide)
