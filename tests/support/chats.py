"""A chat as Open WebUI or LibreChat holds it: the whole transcript is sent again with each message."""

from openai import DefaultHttpxClient, OpenAI


def client(server, name, **headers):
    http = server.stack.enter_context(DefaultHttpxClient(trust_env=False, verify=False))
    key = server.tokens.get(name, "unknown")
    return OpenAI(
        base_url=f"{server.url}/v1", api_key=key, default_headers=headers, max_retries=0, http_client=http
    )


class Chat:
    def __init__(self, server, name, **headers):
        self.client, self.messages = client(server, name, **headers), []

    def say(self, content, **options):
        self.messages.append({"role": "user", "content": content})
        return self._complete(**options)

    def regenerate(self, **options):
        self.messages.pop()
        return self._complete(**options)

    def _complete(self, model="baton", **options):
        completion = self.client.chat.completions.create(model=model, messages=self.messages, **options)
        self.messages.append({"role": "assistant", "content": completion.choices[0].message.content})
        return self.messages[-1]["content"]


def said(server, name):
    """The messages that reached the desk in this user's latest conversation."""
    user = server.user(name)
    conversation = server.desk.latest_conversation(user)
    events = server.desk.timeline(user, conversation) if conversation else []
    return [event.data["text"] for event in events if event.type == "message"]
