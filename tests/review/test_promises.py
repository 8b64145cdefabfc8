"""Whatever people do, in whatever order: nothing leaves or runs without enough approvals of it, or twice."""

import email
import email.policy
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    Bundle,
    RuleBasedStateMachine,
    initialize,
    invariant,
    multiple,
    rule,
    run_state_machine_as_test,
)

from baton import Refused
from baton.settings.sections import Review
from tests.support.refunds import ledger, ledger_file, pending_call, support
from tests.support.script import outbox, pending
from tests.support.team import age, hire

pytestmark = [pytest.mark.durable, pytest.mark.slow]

NAMES = ["ada", "bo", "cy", "di"]
people = st.sampled_from(NAMES)
policies = st.builds(
    Review, four_eyes=st.booleans(), approvals=st.integers(1, 2), expiry_hours=st.sampled_from([None, 1])
)


def test_no_message_leaves_and_no_call_runs_without_enough_valid_decisions_or_twice(open_desk, database):
    desk = open_desk(**support())
    admin, users = desk.identify(), {name: hire(desk, name, "operator", "reviewer") for name in NAMES}
    fresh, seen = count(), Counter()

    class Office(RuleBasedStateMachine):
        """Keeps its own account of what was done, and holds outbox and ledger against that, not the store."""

        refs = Bundle("refs")

        def __init__(self):
            super().__init__()
            desk.settings.review = Review()
            desk.lift_pause(admin)
            self.versions, self.policy, self.sent = {}, {}, Counter()
            self.approvers, self.barred = defaultdict(set), defaultdict(set)
            self.closed, self.late, self.suppressed = set(), set(), set()

        def opened(self, draft):
            self.closed |= {ref for ref, old in self.versions.items() if old.id == draft.id}
            self.versions[draft.ref], self.policy[draft.ref] = draft, desk.settings.review
            return draft.ref

        @rule(target=refs, who=people, is_call=st.booleans())
        def draft(self, who, is_call):
            if is_call:
                draft = pending_call(desk, users[who], order="A1", amount=next(fresh))
            else:
                draft = pending(desk, users[who], to=f"lead{next(fresh)}@northwind.example")
            self.barred[draft.id].add(who)
            return self.opened(draft)

        @rule(target=refs, ref=refs, who=people, readdress=st.booleans())
        def edit(self, ref, who, readdress):
            change = (
                {"to": f"lead{next(fresh)}@contoso.example"} if readdress else {"subject": f"S{next(fresh)}"}
            )
            if self.versions[ref].call:
                change = {"arguments": {"amount": next(fresh)}}
            with suppress(Refused):
                draft = desk.edit(users[who], ref, **change)
                self.barred[draft.id] |= set() if "subject" in change else {who}
                return self.opened(draft)
            return ref

        @rule(ref=refs, who=st.lists(people, min_size=1, max_size=3))
        def approve(self, ref, who):
            for name in who:
                with suppress(Refused):
                    desk.approve(users[name], ref)
                    self.approvers[ref] |= set() if ref in self.late else {name}

        @initialize(target=refs, who=people)
        def start(self, who):
            """Whatever rules Hypothesis then picks, each run has of each kind one done and one waiting."""
            refs = [self.draft(who, is_call) for is_call in (False, True) * 2]
            for ref in refs[2:]:
                self.approve(ref, NAMES)
            return multiple(*refs)

        @rule(ref=refs, who=people, how=st.sampled_from(["reject", "withdraw"]))
        def stop(self, ref, who, how):
            with suppress(Refused):
                getattr(desk, how)(users[who], ref)
                self.closed.add(ref)

        @rule(policy=policies)
        def change_policy(self, policy):
            desk.settings.review = policy

        @rule()
        def let_time_pass(self):
            age(desk, hours=2)
            self.late |= {ref for ref, policy in self.policy.items() if policy.expiry_hours}

        @rule(ref=refs)
        def suppress(self, ref):
            if to := self.versions[ref].to:
                desk.suppress(admin, [to])
                self.suppressed.add(to)

        @rule(paused=st.booleans())
        def pause_or_send(self, paused):
            (desk.pause if paused else desk.lift_pause)(admin)
            desk._send_due()

        @invariant()
        def what_left_was_approved(self):
            for file in outbox(desk):
                message = email.message_from_bytes(file.read_bytes(), policy=email.policy.strict)
                file.unlink()
                draft = self.versions[file.stem.replace("-", "@")]
                assert (message["To"], message["Subject"]) == (draft.to, draft.subject)
                assert message.get_content().splitlines() == draft.body.splitlines()
                self.was_approved(draft)

        @invariant()
        def what_ran_was_approved(self):
            for given in ledger():
                (draft,) = (one for one in self.versions.values() if one.call and one.call.arguments == given)
                self.was_approved(draft)
            ledger_file().unlink(missing_ok=True)

        def was_approved(self, draft):
            policy = self.policy[draft.ref]
            valid = self.approvers[draft.ref] - (self.barred[draft.id] if policy.four_eyes else set())
            assert len(valid) >= policy.approvals
            assert draft.ref not in self.closed
            assert draft.to not in self.suppressed
            self.sent[draft.id] += 1
            assert self.sent[draft.id] == 1
            seen[draft.action] += 1

        def teardown(self):
            for draft in self.versions.values():
                with suppress(Refused):
                    desk.withdraw(admin, draft.ref)

    run_state_machine_as_test(Office, settings=settings(max_examples=20, stateful_step_count=25))
    assert min(seen["email"], seen["tool"]) >= 15
