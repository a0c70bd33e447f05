"""Our messages as pydantic-ai's, and back."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from pydantic_ai import messages as wire

from echo_notes.models.llm.messages import Message, ToolCall


def as_history(instructions: str, messages: Sequence[Message]) -> list[wire.ModelMessage]:
    history: list[wire.ModelMessage] = [wire.ModelRequest([wire.SystemPromptPart(instructions)])]
    for message in messages:
        if isinstance(message.as_received, wire.ModelResponse):
            history.append(message.as_received)
        elif message.role == "assistant":
            history.append(wire.ModelResponse(list(_answer_parts(message))))
        else:
            # Anthropic wants the results of one turn's calls in one message.
            before = history.pop().parts if isinstance(history[-1], wire.ModelRequest) else []
            parts: list[Any] = [*before, _request_part(message)]
            history.append(wire.ModelRequest(parts))
    return history


def as_message(response: wire.ModelResponse) -> Message:
    text = "".join(part.content for part in response.parts if isinstance(part, wire.TextPart))
    calls = tuple(ToolCall(c.tool_call_id, c.tool_name, _arguments(c)) for c in response.tool_calls)
    return Message("assistant", text, calls=calls, as_received=response if calls else None)


def new_text(event: object) -> str:
    """What a streamed event adds to the answer. Reasoning is left out."""
    if isinstance(event, wire.PartStartEvent) and isinstance(event.part, wire.TextPart):
        return event.part.content
    if isinstance(event, wire.PartDeltaEvent) and isinstance(event.delta, wire.TextPartDelta):
        return event.delta.content_delta
    return ""


def _answer_parts(message: Message) -> Iterator[wire.TextPart | wire.ToolCallPart]:
    if message.text:
        yield wire.TextPart(message.text)
    for call in message.calls:
        yield wire.ToolCallPart(call.name, call.arguments or {}, call.id)


def _request_part(message: Message) -> wire.UserPromptPart | wire.ToolReturnPart:
    if call := message.answers:
        return wire.ToolReturnPart(call.name, message.text, call.id)
    images = [wire.BinaryContent(image, media_type="image/png") for image in message.images]
    return wire.UserPromptPart([message.text, *images] if images else message.text)


def _arguments(call: wire.ToolCallPart) -> dict[str, Any] | None:
    with suppress(ValueError, AssertionError):
        return call.args_as_dict(raise_if_invalid=True)
    return None
