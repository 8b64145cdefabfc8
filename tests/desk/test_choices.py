import pytest

from baton import Refused
from tests.support.script import pending
from tests.support.team import hire


@pytest.mark.parametrize("review", [{}, {"four_eyes": True}, {"approvals": 2}])
def test_approval_is_offered_to_exactly_those_whose_approval_would_count(open_desk, review):
    desk = open_desk()
    local, operator = desk.identify(), hire(desk, "ola", "operator")
    author, other = hire(desk, "ada", "operator", "reviewer"), hire(desk, "rui", "reviewer")
    cases = [(user, pending(desk, author).ref) for user in (local, author, other)]
    cases.append((operator, pending(desk, operator).ref))

    # The drafts are older than the policy, which applies to them all the same.
    desk = open_desk(review=review)
    for user, ref in cases:
        offered = desk.choices(user, ref)
        if offered.may_approve:
            assert desk.approve(user, ref).decisions
            assert desk.choices(user, ref).verdicts == []
        else:
            assert offered.why_not
            with pytest.raises(Refused):
                desk.approve(user, ref)
