"""Word errors, speed and memory of `echo-notes transcribe` beside stock faster-whisper.

python benchmarks/transcription.py [--model small] [--clips 50]
"""

import argparse
import sys
from pathlib import Path

from commands import measure, spoken_text, workspace
from corpus import join, read_clips, word_error_rate

from echo_notes.audio.decode import probe
from echo_notes.speech.models import whisper_folder

STOCK = Path(__file__).with_name("stock_whisper.py")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="small")
    parser.add_argument("--clips", type=int)
    options = parser.parse_args()
    folder = whisper_folder(options.model)
    with workspace() as space:
        audio = space.vault / "readers.wav"
        reference = join(read_clips("speech-en", "librispeech-other")[: options.clips], audio)
        print(f"{probe(audio).duration_s:.0f} s of audio, {len(reference.split())} words")
        stock = measure(sys.executable, STOCK, folder, audio)
        ours, exported = space.transcribe(audio, transcription__model=options.model)
        rows = {"stock": (stock, stock.output), "echo-notes": (ours, spoken_text(exported))}
        for name, (run, text) in rows.items():
            print(
                f"{name:12} {run.wall_s:6.1f} s  {stock.wall_s / run.wall_s:.2f}x  "
                f"{run.peak_mb:5.0f} MB  WER {word_error_rate(reference, text):.2f}%"
            )
        print(f"The engine holds another {space.engine_mb():.0f} MB.")


if __name__ == "__main__":
    main()
