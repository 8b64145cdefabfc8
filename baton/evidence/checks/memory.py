"""Every rule asks about the same few sentences, so what was read from them is kept for a while."""

from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from typing import TypeVar

_TEXTS = 256
_MAX_CHARS = 2_000

_Reading = TypeVar("_Reading", bound=Hashable)


def remembered(read: Callable[[str], _Reading]) -> Callable[[str], _Reading]:
    """Keep the results for the latest short texts. Callers share them, so they must be immutable."""
    cached = lru_cache(maxsize=_TEXTS)(read)

    @wraps(read)
    def recall(text: str) -> _Reading:
        return cached(text) if len(text) <= _MAX_CHARS else read(text)

    return recall
