"""One exchange over Chat Completions, OpenAI Responses or Anthropic Messages."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import httpx2
from pydantic_ai import messages as wire
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.profiles.openai import OpenAIJsonSchemaTransformer, OpenAIModelProfile
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from echo_notes.core.errors import EchoNotesError, TransientError
from echo_notes.core.settings import ChatSettings
from echo_notes.core.settings.providers import JsonMode
from echo_notes.models.llm.messages import ChatResponse, Message, Tool, ToolCall
from echo_notes.models.providers.endpoint import Endpoint
from echo_notes.models.providers.http import client_options
from echo_notes.models.providers.replies import HttpReply, no_reply

_HEADERS = {
    *("host", "accept", "accept-encoding", "connection", "content-type", "content-length"),
    *("user-agent", "anthropic-version", "anthropic-beta"),
}


class ChatRequest(NamedTuple):
    instructions: str
    messages: Sequence[Message]
    answer_tokens: int
    timeout_s: float | None
    schema: dict[str, Any] | None = None
    json_mode: JsonMode = "prompt"
    tools: Sequence[Tool] = ()
    is_brief: bool = False
    """If so, a model on the user's own hardware does not think first, unless it is set to."""
    fields: Mapping[str, Any] = {}
    """More of the request's body, for the embedded model."""


class _ListenerError(Exception):
    """Carries what the listener raised past the handling of the provider's failures."""


def complete(
    endpoint: Endpoint,
    settings: ChatSettings,
    question: ChatRequest,
    on_text: Callable[[str], None] | None = None,
) -> ChatResponse:
    """Send one request, and return the model's answer. With `on_text`, it is streamed."""
    # The raw reply is kept, so that every provider's failures are judged in one place.
    replies: list[HttpReply] = []

    async def keep(response: httpx2.Response) -> None:
        is_stream = "event-stream" in response.headers.get("content-type", "")
        body = b"{}" if is_stream and response.is_success else await response.aread()
        replies.append(HttpReply(endpoint, response.status_code, response.headers, body))

    async def sign(request: httpx2.Request) -> None:
        # The SDKs add headers from OPENAI_* and ANTHROPIC_* variables: another host's secrets.
        for name in set(request.headers) - _HEADERS:
            del request.headers[name]
        request.headers["authorization"] = f"Bearer {endpoint.key or 'none'}"
        if settings.chat_protocol == "messages":  # other vendors' Messages routes look here
            request.headers["x-api-key"] = endpoint.key or "none"

    options = client_options(endpoint)
    options["event_hooks"] = {"request": [sign], "response": [keep]}

    async def exchange() -> ModelResponse:
        async with asyncio.timeout(question.timeout_s), httpx2.AsyncClient(**options) as http:
            model = _model(endpoint, settings.chat_protocol, http)
            return await _request(model, settings, question, on_text)

    try:
        response = asyncio.run(exchange())
    except _ListenerError as carrier:
        raise carrier.args[0] from None
    except TimeoutError:
        raise no_reply(endpoint, question.timeout_s) from None
    except Exception:
        if not replies:
            raise no_reply(endpoint) from None
        replies[-1].require_success()
        cause = "sent no whole answer" if on_text else "sent no answer"
        next_step = f"Check {endpoint.purpose}.base_url and {endpoint.purpose}.protocol."
        raise TransientError(replies[-1].problem(cause, next_step), attempts=2) from None
    reply, ending, usage = replies[-1], response.finish_reason, response.usage
    reply.require_success()
    if ending == "content_filter":
        raise EchoNotesError(reply.problem("refused the content", "Use another provider for it."))
    is_cut_off = ending == "length" or bool(on_text and not ending)
    message = as_message(response)
    return ChatResponse(message, is_cut_off, usage.input_tokens, usage.output_tokens, reply)


async def _request(
    model: Model,
    settings: ChatSettings,
    question: ChatRequest,
    on_text: Callable[[str], None] | None,
) -> ModelResponse:
    history = as_history(question.instructions, question.messages)
    tools = [
        ToolDefinition(name=name, description=about, parameters_json_schema=schema, strict=False)
        for name, about, schema in question.tools
    ]
    options: dict[str, Any] = {
        "model_settings": _request_settings(settings, question),
        "model_request_parameters": ModelRequestParameters(function_tools=tools),
        "instrument": False,
    }
    if not on_text:
        return await model_request(model, history, **options)
    async with model_request_stream(model, history, **options) as stream:
        async for event in stream:
            try:
                if text := new_text(event):
                    on_text(text)
            except Exception as error:
                raise _ListenerError(error) from None
    return stream.get()


def _model(endpoint: Endpoint, protocol: str, http: httpx2.AsyncClient) -> Model:
    options: dict[str, Any] = {
        "api_key": endpoint.key or "none",
        "http_client": http,
        "max_retries": 0,
        "timeout": 3600,
    }
    if protocol == "messages":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        client = AsyncAnthropic(base_url=endpoint.base_url.removesuffix("/v1"), **options)
        return AnthropicModel(endpoint.model, provider=AnthropicProvider(anthropic_client=client))

    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(openai_client=AsyncOpenAI(base_url=endpoint.base_url, **options))
    if protocol == "responses":
        return OpenAIResponsesModel(endpoint.model, provider=provider)
    # What every compatible server understands, whatever the model's name suggests.
    plain = OpenAIModelProfile(
        openai_system_prompt_role="system",
        openai_chat_supports_max_completion_tokens=False,
        openai_chat_streaming_requires_finish_reason=True,
    )
    return OpenAIChatModel(endpoint.model, provider=provider, profile=plain)


def _request_settings(settings: ChatSettings, question: ChatRequest) -> ModelSettings:
    effort, row = settings.reasoning_effort, settings.row
    chosen = ModelSettings(max_retries=0)
    if settings.chat_protocol == "messages":
        # Thinking counts against this limit, which the protocol demands.
        thinks = effort not in ("auto", "none")
        chosen["max_tokens"] = question.answer_tokens + (20_000 if thinks else 0)
        if effort != "auto":
            chosen["thinking"] = False if effort == "none" else effort
        return chosen

    schema = OpenAIJsonSchemaTransformer(question.schema or {}, strict=True).walk()
    named = {"name": "answer", "strict": True, "schema": schema}
    is_responses = settings.chat_protocol == "responses"
    json_format = {
        "schema": {"type": "json_schema"} | (named if is_responses else {"json_schema": named}),
        "object": {"type": "json_object"},
    }.get(question.json_mode)
    body: dict[str, Any] = {}
    if is_responses:
        body["store"] = False
        body |= {"text": {"format": json_format}} if json_format else {}
        body |= {"reasoning": {"effort": effort}} if effort != "auto" else {}
    else:
        body |= {"response_format": json_format} if json_format else {}
        is_quick = row.is_embedded or (row.self_hosted and question.is_brief)
        if effort == "none" or (effort == "auto" and is_quick):
            body |= row.thinking_off or {"reasoning_effort": "none"}
        elif effort != "auto":
            body |= row.thinking_on or {"reasoning_effort": effort}
        if row.self_hosted:
            # A server on the user's own hardware would let a looping model run on and on.
            chosen |= ModelSettings(max_tokens=question.answer_tokens, temperature=0.2)
    chosen["extra_body"] = body | dict(question.fields)
    return chosen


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
