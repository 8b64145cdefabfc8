"""Time the inbox and a decision in a large store beside a small one: python benchmarks/inbox.py

Exits with 1 if anything takes more than twice as long in the large one. Then times each filter in the
large store, beside the unfiltered inbox.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sized
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import many_drafts
import rig
from fastapi.testclient import TestClient

from baton import BlockingDesk, Desk, Settings, create_app
from baton.records import Role

PAGE = Path(__file__).parents[1] / "examples" / "site" / "northwind" / "index.html"
SENDER = {
    "name": "Sam Okafor",
    "address": "sam@waymark.example",
    "offer": "We plan delivery routes.",
    "company": "Waymark",
    "postal_address": "12 Lantern Yard, Leeds",
}
SMALL, TARGET, ROUNDS, FEW = 1_000, 2, 21, 20
POLICIES: dict[str, dict[str, Any]] = {
    "default settings": {},
    "expiry and a daily cap": {"review": {"expiry_hours": 24 * 365}, "mail": {"daily_cap": 500}},
}
ROLES: dict[str, Role] = {"reviewer": "reviewer", "busy": "operator", "occasional": "operator"}

# Whatever fills no page reads every draft. The oldest is to company0.example, and nothing is flagged.
FILTERS: dict[str, dict[str, Any]] = {
    "a common word": {"search": "northwind"},
    "one company": {"search": "company0.example"},
    "one company, any status": {"search": "company0.example", "status": None},
    "one person": {"person": "hello@company0.example"},
    "sender": {"sender": "default"},
    "a sender with no drafts": {"sender": "spare"},
    "flagged": {"flagged": True},
    "needs me": {"needs_me": True},
}

Work = Callable[[], object]


class Office:
    """A store of `size` drafts: 70% wait, 20% were approved and delivered, and 10% rejected."""

    def __init__(self, size: int, home: Path, database_url: str | None) -> None:
        senders = dict.fromkeys(("default", "spare"), SENDER)
        self._place = {"home": home, "database_url": database_url, "senders": senders}
        with BlockingDesk(self._settings({})) as desk:
            admin = desk.identify()
            self._tokens = {
                name: desk.add_user(admin, name, [role]).token or "" for name, role in ROLES.items()
            }
            busy, occasional = (desk.authenticate(self._tokens[name]).id for name in ("busy", "occasional"))
            authors = [busy if number % (size // FEW) else occasional for number in range(size)]
            many_drafts.fill(desk._store, _originals(desk), authors)

    @contextmanager
    def opened(self, policy: dict[str, Any]) -> Iterator[dict[str, Work]]:
        desk = Desk(self._settings(policy), worker=False)
        with desk.blocking:
            yield self._reading(desk) | self._deciding(desk)

    @contextmanager
    def searching(self) -> Iterator[Callable[..., Sized]]:
        """The first page of a reviewer's inbox, given its filters."""
        with BlockingDesk(self._settings({}), worker=False) as desk:
            yield partial(desk.inbox, desk.authenticate(self._tokens["reviewer"]), limit=25)

    def _reading(self, desk: Desk) -> dict[str, Work]:
        client, work = TestClient(create_app(desk)), {}
        for name, token in self._tokens.items():
            user, headers = desk.blocking.authenticate(token), {"Authorization": f"Bearer {token}"}
            work[f"desk.inbox, {name}"] = partial(desk.blocking.inbox, user, limit=25)
            work[f"GET /api/drafts, {name}"] = partial(_get, client, "/api/drafts", headers)
            work[f"console, {name}"] = partial(
                _get, client, "/" if name == "reviewer" else "/review", headers
            )
        return work

    def _deciding(self, desk: Desk) -> dict[str, Work]:
        user = desk.blocking.authenticate(self._tokens["reviewer"])
        refs = desk.blocking.waiting(user, limit=2 * ROUNDS)

        def approve() -> None:
            delivery = desk.blocking.approve(user, refs.pop()).delivery
            if not delivery or delivery.state != "sent":
                sys.exit(f"An approved message did not reach the outbox: {delivery}")

        return {"approve and deliver": approve, "reject": lambda: desk.blocking.reject(user, refs.pop())}

    def _settings(self, policy: dict[str, Any]) -> Settings:
        return Settings(**self._place, **policy, model="extractive", token=None)


def _originals(desk: BlockingDesk) -> list[str]:
    user = desk.identify()
    waiting, sent, rejected = (
        desk.draft(user, str(PAGE), to=f"jo@northwind{number}.example").drafts[0].ref for number in range(3)
    )
    return [waiting] * 7 + [desk.approve(user, sent).ref] * 2 + [desk.reject(user, rejected).ref]


def _get(client: TestClient, path: str, headers: dict[str, str]) -> None:
    client.get(path, headers=headers).raise_for_status()


def milliseconds(work: Work) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def compare(small: Office, large: Office) -> float:
    """Prints the medians of rounds that take the two stores in turn, and returns the worst ratio."""
    ratios = []
    for title, policy in POLICIES.items():
        print(f"{title:<32}{'small':>10}{'large':>10}  ratio")
        with small.opened(policy) as in_small, large.opened(policy) as in_large:
            for name in in_small:
                rounds = [(milliseconds(in_small[name]), milliseconds(in_large[name])) for _ in range(ROUNDS)]
                before, after = map(statistics.median, zip(*rounds, strict=True))
                ratios.append(after / before)
                print(f"  {name:<30}{before:7.1f} ms{after:7.1f} ms{after / before:7.2f}")
    return max(ratios)


def compare_filters(office: Office) -> None:
    """Prints the medians of rounds that take the unfiltered inbox and the filtered one in turn."""
    print(f"{'filters, in the large store':<32}{'without':>10}{'with':>10}  ratio  found")
    with office.searching() as inbox:
        for name, filters in FILTERS.items():
            filtered = partial(inbox, **filters)
            rounds = [(milliseconds(inbox), milliseconds(filtered)) for _ in range(ROUNDS)]
            before, after = map(statistics.median, zip(*rounds, strict=True))
            print(f"  {name:<30}{before:7.1f} ms{after:7.1f} ms{after / before:7.2f}{len(filtered()):7}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", metavar="URL", help="a server on which to make two scratch databases")
    parser.add_argument("--drafts", type=int, default=100_000, help="in the large store")
    options = parser.parse_args()
    if options.drafts < SMALL:
        parser.error(f"--drafts must be at least {SMALL:,}")
    with ExitStack() as stack:
        offices = []
        for size in (SMALL, options.drafts):
            url = stack.enter_context(rig.scratch_database(options.postgres)) if options.postgres else None
            offices.append(Office(size, Path(stack.enter_context(TemporaryDirectory())), url))
        print(f"{'PostgreSQL' if options.postgres else 'SQLite'}: {SMALL:,} drafts and {options.drafts:,}")
        worst = compare(*offices)
        compare_filters(offices[-1])
    print(f"Worst ratio {worst:.2f}, target {TARGET}")
    sys.exit(worst > TARGET)


if __name__ == "__main__":
    main()
