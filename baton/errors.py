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
        return next((member for member in cls._family() if member.code == code), cls)

    def stored(self) -> dict[str, str]:
        """The error as JSON, from which `restored` makes one of the same class."""
        kind = next(parent for parent in type(self).__mro__ if parent.__module__ == __name__)
        return {"class": kind.__name__, "code": self.code, "message": str(self)}

    @classmethod
    def restored(cls, stored: dict[str, str]) -> "BatonError":
        """Without a class, as in format 0005, the code decides."""
        kinds = (member for member in cls._family() if member.__name__ == stored.get("class"))
        return next(kinds, cls.named(stored["code"]))(stored["message"], code=stored["code"])

    @classmethod
    def _family(cls) -> "list[type[BatonError]]":
        family = [cls]
        for member in family:
            family += member.__subclasses__()
        return [member for member in family if member.__module__ == __name__]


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
