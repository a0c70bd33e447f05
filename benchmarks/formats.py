"""Gives every file of the formats folder to one `echo-notes transcribe`, and shows what came out.

python benchmarks/formats.py
"""

import json
import shutil

from commands import spoken_text, workspace
from corpus import DATA


def main() -> None:
    files = sorted(set((DATA / "formats").glob("*.*")) - {DATA / "formats" / "SOURCES.md"})
    with workspace() as space:
        for file in files:
            shutil.copy(file, space.vault)
        # The command fails, and this script with it, if any file is refused or found damaged.
        outcomes = json.loads(
            space.run("transcribe", space.vault, transcription__model="tiny").output
        )
        for outcome in outcomes:
            exported = json.loads(space.run("export", space.vault / outcome["transcript"]).output)
            print(
                f"{outcome['source']:26} {exported['duration_s']:6.1f} s  "
                f"{spoken_text(exported)[:70] or '(no speech)'}"
            )
    print(f"{len(outcomes)} of {len(files)} files read")


if __name__ == "__main__":
    main()
