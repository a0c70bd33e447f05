"""The one model client: a JSON shape, short answers about some material, or a turn in a chat."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any, Generic, NamedTuple

from echo_notes.core.errors import EchoNotesError, TooMuchError, TransientError, UsageError
from echo_notes.core.settings import ChatSettings
from echo_notes.core.settings.providers import JsonMode
from echo_notes.core.strings import without_loops
from echo_notes.models.gate import Gate, WithheldError
from echo_notes.models.llm.answers import Shape, read_answer
from echo_notes.models.llm.interview import Interview
from echo_notes.models.llm.messages import ChatResponse, Message, Tool
from echo_notes.models.llm.protocols import ChatRequest, complete
from echo_notes.models.providers.endpoint import open_endpoint
from echo_notes.models.providers.replies import FormatRefusedError
from echo_notes.models.redaction import Redactor

# Without the model's tokenizer: a Chinese character, three bytes, is at most about one token.
_BYTES_PER_TOKEN = 3
_MOST_BYTES_PER_TOKEN = 7
_MIN_MATERIAL_BYTES = 500
_MAX_ANSWER_TOKENS = 8192
_FEWEST_ITEMS, _BYTES_PER_ITEM = 12, 400
_TOKENS_AN_INTERVIEW = 2048
_LOCAL_INTERVIEW = {"temperature": 0, "chat_template_kwargs": {"enable_thinking": False}}
_TOKENS_A_SENTENCE = 70
# A full stop ends a sentence unless it is in a word or a number. A citation may follow it.
_SENTENCES = r"""root ::= sentence{1,MOST}
sentence ::= ([0-9]{1,2} ". ")? letter (letter | "." [0-9a-z,)])* [.。!?！？\n] rest
letter ::= [^\n.。!?！？]
rest ::= ["”*)]{0,2} (" "? "[" "S"? [0-9]{1,3} "]"){0,3} [ \n]{0,3}"""
_LOOSER: dict[JsonMode, JsonMode] = {"schema": "object", "object": "prompt"}


class ParsedAnswer(NamedTuple, Generic[Shape]):
    value: Shape
    trace_id: str | None


class ChatModel:
    """A model for one job on one subject. Making it passes the gate and starts the time limit.

    It tries nothing twice. A Prefect task retries, or else `with_retries` does.
    """

    def __init__(
        self,
        purpose: str,
        settings: ChatSettings,
        gate: Gate,
        subject: str,
        is_private: Callable[[], bool],
    ) -> None:
        self._settings, row = settings, settings.row
        self._context_tokens = settings.context_tokens or row.context_tokens
        self._answer_tokens = min(_MAX_ANSWER_TOKENS, self._context_tokens // 3)
        self._json_mode = row.json_mode
        self._redactor: Redactor | None = None
        self._local = None
        self.at_once = self.interviews_at_once = settings.requests_at_once
        self.name = settings.model_name
        self.scale = 1 if row.is_embedded else 2 if row.self_hosted else 6
        """How many times as much as the embedded model it can hold in mind."""
        if row.is_embedded:
            from echo_notes.models.llm.local import SLOTS, LocalModel

            self._local = LocalModel(purpose, settings.model, self._context_tokens)
            self._endpoint = self._local.endpoint()
            self.name = self._endpoint.model
            room_for = max(1, self._context_tokens // _TOKENS_AN_INTERVIEW)
            self.interviews_at_once = min(settings.workers or SLOTS, room_for)
        else:
            self._endpoint = open_endpoint(purpose, settings)
            gate.admit(self._endpoint, f"the text of {subject}", is_private)
            self._redactor = gate.redactor()
        # The limit guards a bill. The user's own hardware may take as long as it needs.
        self._deadline = time.monotonic() + (math.inf if row.self_hosted else settings.time_limit_s)

    def protect(self, text: str) -> None:
        """Show the redactor the whole text, so that a secret found in one part is hidden in all."""
        if self._redactor:
            self._redactor.learn(text)

    def room(self, instructions: str) -> int:
        """How many bytes of material fit beside these instructions and the answer."""
        tokens = self._context_tokens - self._answer_tokens
        free = tokens * _BYTES_PER_TOKEN - len(instructions.encode())
        if free < _MIN_MATERIAL_BYTES:
            raise UsageError(
                f"A context of {self._context_tokens} tokens is too small for the instructions. "
                f"Raise {self._endpoint.purpose}.context_tokens, or shorten the template."
            )
        return free

    def ask(self, instructions: str, material: str, shape: type[Shape]) -> ParsedAnswer[Shape]:
        """Ask for JSON of a given shape. `material` is data, and goes in a message of its own."""
        schema = shape.model_json_schema()
        if self._local:
            # A small model can go on adding lines for many minutes. Its grammar ends the list.
            for field in schema["properties"].values():
                if field.get("type") == "array":
                    field["maxItems"] = max(
                        _FEWEST_ITEMS, len(material.encode()) // _BYTES_PER_ITEM
                    )
        response = self._ask_once(instructions, material, schema)
        if (value := read_answer(response.text, shape)) is None:
            raise _unusable(response, "sent cut-off or wrong JSON")
        if self._redactor:
            value = shape.model_validate(_each_text(value.model_dump(), self._redactor.restore))
        return ParsedAnswer(value, response.reply.trace_id)

    @contextmanager
    def interview(
        self, instructions: str, material: str, examples: Sequence[tuple[str, str]] = ()
    ) -> Iterator[Interview]:
        """Start a series of short questions about the same `material`.

        The embedded model follows `examples` of a question and its answer only as earlier turns.
        """
        turns = [
            turn
            for question, answer in examples
            for turn in (Message("user", question), Message("assistant", answer))
        ]
        with_examples = "\n\n".join([instructions, *map("\n".join, examples)])
        with self._local.slot() if self._local else nullcontext() as slot:

            def send(question: str, most_tokens: int, grammar: str) -> ChatResponse:
                text = f"{material}\n\n{question}".lstrip()
                if not self._local:
                    return self._restored(self._ask_once(with_examples, text))
                own = _LOCAL_INTERVIEW | {"grammar": grammar, "id_slot": slot}
                asked = ChatRequest(
                    instructions, [*turns, Message("user", text)], most_tokens, None, fields=own
                )
                return self._complete(asked)

            yield Interview(send, is_slow=bool(self._local))

    def converse(
        self,
        instructions: str,
        messages: Sequence[Message],
        tools: Sequence[Tool] = (),
        on_text: Callable[[str], None] | None = None,
        most_sentences: int = 0,
        most_tokens: int = 0,
    ) -> ChatResponse:
        """Get the next turn of a chat. `on_text` gets it in pieces, and may raise to stop it.

        A conversation lasts as long as its user likes, so only `timeout_s` limits a turn.
        The two limits bind the embedded model, which ignores a request to be brief.
        """
        question = ChatRequest(
            instructions, messages, self._answer_tokens, self._settings.timeout_s, tools=tools
        )
        if self._local and (most_tokens := most_tokens or most_sentences * _TOKENS_A_SENTENCE):
            grammar = _SENTENCES.replace("MOST", str(most_sentences)) if most_sentences else ""
            question = question._replace(
                answer_tokens=min(self._answer_tokens, most_tokens), fields={"grammar": grammar}
            )
        if not (redactor := self._redactor):
            return self._next_turn(question, on_text)
        if any(message.images for message in messages):
            raise WithheldError(
                "The picture was not sent: privacy.redact is on, and a picture cannot be redacted."
            )
        redactor.learn("\n".join(message.text for message in messages))
        hidden = [_reworded(message, redactor.hide) for message in messages]
        question = question._replace(instructions=redactor.hide(instructions), messages=hidden)
        with redactor.restoring(on_text or (lambda _: None)) as restore:
            return self._restored(self._next_turn(question, on_text and restore))

    def _complete(
        self, question: ChatRequest, on_text: Callable[[str], None] | None = None
    ) -> ChatResponse:
        """Send a request. If the process that lent the embedded model ends, another serves it."""
        if not self._local:
            return complete(self._endpoint, self._settings, question, on_text)
        endpoint, has_begun = self._local.endpoint(), False

        def pass_on(text: str) -> None:
            nonlocal has_begun
            has_begun = True
            if on_text:
                on_text(text)

        try:
            return complete(endpoint, self._settings, question, on_text and pass_on)
        except TransientError:
            if has_begun or self._local.endpoint() == endpoint:
                raise
        return self._complete(question, on_text)

    def _next_turn(
        self, question: ChatRequest, on_text: Callable[[str], None] | None
    ) -> ChatResponse:
        response = self._complete(question, on_text)
        if not response.text.strip() and not response.message.calls:
            raise _unusable(response, "sent an empty reply")
        return response

    def _ask_once(
        self, instructions: str, text: str, schema: dict[str, Any] | None = None
    ) -> ChatResponse:
        """Send one redacted question, and require a whole answer: JSON, or else brief text."""
        hide = self._redactor.hide if self._redactor else str
        question = ChatRequest(
            instructions=hide(instructions),
            messages=[Message("user", hide(text))],
            schema=schema,
            json_mode=self._json_mode if schema else "prompt",
            answer_tokens=self._answer_tokens,
            timeout_s=self._timeout_s(),
            is_brief=not schema,
        )
        try:
            response = self._complete(question)
        except FormatRefusedError:
            if question.json_mode not in _LOOSER:
                raise
            self._json_mode = _LOOSER[question.json_mode]
            return self._ask_once(instructions, text, schema)
        except TransientError as error:
            self._time_left_s(error.retry_after_s or 0)
            raise
        self._require_whole(response, len(question.messages[0].text.encode()))
        return response

    def _restored(self, response: ChatResponse) -> ChatResponse:
        if not self._redactor:
            return response
        return response._replace(message=_reworded(response.message, self._redactor.restore))

    def _require_whole(self, response: ChatResponse, sent_bytes: int) -> None:
        purpose, problem = self._endpoint.purpose, response.reply.problem
        # Ollama drops what does not fit, and only its count of tokens shows that.
        if 500 < response.input_tokens < sent_bytes / _MOST_BYTES_PER_TOKEN:
            next_step = f"Set {purpose}.context_tokens to the server's real context size."
            raise TooMuchError(problem("read only part of the text", next_step))
        if without_loops(response.text) != response.text:
            raise TooMuchError(problem("repeated itself in a loop", "Try another model."))
        if response.is_cut_off:
            next_step = f"Lower {purpose}.reasoning_effort, or try another model."
            raise TooMuchError(problem("cut its reply off", next_step))
        if not response.text.strip():
            raise _unusable(response, "sent an empty reply")

    def _timeout_s(self) -> float | None:
        """Limit the next request, unless it is to the embedded model, which cannot stall."""
        return None if self._local else min(self._settings.timeout_s, self._time_left_s())

    def _time_left_s(self, after_s: float = 0) -> float:
        if (left_s := self._deadline - time.monotonic() - after_s) <= 0:
            raise EchoNotesError(
                f"The time limit of {self._settings.time_limit_s:.0f} s is reached. Run it again "
                f"to go on, or raise {self._endpoint.purpose}.time_limit_s."
            )
        return left_s


def _unusable(response: ChatResponse, cause: str) -> TransientError:
    return TransientError(response.reply.problem(cause, "Try again, or another model."), attempts=2)


def _reworded(message: Message, change: Callable[[str], str]) -> Message:
    calls = (call._replace(arguments=_each_text(call.arguments, change)) for call in message.calls)
    return replace(message, text=change(message.text), calls=tuple(calls))


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _each_text(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
