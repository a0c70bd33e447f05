"""Prints the builtin memory candidates of real meetings, to be judged by reading them.

Usage: python -m benchmarks.memory_candidates MEETINGS [NAME...]

MEETINGS holds `qmsum/*.json` and `vcsum/*.json`. docs/benchmarks.md has the rule to judge by.
"""

import argparse
import json
from pathlib import Path

from benchmarks.minutes import Turn, transcript_of
from echo_notes.memory.builtin import select_claims


def read_turns(path: Path) -> list[Turn]:
    meeting = json.loads(path.read_text(encoding="utf-8"))
    if "meeting_transcripts" in meeting:
        return [(turn["speaker"], turn["content"]) for turn in meeting["meeting_transcripts"]]
    return [
        (f"Speaker {speaker}", "".join(sentences))
        for segment in meeting["segments"]
        for speaker, sentences in zip(segment["speaker"], segment["context"], strict=True)
    ]


def show(name: str, turns: list[Turn]) -> None:
    transcript = transcript_of(turns)
    claims = select_claims(transcript, "en")
    print(f"\n# {name}: {len(claims)} candidates in about {transcript.duration_s / 60:.0f} minutes")
    for number, claim in enumerate(claims, 1):
        speaker = transcript.speaker_name(claim.evidence.speaker_id)
        subject = claim.subject_name or (speaker if claim.subject_type == "person" else "project")
        print(f"{number:2}. {claim.confidence:.2f} {subject} · {claim.predicate}: {claim.value}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("meetings", type=Path, help="the folder that holds qmsum/ and vcsum/")
    parser.add_argument("names", nargs="*", help="only these meetings, such as ES2004a")
    arguments = parser.parse_args()
    paths = sorted(arguments.meetings.glob("*sum/*.json"))
    chosen = [path for path in paths if not arguments.names or path.stem in arguments.names]
    if not chosen:
        parser.error(f"no such meetings in {arguments.meetings}")
    for path in chosen:
        show(path.stem, read_turns(path))


if __name__ == "__main__":
    main()
