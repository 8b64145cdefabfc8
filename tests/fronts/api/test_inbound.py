import re

from baton.delivery.inbound.parsing import MAX_BYTES
from tests.support.incoming import OPT_OUT, QUESTION, reply

WITHOUT_A_TOKEN = ("/health", "/ready", "/unsubscribe", "/docs")


def test_a_provider_posts_raw_mail_with_a_token_that_can_do_nothing_else(server, operator, reviewer):
    sent = server.desk.approve(server.user("reviewer"), server.pending().ref)
    server.add_user("provider", "inbound")
    provider, raw = server.client("provider"), reply(sent, OPT_OUT)

    refused = [client.post("/api/inbound", content=raw) for client in (server.client(), operator, reviewer)]
    assert [one.status_code for one in refused] == [401, 403, 403]
    first, again = (provider.post("/api/inbound", content=raw).json() for _ in range(2))
    assert (first["kind"], first["ref"], first["duplicate"]) == ("opt_out", sent.ref, False)
    assert again == first | {"duplicate": True}
    large = provider.post("/api/inbound", content=reply(sent, QUESTION + "\nAnd so on." * (MAX_BYTES // 9)))
    assert "in part" in large.json()["note"]
    assert provider.post("/api/inbound").status_code == 422
    assert provider.post("/api/inbound", json={"raw": raw.decode()}).status_code == 422

    answers = {
        (method, path): provider.request(method, re.sub(r"{\w+}", "x", path)).status_code
        for path, methods in provider.get("/openapi.json").json()["paths"].items()
        for method in methods
        if path != "/api/inbound" and not any(part in path for part in WITHOUT_A_TOKEN)
    }
    assert len(answers) > 10
    assert answers == dict.fromkeys(answers, 403)
    assert provider.get("/inbox").status_code != 200
