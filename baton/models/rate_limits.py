"""How long a call waits when its model's server answers that the rate limit is reached."""

from dataclasses import dataclass

from baton.models.faults import Fault
from baton.settings.providers import Endpoint

SHORTEST_WAIT_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 30
# Where the server does not say how long to wait, a call overshoots the limit's end by at most this share.
BACKOFF_SHARE = 0.25


@dataclass
class Backoff:
    """One call's waiting, of which there may be `limit` seconds in all."""

    limit: float
    waited: float = 0

    @property
    def left(self) -> float:
        return max(0.0, self.limit - self.waited)

    def seconds_after(self, fault: Fault) -> float | None:
        """How long to leave the model alone, or None if that would pass the limit."""
        asked = fault.retry_after or 0
        if not self.left or asked > self.left:
            return None
        backoff = min(max(self.waited * BACKOFF_SHARE, SHORTEST_WAIT_SECONDS), LONGEST_BACKOFF_SECONDS)
        return min(max(asked, backoff), self.left)

    def given_up(self, fault: Fault) -> Fault:
        """The fault that ends the call, once `seconds_after` has returned None."""
        why = (
            f"It asks for a wait of {fault.retry_after:,.0f} seconds, and a call waits"
            if self.left
            else "It stayed so, and a call waits"
        )
        advice = (
            f"{why} at most {self.limit:g} seconds (limits.rate_limit_seconds in baton.toml). "
            "Try again later, or set limits.requests_per_minute."
        )
        return Fault(fault.code, fault.what, advice)


def limit_name(endpoint: Endpoint) -> str:
    """What a rate limit is shared by: one model on one server, under one key, however it is named."""
    return f"rate-limit:{endpoint.server}:{endpoint.key_variable}:{endpoint.model}"
