import pytest
from sqlalchemy import event

from baton.persistence import usage
from baton.persistence.usage import Amount, Scope
from baton.records import now
from tests.support import model_replies
from tests.support.load import in_two_processes, start_batch
from tests.support.model_server import too_long
from tests.support.script import behave

DOLLAR_A_TOKEN = {"scripted-model": {"input": 1e6, "output": 1e6}}


@pytest.fixture
def draft(open_desk, model, site):
    """Drafts at a desk with these settings, which is then `draft.desk`."""
    model.fallback = behave

    def draft(**settings):
        draft.desk = desk = open_desk(**model.settings(), **settings)
        return desk.draft(desk.identify(), site.url, fresh=True)

    return draft


def tokens(usage):
    return usage.input_tokens + usage.output_tokens


def report_usage(monkeypatch, usage):
    completion = model_replies.completion
    monkeypatch.setattr(model_replies, "completion", lambda *given: completion(*given) | {"usage": usage})


@pytest.mark.parametrize("setting", ["turn_usd", "day_usd", "day_tokens"])
def test_a_retry_is_counted_and_refused_past_a_budget(draft, model, setting):
    model.script(too_long())
    turn = draft(budgets={setting: 5}, prices=DOLLAR_A_TOKEN)
    assert (turn.error.code, turn.usage.calls, len(model.requests)) == ("budget", 1, 1)
    assert f"budgets.{setting}" in turn.error.message
    assert f"{tokens(turn.usage):,}" in turn.error.message


def test_a_budget_counts_what_was_spent_while_none_was_set(database, draft, model):
    spent = tokens(draft(budgets={"day_tokens": 1_000_000}).usage) + tokens(draft().usage)
    model.requests.clear()
    turn = draft(budgets={"day_tokens": spent})
    assert (turn.error.code, model.requests) == ("budget", [])
    assert f"{spent:,} tokens spent" in turn.error.message


@pytest.mark.durable
def test_a_raised_budget_lets_the_turn_go_on_and_nothing_is_counted_twice(draft, open_desk, model):
    failed = draft(budgets={"day_tokens": 5})
    desk = open_desk(**model.settings(), budgets={"day_tokens": 1_000_000})
    user = desk.identify()
    (turn,) = desk.resume(user).turns
    assert (turn.id, len(turn.drafts), len(model.requests)) == (failed.id, 1, 4)
    assert desk.usage(user).budgets[0].spent == tokens(turn.usage)


@pytest.mark.durable
def test_the_rest_of_a_batch_fails_without_fetching_and_chat_goes_on(open_desk, model, site):
    model.fallback = behave
    desk = open_desk(**model.settings(), budgets={"batch_tokens": 5}, workers={"batch_turns": 1})
    user = desk.identify()
    queued = start_batch(desk, user, [f"{site.url}/", f"{site.url}/services", f"{site.url}/more"])
    assert [desk.wait(user, turn).error.code for turn in queued] == ["budget"] * 3
    assert (len(site.requests), len(model.requests)) == (1, 1)
    assert desk.usage(user, batch="b1").budgets[0].left == 0
    assert desk.draft(user, site.url).drafts


@pytest.mark.slow
def test_32_turns_in_two_processes_overrun_a_budget_by_one_call_at_most(database, open_desk, model, site):
    model.fallback, budget = behave, 6_000
    desk = open_desk()
    environment = model.environment() | {"BATON_BUDGETS__DAY_TOKENS": str(budget)}
    _, endings = in_two_processes([site.url] * 32, environment)
    assert len(endings) == 32
    assert set(endings) <= {"budget", "drafted"}
    used = desk.usage(desk.identify(), "agent")
    largest = max(tokens(share) / share.calls for share in used.by["agent"])
    assert used.total.calls == len(model.requests)
    assert budget <= tokens(used.total) < budget + largest


def test_a_reservation_ends_when_it_expires_or_its_turn_is_taken_over(database, open_desk):
    scope = Scope.of_day(now().date())
    with open_desk()._store.write() as session:
        usage.reserve(session, scope, "killed", Amount(1), seconds=-1)
        usage.reserve(session, scope, "taken", Amount(20), seconds=600)
        usage.reserve(session, scope, "alive", Amount(300), seconds=600)
        assert usage.reserved(session, scope, "new") == Amount(320)
        assert usage.reserved(session, scope, "taken") == Amount(300)
        assert usage.reserved(session, scope, "new") == Amount(300)


def test_a_budget_in_dollars_is_refused_if_any_agents_model_has_no_price(draft, model):
    turn = draft(budgets={"day_usd": 5}, prices=DOLLAR_A_TOKEN, models={"approver": "mystery"})
    assert (turn.error.code, model.requests) == ("budget", [])
    assert '[prices."mystery"]' in turn.error.message


def test_cached_tokens_that_a_server_reports_are_priced_as_such(draft, monkeypatch):
    usage = {"prompt_tokens": 10, "completion_tokens": 1, "total_tokens": 11}
    report_usage(monkeypatch, usage | {"prompt_tokens_details": {"cached_tokens": 8}})
    turn = draft(prices={"scripted-model": {"input": 1e6, "output": 1e6, "cached_input": 0}})
    assert turn.usage.cost_usd == turn.usage.calls * 3
    total = draft.desk.usage(draft.desk.identify()).total
    assert (total.cached_tokens, total.cost_usd) == (turn.usage.calls * 8, turn.usage.cost_usd)


def test_a_server_that_reports_no_usage_is_charged_the_reservation(draft, model, monkeypatch):
    report_usage(monkeypatch, None)
    turn = draft(budgets={"day_tokens": 5}, prices=DOLLAR_A_TOKEN)
    assert (turn.error.code, turn.usage.cost_usd, len(model.requests)) == ("budget", None, 1)


def test_without_budgets_their_table_is_never_touched(desk, user, model, site):
    model.fallback, statements = behave, []
    event.listen(desk._store._reader, "before_cursor_execute", lambda *given: statements.append(given[2]))
    assert desk.draft(user, site.url).drafts
    assert statements
    assert not [text for text in statements if "baton_spending" in text]
