"""What the speech benchmarks share: the data folder, joined recordings and error rates."""

import csv
import os
import re
import wave
from itertools import groupby, zip_longest
from pathlib import Path
from typing import NamedTuple

import jiwer
import numpy as np
from whisper_normalizer.english import EnglishTextNormalizer

from echo_notes.audio.decode import SAMPLE_RATE, Decoding, Samples, probe
from echo_notes.core.strings import HAN

DATA = Path(os.environ.get("BENCHMARK_DATA") or Path(__file__).parents[2] / "shared" / "data")
normalise = EnglishTextNormalizer()
_CHINESE = re.compile(rf"(?:\d[\d.%]*)?[{HAN}][{HAN}\d.%，。？！、]*")


class Clip(NamedTuple):
    samples: Samples
    reference: str
    speaker: str


class Turn(NamedTuple):
    start_s: float
    end_s: float
    speaker: str | None


def read_clips(corpus: str, prefix: str = "") -> list[Clip]:
    """The clips whose path starts with `prefix`."""
    with (DATA / corpus / "manifest.tsv").open(encoding="utf-8") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [
        Clip(decoded(DATA / corpus / row["file"]), row["reference"], row["speaker"])
        for row in rows
        if row["file"].startswith(prefix)
    ]


def decoded(file: Path) -> Samples:
    return np.concatenate(list(Decoding(probe(file))))


def in_turn(clips: list[Clip]) -> list[Clip]:
    """One clip of each speaker, then the next of each."""
    by_speaker = [list(own) for _, own in groupby(clips, lambda clip: clip.speaker)]
    return [clip for round_ in zip_longest(*by_speaker) for clip in round_ if clip]


def readers() -> list[Clip]:
    return in_turn(read_clips("speech-en", "librispeech-other"))


def mandarin() -> list[Clip]:
    return in_turn(read_clips("speech-zh", "aishell-sample"))


def bilingual() -> list[Clip]:
    """The English clips of under eight seconds, each followed by a Mandarin one."""
    english = [clip for clip in readers() if len(clip.samples) < 8 * SAMPLE_RATE]
    return [clip for pair in zip(english, mandarin(), strict=False) for clip in pair]


SETS = {
    "readers": readers,
    "clean": lambda: in_turn(read_clips("speech-en", "librispeech-clean")),
    "ljspeech": lambda: read_clips("speech-en", "ljspeech"),
    "mandarin": mandarin,
    "bilingual": bilingual,
}


def join(clips: list[Clip], path: Path, pause_s: float = 0.5) -> list[Turn]:
    """Write the clips as one WAV file."""
    pause, turns = np.zeros(int(pause_s * SAMPLE_RATE), np.float32), []
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        for samples, _, speaker in clips:
            start_s = file.tell() / SAMPLE_RATE
            turns.append(Turn(start_s, start_s + len(samples) / SAMPLE_RATE, speaker))
            file.writeframes((np.concatenate([samples, pause]) * 32767).astype("<i2").tobytes())
    return turns


def reference_of(clips: list[Clip]) -> str:
    return " ".join(clip.reference for clip in clips)


def word_error_rate(reference: str, text: str) -> float:
    """In percent, of all but Chinese, after the normalisation of the Whisper paper."""
    return 100 * jiwer.wer(*(normalise(_CHINESE.sub(" ", side)) for side in (reference, text)))


def without_repeats(text: str) -> str:
    """For a reference that is not verbatim. The normaliser has dropped the fillers."""
    words = normalise(text).replace("okay", "ok").split()
    return " ".join(word for word, _ in groupby(words))


def character_error_rate(reference: str, text: str) -> float:
    """In percent, of the Chinese. A number in digits is wrong where the reference spells it."""
    text = re.sub(r"\[.*?]", "", text)  # marks, which the English normaliser drops too
    chinese = ("".join(_CHINESE.findall(side)) for side in (reference, text))
    return 100 * jiwer.cer(*("".join(filter(str.isalnum, side)) for side in chinese))
