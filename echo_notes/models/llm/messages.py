"""What a conversation with a model is made of, whatever the protocol."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from echo_notes.models.providers.replies import HttpReply


class Tool(NamedTuple):
    name: str
    """Letters, digits, `_` and `-`, at most 64."""
    description: str
    parameters: dict[str, Any]
    """A JSON schema."""


class ToolCall(NamedTuple):
    """A model's request to run a tool. It may name any tool, and the client never runs one."""

    id: str
    name: str
    arguments: dict[str, Any] | None
    """None if the model wrote no JSON object."""


@dataclass(frozen=True)
class Message:
    """A chat message. Each of an assistant's `calls` is followed by one that `answers` it."""

    role: Literal["user", "assistant", "tool"]
    text: str
    images: tuple[bytes, ...] = ()
    """PNG files, from the user."""
    calls: tuple[ToolCall, ...] = ()
    answers: ToolCall | None = None
    as_received: object = field(default=None, compare=False, repr=False)
    """With the model's reasoning, which some providers want back beside a tool's result."""


class ChatResponse(NamedTuple):
    message: Message
    """To add to the conversation."""
    is_cut_off: bool
    input_tokens: int
    output_tokens: int
    reply: HttpReply
    """The HTTP reply that it came in."""

    @property
    def text(self) -> str:
        return self.message.text
