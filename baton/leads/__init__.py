"""Reading lead lists."""

from baton.leads.reading import LeadList, read_leads
from baton.leads.records import Lead

__all__ = ["Lead", "LeadList", "read_leads"]
