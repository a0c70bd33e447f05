"""Prints the minutes and memory candidates of real meetings with their quotes, and times them.

Usage: python -m benchmarks.minutes [--builtin] [--words N] FILE...

A file holds subtitles, or JSON: a meeting of QMSum or VCSum, or a list of turns with `speaker` and
`text`. `NAME.gold.json` beside it is printed too. docs/benchmarks.md has the rule to judge by.
"""

import argparse
import json
import os
import resource
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from pathlib import Path

from echo_notes.core.home import home_folder
from echo_notes.core.lines import Line
from echo_notes.core.plans import run_directly
from echo_notes.core.settings import AnalysisSettings, NoteSettings, PrivacySettings
from echo_notes.core.strings import clock
from echo_notes.core.transcript import Phrase, Transcript, assemble, spread
from echo_notes.memory.extract.builtin import select_claims
from echo_notes.memory.extract.from_digest import propose_from
from echo_notes.memory.store.claim import Claim
from echo_notes.minutes.builtin import select_lines
from echo_notes.minutes.digest.plan import DigestPlan
from echo_notes.minutes.digest.queries import STANDARD, Reader
from echo_notes.minutes.digest.stretches import SHORT_WORDS, plan_stretches
from echo_notes.models.gate import Gate
from echo_notes.models.llm.client import ChatModel
from echo_notes.speech.imports.subtitles import parse_subtitles
from echo_notes.text.sentences import read_sentences
from echo_notes.text.terms import word_count
from echo_notes.vault.folder import Vault
from echo_notes.vault.transcript_file import TranscriptFile

SECONDS_A_WORD = 0.4


def read_turns(text: str) -> list[tuple[str, str]]:
    meeting = json.loads(text)
    if isinstance(meeting, list):
        return [(turn["speaker"], turn["text"]) for turn in meeting]
    if "meeting_transcripts" in meeting:
        return [(turn["speaker"], turn["content"]) for turn in meeting["meeting_transcripts"]]
    return [
        (f"Speaker {speaker}", "".join(sentences))
        for segment in meeting["segments"]
        for speaker, sentences in zip(segment["speaker"], segment["context"], strict=True)
    ]


def read_transcript(path: Path, most_words: int | None) -> Transcript:
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".json":
        turns = read_turns(text)
        ends_s = list(accumulate(SECONDS_A_WORD * (word_count(said) + 1) for _, said in turns))
        phrases = [
            Phrase(words=spread(said, start_s, end_s), speaker=speaker)
            for (speaker, said), start_s, end_s in zip(turns, [0, *ends_s], ends_s, strict=False)
        ]
    else:
        phrases = parse_subtitles(text)
    whole = assemble(path.stem, phrases, 0)
    totals = accumulate(word_count(turn.text) for turn in whole.utterances)
    kept = sum(not most_words or total <= most_words for total in totals)
    return whole.model_copy(update={"utterances": whole.utterances[:kept]})


def show(transcript: Transcript, notes: Mapping[str, Sequence[Line]], claims: Iterable[Claim]):
    for kind, lines in notes.items():
        for line in lines:
            owner = transcript.speaker_name(line.owner_id) or line.owner
            details = [owner, line.deadline, *(f"possible: {doubt}" for doubt in line.doubts)]
            heading = f"{line.topic}: " if line.topic else ""
            print(f"{kind}: {heading}{line.text}", *(f"[{own}]" for own in details if own))
            for said in line.evidence:
                speaker = transcript.speaker_name(said.speaker_id)
                print(f"    {clock(said.start_s)} {speaker}: {said.quote}")
    for claim in claims:
        speaker = transcript.speaker_name(claim.evidence.speaker_id)
        subject = claim.subject_name or (speaker if claim.subject_type == "person" else "project")
        print(f"memory: {subject} · {claim.predicate}: {claim.value}")


def reading_s(model: ChatModel, transcript: Transcript) -> float:
    """To read the cleaned transcript once and write nothing, at the pace of its middle stretch."""
    stretches = plan_stretches(read_sentences(transcript), transcript.speakers, SHORT_WORDS, ())
    sample, began = stretches[len(stretches) // 2].text, time.perf_counter()
    with model.interview("", sample) as interview:
        interview.send("", 1, "")
    return (time.perf_counter() - began) * sum(len(own.text) for own in stretches) / len(sample)


def measure(transcript: Transcript) -> None:
    settings, gate = AnalysisSettings(), Gate(PrivacySettings())
    model = ChatModel("analysis", settings, gate, "", lambda: False)
    vault = Vault(home_folder("vault"), NoteSettings())
    vault.path("meeting.transcript.md").touch()
    file = TranscriptFile(vault, "meeting.transcript.md")
    began = time.perf_counter()
    reader = Reader("analysis", settings, "auto", gate)
    run_directly(plan := DigestPlan(file, transcript, reader, STANDARD, None, "analysis"))
    digest = plan.synthesise()
    claims = propose_from(digest, transcript, "en").claims
    took_s, read_s = time.perf_counter() - began, reading_s(model, transcript)
    print(f"title: {digest.title}")
    show(transcript, digest.notes, claims)
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(
        f"{digest.model}: {transcript.utterances[-1].end_s / 60:.0f} min in {took_s:.0f} s, "
        f"{took_s / read_s:.2f} times the reading of {read_s:.0f} s, {peak_gb:.1f} GB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--builtin", action="store_true", help="use no model")
    parser.add_argument("--words", type=int, help="read only this many words of each")
    arguments = parser.parse_args()
    for path in arguments.files:
        print(f"# {path.name}")
        transcript = read_transcript(path, arguments.words)
        if arguments.builtin:
            show(transcript, select_lines(transcript), select_claims(transcript, "en"))
        else:
            measure(transcript)
        gold = path.with_suffix(".gold.json")
        listed = json.loads(gold.read_text("utf-8")) if gold.exists() else {}
        for kind in "decisions", "actions":
            print(*(f"gold {kind}: {text}" for text in listed.get(kind, ())), sep="\n", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["ECHO_NOTES_HOME"] = home
        main()
