from email import message_from_bytes, policy

import pytest
from bs4 import BeautifulSoup

from tests.support.script import TO
from tests.support.server import served

PUBLIC = "https://baton.waymark.example"
ONE_CLICK = {"List-Unsubscribe": "One-Click"}


@pytest.fixture
def server():
    with served(worker=False, public_url=PUBLIC) as server:
        yield server


@pytest.fixture
def path(server):
    """That of the link in a message which has been sent."""
    server.desk.approve(server.user("reviewer"), server.pending().ref)
    message = message_from_bytes(server.outbox()[0].read_bytes(), policy=policy.default)
    assert message["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    return message["List-Unsubscribe"].partition(f"<{PUBLIC}")[2].partition(">")[0]


def suppressed(server):
    return [suppression.entry for suppression in server.desk.suppressions(server.user("admin"))]


def test_health_needs_no_token(server):
    assert server.client().get("/healthz").json() == {"status": "ok"}
    assert server.client().head("/healthz").status_code == 200


def test_opening_an_unsubscribe_link_only_asks(server, path):
    page = server.client().get(path)
    assert BeautifulSoup(page.text, "html.parser").select("form[method=post] button")
    assert TO not in page.text
    assert suppressed(server) == []


@pytest.mark.parametrize("body", [{"data": ONE_CLICK}, {"files": {"List-Unsubscribe": (None, "One-Click")}}])
def test_one_click_unsubscribes_and_stops_a_waiting_draft(server, path, reviewer, body):
    waiting = server.pending()
    assert [server.client().post(path, **body).status_code for _ in range(2)] == [200, 200]
    assert suppressed(server) == [TO]
    decided = reviewer.post(f"/api/drafts/{waiting.ref}/decision", json={"verdict": "approve"})
    assert (decided.json()["delivery"]["state"], len(server.outbox())) == ("cancelled", 1)


def test_an_altered_link_unsubscribes_nobody(server, path):
    altered = path[:-1] + ("1" if path.endswith("0") else "0")
    for answer in (server.client().get(altered), server.client().post(altered, data=ONE_CLICK)):
        assert (answer.status_code, "not valid" in answer.text) == (404, True)
    assert suppressed(server) == []


def test_the_reference_shows_every_route_and_loads_nothing(server):
    spec, answer = server.client().get("/openapi.json").json(), server.client().get("/docs")
    page = BeautifulSoup(answer.text, "html.parser")
    headings = {heading.text for heading in page.select("h3 code")}
    assert headings == {
        f"{method.upper()} {path}" for path in spec["paths"] for method in spec["paths"][path]
    }
    assert page.select("script, link, [src]") == []
    assert all(page.find(id=link["href"][1:]) for link in page.select("a[href^='#']"))
    refusal = spec["paths"]["/api/conversations/{id}/events"]["get"]["responses"]["401"]
    assert list(refusal["content"]) == ["application/json"]
    assert not [name for name in spec["components"]["schemas"] if "__" in name or "Validation" in name]
