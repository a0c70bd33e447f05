"""A meeting's fast and heavy model: through the model client, or through a signed-in program."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from echo_notes.core.errors import EchoNotesError, TransientError, UsageError
from echo_notes.core.settings import ChatSettings, Settings
from echo_notes.models.gate import Gate, WithheldError
from echo_notes.models.llm.answers import Shape, read_answer
from echo_notes.models.llm.messages import Message
from echo_notes.models.llm.model_files import require_downloaded
from echo_notes.models.providers.endpoint import Endpoint, open_endpoint
from echo_notes.models.redaction import Redactor
from echo_notes.recording.meeting.code import TOOLS, CodeFolder
from echo_notes.recording.meeting.dialogue import Access, Dialogue, OnText, ignore
from echo_notes.recording.meeting.programs.claude import Claude
from echo_notes.recording.meeting.programs.codex import Codex

if TYPE_CHECKING:
    from echo_notes.models.llm.client import ChatModel

Tier = Literal["fast", "heavy"]
TIERS: tuple[Tier, ...] = "fast", "heavy"

_USUAL_MODELS = {("claude", "fast"): "haiku", ("claude", "heavy"): "sonnet"}
_PROGRAM_ROOM_BYTES = 300_000
_MOST_TOOL_ROUNDS = 6
_NO_ACCESS = Access()


@dataclass(frozen=True)
class MeetingModels:
    settings: Settings
    gate: Gate
    subject: str = "this meeting"
    is_private: Callable[[], bool] = lambda: False

    @property
    def program(self) -> str | None:
        assistant = self.settings.meeting.assistant
        return None if assistant == "model" else assistant

    def has(self, tier: Tier) -> bool:
        return bool(self.program) or self._section(tier).provider != "builtin"

    def has_outside(self, tier: Tier) -> bool:
        """Whether it is a model other than the embedded one, which cannot see or judge well."""
        return self.has(tier) and not self.is_embedded(tier)

    def is_embedded(self, tier: Tier) -> bool:
        """Whether what it reads stays inside Echo Notes."""
        return not self.program and self._section(tier).row.is_embedded

    def is_on_own_hardware(self, tier: Tier) -> bool:
        """Whether the user hosts the model, which then serves one request at a time."""
        return not self.program and (self.is_embedded(tier) or self._section(tier).row.self_hosted)

    def name(self, tier: Tier) -> str:
        if self.program:
            return f"{self.program} {self._program_model(tier)}".strip()
        return f"{self._section(tier).provider} {self._section(tier).model_name}"

    def require(self, tier: Tier, work: str) -> None:
        if not self.has(tier):
            raise UsageError(
                f"{work} needs a model. Run `echo-notes config set chat.provider ID`, or set "
                "meeting.assistant to claude or codex."
            )

    def admit(self, tier: Tier) -> None:
        """Pass the gate without sending anything."""
        if self.program:
            model = self._program_model(tier) or "its usual model"
            endpoint = Endpoint("meeting", self.program, model, "the account it is signed in to")
        elif self.is_embedded(tier):
            return
        else:
            endpoint = open_endpoint(self._purpose(tier), self._section(tier))
        self.gate.admit(endpoint, f"the text of {self.subject}", self.is_private)

    def room(self, tier: Tier, instructions: str = "") -> int:
        """How many bytes fit beside these instructions."""
        if self.program:
            return _PROGRAM_ROOM_BYTES - len(instructions.encode())
        return self.client(tier).room(instructions)

    def access(self, wanted: Access) -> Access:
        """The safe part of `wanted`. Only programs search the web; their reading is unredacted."""
        if not self.program:
            return Access(code=wanted.code)
        # Never both: text in a file or in the call could have the code sent out as a query.
        is_unsafe = wanted.web or self.gate.settings.redact
        # Codex cannot be held to one folder.
        return Access(None if is_unsafe or self.program == "codex" else wanted.code, wanted.web)

    def open(self, tier: Tier, instructions: str, access: Access = _NO_ACCESS) -> Dialogue:
        if not self.program:
            return _ClientDialogue(self.client(tier), instructions, access)
        self.admit(tier)
        redactor = self.gate.redactor()
        dialogue: Dialogue = (Claude if self.program == "claude" else Codex)(
            self.settings.meeting.command or self.program,
            self._program_model(tier),
            redactor.hide(instructions) if redactor else instructions,
            access,
            self._timeout_s(tier),
        )
        return _RedactedDialogue(dialogue, redactor) if redactor else dialogue

    def ask(self, tier: Tier, instructions: str, material: str, shape: type[Shape]) -> Shape:
        if not self.program:
            model = self.client(tier)
            model.protect(material)
            return model.ask(instructions, material, shape).value
        with closing(self.open(tier, instructions)) as dialogue:
            value = read_answer(dialogue.say(material, ignore), shape)
        if value is None:
            raise TransientError(f"{self.name(tier)} sent wrong JSON. Try again.", attempts=2)
        return value

    def _purpose(self, tier: Tier) -> str:
        # The embedded model would take the processor from the live recogniser.
        is_own = tier == "heavy" and not self.settings.analysis.row.is_embedded
        return "analysis" if is_own else "chat"

    def _section(self, tier: Tier) -> ChatSettings:
        return self.settings.analysis if self._purpose(tier) == "analysis" else self.settings.chat

    def _program_model(self, tier: Tier) -> str:
        own = self.settings.meeting
        chosen = own.fast_model if tier == "fast" else own.heavy_model
        return chosen or _USUAL_MODELS.get((own.assistant, tier), "")

    def _timeout_s(self, tier: Tier) -> float:
        own = self.settings.meeting
        return own.answer_timeout_s if tier == "fast" else own.work_timeout_s

    def client(self, tier: Tier) -> "ChatModel":
        from echo_notes.models.llm.client import ChatModel

        section = self._section(tier)
        if section.row.is_embedded:
            require_downloaded(section.model)
        elif tier == "fast":
            timeout_s = min(section.timeout_s, self._timeout_s(tier))
            section = section.model_copy(update={"timeout_s": timeout_s})
        return ChatModel(self._purpose(tier), section, self.gate, self.subject, self.is_private)


class _ClientDialogue:
    def __init__(self, model: "ChatModel", instructions: str, access: Access) -> None:
        self._model, self._instructions = model, instructions
        self._code = CodeFolder(access.code) if access.code else None
        self._messages: list[Message] = []
        self.used_bytes = 0

    def say(self, text: str, on_text: OnText, image: bytes | None = None) -> str:
        asked, texts = Message("user", text, (image,) if image else ()), []
        messages, tools = [*self._messages, asked], TOOLS if self._code else ()
        free = self._model.room(self._instructions) - self.used_bytes - len(text.encode())
        for _ in range(_MOST_TOOL_ROUNDS):
            spoken = self._model.converse(self._instructions, messages, tools, on_text)
            texts.append(spoken.text)
            if not (self._code and spoken.message.calls):
                reply = "".join(texts)
                # What it read is not kept: its reply has what mattered.
                self._messages += [asked, Message("assistant", reply)]
                self.used_bytes += len(text.encode()) + len(reply.encode())
                return reply
            messages.append(spoken.message)
            for call in spoken.message.calls:
                result = self._code.run(call, free // 2)
                free -= len(result.encode())
                messages.append(Message("tool", result, answers=call))
        raise EchoNotesError("The model kept reading code and gave no answer. Ask more narrowly.")

    def close(self) -> None:
        self._messages = []


class _RedactedDialogue:
    def __init__(self, dialogue: Dialogue, redactor: Redactor) -> None:
        self._dialogue, self._redactor, self.used_bytes = dialogue, redactor, 0

    def say(self, text: str, on_text: OnText, image: bytes | None = None) -> str:
        if image:
            raise WithheldError(
                "The picture was not sent: privacy.redact is on, and a picture cannot be redacted."
            )
        with self._redactor.restoring(on_text) as restore:
            reply = self._dialogue.say(self._redactor.hide(text), restore)
        self.used_bytes = self._dialogue.used_bytes
        return self._redactor.restore(reply)

    def close(self) -> None:
        self._dialogue.close()
