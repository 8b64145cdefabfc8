import re
import time

import jwt
import pytest

from baton import InvalidInput, Settings
from tests.support.server import served

SECRET = "a signing secret of thirty-two or more characters"
REVIEWER = "reviewer@waymark.example"


def approve(server, name, headers):
    url = f"/api/drafts/{server.pending().ref}/decision"
    return server.client(name).post(url, json={"verdict": "approve"}, headers=headers)


def decided_by(response):
    return [(decision["reviewer"], decision["auth"]) for decision in response.json()["decisions"]]


def signed(secret=SECRET, algorithm="HS256", **changes):
    claims = {"email": REVIEWER, "iss": "open-webui", "exp": time.time() + 300} | changes
    present = {name: value for name, value in claims.items() if value is not None}
    return {"X-OpenWebUI-User-Jwt": jwt.encode(present, secret, algorithm)}


def test_every_api_route_needs_a_token_with_a_role(server):
    stranger, front, draft = server.client(), server.client("front"), server.pending()
    turn = server.desk.timeline(server.user("operator"), draft.conversation)[0].turn
    bodies = {"messages": {"text": "Hello"}, "decision": {"verdict": "approve"}}
    bodies |= {path: {"address": draft.to} for path in ("answers", "follow-ups")}
    bodies |= {path: {"rows": [{"email": draft.to}]} for path in ("batches", "preview")}
    bodies |= {"jobs": {"source": server.site}, "drafts": {"subject": "Hello", "body": "Hello"}}
    bodies |= {"suppressions": {"entries": [draft.to]}, "remove": {"entry": draft.to}}
    bodies |= {"revise": {"note": "Shorter."}, "preferences": {"text": "Be brief."}}
    bodies |= {"deliveries": {"outcome": "sent", "attempt": 1}, "received": {"outcome": "read"}}
    ids = {"drafts": draft.ref, "turns": turn, "received": "1"}
    routes = [
        (
            method,
            re.sub("{.*?}", ids.get(path.split("/")[2], draft.conversation), path.replace("{number}", "1")),
        )
        for path, methods in stranger.get("/openapi.json").json()["paths"].items()
        for method in methods
        if path.startswith("/api/")
    ]
    assert len(routes) >= 10
    for method, path in routes:
        body = bodies.get(path.split("/")[2 if path.endswith("/resolve") else -1], {})
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Basic d3Jvbmc="}):
            answer = stranger.request(method, path, json=body, headers=headers)
            assert (answer.status_code, answer.headers["WWW-Authenticate"]) == (401, "Bearer"), path
        sent = {"content": b"Subject: Hello\n\nHello"} if path == "/api/inbound" else {"json": body}
        sent["params"] = {"action": "reject"} if path.endswith("/reach") else None
        assert front.request(method, path, **sent).status_code == 403, path


@pytest.mark.parametrize("header", ["X-OpenWebUI-User-Email", "X-Baton-User-Email"])
def test_a_front_acts_for_a_registered_user(server, header):
    assert decided_by(approve(server, "front", {header: REVIEWER.upper()})) == [("reviewer", "front:front")]


def test_a_forwarded_identity_counts_for_nothing_else(server):
    server.add_user("gone", "reviewer")
    server.desk.disable_user(server.user("admin"), "gone")
    attempts = [
        (None, {"X-Baton-User-Email": REVIEWER}, 401),
        ("operator", {"X-Baton-User-Email": REVIEWER}, 403),
        ("admin", {"X-OpenWebUI-User-Email": REVIEWER}, 403),
        ("front", {"X-Baton-User-Email": ""}, 403),
        ("front", {"X-Baton-User-Email": "nobody@waymark.example"}, 403),
        ("front", {"X-Baton-User-Email": server.email("gone")}, 401),
        ("front", {"X-Baton-User-Email": server.email("operator"), "X-OpenWebUI-User-Role": "admin"}, 403),
        ("front", {"X-Baton-User-Email": REVIEWER, "X-OpenWebUI-User-Email": server.email("admin")}, 403),
        ("front", signed(), 403),
    ]
    for name, headers, status in attempts:
        assert approve(server, name, headers).status_code == status, headers
    assert server.outbox() == []


def test_a_front_with_a_secret_is_believed_only_when_it_signs():
    forged = [
        {"X-OpenWebUI-User-Email": REVIEWER},
        {"X-Baton-User-Email": REVIEWER},
        {"X-OpenWebUI-User-Jwt": "not.a.token"},
        signed(SECRET.upper()),
        signed(None, "none"),
        signed(exp=time.time() - 120),
        signed(exp=None),
        signed(email=None),
        signed(iss="someone-else"),
    ]
    with served(worker=False, server={"signing_secrets": {"Front": SECRET}}) as server:
        for headers in forged:
            assert approve(server, "front", headers).status_code == 401, headers
        assert server.outbox() == []
        headers = signed() | {"X-OpenWebUI-User-Email": server.email("admin")}
        assert decided_by(approve(server, "front", headers)) == [("reviewer", "front:front")]
        server.add_user("librechat", "front")
        assert approve(server, "librechat", {"X-Baton-User-Email": REVIEWER}).status_code == 200


def test_a_short_signing_secret_is_refused(monkeypatch):
    monkeypatch.setenv("BATON_SERVER__SIGNING_SECRETS__OPENWEBUI", "short")
    with pytest.raises(InvalidInput, match=r"signing_secrets\.openwebui"):
        Settings()
