"""What every HTTP front shares: the desk, the caller, links, limits and the shape of an error."""

from baton.fronts.web.hosting import TheDesk, link
from baton.fronts.web.identity import Caller, TokenHolder, sign_in_attempt

__all__ = ["Caller", "TheDesk", "TokenHolder", "link", "sign_in_attempt"]
