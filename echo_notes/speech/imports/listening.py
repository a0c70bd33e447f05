"""Takes a few samples of a recording's words, to compare a transcript with."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from echo_notes.audio.chunks import speech_chunks
from echo_notes.audio.decode import Decoding, excerpts, in_blocks, probe
from echo_notes.core.progress import step
from echo_notes.core.settings import TranscriptionSettings
from echo_notes.core.transcript import Transcript, Word
from echo_notes.speech.local import LocalRecogniser

_SAMPLES, _SAMPLE_S, _SAMPLE_WORDS = 5, 20, 60
_MODEL = "tiny"
"""The smallest download, and good enough to tell one meeting from another."""


def duration_of(audio: Path) -> float:
    if duration_s := (media := probe(audio)).duration_s:
        return duration_s
    for _ in (decoding := Decoding(media)):
        pass
    return decoding.duration_s


def samples_of(transcript: Transcript) -> list[Sequence[Word]]:
    words = [word for turn in transcript.utterances for word in turn.words]
    return [words[int(at) : int(at) + _SAMPLE_WORDS] for at in _starts(len(words), _SAMPLE_WORDS)]


def listen(audio: Path, language: str) -> list[Sequence[Word]]:
    recogniser = LocalRecogniser(TranscriptionSettings(model=_MODEL, language=language))
    starts_s, samples = _starts(duration_of(audio), _SAMPLE_S), list[Sequence[Word]]()
    with step(f"Comparing the transcript with {audio.name}"):
        for place, sound in excerpts(audio, [(at, at + _SAMPLE_S) for at in starts_s]):
            heard = map(recogniser.recognise, speech_chunks(in_blocks([sound]), _SAMPLE_S + 1))
            at = starts_s[place]
            samples.append(
                [Word(w.text, at + w.start_s, at + w.end_s) for own in heard for w in own.words]
            )
    return samples


def _starts(total: float, length: float) -> list[float]:
    """Spread the samples evenly, each in the middle of its share."""
    count = min(_SAMPLES, max(1, round(total / length)))
    return [max(0, float(at)) for at in (np.arange(count) + 0.5) * total / count - length / 2]
