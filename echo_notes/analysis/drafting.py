"""Minutes by a language model: notes for each window, then a synthesis. Code finds the evidence."""

from collections.abc import Callable
from difflib import get_close_matches
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field, create_model

from echo_notes.analysis.builtin.terms import overlap, terms
from echo_notes.analysis.minutes import Line, Section
from echo_notes.analysis.support import Support
from echo_notes.analysis.template import Template, TemplateSection
from echo_notes.checkpoints import CachedTask, Checkpoints, Piecework
from echo_notes.errors import EchoNotesError
from echo_notes.llm.client import ChatModel
from echo_notes.llm.prompts import render_prompt
from echo_notes.llm.windows import Row, Window, pack, windows
from echo_notes.progress import report
from echo_notes.text import one_line
from echo_notes.transcript import Transcript

_NOTHING = {"none", "null", "n/a", "unknown", "tbd", "-", "not specified", "无", "待确认", "未提及"}
_NEVER_DROPPED = ("decisions", "actions", "risks", "questions")


def _tidy(value: object) -> str:
    text = one_line(", ".join(map(str, value)) if isinstance(value, list) else str(value))
    return "" if text.lower().strip(".。") in _NOTHING else text


_Text = Annotated[str, BeforeValidator(_tidy)]


class Note(BaseModel, frozen=True):
    """A line as the model wrote it. Nothing in it is believed yet."""

    section: _Text
    quote: _Text = ""
    text: _Text
    owner: _Text = ""
    due: _Text = ""


class Notes(BaseModel, frozen=True):
    lines: list[Note]


class _Saved(Notes, frozen=True):
    trace_id: str | None


class Drafter:
    def __init__(
        self,
        model: ChatModel,
        template: Template,
        task: CachedTask,
        checkpoints: Checkpoints,
        inputs: object,
    ) -> None:
        self._model, self._template, self._inputs = model, template, inputs
        self._task, self._checkpoints = task, checkpoints
        self.trace_ids: list[str] = []

    def sections(self, transcript: Transcript, max_characters: int) -> tuple[Section, ...]:
        template = self._template
        self._model.protect("\n".join(utterance.text for utterance in transcript.utterances))
        parts = self._ask(
            "notes", lambda room: windows(transcript, f"{template.id} notes", room, max_characters)
        )
        drafts = final = [note for part in parts for note in part]
        if not drafts:
            self._checkpoints.clear()
            raise EchoNotesError("The model wrote no line at all. Try again, or another model.")
        if len(parts) > 1:
            in_order = sorted(drafts, key=lambda note: template.sections.index(self._section(note)))
            rows = [
                Row(note.model_dump_json(exclude_defaults=True), str(number))
                for number, note in enumerate(dict.fromkeys(in_order), 1)
            ]
            # The answer may be as long as the material, so that is kept to half the room.
            merged = self._ask(
                "synthesis",
                lambda room: pack(rows, f"{template.id} synthesis", room // 2, max_characters),
            )
            final = [note for part in merged for note in part] or drafts
        support = Support(transcript)
        return tuple(
            Section(heading=s.heading, kind=s.kind, lines=self._lines(s, final, drafts, support))
            for s in template.sections
        )

    def _ask(self, prompt: str, cut: Callable[[int], list[Window]]) -> list[list[Note]]:
        instructions = render_prompt("echo_notes.analysis", prompt, template=self._template)
        shape = _shape(self._template)

        def answer(window: Window) -> _Saved:
            value, trace_id = self._model.ask(instructions, window.text, shape)
            lines = [Note(**note.model_dump()) for note in value.lines if note.text]
            return _Saved(lines=lines, trace_id=trace_id)

        inputs = self._inputs, instructions
        work = Piecework(
            f"analysis-{prompt}", self._task, self._checkpoints, inputs, _Saved, answer
        )
        pieces = cut(self._model.room(instructions))
        title, total = f"Writing {self._template.id} ({prompt})", sum(len(p.rows) for p in pieces)
        report(title, done := 0, total)
        parts = []
        for window, saved in work.results(pieces, self._model.at_once):
            report(title, done := done + len(window.rows), total)
            parts.append(saved.lines)
            self.trace_ids += [saved.trace_id] if saved.trace_id else []
        return parts

    def _section(self, note: Note) -> TemplateSection:
        named = {section.heading.casefold(): section for section in self._template.sections}
        named |= {s.kind: s for s in self._template.sections if s.kind and s.kind not in named}
        return named[get_close_matches(note.section.casefold(), named, 1, 0)[0]]

    def _lines(
        self, section: TemplateSection, final: list[Note], drafts: list[Note], support: Support
    ) -> tuple[Line, ...]:
        def checked(notes: list[Note]) -> list[Line]:
            own = (note for note in notes if self._section(note) is section)
            return [support.line(n.text, n.quote, n.owner, n.due, section.kind) for n in own]

        lines = checked(final)
        if section.kind in _NEVER_DROPPED and drafts is not final:
            # What the synthesis forgot, and the transcript bears out, goes back in.
            kept = [terms(line.text) for line in lines]
            lines += [
                draft
                for draft in checked(drafts)
                if not draft.doubts and all(overlap(terms(draft.text), k) < 0.5 for k in kept)
            ]
        distinct = {
            (line.text.casefold().rstrip(".。"), line.owner, line.due): line for line in lines
        }
        return tuple(distinct.values())


def _shape(template: Template) -> type[Notes]:
    """Asks for one of the template's headings, and takes any."""
    headings = [section.heading for section in template.sections]
    section = Field(json_schema_extra={"enum": [*headings]})
    note = create_model("Line", __base__=Note, section=(_Text, section))
    return create_model("Minutes", __base__=Notes, lines=(list[note], ...))
