"""Has the embedded model title the passages that the rules have selected."""

from collections.abc import Sequence

from echo_notes.core.plans import ListPlan
from echo_notes.core.resources import packaged_toml
from echo_notes.core.strings import first_bytes, split_sentences
from echo_notes.models.llm.windows import Row, TextWindow
from echo_notes.notes.atomic.draft import NoteDraft
from echo_notes.notes.atomic.from_model import ModelNote, NoteModel, Notes
from echo_notes.notes.atomic.sources.prose import cleaned
from echo_notes.text.grounding import ground_in_passages
from echo_notes.text.lexicon import is_chinese

_READ_BYTES, _LONGEST_TITLE = 1_500, 120


class TitlesPlan(ListPlan[TextWindow, Notes]):
    """The content stays word for word. A small model takes minutes to write it, and less well."""

    name, result_type, title = "title-notes", Notes, "Writing notes"

    def __init__(self, selected: Sequence[NoteDraft], writer: NoteModel) -> None:
        self._selected, self._model = selected, writer.model
        parts = [
            TextWindow("paragraphs", (Row(draft.content, str(draft.position + 1)),))
            for draft in selected
            if draft.title.endswith("…") or len(split_sentences(draft.content)) > 1
        ]
        super().__init__(parts, self._model.interviews_at_once, writer.checkpoints, writer.inputs)

    def do(self, part: TextWindow) -> Notes:
        language = "zh" if is_chinese(part.text) else "en"
        own = packaged_toml(__package__, "prompts/title.toml")[language]
        passage = first_bytes(part.text, _READ_BYTES)
        with self._model.interview(own["instructions"], passage) as interview:
            return Notes(notes=[ModelNote(title=interview.phrase(own["question"], own["label"]))])

    def drafts(self) -> tuple[list[NoteDraft], int]:
        """All the selected notes. One keeps the rules' title unless it bears the model's out."""
        titles = {
            part.text: title
            for part, written in self.results
            if 0 < len(title := cleaned(written.notes[0].title)) <= _LONGEST_TITLE
            if (found := ground_in_passages(title, [part.text])) and not found.doubts
        }
        return [own._replace(title=titles.get(own.content, own.title)) for own in self._selected], 0
