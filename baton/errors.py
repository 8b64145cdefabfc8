"""Every error that Baton raises on purpose. Each says what happened and what to do next."""


class BatonError(Exception):
    """The root of the tree. `code` is stable for programs; the message is for people."""

    code = "failed"

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code or self.code

    @classmethod
    def named(cls, code: str) -> "type[BatonError]":
        """The class that a stored failure's code stands for."""
        return next((kind for kind in _KINDS.values() if kind.code == code and issubclass(kind, cls)), cls)


class InvalidInput(BatonError):
    """The request, a file or a setting is wrong. Nothing was changed."""

    code = "invalid_input"


class NotFound(InvalidInput):
    """No such draft, version, turn, conversation or user."""

    code = "not_found"


class Refused(BatonError):
    """A rule forbids it: a stale version, a closed review, mail that has left."""

    code = "refused"


class NotPermitted(Refused):
    """This user may not do that."""

    code = "not_permitted"


class StaleVersion(Refused):
    """A newer version has replaced this one."""

    code = "stale_version"


class NewWarning(Refused):
    """The draft has a warning that the person who approved it was not shown."""

    code = "new_warning"


class AlreadyDecided(Refused):
    """The review was closed with another outcome."""

    code = "already_decided"


class AlreadySent(Refused):
    """The message has left, or may have."""

    code = "already_sent"


class Expired(Refused):
    """The review ran out of time."""

    code = "expired"


class Suppressed(Refused):
    """This address is never written to."""

    code = "suppressed"


class NotIdentified(Refused):
    """The token is missing, unknown or expired, or its user is disabled."""

    code = "not_identified"


class PageError(BatonError):
    """A source could not be read, or holds too little to write from."""

    code = "page_failed"


class ToolError(BatonError):
    """A tool, a source or an MCP server gave no answer. The work goes on without it."""

    code = "tool_failed"


class ModelError(BatonError):
    """The model could not be reached, or gave no usable answer."""

    code = "model_failed"


class StoreError(BatonError):
    """The database cannot be opened or used."""

    code = "store_failed"


_KINDS: dict[str, type[BatonError]] = {
    name: kind for name, kind in globals().items() if isinstance(kind, type)
}


def to_json(error: BatonError) -> dict[str, str]:
    kind = next(parent for parent in type(error).__mro__ if parent in _KINDS.values())
    return {"class": kind.__name__, "code": error.code, "message": str(error)}


def from_json(stored: dict[str, str]) -> BatonError:
    """An error of the class that was stored. Where none was, as in format 0005, the code decides."""
    kind = _KINDS.get(stored.get("class", "")) or BatonError.named(stored["code"])
    return kind(stored["message"], code=stored["code"])
