"""Translations from a model, a cached task a batch. A reply that loses anything is refused."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import BaseModel

from echo_notes.checkpoints import CachedTask, Checkpoints, Piecework
from echo_notes.errors import TooMuchError, TransientError
from echo_notes.knowledge.translation.languages import Language
from echo_notes.knowledge.translation.prose import Span, find_prose, is_faithful, with_translations
from echo_notes.llm.client import ChatModel
from echo_notes.llm.prompts import render_prompt
from echo_notes.llm.windows import Row, pack
from echo_notes.outbound import Gate
from echo_notes.progress import report
from echo_notes.settings import ChatSettings
from echo_notes.text import fingerprint

_MOST_BYTES = 6_000
# The client ends an embedded model's list at twelve.
_MOST_LINES, _MOST_LINES_EMBEDDED = 40, 12


class _Line(BaseModel):
    id: int
    text: str


class _Lines(BaseModel):
    lines: list[_Line]


@dataclass(frozen=True)
class _Batch:
    rows: tuple[Row, ...]

    @property
    def label(self) -> str:
        return f"passages {self.rows[0].place}-{self.rows[-1].place}"

    def digest(self) -> str:
        return fingerprint([row.text for row in self.rows])

    def halves(self) -> list["_Batch"]:
        middle = len(self.rows) // 2
        return [_Batch(self.rows[:middle]), _Batch(self.rows[middle:])] if middle else []


class Translator(NamedTuple):
    language: Language
    settings: ChatSettings
    gate: Gate
    task: CachedTask
    checkpoints: Checkpoints
    subject: str
    is_private: bool = False

    def translate(self, text: str, within: Span | None = None, names: Iterable[str] = ()) -> str:
        """The whole text, with the prose `within` these offsets translated."""
        found = find_prose(text, within or (0, len(text)), names)
        parts = [part for prose in found for part in prose.parts]
        return with_translations(text, found, iter(list(self._ask(parts)))) if parts else text

    def _ask(self, parts: list[str]) -> Iterator[str]:
        model = ChatModel("chat", self.settings, self.gate, self.subject, lambda: self.is_private)
        model.protect("\n".join(parts))
        instructions = render_prompt(__package__, "translate", language=self.language.name)

        def answer(batch: _Batch) -> _Lines:
            sent = [_Line(id=number, text=row.text) for number, row in enumerate(batch.rows, 1)]
            reply = model.ask(instructions, _Lines(lines=sent).model_dump_json(), _Lines).value
            return _checked(sent, reply)

        inputs = self.gate.answer_inputs(self.settings), instructions
        work = Piecework("translate", self.task, self.checkpoints, inputs, _Lines, answer)
        batches = self._batches(parts, min(_MOST_BYTES, model.room(instructions) // 3))
        report("Translating", done := 0, len(parts))
        for batch, reply in work.results(batches, model.at_once):
            report("Translating", done := done + len(batch.rows), len(parts))
            yield from (line.text for line in reply.lines)

    def _batches(self, parts: list[str], most_bytes: int) -> Iterator[_Batch]:
        most = _MOST_LINES_EMBEDDED if self.settings.row.is_embedded else _MOST_LINES
        rows = (Row(part, str(number)) for number, part in enumerate(parts, 1))
        for window in pack(rows, "translate", most_bytes, self.settings.chunk_characters):
            for start in range(0, len(window.rows), most):
                yield _Batch(window.rows[start : start + most])


def _checked(sent: list[_Line], reply: _Lines) -> _Lines:
    given = {line.id: line.text for line in reply.lines}
    if all(is_faithful(line.text, given.get(line.id, "")) for line in sent):
        return _Lines(lines=[_Line(id=line.id, text=given[line.id]) for line in sent])
    problem = (
        "The model left out words, a link, code, a time or a name, so nothing was written. "
        "Try again, or another model."
    )
    raise TooMuchError(problem) if len(sent) > 1 else TransientError(problem, attempts=2)
