"""Speed, memory and errors of `echo-notes transcribe`, beside stock faster-whisper.

python benchmarks/transcription.py [--set readers] [--clips 50] [stock] [batched] [balanced]
                                   [fast] [best]
"""

import argparse
import sys
from pathlib import Path

from commands import measure, spoken_text, workspace
from corpus import SETS, character_error_rate, join, reference_of, word_error_rate
from diarization import score, turns_of

from echo_notes.core.settings import PRESETS
from echo_notes.speech.models import whisper_folder

STOCK = Path(__file__).with_name("stock_whisper.py")


def errors(name: str, reference: str, text: str) -> str:
    words = f"WER {word_error_rate(reference, text):.2f}%  " if name != "mandarin" else ""
    is_chinese = name in ("mandarin", "bilingual")
    return words + (f"CER {character_error_rate(reference, text):.2f}%  " if is_chinese else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=["stock", "batched", "balanced"])
    parser.add_argument("--set", choices=SETS, default="readers")
    parser.add_argument("--clips", type=int)
    options = parser.parse_args()
    folders = {run: whisper_folder(PRESETS.get(run, PRESETS["balanced"])) for run in options.runs}
    with workspace() as space:
        clips, audio = SETS[options.set]()[: options.clips], space.vault / "speech.wav"
        turns, reference, times_s = join(clips, audio), reference_of(clips), []
        print(f"{turns[-1].end_s:.0f} s of audio in {len(clips)} clips")
        for run, folder in folders.items():
            if run in PRESETS:
                measured, exported = space.transcribe(audio, transcription__preset=run)
                text = spoken_text(exported)
                voices = f"{len(exported['speakers'])} speakers, {score(turns, turns_of(exported))}"
            else:
                measured, voices = measure(sys.executable, STOCK, folder, audio, run), ""
                text = measured.output
            times_s.append(measured.wall_s)
            print(
                f"{run:9} {measured.wall_s:6.1f} s  {times_s[0] / measured.wall_s:.2f}x  "
                f"{measured.peak_mb:5.0f} MB  {errors(options.set, reference, text)}{voices}",
                flush=True,
            )
        print(f"The engine holds another {space.engine_mb():.0f} MB.")


if __name__ == "__main__":
    main()
