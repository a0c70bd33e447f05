"""Errors on spontaneous speech: `python benchmarks/conversations.py [MODEL...]`."""

import json
import shutil
import sys
from pathlib import Path

from commands import spoken_text, workspace
from corpus import DATA, Turn, without_repeats, word_error_rate
from diarization import score, turns_of


def main(*models: str) -> None:
    with workspace() as space:
        for file in sorted((DATA / "conversations").glob("*.ref.json")):
            name, turns = file.name.partition(".")[0], json.loads(file.read_bytes())
            [source] = (path for path in file.parent.glob(f"{name}.*") if path != file)
            audio, is_meeting = Path(shutil.copy(source, space.vault)), bool(turns[0]["end_s"])
            for model in models or ["parakeet"]:
                measured, exported = space.transcribe(audio, transcription__model=model)
                texts = " ".join(turn["text"] for turn in turns), spoken_text(exported)
                rate = word_error_rate(*(texts if is_meeting else map(without_repeats, texts)))
                timed = [Turn(t["start_s"], t["end_s"], t["speaker"]) for t in turns]
                print(
                    f"{name:12} {model:9} {measured.wall_s:5.1f} s  {measured.peak_mb:.0f} MB  "
                    f"WER {rate:.1f}%  {len(exported['speakers'])} speakers",
                    score(timed, turns_of(exported)) if is_meeting else "",
                    flush=True,
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
