"""What the speech benchmarks share: the data folder, joined recordings and error rates."""

import csv
import os
import wave
from pathlib import Path

import jiwer
import numpy as np
from whisper_normalizer.english import EnglishTextNormalizer

from echo_notes.audio.decode import SAMPLE_RATE, Decoding, Samples, probe

DATA = Path(os.environ.get("BENCHMARK_DATA") or Path(__file__).parents[2] / "shared" / "data")


def read_clips(corpus: str, prefix: str = "") -> list[tuple[Samples, str]]:
    """Samples and reference text of each clip whose path starts with `prefix`."""
    with (DATA / corpus / "manifest.tsv").open(encoding="utf-8") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [
        (np.concatenate(list(Decoding(probe(DATA / corpus / row["file"])))), row["reference"])
        for row in rows
        if row["file"].startswith(prefix)
    ]


def join(clips: list[tuple[Samples, str]], path: Path, pause_s: float = 0.5) -> str:
    """Write the clips as one WAV file, and return its reference text."""
    pause = np.zeros(int(pause_s * SAMPLE_RATE), np.float32)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        for samples, _ in clips:
            file.writeframes((np.concatenate([samples, pause]) * 32767).astype("<i2").tobytes())
    return " ".join(reference for _, reference in clips)


def word_error_rate(reference: str, text: str) -> float:
    """In percent, after the normalisation of the Whisper paper."""
    normalise = EnglishTextNormalizer()
    return 100 * jiwer.wer(normalise(reference), normalise(text))
