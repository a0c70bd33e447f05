"""Speech given to the wrong voice, and DER, with the number of speakers found unaided.

python benchmarks/speakers.py [meetings] [readers]
"""

import shutil
import sys
from pathlib import Path

import numpy as np
from commands import Workspace, workspace
from corpus import DATA, SETS, Turn, join
from diarization import Score, read_rttm, score, turns_of


def scored(space: Workspace, references: dict[Path, list[Turn]]) -> dict[str, Score]:
    scores = {}
    for outcome in space.run("transcribe", *references).data:
        reference = references[space.vault / outcome["source"]]
        found = turns_of(space.run("export", outcome["transcript"]).data)
        scores[outcome["source"]] = own = score(reference, found)
        counts = (len({turn.speaker for turn in turns}) for turns in (found, reference))
        print("{:16} {} of {} speakers".format(outcome["source"], *counts), own, flush=True)
    return scores


def main() -> None:
    with workspace() as space:
        for name in sys.argv[1:] or ["meetings", "readers"]:
            if name != "meetings":
                audio = space.vault / f"{name}.wav"
                scored(space, {audio: join(SETS[name](), audio)})
                continue
            references = {
                Path(shutil.copy(file, space.vault)): read_rttm(file.with_suffix(".rttm"))
                for file in sorted((DATA / "speakers").rglob("*.flac"))
            }
            scores = scored(space, references)
            meetings = [own for source, own in scores.items() if source.startswith("trn")]
            print("AMI clips together:", Score(*np.sum(meetings, axis=0)))
            print("With the phone call:", Score(*np.sum([*scores.values()], axis=0)))


if __name__ == "__main__":
    main()
