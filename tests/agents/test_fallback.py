import pytest

from baton import InvalidInput, Settings
from tests.support.model_server import ModelServer, reasoning, status
from tests.support.script import ask_for, behave, facts, submit, to_researcher

DOWN = status(503, retry_after=0)


@pytest.fixture
def spare(monkeypatch):
    with ModelServer(key="spare-key-0123456789", model="spare-model") as server:
        monkeypatch.setenv("SPARE_KEY", server.key)
        server.fallback = behave
        yield server


@pytest.fixture
def run(open_desk, model, spare, site):
    def run(api="chat", control=None, **settings):
        desk = open_desk(
            **model.settings(api),
            fallback_model="spare:spare-model",
            providers={"spare": {"url": spare.url, "key_env": "SPARE_KEY", "api": api}},
            **settings,
        )
        user = desk.identify()
        turn = desk.draft(user, site.url, control=control)
        calls = [event for event in desk.timeline(user, turn.conversation) if event.type == "llm_call"]
        return turn, [event.data for event in calls]

    return run


@pytest.mark.parametrize(
    "fault", [DOWN, status(429, code="insufficient_quota"), status(429, retry_after=86_400)]
)
def test_the_fall_back_takes_the_rest_of_the_turn_and_the_reply_says_so(run, model, spare, control, fault):
    model.fallback = lambda request: fault
    turn, calls = run(control=control, limits={"model_calls": 4})
    assert (turn.status, turn.drafts[0].model) == ("done", "spare:spare-model")
    assert turn.reply.count("the fall-back model spare:spare-model took over") == 1
    assert len(model.requests) <= 3
    assert (calls[0]["model"], calls[0]["passed_to"]) == (model.model, "spare:spare-model")
    assert [call["instead_of"] for call in calls[1:]] == [model.model] * len(spare.requests)


def test_the_fall_back_is_priced_as_itself(run, model):
    model.__exit__()
    prices = {model.model: {"input": 0, "output": 0}, "spare-model": {"input": 1e6, "output": 0}}
    turn, _ = run(prices=prices)
    assert turn.usage.cost_usd == turn.usage.input_tokens > 0
    assert "could not be reached" in turn.reply


def test_a_budget_in_dollars_needs_the_price_of_the_fall_back(run, model):
    turn, _ = run(prices={model.model: {"input": 1, "output": 1}}, budgets={"turn_usd": 1})
    assert "spare:spare-model is unknown" in turn.error.message


@pytest.mark.parametrize("fault", [status(401), status(404), status(400)])
def test_a_mistake_in_the_settings_is_not_hidden_by_the_fall_back(run, model, spare, fault):
    model.fallback = lambda request: fault
    turn, _ = run()
    assert (turn.status, spare.requests) == ("failed", [])


def test_when_neither_model_answers_both_reasons_are_given(run, model, monkeypatch):
    model.fallback = lambda request: DOWN
    monkeypatch.delenv("SPARE_KEY")
    turn, _ = run()
    assert turn.error.code == "model_server_error"
    assert "HTTP 503" in turn.reply
    assert "Set SPARE_KEY" in turn.reply


def test_the_first_model_is_asked_again_when_the_fall_back_goes_down(run, model, spare):
    model.script(DOWN)
    spare.script(behave, DOWN)
    model.fallback = behave
    turn, calls = run(limits={"retries": 0})
    assert (turn.status, turn.drafts[0].model) == ("done", model.model)
    assert [call["model"] for call in calls].count("spare:spare-model") == 2


def test_one_models_reasoning_and_body_fields_do_not_go_to_the_other(run, model, spare):
    model.script(facts(), [reasoning(), submit(body="")])
    model.fallback = lambda request: DOWN
    turn, _ = run("responses", "graph", bodies={"writer": {"reasoning": {"effort": "low"}}})
    first = spare.requests[0].body
    assert (turn.status, spare.rejected) == ("done", [])
    assert [request.body.get("reasoning") for request in model.requests[:2]] == [None, {"effort": "low"}]
    kinds = [item.get("type") for item in first["input"]]
    assert "function_call" in kinds
    assert "reasoning" not in {*kinds, *first}


@pytest.mark.durable
def test_a_retried_turn_remembers_what_the_fall_back_did(open_desk, model, spare, site):
    providers = {"spare": {"url": spare.url, "key_env": "SPARE_KEY"}}
    desk = open_desk(**model.settings(), fallback_model="spare:spare-model", providers=providers)
    user = desk.identify()
    model.fallback = spare.fallback = lambda request: DOWN
    spare.script(to_researcher(site.url), facts())
    failed = desk.chat(user, ask_for(site))
    spare.fallback, asked = behave, len(model.requests)
    (turn,) = desk.resume(user, [failed.id]).turns
    assert (failed.status, turn.status, len(model.requests)) == ("failed", "done", asked)
    assert "took over" in turn.reply


def test_rules_cannot_be_the_fall_back():
    with pytest.raises(InvalidInput, match="language model"):
        Settings(fallback_model="extractive")
