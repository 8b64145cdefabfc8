"""The `[telemetry]` table of `baton.toml`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from baton.settings.sections import Section


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


class Telemetry(Section):
    """Traces and logs. `content` lets spans hold what people, pages and models wrote."""

    traces: bool = False
    content: bool = False
    flush_seconds: Annotated[float, Field(gt=0, le=60)] = 1
    json_logs: bool = False
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(_lower)] = "info"
