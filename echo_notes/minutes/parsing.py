"""Reads the minutes from their page. What was stored only adds the exact quotes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Literal, NamedTuple

from echo_notes.core.errors import EchoNotesError, about
from echo_notes.core.evidence import Evidence, cite
from echo_notes.core.lines import Kind, Line, Section
from echo_notes.core.resources import packaged_text
from echo_notes.core.strings import sentence_spans
from echo_notes.core.transcript import Transcript
from echo_notes.core.wording import LABELS
from echo_notes.core.writer import read_text
from echo_notes.minutes.line_parsing import (
    Citation,
    MarkdownItem,
    Statement,
    has_links,
    read_items,
    read_statement,
)
from echo_notes.minutes.stored import SavedAnalyses, item_block, read_analyses, template_ids_in
from echo_notes.minutes.template import parse_template
from echo_notes.minutes.template_store import BUILT_IN, TemplateStore
from echo_notes.text.terms import overlap, terms
from echo_notes.vault.blocks import bare_words, same_typography, sealed_input
from echo_notes.vault.transcript_file import TranscriptFile

_NOTHING = {"未明确提及", *(bare_words(own["nothing"]) for own in LABELS.values())}
_REMARK = re.compile(r"([_*])[^_*].*\1|%%.*")
_CREDIT = re.compile(
    "|".join(re.sub(r"\\{\w+\\}", ".*", re.escape(own["written_by"])) for own in LABELS.values())
)
_BYLINE = re.compile(
    "|".join(
        f"[*_]{{2}}{own[key]}[*_]{{2}}" for own in LABELS.values() for key in ("date", "people")
    )
)
_NOTICE = re.compile(r"> ?\[!info\].*analysis\.provider")
_REWORDED = 0.7

Boilerplate = Literal["title", "byline", "notice", "credit"]
"""The byline has the date and the people, and the notice says that a model would find more."""


class PageEntry(NamedTuple):
    """An item of the page, with the section that it stands in."""

    item: MarkdownItem
    heading: str
    kind: Kind | None
    line: Line | None = None
    opens_section: bool = False


@dataclass
class ShownMinutes:
    file: TranscriptFile
    text: str
    saved: SavedAnalyses

    @classmethod
    def read(cls, file: TranscriptFile) -> "ShownMinutes":
        return cls(file, read_text(file.file), read_analyses(file))

    @cached_property
    def transcript(self) -> Transcript:
        return self.file.read_with_chat()

    @cached_property
    def by_template(self) -> dict[str, list[PageEntry]]:
        """Each template's entries, with offsets into the note. The plugin's are not read."""
        found = {}
        for key in template_ids_in(self.text):
            with about(self.file.file):
                start, end = item_block(key).span(self.text) or (0, 0)
            body = self.text[start:end]
            if key in self.saved.by_template or sealed_input(body.replace("\r\n", "\n")):
                entries = self.entries(key, body, self.saved.sections(key))
                found[key] = [
                    own._replace(item=own.item._replace(start=start + own.item.start))
                    for own in entries
                ]
        return found

    def lines(self, kind: Kind) -> dict[str, list[Line]]:
        """The lines of one kind, by template."""
        return {
            key: [own.line for own in entries if own.line and own.kind == kind]
            for key, entries in self.by_template.items()
        }

    def entries(self, template_id: str, body: str, stored: Sequence[Section]) -> list[PageEntry]:
        """Parse one template's minutes, and match their lines to the `stored` ones."""
        unmatched = [(line, section.kind) for section in stored for line in section.lines]
        entries = list(self._in_sections(template_id, body, stored))
        read = partial(_statement, may_be_unlinked=not has_links(body))
        stated = {at: own for at, entry in enumerate(entries) if (own := read(entry.item))}
        # Lines in the same words first, so that a reworded one cannot take their place.
        for is_alike in _has_same_words, _is_reworded:
            for at, statement in list(stated.items()):
                alike = [pair for pair in unmatched if is_alike(statement, pair[0])]
                alike.sort(key=lambda pair: pair[1] != entries[at].kind)
                if not alike:
                    continue
                (line, kind), entry = alike[0], entries[at]
                if is_alike is _has_same_words or entry.kind in (None, kind):
                    unmatched.remove(alike[0])
                    line = self._line(stated.pop(at), line)
                    entries[at] = entry._replace(line=line, kind=entry.kind or kind)
        for at, statement in stated.items():
            if entries[at].heading or entries[at].kind or statement.cited:
                entries[at] = entries[at]._replace(line=self._line(statement, None))
        return entries

    def _in_sections(self, key: str, body: str, stored: Sequence[Section]) -> Iterator[PageEntry]:
        known = {bare_words(own.heading).casefold(): own.kind for own in stored}
        heading, kind = "", None
        for item in read_items(body):
            is_high = item.level == 3 or (item.level == 2 and bool(heading))
            if opens := item.form == "heading" and (item.words in known or is_high):
                heading = item.words
                kind = known[heading] if heading in known else self._kind_of(key, heading)
            elif _is_credit(item):
                heading, kind = "", None
            # Under a heading of the user's, a box still makes a task.
            yield PageEntry(item, heading, kind or ("actions" if item.box else None), None, opens)

    def _kind_of(self, template_id: str, heading: str) -> Kind | None:
        with suppress(EchoNotesError, OSError):
            for own in TemplateStore(self.file.vault).load(template_id).sections:
                if bare_words(own.heading).casefold() == heading:
                    return own.kind
        return _usual_kinds().get(heading)

    def _line(self, statement: Statement, stored: Line | None) -> Line:
        line = stored or Line(text="", evidence=tuple(self._evidence(statement)))
        changes: dict[str, object] = {}
        if same_typography(line.text) != same_typography(statement.text):
            lead = "" if line.topic or not statement.lead else f"{statement.lead}: "
            changes["text"] = lead + statement.text
        if bare_words(line.deadline or "") != bare_words(statement.due or ""):
            day = re.search(r"\d{4}-\d\d-\d\d$", statement.due or "")
            said = (statement.due or "")[: day.start()].rstrip(",， ") if day else ""
            changes |= {"due": said or statement.due, "due_date": day and day[0]}
        names = {own.speakers.get(line.owner_id or "") for own in self.saved.by_template.values()}
        if statement.owner not in (names - {None} if line.owner_id else {line.owner}):
            ids = {name: key for key, name in self.transcript.names.items()}
            owner_id = ids.get(statement.owner or "")
            changes |= {"owner_id": owner_id, "owner": None if owner_id else statement.owner}
        if statement.is_marked != bool(line.doubts):
            changes["doubts"] = ("corrected",) if statement.is_marked else ()
        return line.model_copy(update=changes)

    def _evidence(self, statement: Statement) -> Iterator[Evidence]:
        """In each cited turn, the sentence that says most of the line."""
        wanted = terms(statement.text)
        for cited in statement.cited:
            turns = [own for own in self.transcript.utterances if own.id == cited.turn]
            earlier = [own for own in self.transcript.utterances if own.start_s < cited.second + 1]
            for turn in turns or earlier[-1:]:
                spans = list(sentence_spans(turn.text)) or [(0, len(turn.text))]
                best = max(spans, key=lambda span: len(wanted & terms(turn.text[slice(*span)])))
                said = cite(self.transcript, turn, *best)
                is_exact = cited.is_at(said.start_s)
                yield said if is_exact else said.model_copy(update={"start_s": cited.second})


def sections_of(entries: Sequence[PageEntry]) -> dict[str, list[Line]]:
    """The lines by the words of their heading."""
    found = defaultdict[str, list[Line]](list)
    for entry in entries:
        found[entry.heading] += [entry.line] if entry.line else []
    return found


def _statement(item: MarkdownItem, may_be_unlinked: bool) -> Statement | None:
    is_prose = item.form == "paragraph" and not (is_filler(item) or item.text[0] == "|")
    if item.form == "entry" or is_prose:
        statement = read_statement(item.inline, may_be_unlinked)
        return statement if statement.text and not item.inline.startswith("[echo_") else None
    return None


def boilerplate_of(entry: PageEntry) -> Boilerplate | None:
    """Which of our own lines around the minutes it is, if any."""
    if entry.item.level == 2 and not entry.heading:
        return "title"
    if not entry.heading and _BYLINE.match(entry.item.text):
        return "byline"
    if _NOTICE.match(entry.item.text):
        return "notice"
    return "credit" if _is_credit(entry.item) else None


def _is_credit(item: MarkdownItem) -> bool:
    return is_filler(item) and bool(_CREDIT.search(item.inline))


def is_nothing(item: MarkdownItem) -> bool:
    return item.form == "paragraph" and item.words in _NOTHING


def is_filler(item: MarkdownItem) -> bool:
    """Whether it is "Nothing was found", or a remark in italics."""
    return is_nothing(item) or (item.form == "paragraph" and bool(_REMARK.fullmatch(item.inline)))


def _cites(cited: Citation, said: Evidence) -> bool:
    return cited.turn == said.utterance_id if cited.turn else cited.is_at(said.start_s)


def _has_same_words(statement: Statement, line: Line) -> bool:
    is_elsewhere = (
        statement.cited and line.evidence and not _cites(statement.cited[0], line.evidence[0])
    )
    return not is_elsewhere and bare_words(statement.text) == bare_words(line.text)


def _is_reworded(statement: Statement, line: Line) -> bool:
    if statement.cited and line.evidence:
        cited, said = statement.cited[0], line.evidence[0]
        return _cites(cited, said) and cited.is_at(said.start_s)
    return overlap(terms(statement.text), terms(line.text)) >= _REWORDED


@cache
def _usual_kinds() -> dict[str, Kind | None]:
    texts = (
        packaged_text(__package__, f"templates/{language}/{key}.md")
        for language in LABELS
        for key in BUILT_IN
    )
    sections = (own for text in texts for own in parse_template("", text).sections)
    return {bare_words(own.heading).casefold(): own.kind for own in sections if own.kind}
