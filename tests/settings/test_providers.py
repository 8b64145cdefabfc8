import json

import pytest

from baton import InvalidInput, Settings
from tests.support.model_server import ModelServer
from tests.support.script import behave

OWN = "http://127.0.0.1:9/v1"


@pytest.mark.parametrize(
    ("provider", "server"),
    [
        ("openai", "api.openai.com"),
        ("anthropic", "api.anthropic.com"),
        ("gemini", "generativelanguage.googleapis.com"),
        ("mistral", "api.mistral.ai"),
        ("groq", "api.groq.com"),
        ("deepseek", "api.deepseek.com"),
        ("openrouter", "openrouter.ai"),
    ],
)
def test_a_providers_name_picks_its_server_and_only_its_own_key(monkeypatch, provider, server):
    name, variable = f"{provider}:maker/model:free", f"{provider.upper()}_API_KEY"
    monkeypatch.setenv("OPENAI_API_KEY" if provider != "openai" else "GROQ_API_KEY", "another's")
    with pytest.raises(InvalidInput, match=f"Set {variable}"):
        Settings().endpoint(name)
    monkeypatch.setenv(variable, " its-own\n")
    endpoint = Settings().endpoint(name)
    assert (endpoint.model, endpoint.server, endpoint.key) == ("maker/model:free", server, "its-own")
    assert "its-own" not in repr(endpoint)


@pytest.mark.parametrize("name", ["mistral:7b", "openai/gpt-4o", "openai:x", "ft:gpt-4o:org::id"])
def test_the_server_at_the_base_url_gets_a_name_whole(name):
    endpoint = Settings(openai_base_url=OWN).endpoint(name)
    assert (endpoint.model, endpoint.url) == (name, OWN)


def test_a_fine_tuned_models_name_is_not_a_prefix():
    assert Settings(openai_api_key="k").endpoint("ft:gpt-4o:org::id").model == "ft:gpt-4o:org::id"


def test_the_key_for_the_base_url_goes_to_no_other_server():
    providers = {"openai": {"url": "https://api.openai.com/v1"}, "own": {"url": OWN}, "ollama": {}}
    settings = Settings(openai_base_url="http://127.0.0.1:8/v1", openai_api_key="k", providers=providers)
    assert (settings.endpoint("own:m").key, settings.endpoint("ollama:m").key) == ("", "")
    with pytest.raises(InvalidInput, match=r"providers\.openai\.key_env"):
        settings.endpoint("openai:gpt-5")


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434/v1"),
        ("0.0.0.0", "http://127.0.0.1:11434/v1"),
        (":8000", "http://127.0.0.1:8000/v1"),
        ("[::1]", "http://[::1]:11434/v1"),
        ("https://gpu.example/ollama/", "https://gpu.example/ollama/v1"),
    ],
)
def test_ollama_is_found_where_its_own_variable_says(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    endpoint = Settings().endpoint("ollama:qwen3:8b")
    assert (endpoint.url, endpoint.model) == (url, "qwen3:8b")


@pytest.mark.parametrize("path", ["", "/", "/openai/v1/", "/openai/deployments/d/chat?api-version=1"])
def test_azure_takes_its_endpoint_as_the_portal_shows_it(monkeypatch, path):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "k")
    with pytest.raises(InvalidInput, match="AZURE_OPENAI_ENDPOINT is not set"):
        Settings().endpoint("azure:d")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"https://ours.example{path}")
    assert Settings().endpoint("azure:d").url == "https://ours.example/openai/v1"


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"providers": {"own": {}}}, "needs a url"),
        ({"providers": {"local": {"url": OWN}}}, "reserved"),
        ({"providers": {"own": {"url": "localhost"}}}, "should look like"),
        ({"providers": {"groq": {"body": {"tools": []}}}}, "sets tools itself"),
        ({"openai_body": {"stream": True}}, "sets stream itself"),
        ({"bodies": {"writer": {"messages": []}}}, "sets messages itself"),
    ],
)
def test_a_wrong_provider_or_body_is_refused(given, said):
    with pytest.raises(InvalidInput, match=said):
        Settings(**given)


def test_body_fields_from_the_environment_keep_their_types(monkeypatch):
    monkeypatch.setenv("BATON_OPENAI_BODY__ENABLE_THINKING", "false")
    monkeypatch.setenv("BATON_PROVIDERS__OLLAMA__BODY", json.dumps({"seed": 1, "user": "2"}))
    monkeypatch.setenv("BATON_BODIES__WRITER__TOP_K", "20")
    monkeypatch.setenv("BATON_BODIES__WRITER__REASONING__EFFORT", "low")
    settings = Settings(openai_base_url=OWN)
    assert settings.endpoint("qwen3").body == {"enable_thinking": False}
    assert settings.endpoint("ollama:m").body == {"seed": 1, "user": "2"}
    assert settings.bodies == {"writer": {"top_k": 20, "reasoning": {"effort": "low"}}}


@pytest.mark.parametrize(
    "name",
    [
        "openai:gpt-5-mini",
        "azure:gpt-4o",
        "anthropic:claude-sonnet-4-5",
        "gemini:gemini-2.5-flash",
        "gemini:models/gemini-2.5-flash",
        "mistral:mistral-large-latest",
        "groq:llama-3.3-70b-versatile",
        "deepseek:deepseek-chat",
        "openrouter:openai/gpt-4o",
    ],
)
def test_a_name_with_a_prefix_has_its_list_price(name):
    assert Settings().cost(name, 1000, 1000) > 0


def test_each_agent_can_have_its_own_server_key_and_body_fields(open_desk, model, site, monkeypatch):
    with ModelServer(key="gemini-key-0123456789", model="flash") as other:
        monkeypatch.setenv("GEMINI_API_KEY", other.key)
        model.fallback = other.fallback = behave
        desk = open_desk(
            **model.settings(),
            openai_body={"seed": 1},
            models={"writer": "gemini:flash"},
            providers={"gemini": {"url": other.url, "body": {"seed": 2, "top_p": 1}}},
            bodies={"gemini:flash": {"top_p": 0.5}, "approver": {"seed": 3}},
        )
        assert desk.draft(desk.identify(), site.url).drafts[0].model == "gemini:flash"
    assert [request.body["seed"] for request in model.requests] == [1, 1, 3]
    assert [(request.body["seed"], request.body["top_p"]) for request in other.requests] == [(2, 0.5)]
