"""Finishes a live transcript: hears the whole recording again, or only what was missed."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from echo_notes.audio.chunks import Chunk, speech_chunks
from echo_notes.audio.decode import SAMPLE_RATE, Decoding, Samples, in_blocks, probe
from echo_notes.audio.echo import without_echo
from echo_notes.capture.page import Page
from echo_notes.capture.session import Step
from echo_notes.checkpoints import CachedTask, Checkpoints
from echo_notes.errors import EchoNotesError, explain
from echo_notes.outbound import Gate
from echo_notes.progress import report
from echo_notes.providers.catalogue import LIVE
from echo_notes.settings import Settings, TranscriptionSettings
from echo_notes.speech.aids import NO_AIDS, Aids
from echo_notes.speech.chinese import change_in_script
from echo_notes.speech.glossary.matching import Glossary
from echo_notes.speech.pipeline import choose_recogniser, chunk_work, recognise_into, voice_encoder
from echo_notes.speech.recogniser import Recognised
from echo_notes.speech.speakers.labelling import Speakers
from echo_notes.text import clock
from echo_notes.transcript import Change, Phrase
from echo_notes.vault.placement import is_finished
from echo_notes.vault.transcript_file import Heard, TranscriptFile

Spans = list[tuple[float, float]]


class MissedSpeechError(EchoNotesError):
    """Speech is missing, and the user decides whether the offline provider is to hear it."""


@dataclass(frozen=True)
class Completion:
    page: Page
    settings: Settings
    task: CachedTask
    gate: Gate
    aids: Aids = NO_AIDS

    def run(self, retry: str, is_retry: bool) -> None:
        """`retry` is the command that accepts the offer of the offline provider."""
        page, session, offline = self.page, self.page.session, self._offline
        refined = None
        try:
            if LIVE[session.provider].is_embedded:
                refined = self._refined()
                offline = TranscriptionSettings(
                    model=self.settings.live.model, language=offline.language
                )
            elif not is_retry and (session.failure or not offline.row.is_embedded):
                self._offer(retry)
            if not refined:
                page.steps += list(self._missed(offline))
            page.finish(refined)
            Checkpoints(page.recording().id, "transcription").clear()
        except Exception as cause:
            error = explain(cause)
            with suppress(EchoNotesError, OSError):  # the first error is the one to report
                page.show([page.labels["live_interrupted"]], error=str(error))
            raise error from None

    @property
    def _offline(self) -> TranscriptionSettings:
        language = self.page.session.language
        fixed = {} if language == "auto" else {"language": language}
        return self.settings.transcription.model_copy(update=fixed)

    def _offer(self, retry: str) -> None:
        session, offline = self.page.session, self._offline
        for side in range(session.sides):
            if chunk := self._first_speech(side, self.page.gaps(side)):
                raise MissedSpeechError(
                    f"{session.failure or 'The capture process ended early.'} The recording and "
                    f"the confirmed text are kept; speech from {clock(chunk.start_s)} has no text "
                    f"yet. To retry with the offline provider, {offline.provider}, run `{retry}`."
                )

    def _refined(self) -> Heard | None:
        """A second, unhurried hearing. It costs no money, and never replaces an edited text."""
        page, offline = self.page, self._offline
        if not (self.settings.live.refine and offline.row.is_embedded) or page.is_edited():
            return None
        try:
            if page.session.sides == 1:
                unseen = _Unwritten(page.vault, page.session.transcript)
                heard = recognise_into(
                    unseen, page.recording(), offline, self.task, self.gate, self.aids
                )
            else:
                heard = self._both_sides()
        except EchoNotesError as error:
            report(f"The live text stays as it is, since it could not be refined: {error}")
            return None
        if page.is_edited():
            return None
        dated = heard.transcript.model_copy(update={"recorded_at": page.session.recorded_at})
        return heard.model_copy(update={"model": offline.model_name, "transcript": dated})

    def _both_sides(self) -> Heard:
        """The microphone is the user's. The other side's voices are told apart."""
        page, glossary = self.page, Glossary(self.aids.terms())
        steps, replacements = list[Step](), list[Change]()
        for side, encoder in enumerate([None, voice_encoder(self.aids.speakers, page.recording())]):
            speakers, whole = Speakers(encoder, "{number}"), [(0.0, page.session.duration_s)]
            for chunk, recognised in self._recognised(side, whole, self._offline, glossary):
                speakers.add(chunk, recognised.phrases)
                replacements += recognised.replacements
            steps += _sentences(side, speakers.labelled().phrases)
        # In order of time, so that a reply follows its question.
        heard = page.heard(sorted(steps, key=lambda step: step.start_s))
        changes = (change_in_script(change, page.session.script) for change in replacements)
        return heard.model_copy(update={"replacements": tuple(changes)})

    def _missed(self, settings: TranscriptionSettings) -> Iterator[Step]:
        for side in range(self.page.session.sides):
            for chunk, recognised in self._recognised(side, self.page.gaps(side), settings):
                # A provider's speaker ids hold within one request.
                phrases = tuple(
                    p.model_copy(update={"speaker": p.speaker and f"{chunk.label} {p.speaker}"})
                    for p in recognised.phrases
                )
                yield Step(side=side, phrases=phrases, start_s=chunk.start_s, end_s=chunk.end_s)

    def _recognised(
        self,
        side: int,
        spans: Spans,
        settings: TranscriptionSettings,
        glossary: Glossary | None = None,
    ) -> Iterator[tuple[Chunk, Recognised]]:
        if self._first_speech(side, spans) is None:
            return
        recording, session = self.page.recording(), self.page.session
        recogniser = choose_recogniser(self.page.file, recording, settings, self.gate, glossary)
        work = chunk_work(recording, settings, self.task, recogniser)
        chunks = recogniser.chunks(self._blocks(side, spans))
        for chunk, recognised in work.results(chunks, recogniser.at_once):
            report(f"Transcribing {recording.name}", chunk.end_s, session.duration_s)
            session.trace_ids += recognised.trace_ids
            yield chunk, recognised

    def _first_speech(self, side: int, spans: Spans) -> Chunk | None:
        return next(speech_chunks(self._blocks(side, spans), 5), None) if spans else None

    def _blocks(self, side: int, spans: Spans) -> Iterator[Samples]:
        media = probe(self.page.recording().file)
        blocks: Iterable[Samples] = Decoding(media, side if self.page.session.sides == 2 else None)
        if self.page.session.sides == 2 and side == 0:
            # The filter is given some seconds to find the echo, and silence costs it little.
            lead_in = [(max(0, start_s - 8), end_s + 1) for start_s, end_s in spans]
            system = _only(lead_in, Decoding(media, 1))
            blocks = in_blocks(without_echo(blocks, system))
        return _only(spans, blocks)


def is_superseded(page: Page) -> bool:
    """Whether an earlier try, or `process`, has finished the transcript."""
    recording = page.recording()
    if finished := is_finished(page.file, recording):
        page.session.journal.unlink(missing_ok=True)
    return finished


class _Unwritten(TranscriptFile):
    """Lets the pipeline work while the live text stays in view."""

    def save(self, *_: Any, **__: Any) -> None:
        pass

    save_draft = save


def _only(spans: Spans, blocks: Iterable[Samples]) -> Iterator[Samples]:
    """Silence outside the spans."""
    position = 0
    for block in blocks:
        kept = np.zeros_like(block)
        for span in spans:
            start, end = (max(0, round(edge * SAMPLE_RATE) - position) for edge in span)
            kept[start:end] = block[start:end]
        position += len(block)
        yield kept


def _sentences(side: int, phrases: Iterable[Phrase]) -> Iterator[Step]:
    for phrase in phrases:
        words, first = phrase.words, 0
        for last, word in enumerate(words, 1):
            if last == len(words) or words[last].start_s - word.end_s > 1 or word.ends_sentence:
                part = (phrase.model_copy(update={"words": words[first:last]}),)
                yield Step(side=side, phrases=part, start_s=words[first].start_s, end_s=word.end_s)
                first = last
