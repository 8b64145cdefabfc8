"""The `[webhooks.NAME]` tables of `baton.toml`."""

from baton.settings.sections import Section


class Webhook(Section):
    """Where notifications go."""
