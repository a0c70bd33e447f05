"""Adding a source to a small and a large box of atomic notes, with no model.

python benchmarks/atomic_notes.py [500 5000]
"""

import json
import random
import sys
import time
import uuid
from statistics import median

from commands import Workspace, workspace
from corpus import DATA

ROUNDS, PARAGRAPHS_A_SOURCE, NOTES_A_SOURCE = 3, 40, 10
NOTE = """---
id: "{id}"
amem: true
category: "Category {category}"
tags: [amem, amem/source/file, topic-{category}]
context: "From source {source}."
source_path: "Source {source}.md"
created: "2026-01-01T00:00:00.000Z"
links: []
evolution_history: []
---

# {title}

{text}

## Context

From source {source}.

## Links

## Source

> {text}
"""


def sentences() -> list[str]:
    """The turns of LoCoMo's conversations."""
    samples = json.loads((DATA / "locomo" / "locomo5.json").read_bytes())
    turns = (t for s in samples for k, v in s["conversation"].items() if k[-1].isdigit() for t in v)
    return [" ".join(turn["text"].split()) for turn in turns if len(turn["text"]) > 100]


def fill(space: Workspace, count: int, texts: list[str]) -> None:
    """Notes, and the record of each source that they came from."""
    chance, records = random.Random(0), space.vault / ".echo-notes/zettel/read"
    records.mkdir(parents=True)
    (space.vault / "A-mem").mkdir()
    for source in range(count // NOTES_A_SOURCE):
        ids = [str(uuid.UUID(int=chance.getrandbits(128))) for _ in range(NOTES_A_SOURCE)]
        for id in ids:
            text = " ".join(text[:80] for text in chance.sample(texts, 2))
            note = NOTE.format(
                id=id, category=source % 20, source=source, title=text[:60], text=text
            )
            (space.vault / "A-mem" / f"note-{id}.md").write_text(note, encoding="utf-8")
        read = [f"{chance.getrandbits(64):016x}" for _ in range(PARAGRAPHS_A_SOURCE)]
        record = {"version": 1, "paragraphs": read, "atoms": ids}
        (records / f"{source:016x}.json").write_text(json.dumps(record))
    space.run("zettel", "map")
    space.run("index")


def main() -> None:
    texts, times = sentences(), []
    for count in map(int, sys.argv[1:] or ["500", "5000"]):
        with workspace() as space:
            started = time.monotonic()
            fill(space, count, texts)
            filled_s, runs = time.monotonic() - started, []
            for number in range(ROUNDS):
                own = texts[number * PARAGRAPHS_A_SOURCE :][:PARAGRAPHS_A_SOURCE]
                runs.append(space.run("zettel", "add", "-", input="\n\n".join(own)))
            assert all(run.data["notes"] and run.data["links"] for run in runs)
            times.append(median(run.wall_s for run in runs))
            print(
                f"{count} notes (indexed in {filled_s:.0f} s): {times[-1]:.1f} s to add "
                f"{median(len(run.data['notes']) for run in runs)} notes and "
                f"{median(run.data['links'] for run in runs)} links, "
                f"{max(run.peak_mb for run in runs):.0f} MB",
                flush=True,
            )
    print(f"ratio {times[-1] / times[0]:.2f}")


if __name__ == "__main__":
    main()
