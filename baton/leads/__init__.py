"""Reading lead lists and suppression lists."""

from baton.leads.reading import LeadList, read_leads
from baton.leads.records import Lead
from baton.leads.suppressions import read_suppressions

__all__ = ["Lead", "LeadList", "read_leads", "read_suppressions"]
