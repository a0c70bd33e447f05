"""How often `search` finds the evidence for a question, through the real commands.

python benchmarks/recall.py [--rerank] [locomo] [qmsum]
"""

import argparse
import json
import re
from datetime import datetime
from pathlib import Path
from statistics import mean

from commands import Workspace, workspace
from corpus import DATA

Place = tuple[str, int]


def write_dialogues(vault: Path, conversation: dict) -> dict[str, Place]:
    """One dated note a dialogue. Returns each turn's note and line, by its id."""
    places = {}
    for name, turns in conversation.items():
        if re.fullmatch(r"session_\d+", name):
            day = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y")
            note, lines = f"{day:%Y-%m-%d} {name.rpartition('_')[2]}.md", []
            for turn in turns:
                places[turn["dia_id"]] = note, len(lines) + 1
                lines += [f"{turn['speaker']}: {' '.join(turn['text'].split())}", ""]
            (vault / note).write_text("\n".join(lines), encoding="utf-8")
    return places


def questions_of(sample: dict, places: dict[str, Place]) -> dict[str, set[Place]]:
    """Of categories 1 to 4. An evidence id that names no turn can never be found, and counts."""
    return {
        " ".join(qa["question"].split()): {places.get(id, (id, 0)) for id in ids}
        for qa in sample["qa"]
        if qa["category"] < 5 and (ids := re.findall(r"D\d+:\d+", " ".join(qa["evidence"])))
    }


def found(space: Workspace, questions: list[str], options: list[str]) -> list[set[Place]]:
    space.run("index")
    measured = space.run("search", "--stdin", *options, input="\n".join(questions))
    print(f"  {len(questions)} questions in {measured.wall_s:.1f} s", flush=True)
    lists = map(json.loads, measured.output.splitlines())
    return [{(hit["path"], hit["line"]) for hit in hits} for hits in lists]


def emptied(vault: Path) -> Path:
    for note in vault.glob("*.md"):
        note.unlink()
    return vault


def locomo(space: Workspace, options: list[str]) -> None:
    shares = []
    for sample in json.loads((DATA / "locomo" / "locomo5.json").read_bytes()):
        wanted = questions_of(sample, write_dialogues(emptied(space.vault), sample["conversation"]))
        hits = found(space, list(wanted), options)
        own = [len(got & due) / len(due) for got, due in zip(hits, wanted.values(), strict=True)]
        print(f"{sample['sample_id']}: recall@10 {100 * mean(own):.1f}")
        shares += own
    print(f"LoCoMo, {len(shares)} questions: {100 * mean(shares):.1f}")


def qmsum(space: Workspace, options: list[str]) -> None:
    """All meetings share one vault, so a hit must also be in the right meeting."""
    wanted, vault = [], emptied(space.vault)
    for file in sorted((DATA / "meetings" / "qmsum").glob("*.json")):
        meeting, note = json.loads(file.read_bytes()), f"{file.stem}.md"
        turns = (f"{turn['speaker']}: {turn['content']}" for turn in meeting["meeting_transcripts"])
        (vault / note).write_text(re.sub(r" ?\{\w+\}", "", "\n\n".join(turns)), encoding="utf-8")
        for query in meeting["specific_query_list"]:
            spans = (
                range(int(first), int(last) + 1) for first, last in query["relevant_text_span"]
            )
            wanted.append(
                (query["query"], {(note, 2 * turn + 1) for span in spans for turn in span})
            )
    hits = found(space, [question for question, _ in wanted], options)
    inside = [len(got & due) for got, (_, due) in zip(hits, wanted, strict=True)]
    print(f"QMSum: a top-ten hit is in the span for {sum(map(bool, inside))} of {len(inside)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["locomo", "qmsum"])
    parser.add_argument("--rerank", action="store_true")
    given = parser.parse_args()
    with workspace() as space:
        for name in given.sets:
            {"locomo": locomo, "qmsum": qmsum}[name](space, ["--rerank"] * given.rerank)


if __name__ == "__main__":
    main()
