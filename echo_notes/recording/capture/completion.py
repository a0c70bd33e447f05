"""Finishes a live transcript: recognises the whole recording again, or only what was missed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np

from echo_notes.audio.chunks import Chunk, speech_chunks
from echo_notes.audio.decode import SAMPLE_RATE, Decoding, Samples, in_blocks, probe
from echo_notes.audio.echo import without_echo
from echo_notes.core.checkpoints import Checkpoints
from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.progress import report
from echo_notes.core.settings import Settings, TranscriptionSettings
from echo_notes.core.settings.providers import LIVE
from echo_notes.core.strings import clock
from echo_notes.core.transcript import Change, Phrase
from echo_notes.models.gate import Gate
from echo_notes.recording.capture.live_transcript import LiveTranscript
from echo_notes.recording.capture.session import Segment
from echo_notes.speech.chinese import change_in_script
from echo_notes.speech.chunks import ChunkPlan, RecordingPlan, voice_encoder
from echo_notes.speech.glossary.matching import Glossary
from echo_notes.speech.recogniser import Recognised
from echo_notes.speech.speakers.encoder import VoiceEncoder
from echo_notes.speech.speakers.labelling import SpeakerLabeller
from echo_notes.vault.placement import is_finished
from echo_notes.vault.transcript_format import RawTranscript

Spans = list[tuple[float, float]]


class MissedSpeechError(EchoNotesError):
    """Speech has no text, and the user decides whether the offline provider gets it."""


class Completion:
    """The steps that finish a live transcript. Each plan is run before the next step."""

    def __init__(
        self,
        page: LiveTranscript,
        settings: Settings,
        gate: Gate,
        terms: Callable[[], Iterable[str]] = tuple,
    ) -> None:
        self.page, self._settings, self._gate, self._terms = page, settings, gate, terms
        self._was_local = LIVE[page.session.provider].is_embedded
        language = page.session.language
        fixed = {} if language == "auto" else {"language": language}
        self._offline = settings.transcription.model_copy(update=fixed)
        self._whole: RecordingPlan | None = None
        self._sides: list[_SidePlan] = []
        self._gaps: list[_SidePlan] = []
        self._refined: RawTranscript | None = None

    @contextmanager
    def showing_failure(self) -> Iterator[None]:
        """Put an error on the transcript's page, where the user is looking."""
        try:
            yield
        except Exception as cause:
            error = explain(cause)
            with suppress(EchoNotesError, OSError):  # the first error is the one to report
                self.page.show([self.page.labels["live_interrupted"]], error=str(error))
            raise error from None

    def require_nothing_to_pay(self, retry_command: str) -> None:
        """Stop if speech is missing that a provider would have to hear, and offer that."""
        session = self.page.session
        if self._was_local or (self._offline.row.is_embedded and not session.failure):
            return
        for side in range(session.sides):
            if chunk := _first_speech(self.page, side, self.page.gaps(side)):
                raise MissedSpeechError(
                    f"{session.failure or 'The capture process ended early.'} The recording and "
                    f"the confirmed text are kept; speech from {clock(chunk.start_s)} has no text "
                    f"yet. To retry with the offline provider, {self._offline.provider}, run "
                    f"`{retry_command}`."
                )

    def plan_refinement(self) -> Sequence[ChunkPlan]:
        """Plan a second, more careful pass, if that costs no money and the text is unedited."""
        page, offline, speakers = self.page, self._offline, self._settings.speakers
        is_wanted = self._was_local and self._settings.live.refine and offline.row.is_embedded
        if not is_wanted or page.is_edited():
            return []
        if page.session.sides == 1:
            self._whole = RecordingPlan(
                page.file, page.recording(), offline, speakers, self._gate, self._terms(), False
            )
            return [self._whole]
        # The microphone is the user's, so only the other side's voices are told apart.
        glossary, whole = Glossary(self._terms()), [(0.0, page.session.duration_s)]
        self._sides = [
            _SidePlan(page, side, whole, offline, self._gate, glossary, encoder)
            for side, encoder in enumerate([None, voice_encoder(speakers, page.recording())])
            if _first_speech(page, side, whole)
        ]
        return self._sides

    def find_speakers(self) -> None:
        """Turn the second pass into a transcript with speakers."""
        if self._whole:
            self._whole.find_speakers()
            heard = self._whole.assemble()
        else:
            heard = self._both_sides()
        if not self.page.is_edited():
            dated = {"recorded_at": self.page.session.recorded_at}
            transcript = heard.transcript.model_copy(update=dated)
            self._refined = heard.model_copy(
                update={"model": self._offline.model_name, "transcript": transcript}
            )

    def plan_gaps(self) -> Sequence[ChunkPlan]:
        """Plan the speech that the live recogniser missed, unless the second pass has it all."""
        page, settings = self.page, self._offline
        if self._was_local:
            model = self._settings.live.model
            settings = TranscriptionSettings(model=model, language=settings.language)
        self._gaps = [
            _SidePlan(page, side, spans, settings, self._gate)
            for side in range(page.session.sides)
            if not self._refined and _first_speech(page, side, spans := page.gaps(side))
        ]
        return self._gaps

    def assemble(self) -> None:
        self.page.segments += [segment for plan in self._gaps for segment in plan.segments]
        self.page.finish(self._refined)
        Checkpoints(self.page.recording().id, "transcription").clear()

    def _both_sides(self) -> RawTranscript:
        segments = [
            segment
            for plan in self._sides
            for segment in _sentences(plan.side, plan.speakers.labelled().phrases)
        ]
        # In order of time, so that a reply follows its question.
        heard = self.page.heard(sorted(segments, key=lambda segment: segment.start_s))
        script = self.page.session.script
        changes = (change_in_script(own, script) for plan in self._sides for own in plan.changes)
        return heard.model_copy(update={"replacements": tuple(changes)})


class _SidePlan(ChunkPlan):
    """Some spans of one side of a live recording."""

    def __init__(
        self,
        page: LiveTranscript,
        side: int,
        spans: Spans,
        settings: TranscriptionSettings,
        gate: Gate,
        glossary: Glossary | None = None,
        encoder: VoiceEncoder | None = None,
    ) -> None:
        recording = page.recording()
        super().__init__(page.file, recording, _blocks(page, side, spans), settings, gate, glossary)
        self._session, self._name = page.session, recording.name
        self.side, self.speakers = side, SpeakerLabeller(encoder, "{number}")
        self.segments: list[Segment] = []
        self.changes: list[Change] = []

    def merge(self, part: Chunk, result: Recognised) -> None:
        report(f"Transcribing {self._name}", part.end_s, self._session.duration_s)
        self._session.trace_ids += result.trace_ids
        self.speakers.add(part, result.phrases)
        self.changes += result.replacements
        # A provider's speaker ids hold within one request.
        phrases = tuple(
            phrase.model_copy(
                update={"speaker": phrase.speaker and f"{part.label} {phrase.speaker}"}
            )
            for phrase in result.phrases
        )
        self.segments.append(
            Segment(side=self.side, phrases=phrases, start_s=part.start_s, end_s=part.end_s)
        )


def is_superseded(page: LiveTranscript) -> bool:
    """Whether an earlier try, or `process`, has finished the transcript."""
    recording = page.recording()
    if finished := is_finished(page.file, recording):
        page.session.journal.unlink(missing_ok=True)
    return finished


def _first_speech(page: LiveTranscript, side: int, spans: Spans) -> Chunk | None:
    return next(speech_chunks(_blocks(page, side, spans), 5), None) if spans else None


def _blocks(page: LiveTranscript, side: int, spans: Spans) -> Iterator[Samples]:
    media, is_two_sided = probe(page.recording().file), page.session.sides == 2
    blocks: Iterable[Samples] = Decoding(media, side if is_two_sided else None)
    if is_two_sided and side == 0:
        # The filter is given some seconds to find the echo, and silence costs it little.
        lead_in = [(max(0, start_s - 8), end_s + 1) for start_s, end_s in spans]
        blocks = in_blocks(without_echo(blocks, _only(lead_in, Decoding(media, 1))))
    return _only(spans, blocks)


def _only(spans: Spans, blocks: Iterable[Samples]) -> Iterator[Samples]:
    """Silence the blocks outside the spans."""
    position = 0
    for block in blocks:
        kept = np.zeros_like(block)
        for span in spans:
            start, end = (max(0, round(edge * SAMPLE_RATE) - position) for edge in span)
            kept[start:end] = block[start:end]
        position += len(block)
        yield kept


def _sentences(side: int, phrases: Iterable[Phrase]) -> Iterator[Segment]:
    for phrase in phrases:
        words, first = phrase.words, 0
        for last, word in enumerate(words, 1):
            if last == len(words) or words[last].start_s - word.end_s > 1 or word.ends_sentence:
                part = (phrase.model_copy(update={"words": words[first:last]}),)
                yield Segment(
                    side=side, phrases=part, start_s=words[first].start_s, end_s=word.end_s
                )
                first = last
