"""Claim checks in code: every statement of a draft shows its source or is flagged."""

from baton.evidence.checks.draft import Checked, check_claim, check_draft
from baton.evidence.checks.grounds import Grounds

__all__ = ["Checked", "Grounds", "check_claim", "check_draft"]
