"""Brings written minutes up to date with renamed speakers and corrected words, with no model."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from echo_notes.core.evidence import Evidence, Quotes, cite, holds_quote
from echo_notes.core.lines import Line
from echo_notes.core.locks import lock
from echo_notes.core.transcript import Transcript
from echo_notes.core.writer import read_text, update
from echo_notes.minutes.corrections import (
    Replacement,
    corrected_span,
    replacements,
    sentences_around,
)
from echo_notes.minutes.heading import is_heading_stale, redraw_heading
from echo_notes.minutes.merge import our_entries, recoded
from echo_notes.minutes.page import redraw
from echo_notes.minutes.parsing import ShownMinutes
from echo_notes.minutes.rendering import page_parts
from echo_notes.minutes.stored import Analysis, SavedAnalyses, item_block, read_analyses
from echo_notes.text.due_dates import with_due
from echo_notes.text.figures import figures, has_figures_of
from echo_notes.vault.blocks import resealed
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import is_edited_transcript

_WORDED = "text", "topic", "owner", "due"


def revise_minutes(file: TranscriptFile) -> int:
    """Update the minutes to the transcript. Returns how many lines could not take a correction."""
    with lock("writer"):
        saved, revised = read_analyses(file).by_template, dict[str, Analysis]()
        if saved:
            heard = file.raw()
            reviser = Reviser(file.read_with_chat(), heard.transcript if heard else None)
            revised = {key: reviser.analysis(analysis) for key, analysis in saved.items()}
        if revised != saved:
            redraw(file, revised)
        if "analysis_status" in file.properties():
            redraw_heading(file, SavedAnalyses(by_template=revised))
    return sum("corrected" in line.doubts for own in revised.values() for line in own.lines)


def follow_corrections(file: TranscriptFile) -> None:
    """Update the minutes if the transcript was edited in Obsidian. It costs little if not."""
    properties = file.properties()
    if str(properties.get("status")).lower() != "done" or "analysis_status" not in properties:
        return
    saved, is_edited = read_analyses(file), is_edited_transcript(read_text(file.file))
    if is_edited and not saved.by_template:
        mend_minutes(file)
    # An edit that was taken back leaves the transcript as written, and the minutes behind.
    was_revised = any(own.is_revised for own in saved.by_template.values())
    if is_edited or was_revised or is_heading_stale(file, saved):
        revise_minutes(file)


class Reviser:
    """Updates lines to a transcript's present words. `heard` is that transcript unedited."""

    def __init__(self, transcript: Transcript, heard: Transcript | None) -> None:
        self._transcript, self._quotes = transcript, Quotes(transcript)
        self._utterances = {utterance.id: utterance for utterance in transcript.utterances}
        self._heard = {own.id: own.text for own in heard.utterances} if heard else {}
        self._applied: list[Replacement] = []

    def analysis(self, analysis: Analysis) -> Analysis:
        names = changed_names(analysis.speakers, self._transcript)
        sections = tuple(
            section.model_copy(
                update={
                    "lines": tuple(self.line(line, names) for line in section.lines),
                    "possible": tuple(self.line(line, names) for line in section.possible),
                }
            )
            for section in analysis.sections
        )
        title = renamed(analysis.title, names, [e for x in analysis.lines for e in x.evidence])
        for change in dict.fromkeys(self._applied):
            title = change.applied(title) if change.changes_meaning else title
        changes = {"title": title, "sections": sections, "speakers": self._transcript.names}
        revised = analysis.model_copy(update=changes)
        return revised.model_copy(update={"is_revised": True}) if revised != analysis else analysis

    def line(self, line: Line, names: Mapping[str, str]) -> Line:
        """The line with the corrected words, or marked if a correction cannot be put into it."""
        found = [self._present_quote(evidence) for evidence in line.evidence]
        worded = self._corrected(line, found) if all(found) else None
        evidence = tuple(
            now[0] if now and (worded or not now[1]) else old
            for now, old in zip(found, line.evidence, strict=True)
        )
        # Whoever said "I will" is the owner, also once that turn has gone to another speaker.
        ids = {
            old.speaker_id: new.speaker_id for old, new in zip(line.evidence, evidence, strict=True)
        }
        doubts, own = [doubt for doubt in line.doubts if doubt != "corrected"], worded or line
        return own.model_copy(
            update={
                "text": renamed(own.text, names, line.evidence),
                "topic": own.topic and renamed(own.topic, names, line.evidence),
                "owner": own.owner and renamed(own.owner, names, line.evidence),
                "owner_id": line.owner_id and ids.get(line.owner_id, line.owner_id),
                "evidence": evidence,
                "doubts": (*doubts, *([] if worded else ["corrected"])),
            }
        )

    def _corrected(
        self, line: Line, found: Sequence[tuple[Evidence, list[Replacement]] | None]
    ) -> Line | None:
        words = before = {key: getattr(line, key) for key in _WORDED if getattr(line, key)}
        needed = dict.fromkeys(change for own in found if own for change in own[1])
        done = set[tuple[str, str]]()
        for change in [*needed, *self._names_corrected(line)]:
            if change[:2] in done:
                continue
            changed = {key: change.applied(text) for key, text in words.items()}
            if changed != words:
                self._applied.append(change)
                done.add(change[:2])
            elif change in needed and change.changes_meaning:
                return None
            words = changed
        new = line.model_copy(update=words)
        # The meeting's own date may have been corrected too.
        is_due_new = words.get("due") != before.get("due") or bool(new.due and new.due_date)
        return with_due(new, new.due, self._transcript.recorded_at) if is_due_new else new

    def _names_corrected(self, line: Line) -> Iterator[Replacement]:
        """The names that were corrected anywhere in the turns that a line cites."""
        for key in dict.fromkeys(said.utterance_id for said in line.evidence):
            was, now = self._heard.get(key), self._utterances.get(key)
            for change in replacements(was, now.text) if was and now and was != now.text else ():
                if now and change.old[:1].isupper() and change.old not in now.text:
                    yield change

    def _present_quote(self, evidence: Evidence) -> tuple[Evidence, list[Replacement]] | None:
        """Where a quote is now, and what has been corrected in its sentence."""
        quote, turn = evidence.quote, self._utterances.get(evidence.utterance_id)
        if turn:
            was = sentences_around(quote, self._heard.get(turn.id, ""))
            now = sentences_around(quote, turn.text)
            if now and holds_quote(turn, quote) and was in (None, now):
                return evidence.model_copy(update={"speaker_id": turn.speaker_id}), []
            if span := corrected_span(was := was or quote, turn.text):
                said = cite(self._transcript, turn, *span)
                said = said.model_copy(update={"start_s": evidence.start_s})
                return said, list(replacements(was, said.quote))
            if holds_quote(turn, quote):
                return evidence.model_copy(update={"speaker_id": turn.speaker_id}), []
        return (moved, []) if (moved := self._quotes.locate(quote)) else None


def changed_names(speakers: Mapping[str, str], transcript: Transcript) -> dict[str, str]:
    """The present name by the former one, for each of the `speakers` who has been renamed."""
    pairs = ((old, transcript.speaker_name(speaker_id)) for speaker_id, old in speakers.items())
    return {old: new for old, new in pairs if new and new != old}


def renamed(text: str, names: Mapping[str, str], evidence: Sequence[Evidence] = ()) -> str:
    """Replace the speakers' labels that a model wrote. A name that was spoken stays as it is."""
    labels = [old for old in names if not any(old in own.quote for own in evidence)]
    if not labels:
        return text
    choices = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
    return re.sub(rf"(?a)(?<!\w)(?:{choices})(?!\w)", lambda label: names[label[0]], text)


def mend_minutes(file: TranscriptFile) -> None:
    update(file.file, partial(_mended, file), create=False)


def _mended(file: TranscriptFile, text: str) -> str:
    shown = ShownMinutes(file, text, SavedAnalyses())
    for key in shown.by_template:
        before = after = item_block(key).read(text) or ""
        for entry in our_entries(shown, key):
            if entry.line and entry.line.evidence and not entry.line.doubts:
                after = after.replace(entry.item.text, _row(shown, entry.line, entry.item.text), 1)
        text = item_block(key).write(text, resealed(before, recoded(shown, key, before, after, ())))
    return text


def _row(shown: ShownMinutes, line: Line, row: str) -> str:
    """The row with each figure or name as the turn has it now, or else marked as unverified."""
    cited, words = {said.utterance_id for said in line.evidence}, line.text
    turns = " ".join(own.text for own in shown.transcript.utterances if own.id in cited)
    named = " ".join([turns, *shown.transcript.names.values()])
    for change in replacements(line.text, line.evidence[0].quote):
        is_figure = figures(change.old) and figures(change.new) and not has_figures_of(turns, words)
        is_name = change.before and change.old.istitle() and change.new.istitle()
        if (is_figure and change.old not in turns) or (is_name and change.old not in named):
            words, row = change.applied(words), change.in_markdown.applied(row)
    if has_figures_of(turns, words):
        return row
    marked = line.model_copy(update={"doubts": ("corrected",)})
    return f"{row}{page_parts(shown.file, {}).mark(marked)}"
