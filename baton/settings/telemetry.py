"""The `[telemetry]` table of `baton.toml`."""

from baton.settings.sections import Section


class Telemetry(Section):
    """Traces and logs."""
