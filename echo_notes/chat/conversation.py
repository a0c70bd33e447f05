"""A conversation as it is stored. No I/O."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, computed_field

from echo_notes.core.errors import UsageError
from echo_notes.core.stored import Stored
from echo_notes.core.strings import fingerprint
from echo_notes.memory.extract.corrections import MemoryChange
from echo_notes.search.answering import Answer
from echo_notes.search.citations import Citation
from echo_notes.search.claims import Claim

State = Literal["active", "archived", "deleted"]


def now() -> str:
    """The local time, which decides the day that a message belongs to."""
    return datetime.now().astimezone().isoformat(timespec="seconds")


class ToolUse(BaseModel):
    kind: Literal["tool"] = "tool"
    server: str
    tool: str
    arguments: dict[str, Any]


class NoteEdit(BaseModel):
    kind: Literal["note"] = "note"
    path: str
    text: str
    """What is added to the note's end."""
    is_new: bool
    private: bool
    sources: list[str] = []
    """The files whose words the answer drew on."""


class Correction(BaseModel):
    kind: Literal["memory"] = "memory"
    said: str
    changes: list[MemoryChange]
    day: str | None = None
    """From which the changes hold, if that is before the message."""


class Step(BaseModel):
    """Something done, or waiting for the user's yes."""

    work: Annotated[ToolUse | NoteEdit | Correction, Field(discriminator="kind")]
    at: str = Field(default_factory=now)
    status: Literal["waiting", "declined", "started", "done", "failed"] = "waiting"
    result: str = ""
    """What a tool answered, or why the step failed."""
    left_out: list[int] = []
    """The numbers of a correction's changes to which the user said no."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def id(self) -> str:
        """A digest of the work, so that an approval holds only for what was shown."""
        return fingerprint(self.at, self.work.model_dump_json())[:8]


class UsedFile(BaseModel, frozen=True):
    """A file of which a reply was given some words, whether it cites them or not."""

    path: str
    recording_id: str | None = None
    is_cited: bool = False


class Reply(BaseModel):
    status: Literal["done", "failed", "interrupted", "forgotten"] = "interrupted"
    text: str = ""
    """Markdown, in which `[n]` is the nth of `citations`."""
    citations: list[Citation] = []
    doubted: list[Claim] = []
    """Sentences that the sources which they name do not bear out."""
    answer: Answer | None = None
    """Of `/ask`, in place of `text`."""
    steps: list[Step] = []
    proposed: list[str] = []
    """Ids of the candidates that went to memory's inbox."""
    error: str = ""
    model: str = ""
    """Empty if no model wrote it."""
    tokens: int = 0
    sources: list[UsedFile] = []
    private: bool = False

    @property
    def waiting(self) -> list[Step]:
        return [step for step in self.steps if step.status == "waiting"]


class Turn(BaseModel):
    at: str = Field(default_factory=now)
    text: str
    """As the user typed it."""
    command: str = ""
    """Such as `ask`, or a skill's name."""
    reply: Reply = Reply()

    @property
    def request(self) -> str:
        """The text without its command."""
        return "".join(self.text.split(maxsplit=1)[1:]) if self.command else self.text


class Summary(BaseModel):
    text: str
    turns: int
    """How many of the first turns it stands for."""
    without: list[int] = []
    """Turns whose replies were private, and were not read for it."""


class Conversation(Stored):
    id: str = Field(pattern="^[0-9a-f]{8}$")
    title: str
    state: State = "active"
    created_at: str = Field(default_factory=now)
    attached: list[str] = []
    turns: list[Turn] = []
    summary: Summary | None = None
    compacted_at: list[str] = []

    @property
    def updated_at(self) -> str:
        return self.turns[-1].at if self.turns else self.created_at

    def find_step(self, id: str) -> tuple[int, Step]:
        """Find a waiting step, and the number of its turn."""
        for number, turn in enumerate(self.turns):
            for step in turn.reply.waiting:
                if step.id == id.strip().lower():
                    return number, step
        raise UsageError(
            f"{id}: No such step waits for an answer. `echo-notes chat show {self.id}` lists them."
        )


def turns_using(turns: Sequence[Turn], is_meant: Callable[[UsedFile], bool]) -> set[int]:
    """The turns whose replies were given such a source, or a history that cites it."""
    found, is_in_history = set(), False
    for number, turn in enumerate(turns):
        own = list(filter(is_meant, turn.reply.sources))
        if own or (is_in_history and (turn.reply.model or turn.reply.steps)):
            found.add(number)
        is_in_history |= any(source.is_cited for source in own)
    return found
