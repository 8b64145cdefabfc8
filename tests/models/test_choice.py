import asyncio

import pytest

from baton.errors import InvalidInput
from baton.models.calls import Call, ask
from baton.models.choice import open_model
from baton.settings import Settings
from baton.settings.sections import Limits
from tests.support.model_server import ModelServer, say


@pytest.fixture
def settings(tmp_path):
    unset = {"openai_base_url": None, "openai_api_key": None, "openai_api": None}
    return lambda **values: Settings(home=tmp_path, **unset | values)


@pytest.mark.parametrize(
    ("url", "api", "kind"),
    [
        (None, None, "responses"),
        ("https://api.openai.com/v1/", None, "responses"),
        ("https://eu.api.openai.com/v1", None, "responses"),
        ("https://api.openai.com.example/v1", None, "chat"),
        ("https://gateway.example/v1", "responses", "responses"),
        (None, "chat", "chat"),
    ],
)
def test_the_address_picks_the_wire_format_unless_a_setting_does(settings, url, api, kind):
    model = open_model("meta-llama/x", settings(openai_base_url=url, openai_api=api, openai_api_key="k"))
    assert model.api == kind


@pytest.mark.parametrize("key", [None, " ", "sk-“pasted”", "sk-two\nlines"])
def test_openai_without_a_usable_key_says_what_to_set(settings, key):
    with pytest.raises(InvalidInput, match="OPENAI_API_KEY"):
        open_model("some-model", settings(openai_api_key=key))


@pytest.mark.parametrize("url", ["localhost:11434", "ftp://x.example", "http://", "http://x.example:port"])
def test_a_base_url_that_is_not_an_address_is_refused(settings, url):
    with pytest.raises(InvalidInput, match="OPENAI_BASE_URL"):
        open_model("some-model", settings(openai_base_url=url))


def test_a_server_of_your_own_needs_no_key_and_gets_none_from_the_environment(settings, monkeypatch):
    async def greet(model):
        answer = await ask(model, "own", Call("", [{"role": "user", "content": "Hi"}], [], []), Limits())
        await model.close()
        return answer

    with ModelServer(key=None) as server:
        chosen = settings(openai_base_url=server.url)
        for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
            monkeypatch.setenv(name, "ambient")
        server.script(say("Hello."))
        assert asyncio.run(greet(open_model(server.model, chosen))).failure is None
    assert "ambient" not in str(server.requests[0].headers)
