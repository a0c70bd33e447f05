"""The one model client: a JSON shape, short answers about some material, or a turn in a chat."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any, Generic, NamedTuple

from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError, TooMuchError, TransientError, UsageError
from echo_notes.core.settings import ChatSettings
from echo_notes.core.settings.providers import JsonMode
from echo_notes.core.strings import without_loops
from echo_notes.models.gate import Gate, WithheldError
from echo_notes.models.llm.answers import Shape, read_answer
from echo_notes.models.llm.interview import Interview
from echo_notes.models.llm.messages import Message, Spoken, Tool
from echo_notes.models.llm.protocols import Question, Said, complete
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
_LOOSER: dict[JsonMode, JsonMode] = {"schema": "object", "object": "prompt"}


class Answer(NamedTuple, Generic[Shape]):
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
            from echo_notes.models.llm.local import SLOTS, serve_locally

            self._local = serve_locally(purpose, settings.model, self._context_tokens)
            self._endpoint = self._local.endpoint(purpose)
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
        """Show it the whole subject first, so that what one part marks as secret is so in all."""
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

    def ask(self, instructions: str, material: str, shape: type[Shape]) -> Answer[Shape]:
        """`material` is data, and goes in a message of its own."""
        if self._redactor:
            instructions, material = map(self._redactor.hide, (instructions, material))
        try:
            said = self._complete(instructions, material, shape)
            value = self._read(said, len(material.encode()), shape)
        except TransientError as error:
            self._time_left_s(error.retry_after_s or 0)
            raise
        if self._redactor:
            value = shape.model_validate(_each_text(value.model_dump(), self._redactor.restore))
        return Answer(value, said.reply.trace_id)

    @contextmanager
    def interview(self, instructions: str, material: str) -> Iterator[Interview]:
        """For several short questions about the same `material`."""
        with self._local.slot() if self._local else nullcontext() as slot:

            def send(question: str, most_tokens: int, grammar: str) -> Said:
                text = f"{material}\n\n{question}".lstrip()
                if not self._local:
                    return self._answer_briefly(instructions, text)
                own = _LOCAL_INTERVIEW | {"grammar": grammar, "id_slot": slot}
                asked = Question(
                    instructions, [Message("user", text)], most_tokens, None, fields=own
                )
                return complete(self._endpoint, self._settings, asked)

            yield Interview(send, is_slow=bool(self._local))

    def converse(
        self,
        instructions: str,
        messages: Sequence[Message],
        tools: Sequence[Tool] = (),
        hear: Callable[[str], None] | None = None,
    ) -> Spoken:
        """The next turn, in free text. `hear` gets it piece by piece, and may raise to stop it.

        A conversation lasts as long as its user likes, so only `timeout_s` limits a turn.
        """
        question = Question(
            instructions, messages, self._answer_tokens, self._settings.timeout_s, tools=tools
        )
        if not (redactor := self._redactor):
            return self._speak(question, hear)
        if any(message.images for message in messages):
            raise WithheldError(
                "The picture was not sent: privacy.redact is on, and a picture cannot be redacted."
            )
        redactor.learn("\n".join(message.text for message in messages))
        hidden = [_reworded(message, redactor.hide) for message in messages]
        question = question._replace(instructions=redactor.hide(instructions), messages=hidden)
        with redactor.restoring(hear or (lambda _: None)) as restore:
            spoken = self._speak(question, hear and restore)
        return spoken._replace(message=_reworded(spoken.message, redactor.restore))

    def _speak(self, question: Question, hear: Callable[[str], None] | None) -> Spoken:
        spoken, reply = complete(self._endpoint, self._settings, question, hear)
        if not spoken.text.strip() and not spoken.message.calls:
            next_step = "Try again, or another model."
            raise TransientError(reply.problem("sent an empty reply", next_step), attempts=2)
        return spoken

    def _answer_briefly(self, instructions: str, text: str) -> Said:
        if self._redactor:
            instructions, text = map(self._redactor.hide, (instructions, text))
        messages = [Message("user", text)]
        question = Question(
            instructions, messages, self._answer_tokens, self._timeout_s(), is_brief=True
        )
        try:
            said = complete(self._endpoint, self._settings, question)
            self._require_whole(said, len(text.encode()))
            if not said.spoken.text.strip():
                problem = said.reply.problem("sent an empty reply", "Try again, or another model.")
                raise TransientError(problem, attempts=2)
        except TransientError as error:
            self._time_left_s(error.retry_after_s or 0)
            raise
        if self._redactor:
            message = _reworded(said.spoken.message, self._redactor.restore)
            return said._replace(spoken=said.spoken._replace(message=message))
        return said

    def _complete(self, instructions: str, material: str, shape: type[BaseModel]) -> Said:
        json_mode, schema = self._json_mode, shape.model_json_schema()
        if self._settings.row.is_embedded:
            # A small model can go on adding lines for many minutes. Its grammar ends the list.
            most = max(_FEWEST_ITEMS, len(material.encode()) // _BYTES_PER_ITEM)
            for field in schema["properties"].values():
                field.update({"maxItems": most} if field.get("type") == "array" else {})
        question = Question(
            instructions=instructions,
            messages=[Message("user", material)],
            schema=schema,
            json_mode=json_mode,
            answer_tokens=self._answer_tokens,
            timeout_s=self._timeout_s(),
        )
        try:
            return complete(self._endpoint, self._settings, question)
        except FormatRefusedError:
            if json_mode not in _LOOSER:
                raise
            self._json_mode = _LOOSER[json_mode]
            return self._complete(instructions, material, shape)

    def _read(self, said: Said, sent_bytes: int, shape: type[Shape]) -> Shape:
        self._require_whole(said, sent_bytes)
        text = said.spoken.text
        if (value := read_answer(text, shape)) is None:
            cause = "sent cut-off or wrong JSON" if text.strip() else "sent an empty reply"
            problem = said.reply.problem(cause, "Try again, or another model.")
            raise TransientError(problem, attempts=2)
        return value

    def _require_whole(self, said: Said, sent_bytes: int) -> None:
        purpose, problem, spoken = self._endpoint.purpose, said.reply.problem, said.spoken
        # Ollama drops what does not fit, and only its count of tokens shows that.
        if 500 < spoken.input_tokens < sent_bytes / _MOST_BYTES_PER_TOKEN:
            next_step = f"Set {purpose}.context_tokens to the server's real context size."
            raise TooMuchError(problem("read only part of the text", next_step))
        if without_loops(spoken.text) != spoken.text:
            raise TooMuchError(problem("repeated itself in a loop", "Try another model."))
        if spoken.is_cut_off:
            next_step = f"Lower {purpose}.reasoning_effort, or try another model."
            raise TooMuchError(problem("cut its reply off", next_step))

    def _timeout_s(self) -> float | None:
        """The embedded model cannot stall, and the length of its reply is bounded."""
        return None if self._local else min(self._settings.timeout_s, self._time_left_s())

    def _time_left_s(self, after_s: float = 0) -> float:
        if (left_s := self._deadline - time.monotonic() - after_s) <= 0:
            raise EchoNotesError(
                f"The time limit of {self._settings.time_limit_s:.0f} s is reached. Run it again "
                f"to go on, or raise {self._endpoint.purpose}.time_limit_s."
            )
        return left_s


def _reworded(message: Message, change: Callable[[str], str]) -> Message:
    calls = (call._replace(arguments=_each_text(call.arguments, change)) for call in message.calls)
    return replace(message, text=change(message.text), calls=tuple(calls))


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _each_text(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
