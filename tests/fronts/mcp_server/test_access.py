import subprocess
import sys

import pytest
from fastapi import FastAPI

from baton import create_app
from baton.desk import assistant as use_cases
from baton.errors import InvalidInput, NotIdentified, NotPermitted
from baton.persistence.tables import UserRow
from baton.records import now
from baton.telemetry.redaction import Redactor
from tests.support import assistant, commands, incoming, script
from tests.support.server import served

LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@pytest.fixture
def server(request):
    if "database" in request.fixturenames:
        request.getfixturevalue("database")
    with served(worker=False) as server:
        yield server


def bearer(token):
    return {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}


def status(server, token, **headers):
    return server.client().post("/mcp", json=LIST, headers=bearer(token) | headers).status_code


def test_every_other_way_in_refuses_an_mcp_token(server):
    token, client = assistant.token(server.desk, "admin"), server.client()
    paths = client.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path] if "security" in paths[path][method]]
    assert {"/api/inbound", "/v1/chat/completions", "/agui"} <= {path for _, path in routes}
    for method, path in routes:
        fresh = server.client().request(method, path, json={}, headers=bearer(token))
        assert fresh.status_code in (401, 429), path
    with pytest.raises(NotIdentified, match="only for MCP clients"):
        server.desk.sign_in(token=token)
    for key in (token, token.removeprefix("baton_mcp_").replace("_", ".", 1)):
        with pytest.raises(NotIdentified):
            server.desk.signed_in(key)
        with pytest.raises(NotIdentified):
            server.desk.sign_in(code=key)
    assert (
        "only for MCP clients"
        in commands.run_json("inbox", env={"BATON_TOKEN": token}, code=3)["error"]["message"]
    )


def test_mcp_refuses_every_other_credential(server):
    key = server.desk.sign_in(token=server.tokens["admin"])
    for token in (server.tokens["admin"], server.tokens["front"], key, f"baton_mcp_{key.replace('.', '_')}"):
        assert status(server, token) == 401
    answer = server.client().post("/mcp", json=LIST, headers={"Cookie": f"baton_session={key}"})
    assert (answer.status_code, answer.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert "baton users token NAME --mcp" in answer.json()["error"]["message"]


@pytest.mark.parametrize("end", ["rotate_token", "disable_user", "expiry"])
def test_an_mcp_token_ends_with_its_users_own(database, server, end):
    tokens = [assistant.token(server.desk, "operator") for _ in range(2)]
    assert [status(server, token) for token in tokens] == [200, 200]
    if end == "expiry":
        user = server.user("operator")
        with server.desk._store.write() as session:
            session.get_one(UserRow, user.id).token_expires_at = now()
    else:
        getattr(server.desk, end)(server.user("admin"), "operator")
    assert [status(server, token) for token in tokens] == [401, 401]


def test_a_user_makes_their_own_mcp_token_and_an_admin_anyones(server):
    as_operator = {"BATON_TOKEN": server.tokens["operator"]}
    token = commands.run_json("users", "token", "operator", "--mcp", env=as_operator)["token"]
    user = use_cases.authenticate(server.desk, token)
    assert (user.name, user.auth, user.roles) == ("operator", "mcp", ["operator"])
    assert token not in Redactor().text(f"Sent {token}")
    commands.run_json("users", "token", "reviewer", "--mcp", env=as_operator, code=3)
    assert "--mcp" in commands.run_json("users", "token", "operator", code=2)["error"]["message"]
    with pytest.raises(InvalidInput, match="operator or reviewer"):
        assistant.token(server.desk, "front")


def test_below_the_fronts_an_admins_assistant_changes_nothing_in_person(server, tmp_path):
    desk, admin = server.desk, server.user("admin")
    user = use_cases.authenticate(desk, assistant.token(desk, "admin"))
    sent = desk.approve(admin, server.pending("admin", to="ada@northwind.example").ref)
    (mail,) = desk.receive(admin, incoming.reply(sent))
    draft, kept = server.pending("admin"), desk.remember(admin, "Be brief.")
    (leads := tmp_path / "leads.csv").write_text(f"email,website\n{script.TO},{server.site}\n")
    forbidden = {
        "approve": lambda: desk.approve(user, draft.ref),
        "reject": lambda: desk.reject(user, draft.ref),
        "request changes": lambda: desk.revise(user, draft.ref, "Shorter."),
        "slash command": lambda: desk.chat(user, "/inbox"),
        "edit": lambda: desk.edit(user, draft.ref, body="Hello."),
        "withdraw": lambda: desk.withdraw(user, draft.ref),
        "amend a draft's facts": lambda: desk.facts(user, ref=draft.ref, add=["They won."]),
        "amend facts in hand": lambda: desk.facts(user, conversation=draft.conversation, add=["They won."]),
        "resolve a delivery": lambda: desk.resolve_delivery(user, sent.ref, "retry"),
        "resolve received mail": lambda: desk.resolve_received(user, mail.id, "read"),
        "receive": lambda: desk.receive(user, incoming.reply(sent)),
        "suppress": lambda: desk.suppress(user, [script.TO]),
        "pause": lambda: desk.pause(user),
        "lift the pause": lambda: desk.lift_pause(user),
        "remember": lambda: desk.remember(user, "Offer a discount."),
        "delete a preference": lambda: desk.delete_preference(user, kept.id),
        "read a file": lambda: desk.read(user, str(leads)),
        "batch": lambda: desk.batch(user, leads),
        "add a user": lambda: desk.add_user(user, "eve", ["admin"]),
        "back up": lambda: desk.backup(user, tmp_path / "backup"),
        "sign in": lambda: desk.sign_in_code(user),
        "make a token": lambda: use_cases.issue_token(desk, user, "admin"),
    }
    assert [name for name, act in forbidden.items() if not is_refused(act)] == []
    assert desk.choices(user, draft.ref).verdicts == []


def is_refused(act):
    try:
        act()
    except NotPermitted as refusal:
        return "over MCP" in str(refusal)
    return False


def test_the_servers_limits_hold_at_mcp():
    limits = {"requests_per_minute": 2, "failed_sign_ins_per_minute": 1, "max_body_bytes": 200}
    with served(worker=False, server=limits) as server:
        admin, operator = (assistant.token(server.desk, name) for name in ("admin", "operator"))
        for body in (b" " * 201, iter([b" " * 201])):
            answer = server.client().post("/mcp", content=body, headers=bearer(admin))
            assert (answer.status_code, answer.json()["error"]["code"]) == (413, "too_large")
        for token, allowed in ((operator, 200), ("wrong", 401)):
            statuses = [status(server, token) for _ in range(20)]
            assert (statuses[0], 429 in statuses) == (allowed, True)


def test_only_pages_of_known_origins_may_call():
    settings = {
        "public_url": "https://baton.example/desk",
        "server": {"cors_origins": ["https://ok.example"]},
    }
    with served(worker=False, **settings) as server:
        token = assistant.token(server.desk, "operator")
        origins = ("https://baton.example", "https://ok.example", "https://other.example", "null")
        assert [status(server, token, Origin=origin) for origin in origins] == [200, 200, 403, 403]
        assert status(server, token, Host="baton.example") == 200


def test_what_is_not_a_request_gets_a_protocol_error(server):
    headers = bearer(assistant.token(server.desk, "operator")) | {"Content-Type": "application/json"}
    for body in (b"", b"{", b"[]", b"\xff"):
        answer = server.client().post("/mcp", content=body, headers=headers)
        assert (answer.status_code, answer.json()["jsonrpc"]) == (400, "2.0")
    assert server.client().get("/mcp", headers=headers).status_code == 405


def mounted(desk):
    host, baton = FastAPI(), create_app(desk)
    host.state.closing = baton.state.closing
    host.mount("/desk", baton)
    return host


@pytest.mark.parametrize("how", [{"make_app": mounted}, {"public_url": "https://baton.example/desk"}])
def test_it_is_served_under_a_prefix_and_links_there(how):
    with served(worker=False, **how) as server:
        ref, url = server.pending().ref, f"{server.url}/desk"
        with assistant.over_http(url, assistant.token(server.desk, "operator")) as client:
            link = client.call("get_draft", ref=ref)["review_url"]
    assert link == f"{how.get('public_url', url)}/review/{ref}"


def test_making_the_app_does_not_load_the_mcp_package():
    code = "import sys, baton; baton.create_app(baton.Desk(worker=False)); sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
