"""Qualifies a lead before the writer is called. Copy it to the home folder, and add to baton.toml:

[specialists]
qualifier = "qualifier.py:QUALIFIER"
"""

from baton import Specialist

CUSTOMERS = {"larkspur", "tidewell"}


def is_customer(company: str) -> bool:
    """Whether this company already buys from us."""
    return not CUSTOMERS.isdisjoint(company.lower().split())


QUALIFIER = Specialist(
    description="Deciding whether the lead is worth a note",
    prompt="You qualify leads. Finish, with your reason, if the company is a customer already or runs no "
    "vehicles of its own. Otherwise hand on to the writer, and note the fact that fits our offer best.",
    tools=[is_customer],
    before="writer",
)
