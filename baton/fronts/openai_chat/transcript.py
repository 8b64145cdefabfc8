"""What a client sends: the whole chat so far, of which only the last message is acted on."""

from pydantic import BaseModel, Field

from baton.errors import InvalidInput
from baton.fronts import attachments


class Part(BaseModel):
    type: str
    text: str = ""


class Message(BaseModel):
    role: str
    content: str | list[Part] | None = None

    @property
    def parts(self) -> list[Part]:
        return [Part(type="text", text=self.content)] if isinstance(self.content, str) else self.content or []

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts if part.type == "text")

    @property
    def words(self) -> str:
        return attachments.own_words(self.text)

    @property
    def has_attachments(self) -> bool:
        return attachments.found_in(self.text) or any(part.type != "text" for part in self.parts)


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class CompletionRequest(BaseModel):
    """Other fields, such as `temperature` and `tools`, are accepted and have no effect."""

    model: str
    messages: list[Message] = Field(min_length=1)
    stream: bool | None = None
    stream_options: StreamOptions | None = None

    def dialogue(self) -> list[Message]:
        """The messages without the front's own instructions. The last is the person's."""
        spoken = [message for message in self.messages if message.role not in ("system", "developer")]
        if not spoken or spoken[-1].role != "user":
            raise InvalidInput("The last message must have the role user. Baton does not continue a reply.")
        return spoken
