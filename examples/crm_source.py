"""A CRM's record of a company, as evidence beside its site. In baton.toml, with CRM_URL and CRM_TOKEN set:

[sources]
crm = "crm_source.py:look_up"
"""

import os
from urllib.parse import urlsplit

import httpx


def look_up(site: str) -> str | None:
    """A draft may quote whatever this returns, so it leaves the private notes out."""
    answer = httpx.get(
        f"{os.environ['CRM_URL']}/companies",
        params={"domain": urlsplit(site).hostname},
        headers={"Authorization": f"Bearer {os.environ['CRM_TOKEN']}"},
    )
    companies = answer.raise_for_status().json()
    return "\n\n".join(companies[0]["public_facts"]) if companies else None
