import pytest

from baton import InvalidInput, Settings
from baton.fronts.web.errors import TooManyRequests
from baton.fronts.web.limits import RateLimiter
from tests.support.server import served
from tests.support.streams import start

ORIGIN = "https://app.waymark.example"


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_is_taken_up_to_the_limit_and_no_further(chunked):
    with served(worker=False, server={"max_body_bytes": 1_000}) as server:
        operator = server.client("operator")
        url = f"/api/conversations/{start(operator)}/messages"

        def send(size):
            body = b'{"text": "Hello"}'.ljust(size)
            content = iter([body[:600], body[600:]]) if chunked else body
            return operator.post(url, content=content, headers={"Content-Type": "application/json"})

        assert send(1_000).status_code == 202
        refused = send(1_001)
    assert (refused.status_code, refused.json()["error"]["code"]) == (413, "too_large")
    assert "1,000 bytes" in refused.text


def test_each_user_has_a_rate_of_their_own_behind_one_front():
    with served(worker=False, server={"requests_per_minute": 3}) as server:
        front = server.client("front")

        def ask(name):
            return front.get("/api/drafts", headers={"X-Baton-User-Email": server.email(name)})

        assert [ask("operator").status_code for _ in range(4)] == [200, 200, 200, 429]
        assert ask("reviewer").status_code == 200
        refused = server.client("operator").get("/api/drafts")
        assert front.get("/healthz").status_code == 200
    assert refused.json()["error"]["code"] == "rate_limited"
    assert 0 < int(refused.headers["Retry-After"]) <= 20


def test_a_client_that_keeps_failing_is_held_off_but_not_those_who_were_already_in():
    with served(worker=False, server={"failed_sign_ins_per_minute": 2}) as server:
        operator, guess = server.client("operator"), {"Authorization": "Bearer wrong"}
        assert operator.get("/api/drafts").status_code == 200
        assert [operator.get("/api/drafts", headers=guess).status_code for _ in range(3)] == [401, 401, 429]
        assert server.client("reviewer").get("/api/drafts").status_code == 429
        assert operator.get("/api/drafts").status_code == 200
        another_client = guess | {"X-Forwarded-For": "192.0.2.7"}
        assert operator.get("/api/drafts", headers=another_client).status_code == 401


def test_an_allowance_comes_back_evenly_and_is_not_saved_up():
    now = 0
    rate = RateLimiter(6, "Too many.", lambda: now)

    def allowed():
        for count in range(100):
            try:
                rate.require("key")
            except TooManyRequests:
                return count
            rate.spend("key")
        return None

    assert allowed() == 6
    now = 25
    assert allowed() == 2
    now = 9_000
    assert allowed() == 6


def preflight(client, origin):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    return client.options("/api/conversations", headers={"Origin": origin, **asking}).headers


def test_no_other_origin_is_allowed_by_default(operator):
    assert "Access-Control-Allow-Origin" not in preflight(operator, ORIGIN)
    assert (
        "Access-Control-Allow-Origin" not in operator.get("/api/drafts", headers={"Origin": ORIGIN}).headers
    )


def test_a_configured_origin_is_allowed_without_cookies_and_can_read_refusals(monkeypatch):
    monkeypatch.setenv("BATON_SERVER__CORS_ORIGINS", f"{ORIGIN},http://localhost:3000")
    with served(worker=False) as server:
        stranger = server.client()
        assert preflight(stranger, ORIGIN)["Access-Control-Allow-Origin"] == ORIGIN
        assert "Access-Control-Allow-Origin" not in preflight(stranger, "https://other.example")
        refused = stranger.get("/api/drafts", headers={"Origin": ORIGIN})
    assert (refused.status_code, refused.headers["Access-Control-Allow-Origin"]) == (401, ORIGIN)
    assert "Access-Control-Allow-Credentials" not in refused.headers


def test_an_origin_that_could_never_match_is_a_wrong_setting():
    with pytest.raises(InvalidInput, match="cors_origins"):
        Settings(server={"cors_origins": [f"{ORIGIN}/"]})
