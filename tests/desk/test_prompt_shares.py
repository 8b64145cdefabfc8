from datetime import timedelta

from baton.persistence import drafts, turns
from baton.records import Request, now
from baton.review import versions
from baton.review.wording import Wording
from tests.support.script import TO, behave, pending
from tests.support.team import hire


def written(desk, user, prompt="p1", model="large", to=TO, **turn):
    ref = pending(desk, user, to).ref
    with desk._store.write() as session:
        version = drafts.find(session, ref)
        version.prompt_hash, version.model = prompt, model
        for name, value in turn.items():
            setattr(version.turn, name, value)
    return ref


def rewritten(desk, user, ref):
    words = Wording(
        subject="Again", text="Hi", claims=[], sender_claims=[], flags=[], model="large", prompt_hash="p2"
    )
    with desk._store.write() as session:
        old = drafts.find(session, ref)
        turn = turns.add(
            session, user, old.draft.conversation_id, Request(text="Shorter"), "handoff", "large"
        )
        return versions.add(
            session, desk.settings, user, old.draft, versions.assignment_of(old), words, turn.id
        ).ref


def counts(desk, user, **filters):
    return {
        (one.prompt_hash, one.model): (
            one.approved_unedited,
            one.edited,
            one.revised,
            one.rejected,
            one.undecided,
        )
        for one in desk.usage(user, **filters).prompts
    }


def test_each_draft_counts_once_by_what_became_of_its_first_text(database, open_desk):
    desk = open_desk(public_url="https://baton.example")
    user = desk.identify()
    plain, readdressed, reopened, edited, revised, rejected, withdrawn, _ = (
        written(desk, user) for _ in range(8)
    )
    desk.approve(user, plain)
    desk.approve(user, desk.edit(user, readdressed, to="jo@northwind.example").ref)
    desk.approve(user, desk.reopen(user, desk.reject(user, reopened).ref).ref)
    desk.approve(user, desk.edit(user, edited, body="Hello, shall we talk?").ref)
    desk.approve(user, rewritten(desk, user, revised))
    desk.reject(user, rejected)
    desk.withdraw(user, withdrawn)
    written(desk, user, model="small")

    assert counts(desk, user) == {("p1", "large"): (3, 1, 1, 1, 2), ("p1", "small"): (0, 0, 0, 0, 1)}
    small, large = desk.usage(user).prompts
    assert (large.decided, large.share, small.share) == (6, 0.5, None)
    assert now() - large.last_written_at < timedelta(hours=1)


def test_forgetting_does_not_make_an_edited_draft_look_unedited(desk, user):
    desk.approve(user, written(desk, user))
    desk.approve(user, desk.edit(user, written(desk, user), subject="Another").ref)
    desk.forget(user, TO)
    assert counts(desk, user) == {("p1", "large"): (1, 1, 0, 0, 0)}


def test_the_shares_have_the_filters_of_the_rest_and_leave_out_forks(desk, user):
    ada = hire(desk, "ada", "operator")
    written(desk, ada, "hers")
    written(desk, user, "fork", forked_from_id="other")
    written(desk, user)
    assert list(counts(desk, user)) == [("p1", "large"), ("hers", "large")]
    assert list(counts(desk, ada)) == [("hers", "large")]
    assert counts(desk, user, until="2020-01-01") == counts(desk, user, since="2999-01-01") == {}


def test_a_hash_is_labelled_while_its_prompt_is_built_in_or_in_use(open_desk, model, site):
    model.fallback = behave
    desk = open_desk(**model.settings())
    user = desk.identify()
    desk.draft(user, site.url)
    desk.draft(user, site.url, control="single")
    desk.settings.prompts["writer"] = "Write tersely."
    desk.draft(user, site.url)

    def labels():
        return [(one.agent, one.origin) for one in desk.usage(user).prompts]

    assert labels() == [("writer", "settings"), ("single", None), ("writer", "built-in")]
    desk.settings.prompts.clear()
    assert labels()[0] == ("writer", None)
