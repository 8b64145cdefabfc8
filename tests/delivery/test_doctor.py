from tests.support.commands import run_json
from tests.support.mcp import child_command
from tests.support.script import SENDER, TO, behave


def failures(desk):
    return {found.check: found.detail for found in desk.doctor(desk.identify()) if not found.ok}


def test_a_sound_set_up_passes_and_sends_no_mail(open_desk, serve_mail, model):
    server = serve_mail("smtps", log_in=True)
    model.fallback = behave
    assert failures(open_desk(**server.settings(), **model.settings())) == {}
    assert (server.log_ins, server.received) == (["PLAIN"], [])


def test_each_fault_is_named_with_its_fix(open_desk, serve_mail):
    server = serve_mail(log_in=True)
    senders = {
        "good": SENDER | {"smtp_url": server.url},
        "wrong": SENDER | {"smtp_url": server.url.replace("ssword", "st")},
        "none": SENDER | {"smtp_url": f"smtp://127.0.0.1:{server.port}"},
    }
    found = failures(open_desk(senders=senders, model="some-model"))
    assert list(found) == ["model some-model", "mail wrong", "mail none"]
    assert "OPENAI_API_KEY" in found["model some-model"]
    assert "Check the user and the password" in found["mail wrong"]
    assert "Authentication required" in found["mail none"]


def test_the_command_reports_a_database_that_does_not_open(tmp_path):
    (finding,) = run_json("doctor", env={"BATON_DATABASE_URL": f"sqlite:///{tmp_path}/no/such/file"}, code=1)
    assert (finding["check"], finding["ok"]) == ("database", False)


def test_an_uncertain_delivery_is_noticed_and_resolved_from_the_command_line(desk, server, send):
    server.faults["accepted"] = "cut"
    draft = send(desk)
    assert list(failures(desk)) == ["deliveries"]
    assert [(found["to"], found["needs_person"]) for found in run_json("deliveries")] == [(TO, True)]
    assert run_json("deliveries", draft.ref, "sent")["delivery"]["state"] == "sent"


def test_an_outbox_that_cannot_be_written_is_noticed(open_desk):
    desk = open_desk()
    assert failures(desk) == {}
    desk.settings.outbox.rmdir()
    desk.settings.outbox.touch()
    assert list(failures(desk)) == ["mail default"]


def test_a_transport_is_named_and_not_called(open_desk):
    given = []
    desk = open_desk(transports={"ours": given.append}, mail={"transport": "ours"})
    (mail,) = (found for found in desk.doctor(desk.identify()) if found.check == "mail default")
    assert (mail.ok, "the transport ours" in mail.detail, given) == (True, True, [])


def test_an_mcp_server_that_is_dead_or_lacks_a_tool_is_noticed(open_desk):
    servers = {
        "sound": {"command": child_command(), "tools": ["tool1"]},
        "lacking": {"command": child_command(), "tools": ["tool1", "serch"]},
        "dead": {"command": child_command("crash"), "tools": ["tool1"]},
    }
    found = failures(open_desk(mcp=servers))
    assert list(found) == ["mcp lacking", "mcp dead"]
    assert "no tool named serch." in found["mcp lacking"]
    assert "has stopped" in found["mcp dead"]
