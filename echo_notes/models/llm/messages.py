"""What a conversation with a model is made of, whatever the protocol."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple


class Tool(NamedTuple):
    name: str
    """Letters, digits, `_` and `-`, at most 64."""
    description: str
    parameters: dict[str, Any]
    """A JSON schema."""


class ToolCall(NamedTuple):
    """A wish of the model, which may name any tool. The client never runs one."""

    id: str
    name: str
    arguments: dict[str, Any] | None
    """None if the model wrote no JSON object."""


@dataclass(frozen=True)
class Message:
    """An assistant's `calls` are followed by one tool message each, which `answers` it."""

    role: Literal["user", "assistant", "tool"]
    text: str
    images: tuple[bytes, ...] = ()
    """PNG files, from the user."""
    calls: tuple[ToolCall, ...] = ()
    answers: ToolCall | None = None
    as_received: object = field(default=None, compare=False, repr=False)
    """With the model's reasoning, which some providers want back beside a tool's result."""


class Spoken(NamedTuple):
    message: Message
    """To add to the conversation."""
    is_cut_off: bool
    input_tokens: int
    output_tokens: int

    @property
    def text(self) -> str:
        return self.message.text
