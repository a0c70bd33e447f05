"""Has a model translate prose in batches. A reply that loses anything is refused."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pydantic import BaseModel

from echo_notes.core.checkpoints import Checkpoints
from echo_notes.core.errors import TooMuchError, TransientError, UsageError
from echo_notes.core.plans import ListPlan
from echo_notes.core.resources import packaged_toml
from echo_notes.core.settings import ChatSettings
from echo_notes.core.strings import one_line
from echo_notes.core.templating import render_prompt
from echo_notes.models.gate import Gate
from echo_notes.models.llm.client import ChatModel
from echo_notes.models.llm.windows import Row, TextWindow, pack
from echo_notes.notes.translation.prose import Span, find_prose, is_faithful, with_translations
from echo_notes.search.keywords import folded

_NAME = re.compile(r"(?=.{2,40}$)[^\W\d_]+(?:[ -][^\W_]+){0,2}")
_MOST_BYTES = 6_000
# The client ends an embedded model's list at twelve.
_MOST_LINES, _MOST_LINES_EMBEDDED = 40, 12


class Language(NamedTuple):
    code: str
    """As it stands in a file's name."""
    name: str


def find_language(given: str) -> Language:
    """Find a language by code or name. An unlisted one goes to the model as it was typed."""
    wanted = one_line(folded(given)).replace("_", "-")
    if not _NAME.fullmatch(wanted):
        raise UsageError(f"{given!r} is no language. Give a code or a name, such as zh or German.")
    known = packaged_toml(__package__, "languages.toml")
    for code, names in known.items():
        if wanted in (code, *map(folded, names)):
            return Language(code, names[0])
    return Language(wanted, wanted)


class _Line(BaseModel):
    id: int
    text: str


class _Lines(BaseModel):
    lines: list[_Line]


class Translator(NamedTuple):
    language: Language
    settings: ChatSettings
    gate: Gate
    checkpoints: Checkpoints
    subject: str
    is_private: bool = False


class TranslationPlan(ListPlan[TextWindow, _Lines]):
    """Translates the prose of a text, or that `within` two offsets. `names` stay as they are."""

    name, result_type, title = "translate", _Lines, "Translating"

    def __init__(
        self,
        translator: Translator,
        text: str,
        within: Span | None = None,
        names: Iterable[str] = (),
    ) -> None:
        language, settings, gate, checkpoints, subject, is_private = translator
        self._text, self._prose = text, find_prose(text, within or (0, len(text)), names)
        self._instructions = render_prompt(__package__, "translate", language=language.name)
        batches: list[TextWindow] = []
        if parts := [part for prose in self._prose for part in prose.parts]:
            self._model = ChatModel("chat", settings, gate, subject, lambda: is_private)
            self._model.protect("\n".join(parts))
            batches += _batches(parts, self._model.room(self._instructions) // 3, settings)
        inputs = gate.answer_inputs(settings), self._instructions
        super().__init__(batches, settings.requests_at_once, checkpoints, inputs)

    def do(self, part: TextWindow) -> _Lines:
        sent = [_Line(id=number, text=row.text) for number, row in enumerate(part.rows, 1)]
        reply = self._model.ask(self._instructions, _Lines(lines=sent).model_dump_json(), _Lines)
        return _checked(sent, reply.value)

    def translated(self) -> str:
        """The whole text, with the translations in place."""
        lines = (line.text for _, reply in self.results for line in reply.lines)
        return with_translations(self._text, self._prose, lines) if self.results else self._text


def _batches(parts: list[str], room: int, settings: ChatSettings) -> Iterator[TextWindow]:
    most = _MOST_LINES_EMBEDDED if settings.row.is_embedded else _MOST_LINES
    rows = (Row(part, str(number)) for number, part in enumerate(parts, 1))
    for window in pack(rows, "passages", min(_MOST_BYTES, room), settings.chunk_characters):
        for start in range(0, len(window.rows), most):
            yield TextWindow(window.name, window.rows[start : start + most], min_divisible_bytes=0)


def _checked(sent: list[_Line], reply: _Lines) -> _Lines:
    given = {line.id: line.text for line in reply.lines}
    if all(is_faithful(line.text, given.get(line.id, "")) for line in sent):
        return _Lines(lines=[_Line(id=line.id, text=given[line.id]) for line in sent])
    problem = (
        "The model left out words, a link, code, a time or a name, so nothing was written. "
        "Try again, or another model."
    )
    raise TooMuchError(problem) if len(sent) > 1 else TransientError(problem, attempts=2)
