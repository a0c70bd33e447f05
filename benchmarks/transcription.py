"""Speed, memory and errors of `echo-notes transcribe`, beside stock faster-whisper.

python benchmarks/transcription.py [--set readers] [--rounds 3] [stock] [batched] [MODEL...]
"""

import argparse
import sys
from pathlib import Path
from statistics import median

from commands import Measured, Workspace, measure, processor, spoken_text, workspace
from corpus import SETS, Turn, character_error_rate, join, reference_of, word_error_rate
from diarization import score, turns_of

from echo_notes.speech.whisper.files import whisper_folder

STOCK = Path(__file__).with_name("stock_whisper.py")


def errors(name: str, reference: str, text: str) -> str:
    words = f"WER {word_error_rate(reference, text):.2f}%  " if name != "mandarin" else ""
    is_chinese = name in ("mandarin", "bilingual")
    return words + (f"CER {character_error_rate(reference, text):.2f}%  " if is_chinese else "")


def once(space: Workspace, run: str, audio: Path, turns: list[Turn]) -> tuple[Measured, str, str]:
    """The cost, the text, and how well the speakers were found."""
    if run in ("stock", "batched"):
        measured = measure(sys.executable, STOCK, whisper_folder("small"), audio, run)
        return measured, measured.output, ""
    measured, exported = space.transcribe(audio, transcription__model=run)
    voices = f"{len(exported['speakers'])} speakers, {score(turns, turns_of(exported))}"
    return measured, spoken_text(exported), voices


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=["stock", "batched", "parakeet"])
    parser.add_argument("--set", choices=SETS, default="readers")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with workspace() as space:
        clips, audio = SETS[options.set](), space.vault / "speech.wav"
        turns, reference, times_s = join(clips, audio), reference_of(clips), []
        print(f"{turns[-1].end_s:.0f} s of audio in {len(clips)} clips, on {processor()}")
        rounds = [
            [once(space, run, audio, turns) for run in options.runs] for _ in range(options.rounds)
        ]
        for run, own in zip(options.runs, zip(*rounds, strict=True), strict=True):
            times_s.append(median(measured.wall_s for measured, _, _ in own))
            peak_mb, (_, text, voices) = max(m.peak_mb for m, _, _ in own), own[-1]
            print(
                f"{run:9} {times_s[-1]:6.1f} s  {times_s[0] / times_s[-1]:.2f}x  "
                f"{peak_mb:5.0f} MB  {errors(options.set, reference, text)}{voices}"
            )
        print(f"The engine holds another {space.engine_mb():.0f} MB.")


if __name__ == "__main__":
    main()
