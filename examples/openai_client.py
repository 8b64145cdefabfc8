"""Chat with a running `baton serve` through the `openai` package.

    BATON_TOKEN=... python examples/openai_client.py http://127.0.0.1:8000

Each line that you type is a message. Decide with /approve REF or /reject REF, and leave with Ctrl-D.
"""

import os
import sys

from openai import OpenAI

client = OpenAI(base_url=f"{sys.argv[1]}/v1", api_key=os.environ["BATON_TOKEN"])
messages = []

for line in filter(str.strip, sys.stdin):
    messages.append({"role": "user", "content": line})
    reply = ""
    for chunk in client.chat.completions.create(model="baton", messages=messages, stream=True):
        delta = chunk.choices[0].delta
        if progress := getattr(delta, "reasoning_content", None):
            print(progress.strip(), file=sys.stderr)
        reply += delta.content or ""
    messages.append({"role": "assistant", "content": reply})
    print(reply, end="\n\n", flush=True)
