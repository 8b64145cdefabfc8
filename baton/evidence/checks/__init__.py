"""Claim checks in code: every statement of a draft shows its source or is flagged."""

from baton.evidence.checks.draft import Checked, Grounds, check_claim, check_draft

__all__ = ["Checked", "Grounds", "check_claim", "check_draft"]
