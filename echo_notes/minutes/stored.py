"""The minutes as they were written, with their quotes, in a file beside the transcript."""

import re

from pydantic import BaseModel

from echo_notes.core.lines import Line, Section
from echo_notes.core.stored import Stored, read_stored
from echo_notes.vault.blocks import Block
from echo_notes.vault.transcript_file import TranscriptFile


class Analysis(BaseModel, frozen=True):
    made_from: str
    """A fingerprint of the words, template and settings."""
    provider: str
    model: str
    generated_at: str
    trace_ids: tuple[str, ...] = ()
    title: str = ""
    """What the meeting was about. Empty where no model wrote the minutes."""
    sections: tuple[Section, ...]
    speakers: dict[str, str] = {}
    """The names that the page shows, by id."""
    is_revised: bool = False
    """Whether it has followed an edit of the transcript."""

    @property
    def lines(self) -> list[Line]:
        return [line for section in self.sections for line in section.lines]


class SavedAnalyses(Stored):
    by_template: dict[str, Analysis] = {}

    def sections(self, template_id: str) -> tuple[Section, ...]:
        return self.by_template[template_id].sections if template_id in self.by_template else ()


def read_analyses(file: TranscriptFile) -> SavedAnalyses:
    next_step = "Remove it, then run `echo-notes analyze --force` on the transcript."
    return read_stored(file.analysis_file, SavedAnalyses, next_step) or SavedAnalyses()


def item_block(template_id: str) -> Block:
    return Block("echo-notes-analysis-item", template_id)


def template_ids_in(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"<!-- echo-notes-analysis-item:start (\S+) -->", text)))
