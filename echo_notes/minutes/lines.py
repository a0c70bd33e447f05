"""Lists and changes the lines of the minutes, as the user could in the Markdown."""

import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.evidence import Evidence, Quotes, cite
from echo_notes.core.lines import Kind, Line
from echo_notes.core.locks import lock
from echo_notes.core.strings import fingerprint, one_line, well_formed, without_controls
from echo_notes.core.transcript import Transcript
from echo_notes.core.wording import LABELS
from echo_notes.core.writer import update
from echo_notes.minutes.line_parsing import read_statement, split_row, without_tasks_due
from echo_notes.minutes.parsing import PageEntry, ShownMinutes, is_nothing
from echo_notes.minutes.rendering import page_parts
from echo_notes.minutes.stored import item_block, read_analyses
from echo_notes.text.due_dates import with_due
from echo_notes.vault.blocks import bare_words, escape, unescape
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import with_quotable_turns

MAX_LINE_CHARACTERS = 5_000
_POSSIBLE = re.compile(r"(?m)^> ?[-*+] (?P<heading>.*?) · (?P<row>.*?)(?: · [_*][^·]*[_*])?$")
_SIGN = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+(?:\[.\]\s+)?")
_BELOW = re.compile(r"\n(?=\s*\n|\s+(?:[-*+>]|\d+[.)])\s)")
_DAY_AFTER_WORDS = re.compile(r"[,，] ?\d{4}-\d\d-\d\d$")
_GONE = "That line was changed meanwhile. Look at it again."


class ListedLine(BaseModel):
    id: str
    """Changes with the line, so an edit cannot go to a line that was changed meanwhile."""
    section: str
    kind: Kind | None
    text: str
    owner: str | None = None
    due: str | None = None
    is_possible: bool = False
    """Whether it stands under "Possibly also"."""


class Piece(NamedTuple):
    """A part of one template's minutes, in the order of the page."""

    markdown: str
    entry: PageEntry
    line: ListedLine | None = None


class MinutesLines:
    """One template's minutes in a transcript's note. Each change returns its new Markdown."""

    def __init__(self, shown: ShownMinutes, template_id: str) -> None:
        if template_id not in shown.by_template:
            raise UsageError(
                f"It has no minutes in the template {template_id} that can be edited here."
            )
        self._shown, self.body = shown, item_block(template_id).read(shown.text) or ""
        self.entries = shown.entries(template_id, self.body, shown.saved.sections(template_id))
        self.sections = {own.heading: own for own in self.entries if own.opens_section}
        self._labels = LABELS[shown.file.vault.notes.label_language]

    def pieces(self) -> Iterator[Piece]:
        for entry in self.entries:
            item = entry.item
            if entry.line:
                yield Piece(item.text, entry, self._listed(item.text, item.inline, entry.heading))
            elif re.match(r"> ?\[!possible\]", item.text):
                for found in _POSSIBLE.finditer(item.text):
                    heading = bare_words(found["heading"]).casefold()
                    line = self._listed(found[0], found["row"], heading)
                    yield Piece(found[0], entry, line.model_copy(update={"is_possible": True}))
            else:
                yield Piece(item.text, entry)

    def reworded(self, id: str, text: str | None, owner: str | None, due: str | None) -> str:
        """Change what is given. The line then is the user's, and no longer marked as unverified."""
        entry, line = self._line(id)
        sign, inline, below = _parts(entry)
        row = split_row(inline)
        row = row._replace(rest=row.vouched_rest)
        if text is not None and (text := _checked(text)) != line.text:
            row = row._replace(words=escape(text), rest=row.marks)
        given = [
            now if own is None else one_line(own) or None
            for own, now in ((owner, line.owner), (due, line.due))
        ]
        was, now = (_DAY_AFTER_WORDS.search(own or "") for own in (line.due, given[1]))
        if was and now and was[0] == now[0] and given[1] != line.due:
            given[1] = now.string[: now.start()]  # that day belongs to the former words
        if given != [line.owner, line.due]:
            details = self._rendered("", given[0], given[1])
            row = row._replace(
                words=without_tasks_due(row.words),
                details=details,
                rest=without_tasks_due(row.rest),
            )
        return _splice(self.body, *_span(entry), sign + "".join(row) + below)

    def without(self, id: str) -> str:
        piece = self._piece(id)
        if piece.line and piece.line.is_possible:
            start, end = _span(piece.entry)
            rest = piece.entry.item.text.replace(f"\n{piece.markdown}", "", 1)
            return (
                _splice(self.body, start, end, rest)
                if _POSSIBLE.search(rest)
                else _cut(self.body, start, end)
            )
        start, end = self._unit(piece.entry)
        is_last = sum(bool(e.line) and e.heading == piece.entry.heading for e in self.entries) == 1
        if is_last and piece.entry.heading:
            return _splice(self.body, start, end, self._labels["nothing"])
        return _cut(self.body, start, end)

    def with_new(
        self, section: str, text: str, owner: str | None, due: str | None, said: list[Evidence]
    ) -> str:
        return self.with_row(section, self._rendered(_checked(text), owner, due, said))

    def with_row(self, section: str, row: str, box: str = "[ ] ") -> str:
        """Add a line's Markdown at the end of a section, which is given by its heading or kind."""
        opening = self._section(section)
        own = [
            e
            for e in self.entries
            if e.heading == opening.heading and (e.line or is_nothing(e.item))
        ]
        last, new = [opening, *own][-1], f"- {box if opening.kind == 'actions' else ''}{row}"
        start, end = _span(last)
        if is_nothing(last.item):
            return _splice(self.body, start, end, new)
        return _splice(self.body, end, end, ("\n" if last.item.form == "entry" else "\n\n") + new)

    def as_row(self, id: str) -> tuple[str, str]:
        """A line's Markdown as it would stand in a list, and its checkbox."""
        piece = self._piece(id)
        if piece.line and piece.line.is_possible and (found := _POSSIBLE.fullmatch(piece.markdown)):
            return found["row"], "[ ] "
        _, inline, below = _parts(piece.entry)
        start, box = self._unit(piece.entry)[0], piece.entry.item.box
        topic = next(
            (e.item.inline for e in self.entries if e.item.start == start and e.item.level), ""
        )
        lead = f"**{topic}**{self._labels['colon']}" if topic else ""
        return lead + inline + below, f"[{box['mark'] if box else ' '}] "

    def shifted(self, id: str, way: Literal["up", "down"]) -> str:
        entry = self._line(id)[0]
        alike = [
            e
            for e in self.entries
            if e.line and (e.heading, e.item.form) == (entry.heading, entry.item.form)
        ]
        at = alike.index(entry) + (1 if way == "down" else -1)
        if not 0 <= at < len(alike):
            return self.body
        (a, b), (c, d) = sorted([self._unit(entry), self._unit(alike[at])])
        body = self.body
        return body[:a] + body[c:d] + body[b:c] + body[a:b] + body[d:]

    def listed(self, id: str) -> ListedLine:
        line = self._piece(id).line
        assert line
        return line

    def _piece(self, id: str) -> Piece:
        for piece in self.pieces():
            if piece.line and piece.line.id == id.strip():
                return piece
        raise EchoNotesError(_GONE)

    def _line(self, id: str) -> tuple[PageEntry, ListedLine]:
        if (line := self.listed(id)).is_possible:
            raise UsageError("That line is only a possible one. Accept it first.")
        return self._piece(id).entry, line

    def _listed(self, markdown: str, inline: str, heading: str) -> ListedLine:
        opening, statement = self.sections.get(heading), read_statement(inline)
        return ListedLine(
            id=fingerprint(heading, markdown)[:6],
            section=unescape(opening.item.inline) if opening else "",
            kind=opening.kind if opening else None,
            text=re.sub(r"^\*\*(.*)\*\*$", r"\1", statement.text),
            owner=statement.owner,
            due=statement.due,
        )

    def _section(self, given: str) -> PageEntry:
        wanted, openings = bare_words(given).casefold(), self.sections.values()
        by_kind = (own for own in openings if own.kind in (wanted, f"{wanted}s"))
        if not (found := self.sections.get(wanted) or next(by_kind, None)):
            names = ", ".join(unescape(own.item.inline) for own in openings)
            raise UsageError(f"The minutes have no section {given!r}. Choose from {names}.")
        return found

    def _unit(self, entry: PageEntry) -> tuple[int, int]:
        """The offsets of a line, with its topic's heading if no other line stands under that."""
        at, (start, end) = self.entries.index(entry), _span(entry)
        before, after = self.entries[at - 1], self.entries[at + 1 : at + 2]
        is_headed = at and before.item.level > 3 and not any(own.line for own in after)
        return before.item.start if is_headed else start, end

    def _rendered(
        self, text: str, owner: str | None, due: str | None, said: list[Evidence] | None = None
    ) -> str:
        transcript = self._shown.transcript
        line = Line(text=text, evidence=tuple(said or ()), owner=owner or None, due=due or None)
        if due and not re.search(r"\d{4}-\d\d-\d\d", due):
            line = with_due(line, due, transcript.recorded_at)
        return str(page_parts(self._shown.file, transcript.names).item(line))


def change_lines(
    file: TranscriptFile, template_id: str, *steps: Callable[[MinutesLines], str]
) -> None:
    """Apply the steps one after another, and save them together."""

    def change(text: str) -> str:
        for step in steps:
            lines = MinutesLines(ShownMinutes(file, text, saved), template_id)
            text = item_block(template_id).write(text, step(lines))
        return with_quotable_turns(text)

    with lock("writer"):
        saved = read_analyses(file)
        update(file.file, change, create=False)


def move_line(file: TranscriptFile, template_id: str, id: str, to: str | None) -> None:
    """Move a line up, down or to a section. Without `to`, accept a possible one into its own."""
    if to in ("up", "down"):
        change_lines(
            file, template_id, lambda lines: lines.shifted(id, "up" if to == "up" else "down")
        )
        return
    lines = MinutesLines(ShownMinutes.read(file), template_id)
    section, (row, box) = to or lines.listed(id).section, lines.as_row(id)
    change_lines(
        file, template_id, lambda own: own.without(id), lambda own: own.with_row(section, row, box)
    )


def find_speech(transcript: Transcript, quote: str, turn_id: str | None = None) -> Evidence:
    """Cite some words, in the turn with this id or else where they were first said."""
    for turn in transcript.utterances:
        if turn.id == turn_id and quote.strip() and (start := turn.text.find(quote.strip())) >= 0:
            return cite(transcript, turn, start, start + len(quote.strip()))
    if not (found := Quotes(transcript).locate(quote)):
        raise UsageError("Those words are not in the transcript. Copy them from one turn.")
    return found


def _checked(text: str) -> str:
    if not 0 < len(text := one_line(without_controls(well_formed(text)))) <= MAX_LINE_CHARACTERS:
        raise UsageError(f"Give a line of 1 to {MAX_LINE_CHARACTERS:,} characters.")
    return text


def _parts(entry: PageEntry) -> tuple[str, str, str]:
    """A line's list sign and box, its first paragraph, and what is indented below it."""
    item = entry.item
    sign = found[0] if item.form == "entry" and (found := _SIGN.match(item.text)) else ""
    below = _BELOW.search(item.text)
    return sign, item.inline, item.text[below.start() :] if below else ""


def _span(entry: PageEntry) -> tuple[int, int]:
    return entry.item.start, entry.item.start + len(entry.item.text)


def _splice(body: str, start: int, end: int, new: str) -> str:
    return body[:start] + new + body[end:]


def _cut(body: str, start: int, end: int) -> str:
    """Remove a part. The wider of the gaps around it stays."""
    above, below = body[:start].rstrip("\n"), body[end:].lstrip("\n")
    return above + "\n" * max(start - len(above), len(body) - end - len(below)) + below
