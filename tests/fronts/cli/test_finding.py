from tests.support import commands
from tests.support.script import pending
from tests.support.team import hire


def test_the_inbox_is_searched_counts_approvals_and_points_to_other_statuses(open_desk):
    desk = open_desk(review={"approvals": 2})
    user, bo = desk.identify(), hire(desk, "bo", "reviewer")
    acme, other = pending(desk, user, "a@one.example", company="Ácme"), pending(desk, user)
    desk.approve(bo, acme.ref)
    desk.reject(bo, other.ref)
    assert [draft["ref"] for draft in commands.run_json("inbox", "--search", "ACME")] == [acme.ref]
    assert "1 of 2" in commands.run("inbox", "--company", "acme").stdout
    assert "--status all" in commands.run("inbox", "--person", "hello@").stdout
