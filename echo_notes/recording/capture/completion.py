"""Finishes a live transcript: fills its gaps, redoes what is not final, and finds its speakers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property

import numpy as np

from echo_notes.audio.chunks import Chunk, speech_chunks
from echo_notes.audio.decode import SAMPLE_RATE, Decoding, Samples, in_blocks, probe
from echo_notes.audio.echo import without_echo
from echo_notes.core.checkpoints import Checkpoints
from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.files import delete_file
from echo_notes.core.progress import report
from echo_notes.core.settings import Settings, TranscriptionSettings
from echo_notes.core.settings.providers import LIVE
from echo_notes.core.transcript import Change, Phrase
from echo_notes.recording.capture.live_transcript import LiveTranscript
from echo_notes.recording.capture.second_pass import (
    SecondPass,
    Span,
    has_dropped_speech,
    holds_chinese,
)
from echo_notes.recording.capture.session import Segment
from echo_notes.speech.chunks import ChunkPlan, voice_encoder, warnings_of
from echo_notes.speech.corrections import with_users_changes
from echo_notes.speech.glossary.matching import Glossary
from echo_notes.speech.local import LocalRecogniser
from echo_notes.speech.model_choice import model_choice
from echo_notes.speech.recogniser import Recognised
from echo_notes.speech.speakers.encoder import VoiceEncoder
from echo_notes.speech.speakers.labelling import LabelledPhrases, SpeakerLabeller
from echo_notes.speech.speakers.prints import Voice, known_voices
from echo_notes.speech.windows import TimedText
from echo_notes.vault.placement import is_finished
from echo_notes.vault.transcript_format import RawTranscript

Spans = Sequence[Span]


class Completion:
    """The steps that finish a live transcript. Each plan is run before the next step.

    Only a local model listens again, so nothing here is sent or paid for.
    """

    def __init__(
        self, page: LiveTranscript, settings: Settings, terms: Callable[[], Iterable[str]] = tuple
    ) -> None:
        self.page, self._settings, self._terms = page, settings, terms
        session, offline = page.session, settings.transcription
        was_local = LIVE[session.provider].is_embedded
        self._refines = was_local and settings.live.refine and offline.row.is_embedded
        self._may_lack_chinese = (
            session.language == "auto" and not LIVE[session.provider].hears_chinese_unasked
        )
        if was_local and not self._refines:
            offline = TranscriptionSettings(model=settings.live.model)
        elif not offline.row.is_embedded:
            offline = TranscriptionSettings()
        self._offline = offline.model_copy(update={"language": session.language})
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

    def plan_refinement(self) -> Sequence[ChunkPlan]:
        """Plan a pass over the whole recording, if it has work to do and the text is unedited."""
        page, sides = self.page, self.page.session.sides
        if page.is_edited() or not (self._refines or self._may_lack_chinese or self._encoder):
            return []
        whole = [(0.0, page.session.duration_s)]
        # In a call the microphone is the user's, so only the other side's voices are told apart.
        self._sides = [
            self._plan(
                side, whole, is_whole=True, encoder=self._encoder if side == sides - 1 else None
            )
            for side in range(sides)
        ]
        return self._sides

    def find_speakers(self) -> None:
        """Turn the second pass into a transcript with speakers."""
        page, count = self.page, self._settings.speakers.count if len(self._sides) == 1 else 0
        labelled = [plan.labelled(count) for plan in self._sides]
        segments = [s for side, own in enumerate(labelled) for s in _sentences(side, own.phrases)]
        # In order of time, so that a reply follows its question.
        segments.sort(key=lambda segment: segment.start_s)
        changes = [change for plan in self._sides for change in plan.changes]
        heard = page.heard(segments, changes).model_copy(
            update={
                "model": self._offline.model_name if self._refines else page.session.model,
                "warnings": tuple(warning for plan in self._sides for warning in plan.warnings),
            }
        )
        if not page.is_edited():
            known = self._known(segments, labelled[-1].voices)
            self._refined = with_users_changes(page.file, heard, known, may_merge=not count)

    def plan_gaps(self) -> Sequence[ChunkPlan]:
        """Plan the speech that the live recogniser missed, unless the second pass has it all."""
        self._gaps = [
            self._plan(side, spans, is_whole=False)
            for side in range(self.page.session.sides)
            if not self._refined and _has_speech(self.page, side, spans := self.page.gaps(side))
        ]
        return self._gaps

    def assemble(self) -> None:
        self.page.segments += [segment for plan in self._gaps for segment in plan.segments]
        self.page.finish(self._refined)
        Checkpoints(self.page.recording().id, "transcription").clear()

    @cached_property
    def _encoder(self) -> VoiceEncoder | None:
        return voice_encoder(self._settings.speakers, self.page.recording())

    @cached_property
    def _local(self) -> LocalRecogniser:
        return LocalRecogniser(self._offline, Glossary(self._terms()))

    def _plan(
        self, side: int, spans: Spans, is_whole: bool, encoder: VoiceEncoder | None = None
    ) -> "_SidePlan":
        page = self.page
        own = [segment for segment in page.segments if is_whole and segment.side == side]
        text = TimedText(
            _repunctuated(own),
            [change for segment in own for change in segment.replacements],
        )
        needs_redo = self._needs_redo if is_whole else lambda *_: True
        recogniser = SecondPass(
            self._local, text, page.gaps(side), needs_redo, _has_echo(page, side)
        )
        inputs = "live", side, is_whole, self._offline.model, self._offline.language
        return _SidePlan(page, side, spans, recogniser, inputs, text, encoder)

    def _needs_redo(self, window: Chunk, live: Recognised) -> bool:
        if self._may_lack_chinese:
            return holds_chinese(self._local, window)
        if not self._refines:
            return False
        # Only Parakeet does as well on the short pieces of a live recording as on a whole one.
        parakeet = model_choice(self._settings.live.model).parakeet
        is_final = all(self._local.model_for(own.language) == parakeet for own in live.phrases)
        return not (parakeet and is_final) or has_dropped_speech(window, live)

    def _known(self, segments: Sequence[Segment], voices: dict[str, Voice]) -> dict[str, str]:
        """The names of voices that are known from other recordings, by their labels on the page."""
        labels = self.page.speaker_labels(segments)
        shown = {labels[own]: voice for own, voice in voices.items() if own in labels}
        return known_voices(shown, self._encoder.id) if self._encoder else {}


class _SidePlan(ChunkPlan):
    """Some spans of one side of a live recording."""

    def __init__(
        self,
        page: LiveTranscript,
        side: int,
        spans: Spans,
        recogniser: SecondPass,
        inputs: tuple[object, ...],
        text: TimedText,
        encoder: VoiceEncoder | None,
    ) -> None:
        self._recording, self._duration_s = page.recording(), page.session.duration_s
        super().__init__(self._recording, _blocks(page, side, spans), recogniser, inputs)
        self._side, self._text, self._done_s = side, text, -np.inf
        self._speakers = SpeakerLabeller(encoder, "{number}")
        self.segments: list[Segment] = []
        self.changes: list[Change] = []
        self.warnings: list[str] = []

    def merge(self, part: Chunk, result: Recognised) -> None:
        report(f"Transcribing {self._recording.name}", part.end_s, self._duration_s)
        self._keep_live_text(part.start_s)
        self._add(part, result)
        self._done_s = part.end_s
        self.segments.append(
            Segment(
                side=self._side,
                start_s=part.start_s,
                end_s=part.end_s,
                phrases=result.phrases,
                replacements=result.replacements,
            )
        )

    def labelled(self, count: int) -> LabelledPhrases:
        self._keep_live_text(np.inf)
        return self._speakers.labelled(count)

    def _keep_live_text(self, until_s: float) -> None:
        """Between the chunks no speech was detected, but a provider may have heard some."""
        self._add(None, self._text.between(self._done_s, until_s))

    def _add(self, part: Chunk | None, result: Recognised) -> None:
        self._speakers.add(part, result.phrases)
        self.changes += result.replacements
        self.warnings += warnings_of(result, self._recording)


def is_superseded(page: LiveTranscript) -> bool:
    """Whether an earlier try, or `process`, has finished the transcript."""
    recording = page.recording()
    if finished := is_finished(page.file, recording):
        delete_file(page.session.journal)
    return finished


def _repunctuated(segments: Sequence[Segment]) -> list[Phrase]:
    phrases: list[Phrase] = []
    for segment in segments:
        if segment.word_before and phrases:
            *words, last = phrases[-1].words
            mended = *words, last._replace(text=segment.word_before)
            phrases[-1] = phrases[-1].model_copy(update={"words": mended})
        phrases += segment.phrases
    return phrases


def _has_speech(page: LiveTranscript, side: int, spans: Spans) -> bool:
    blocks = _blocks(page, side, spans) if spans else ()
    return any(speech_chunks(blocks, 5, has_echo=_has_echo(page, side)))


def _has_echo(page: LiveTranscript, side: int) -> bool:
    return page.session.sides == 2 and side == 0


def _blocks(page: LiveTranscript, side: int, spans: Spans) -> Iterator[Samples]:
    media, is_two_sided = probe(page.recording().file), page.session.sides == 2
    blocks: Iterable[Samples] = Decoding(media, side if is_two_sided else None)
    if _has_echo(page, side):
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
