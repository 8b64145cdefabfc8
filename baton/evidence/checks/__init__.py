"""Claim checks in code: every statement of a draft shows its source or is flagged."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from baton.evidence.checks.certainty import surely_right
    from baton.evidence.checks.draft import Checked, check_claim, check_draft
    from baton.evidence.checks.grounds import Grounds
    from baton.evidence.checks.origins import without_quotes

__all__ = ["Checked", "Grounds", "check_claim", "check_draft", "surely_right", "without_quotes"]


def __getattr__(name: str) -> object:
    """The rules compile many patterns, so they load on first use: most commands check nothing."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = {"without_quotes": "origins", "surely_right": "certainty"}.get(name, "draft")
    return getattr(import_module(f"{__name__}.{module}"), name)
