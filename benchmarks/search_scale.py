"""Indexing and searching at two sizes of vault, beside ripgrep.

python benchmarks/search_scale.py [5000 50000]
"""

import json
import os
import random
import re
import subprocess
import sys
import time
from datetime import date, timedelta
from pathlib import Path
from statistics import median

import psutil
from commands import PROGRAM, Workspace, workspace
from corpus import DATA

QUERIES = [
    *("pottery", "adoption agency", "dance studio", "basketball game", "预算"),
    *("When did we go camping?", "What did they say about the new job in March 2024?"),
    "Which books were recommended for learning to paint?",
]


def write_notes(vault: Path, count: int) -> None:
    """Two paragraphs a note, each of 15 words that follow on as they do in LoCoMo."""
    samples = json.loads((DATA / "locomo" / "locomo5.json").read_bytes())
    turns = (t for s in samples for k, v in s["conversation"].items() if k[-1].isdigit() for t in v)
    words = re.findall(r"\S+", " ".join(turn["text"] for turn in turns))
    chance = random.Random(0)
    for number in range(count):
        starts = (chance.randrange(len(words) - 5) for _ in range(6))
        runs = [" ".join(words[start : start + 5]) for start in starts]
        file = vault / f"folder {number % 100}" / f"Note {number}.md"
        file.parent.mkdir(exist_ok=True)
        day = date(2020, 1, 1) + timedelta(number % 2000)
        body = f"{' '.join(runs[:3])}\n\n{' '.join(runs[3:])}\n"
        file.write_text(f"---\ndate: {day}\ntags: [t{number % 20}]\n---\n{body}", encoding="utf-8")


def warm_times(space: Workspace) -> tuple[list[float], list[float], float]:
    """Each query's median time in `search --stdin` and in ripgrep, and the former's memory."""
    env = os.environ | {"ECHO_NOTES_HOME": str(space.home), "ECHO_NOTES_VAULT": str(space.vault)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with psutil.Popen([PROGRAM, "search", "--stdin", "--json"], env=env, **pipes) as process:

        def ours(query: str) -> None:
            print(query, file=process.stdin)
            assert json.loads(process.stdout.readline())

        def theirs(query: str) -> None:
            subprocess.run(["rg", "-iF", query, space.vault], capture_output=True)

        times = [[timed(search, query) for query in QUERIES] for search in (ours, theirs)]
        return *times, process.memory_info().rss / 10**6


def timed(search, query: str) -> float:
    times = []
    for _ in range(6):
        started = time.perf_counter()
        search(query)
        times.append(time.perf_counter() - started)
    return median(times[1:])


def main() -> None:
    with workspace() as space:
        (space.vault / "Note.md").write_text("The model is prepared before the clock starts.")
        space.run("index")
    for count in map(int, sys.argv[1:] or ["5000", "50000"]):
        with workspace() as space:
            write_notes(space.vault, count)
            first, again, cold = (
                space.run("index"),
                space.run("index"),
                space.run("search", "pottery"),
            )
            ours, theirs, warm_mb = warm_times(space)
            print(
                f"{count} notes, {first.data['passages']} passages\n"
                f"  first index  {first.wall_s:6.1f} s  {first.peak_mb:.0f} MB\n"
                f"  no change    {again.wall_s:6.1f} s  ({again.wall_s / first.wall_s:.1%})\n"
                f"  cold search  {cold.wall_s:6.1f} s  {cold.peak_mb:.0f} MB\n"
                f"  warm query   {1000 * median(ours):6.0f} ms, at worst {1000 * max(ours):.0f}, "
                f"{warm_mb:.0f} MB\n"
                f"  ripgrep      {1000 * median(theirs):6.0f} ms, at best {1000 * min(theirs):.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
