"""A reply of the embedded model, which reads and writes too slowly for a growing dialogue."""

from collections.abc import Mapping, Sequence

from echo_notes.chat.attribution import Attribution
from echo_notes.core.strings import first_bytes, one_line
from echo_notes.core.wording import LABELS
from echo_notes.models.llm.messages import Message
from echo_notes.models.llm.windows import fitting
from echo_notes.recording.meeting.call_transcript import CallTranscript
from echo_notes.recording.meeting.conversation import CallNotes
from echo_notes.recording.meeting.dialogue import OnText
from echo_notes.recording.meeting.instructions import context_files, prompt
from echo_notes.recording.meeting.models import MeetingModels
from echo_notes.recording.meeting.record import Meeting
from echo_notes.search.citations import NumberedSources
from echo_notes.search.searcher import Hit
from echo_notes.text.lexicon import is_chinese

_CONTEXT_BYTES, _SPEECH_BYTES, _NOTES_BYTES, _NOTE_BYTES = 1500, 700, 1000, 320
_MOST_SENTENCES = 3


class ShortTurns:
    """Each turn stands alone. Only the instructions, which the model has cached, stay the same."""

    def __init__(self, meeting: Meeting, models: MeetingModels, speech: CallTranscript) -> None:
        self._meeting, self._models, self._speech = meeting, models, speech
        self._labels = LABELS[meeting.vault.notes.label_language]

    def warm(self) -> None:
        asked = [Message("user", prompt("warm"))]
        self._models.client("fast").converse(self._instructions(), asked, most_sentences=1)

    def take(
        self, request: str, hits: Sequence[Hit], notes: CallNotes, on_text: OnText
    ) -> tuple[str, Mapping[int, Hit]]:
        """Returns the reply, and the sources that it may cite."""
        rows = list(fitting((f"- ({hit.date}) {_short(hit.plain)}" for hit in hits), _NOTES_BYTES))
        speech = self._latest_speech(notes.names)
        material = prompt(
            "short_turn",
            notes=[*rows, *(f"- {_short(finding)}" for finding in notes.findings[-1:])],
            speech=speech,
            request=request,
            in_chinese=is_chinese(request) or is_chinese(" ".join(speech)),
        )
        sources = NumberedSources(self._meeting.vault, hits[: len(rows)])
        reply = Attribution(sources, {number: f"[S{number}]" for number in sources.hits}, on_text)
        self._models.client("fast").converse(
            self._instructions(), [Message("user", material)], (), reply.add, _MOST_SENTENCES
        )
        reply.finish()
        return reply.text, {int(number): hit for number, hit in sources.hits.items()}

    def close(self) -> None:
        pass

    def _instructions(self) -> str:
        background = "\n\n".join(context_files(self._meeting, _CONTEXT_BYTES, True).values())
        return prompt("short_live", you=self._labels["you"], background=background.strip())

    def _latest_speech(self, names: Mapping[str, str]) -> list[str]:
        said = self._speech.between(0, self._speech.catch_up(), _SPEECH_BYTES, names).lines
        sides = [self._labels["you"], self._labels["participant"].format(number="").strip()]
        guesses = sorted(self._speech.unconfirmed().items())
        return [*said, *(f"{sides[side]}: {one_line(text[-300:])}" for side, text in guesses)]


def _short(text: str) -> str:
    return first_bytes(one_line(text), _NOTE_BYTES)
