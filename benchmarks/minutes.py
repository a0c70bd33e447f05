"""ROUGE-1 of the builtin minutes on QMSum, beside the longest turns cut to the same length.

Usage: python benchmarks/minutes.py MEETINGS [--show]

MEETINGS holds `qmsum/*.json` and, for `--show`, `vcsum/*.json`.
"""

import argparse
import json
import re
from collections.abc import Iterable
from pathlib import Path
from statistics import mean

from rouge_score.rouge_scorer import RougeScorer

from echo_notes.analysis.builtin import select_lines
from echo_notes.analysis.builtin.terms import word_count
from echo_notes.analysis.builtin.tidy import tidy
from echo_notes.analysis.minutes import Kind, Line
from echo_notes.text import clock
from echo_notes.transcript import Phrase, Transcript, assemble, spread

SECONDS_PER_WORD = 0.4
MARKER = re.compile(r"\{\w+\}")
SPACE_BEFORE_PUNCTUATION = re.compile(r"\s+(?=[,.?!;:]|'(?:s|re|ll|ve|m|d)\b)")

Turn = tuple[str, str]


def transcript_of(turns: Iterable[Turn]) -> Transcript:
    """The data sets have no times, so every turn is spoken at one pace."""
    phrases, now_s = [], 0.0
    for speaker, text in turns:
        end_s = now_s + SECONDS_PER_WORD * max(1, word_count(text))
        phrases.append(Phrase(words=spread(text, now_s, end_s), speaker=speaker))
        now_s = end_s
    return assemble("benchmark", phrases, now_s)


def without_markers(text: str) -> str:
    return SPACE_BEFORE_PUNCTUATION.sub("", MARKER.sub("", text))


def longest_turns(turns: Iterable[str], words: int) -> str:
    by_length = sorted((turn.split() for turn in turns), key=len, reverse=True)
    return " ".join([word for turn in by_length for word in turn][:words])


def show(name: str, transcript: Transcript, minutes: dict[Kind, list[Line]]) -> None:
    print(f"\n# {name}")
    for kind, lines in minutes.items():
        print(f"## {kind}")
        for line in lines:
            first = line.evidence[0]
            owner = transcript.speaker_name(line.owner_id) or line.owner
            source = f"{transcript.speaker_name(first.speaker_id)} {clock(first.start_s)}"
            notes = "; ".join(filter(None, [owner and f"owner {owner}", line.due, source]))
            print(f"- {f'{line.topic}: ' if line.topic else ''}{line.text} [{notes}]")


def score_qmsum(path: Path, shown: bool) -> tuple[float, ...]:
    """Words, then ROUGE-1 F of the minutes, of the longest turns, and of those fully tidied."""
    meeting = json.loads(path.read_text(encoding="utf-8"))
    turns = [(turn["speaker"], turn["content"]) for turn in meeting["meeting_transcripts"]]
    transcript = transcript_of(turns)
    minutes = select_lines(transcript)
    if shown:
        show(path.stem, transcript, minutes)
    text = " ".join(
        f"{line.topic or ''} {line.text}" for lines in minutes.values() for line in lines
    )
    words = len(text.split())
    peers = [
        longest_turns((clean(content) for _, content in turns), words)
        for clean in (without_markers, tidy)
    ]
    scorer = RougeScorer(["rouge1"], use_stemmer=True)
    reference = meeting["general_query_list"][0]["answer"]
    return words, *(scorer.score(reference, each)["rouge1"].fmeasure for each in [text, *peers])


def show_vcsum(path: Path) -> None:
    segments = json.loads(path.read_text(encoding="utf-8"))["segments"]
    transcript = transcript_of(
        (f"Speaker {speaker}", "".join(sentences))
        for segment in segments
        for speaker, sentences in zip(segment["speaker"], segment["context"], strict=True)
    )
    show(f"VCSum {path.stem}", transcript, select_lines(transcript))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("meetings", type=Path, help="the folder that holds qmsum/ and vcsum/")
    parser.add_argument("--show", action="store_true", help="print the minutes too")
    arguments = parser.parse_args()
    paths = sorted(arguments.meetings.glob("qmsum/*.json"))
    if not paths:
        parser.error(f"no qmsum/*.json in {arguments.meetings}")
    rows = {path.stem: score_qmsum(path, arguments.show) for path in paths}
    if arguments.show:
        for path in sorted(arguments.meetings.glob("vcsum/*.json")):
            show_vcsum(path)
    rows["mean"] = tuple(map(mean, zip(*rows.values(), strict=True)))
    print("\nmeeting   words  minutes  longest  ratio  longest, tidied  ratio")
    for name, (words, ours, peer, tidied) in rows.items():
        print(
            f"{name:9} {words:5.0f}  {ours:7.3f}  {peer:7.3f}  {ours / peer:5.2f}"
            f"  {tidied:15.3f}  {ours / tidied:5.2f}"
        )


if __name__ == "__main__":
    main()
