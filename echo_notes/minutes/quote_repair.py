"""Lets minutes follow a corrected transcript on a computer that has only the Markdown.

The words as they were heard are unknown there. But a figure or name in one of our lines was said in
the turns that it cites, so one that is no longer there has been corrected.
"""

from functools import partial

from echo_notes.core.lines import Line
from echo_notes.core.writer import update
from echo_notes.minutes.corrections import replacements
from echo_notes.minutes.merge import our_entries, recoded
from echo_notes.minutes.parsing import ShownMinutes
from echo_notes.minutes.rendering import page_parts
from echo_notes.minutes.stored import SavedAnalyses, item_block
from echo_notes.text.figures import figures, has_figures_of
from echo_notes.vault.blocks import resealed
from echo_notes.vault.transcript_file import TranscriptFile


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
