import pytest
from genai_prices import Usage, calc_price

from baton import Settings
from baton.errors import InvalidInput

OWN = "http://127.0.0.1:1/v1"


def listed(model, provider, **cached):
    usage = Usage(input_tokens=1000, output_tokens=100, **cached)
    return float(calc_price(usage, model, provider_id=provider).total_price)


@pytest.mark.parametrize(
    ("url", "model", "known_as"),
    [
        (None, "gpt-4o-mini", ("gpt-4o-mini", "openai")),
        ("https://api.deepseek.com/v1", "deepseek-chat", ("deepseek-chat", "deepseek")),
        (OWN, "gpt-4o-mini", ("gpt-4o-mini", "openai")),
        (OWN, "openai/gpt-4o-mini-2024-07-18", ("gpt-4o-mini", "openai")),
        ("https://gateway.example/v1", "claude-sonnet-4-5-20250929", ("claude-sonnet-4-5", "anthropic")),
    ],
)
def test_a_vendors_model_has_its_list_price(url, model, known_as):
    assert Settings(openai_base_url=url).cost(model, 1000, 100) == listed(*known_as) > 0


@pytest.mark.parametrize(
    "model", ["gpt-oss-20b", "mistral-7b", "deepseek-chat", "claude-sonnet-4-5-distilled"]
)
def test_a_model_that_ones_own_server_may_run_has_no_price(model):
    assert Settings(openai_base_url=OWN).cost(model, 1000, 100) is None


def test_cached_input_is_cheaper():
    cost = Settings().cost("gpt-4o-mini", 1000, 100, 800)
    assert cost == listed("gpt-4o-mini", "openai", cache_read_tokens=800) < listed("gpt-4o-mini", "openai")


@pytest.mark.parametrize(("cached", "cost"), [({}, 0.004), ({"cached_input": 0}, 0.003)])
def test_a_price_in_the_settings_wins(cached, cost):
    settings = Settings(prices={"gpt-4o-mini": {"input": 2, "output": 20, **cached}})
    assert settings.cost("gpt-4o-mini", 1000, 100, 500) == pytest.approx(cost)


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("TURN_TOKENS", "5", r"is limits\.tokens"),
        ("DAY_USD", "nan", "day_usd"),
        ("DAY_TOKENS", "-1", "day_tokens"),
    ],
)
def test_a_wrong_budget_is_named(monkeypatch, name, value, said):
    monkeypatch.setenv(f"BATON_BUDGETS__{name}", value)
    with pytest.raises(InvalidInput, match=said):
        Settings()
