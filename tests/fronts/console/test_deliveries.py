import pytest

from baton.errors import AlreadySent, InvalidInput
from baton.fronts.console import deliveries
from tests.support.drivers.console import Visitor, parsed
from tests.support.mail_server import MailServer
from tests.support.server import served


@pytest.fixture
def mail(tmp_path):
    with MailServer(tmp_path) as mail:
        yield mail


@pytest.fixture
def server(mail):
    with served(worker=False, **mail.settings(retry_seconds=1_800)) as server:
        yield server


def approved(server, mail, **faults):
    mail.faults.update(faults)
    return server.desk.approve(server.user("reviewer"), server.pending().ref)


def test_lately_starts_with_the_mail_that_has_just_gone_and_is_paged(database, server, monkeypatch):
    monkeypatch.setattr(deliveries, "LISTED", 2)
    reviewer, visitor = server.user("reviewer"), Visitor(server, "reviewer")
    oldest, never_tried, *newer = [server.pending(to=f"p{n}@c{n}.example").ref for n in range(5)]
    for ref in newer:
        server.desk.approve(reviewer, ref)
    server.desk.pause(reviewer)
    server.desk.withdraw(reviewer, server.desk.approve(reviewer, never_tried).ref)
    server.desk.lift_pause(reviewer)
    server.desk.approve(reviewer, oldest)

    pages = [visitor.page("/deliveries")]
    while older := pages[-1].select_one(".pager a"):
        pages.append(visitor.page(older["href"]))
    listed = [[ref.text for ref in page.select("#ended .ref")] for page in pages]
    assert listed == [[oldest, never_tried], [newer[2], newer[1]], [newer[0]]]


def test_a_failed_delivery_says_whether_and_when_baton_tries_again(server, mail):
    passing, final = approved(server, mail, body="451 Try later"), approved(server, mail, body="554 No")
    visitor = Visitor(server, "reviewer")
    page = visitor.page("/deliveries")
    for said in (page.select_one("#moving"), visitor.page(f"/review/{passing.ref}").select_one(".next-try")):
        assert "Baton will try again by itself in" in said.text
        assert said.select("time")[-1]["datetime"] == passing.delivery.retry_at.isoformat()
    for said in (page.select_one(".stuck"), visitor.page(f"/review/{final.ref}").select_one(".next-try")):
        assert "will not try again by itself" in said.text


def test_an_uncertain_delivery_gives_the_time_and_the_message_id_that_the_server_got(server, mail):
    draft, visitor = approved(server, mail, accepted="cut"), Visitor(server, "reviewer")
    for path in ("/deliveries", f"/review/{draft.ref}"):
        facts = visitor.page(path).select_one(".attempts")
        assert facts.code.text == mail.received[0].message["Message-ID"]
        assert f"{draft.delivery.tried_at:%Y-%m-%d %H:%M:%S} UTC" in facts.text


def test_mail_that_was_left_unsent_can_be_reopened_and_then_goes_once(server, mail):
    ref, reviewer = approved(server, mail, body="554 No").ref, server.user("reviewer")
    with pytest.raises(InvalidInput, match="changes nothing"):
        server.desk.reopen(reviewer, ref)
    visitor = Visitor(server, "reviewer")
    left = parsed(visitor.submit(f"/deliveries/{ref}", "/deliveries", outcome="not-sent"))
    assert "Reopen for review" in visitor.page(f"/review/{ref}").text

    again = visitor.submit(left.select_one(".way-on")["action"], "/deliveries").url.path.rpartition("/")[2]
    assert (server.desk.show(reviewer, again).status, mail.received) == ("pending", [])
    server.desk.approve(reviewer, again)
    with pytest.raises(AlreadySent):
        server.desk.reopen(reviewer, again)
    assert len(mail.received) == 1


def test_a_held_sender_is_shown_once_and_each_of_its_drafts_has_the_next_try(database, tmp_path):
    with (
        MailServer(tmp_path, log_in=True) as mail,
        served(worker=False, smtp_url=f"smtp://127.0.0.1:{mail.port}") as server,
    ):
        held = [approved(server, mail), approved(server, mail)]
        (report,) = server.desk.deliveries(server.user("reviewer"), only="held")
        assert {draft.delivery.retry_at for draft in held} == {report.account_fault.retry_at}
        assert len(Visitor(server, "reviewer").page("/deliveries").select(".stuck")) == 1


def test_a_reviewer_lifts_a_pause_and_an_operator_cannot(server, mail):
    server.desk.pause(server.user("operator"))
    ref, visitor = approved(server, mail).ref, Visitor(server, "reviewer")
    assert visitor.page(f"/review/{ref}").select_one(".standing a")["href"] == "/deliveries"
    operator = Visitor(server, "operator")
    said = operator.page(f"/review/{ref}").select_one(".standing")
    assert ("A reviewer can lift it" in said.text, said.a) == (True, None)
    lift = visitor.page("/deliveries").select_one(".way-on")["action"]
    assert operator.submit(lift, "/review").status_code == 403
    assert server.desk.paused(server.user("reviewer")).paused

    assert "Lift the pause" not in visitor.submit(lift, "/deliveries").text
    assert not server.desk.paused(server.user("reviewer")).paused
