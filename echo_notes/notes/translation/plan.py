"""Has a model translate prose in batches. A reply that loses anything is refused."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pydantic import BaseModel

from echo_notes.core.checkpoints import Checkpoints
from echo_notes.core.errors import EchoNotesError, TooMuchError, TransientError, UsageError
from echo_notes.core.plans import ListPlan
from echo_notes.core.progress import warn
from echo_notes.core.resources import packaged_toml
from echo_notes.core.settings import ChatSettings
from echo_notes.core.strings import one_line
from echo_notes.core.templating import render_prompt
from echo_notes.models.gate import Gate
from echo_notes.models.llm.client import ChatModel
from echo_notes.models.llm.messages import Message
from echo_notes.models.llm.windows import Row, TextWindow, pack
from echo_notes.notes.translation.prose import (
    Span,
    find_prose,
    is_faithful,
    with_hints,
    with_translations,
    without_hints,
)
from echo_notes.search.keywords import folded
from echo_notes.text.grounding import translation_doubts
from echo_notes.text.lexicon import is_chinese

_NAME = re.compile(r"(?=.{2,40}$)[^\W\d_]+(?:[ -][^\W_]+){0,2}")
_MOST_BYTES = 6_000
_MOST_LINES = 40
_LOST = (
    "The model left out words, a link, code, a time or a name, so nothing was written. "
    "Try again, or another model."
)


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


class _Translated(_Lines):
    failed: int = 0
    """How many lines stay as they were, because the embedded model's translation was refused."""


class Translator(NamedTuple):
    language: Language
    settings: ChatSettings
    gate: Gate
    checkpoints: Checkpoints
    subject: str
    is_private: bool = False


class TranslationPlan(ListPlan[TextWindow, _Translated]):
    """Translates the prose of a text, or that `within` two offsets. `names` stay as they are."""

    name, result_type, title = "translate", _Translated, "Translating"

    def __init__(
        self,
        translator: Translator,
        text: str,
        within: Span | None = None,
        names: Iterable[str] = (),
    ) -> None:
        language, settings, gate, checkpoints, subject, is_private = translator
        self._text, self._prose = text, find_prose(text, within or (0, len(text)), names)
        self._is_embedded, self._language = settings.row.is_embedded, language
        prompt = "short" if self._is_embedded else "translate"
        self._instructions = render_prompt(__package__, prompt, language=language.name)
        self._kept = {part: prose.kept for prose in self._prose for part in prose.parts}
        at_once = settings.requests_at_once
        batches: list[TextWindow] = []
        if parts := [part for prose in self._prose for part in prose.parts]:
            self._model = ChatModel("chat", settings, gate, subject, lambda: is_private)
            self._model.protect("\n".join(parts))
            batches += _batches(parts, self._model.room(self._instructions) // 3, settings)
            at_once = self._model.interviews_at_once
        inputs = gate.answer_inputs(settings), self._instructions
        super().__init__(batches, at_once, checkpoints, inputs)

    def do(self, part: TextWindow) -> _Translated:
        if self._is_embedded:
            translation = self._alone(part.text)
            line = _Line(id=1, text=translation or part.text)
            return _Translated(lines=[line], failed=int(not translation))
        sent = [_Line(id=number, text=row.text) for number, row in enumerate(part.rows, 1)]
        reply = self._model.ask(self._instructions, _Lines(lines=sent).model_dump_json(), _Lines)
        return _checked(sent, reply.value)

    def translated(self) -> str:
        """The whole text, with the translations in place."""
        if failed := sum(reply.failed for _, reply in self.results):
            if failed == len(self.results):
                self.checkpoints.clear()
                raise EchoNotesError(_LOST)
            warn(f"Passages left as they were, because their translation was not sound: {failed}.")
        lines = (line.text for _, reply in self.results for line in reply.lines)
        return with_translations(self._text, self._prose, lines) if self.results else self._text

    def _alone(self, part: str) -> str | None:
        """Translate one passage as plain text, which the embedded model does best."""
        shown, meant = with_hints(part, self._kept[part])
        for form in dict.fromkeys([shown, part]):
            asked = render_prompt(__package__, "passage", language=self._language.name, text=form)
            reply = self._model.converse(
                self._instructions, [Message("user", asked)], most_tokens=len(asked.encode()) + 30
            )
            text = without_hints(one_line(reply.text), meant if form == shown else {})
            # The model ends a heading with a full stop, and may put braces around a lone word.
            text = text.rstrip(".。") if part[-1].isalnum() else text
            text = text if meant else text.strip("{}")
            if not reply.is_cut_off and is_faithful(part, text) and self._is_sound(part, text):
                return text
        return None

    def _is_sound(self, part: str, translation: str) -> bool:
        """Whether it has no figure or brace of its own, and is not left in Chinese for English."""
        is_astray = self._language.code == "en" and is_chinese(translation)
        has_new_brace = translation.count("{") != part.count("{")
        return not (is_astray or has_new_brace or translation_doubts(translation, part))


def _batches(parts: list[str], room: int, settings: ChatSettings) -> Iterator[TextWindow]:
    most = 1 if settings.row.is_embedded else _MOST_LINES
    rows = (Row(part, str(number)) for number, part in enumerate(parts, 1))
    for window in pack(rows, "passages", min(_MOST_BYTES, room), settings.chunk_characters):
        for start in range(0, len(window.rows), most):
            yield TextWindow(window.name, window.rows[start : start + most], min_divisible_bytes=0)


def _checked(sent: list[_Line], reply: _Lines) -> _Translated:
    given = {line.id: line.text for line in reply.lines}
    if all(is_faithful(line.text, given.get(line.id, "")) for line in sent):
        return _Translated(lines=[_Line(id=line.id, text=given[line.id]) for line in sent])
    raise TooMuchError(_LOST) if len(sent) > 1 else TransientError(_LOST, attempts=2)
