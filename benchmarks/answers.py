"""What `ask` says to labelled questions about twelve real meetings, with the default model.

Usage: python -m benchmarks.answers [--vault FOLDER] tuning|unseen...

It prints each answer beside the right one, for a reader to judge. Without a vault that an earlier
run has filled, writing the minutes takes an hour.
"""

import argparse
import shutil
import time
import tomllib
from datetime import date, timedelta
from pathlib import Path

import echo_notes
from benchmarks.corpus import DATA

SERIES = {
    "Wood remote": ("ami/IS1008?.vtt", date(2026, 3, 2)),
    "Fruit remote": ("ami/ES2011?.vtt", date(2026, 3, 3)),
    "Testing calls": ("zoom/*.vtt", None),
}


def fill(vault: Path) -> None:
    (vault / ".obsidian").mkdir(parents=True)
    for project, (pattern, first_day) in SERIES.items():
        for week, file in enumerate(sorted((DATA / "minutes").glob(pattern))):
            day = f"{first_day + timedelta(weeks=week)} " if first_day else ""
            (done,) = echo_notes.process(shutil.copy(file, vault / f"{day}{file.name}"))
            echo_notes.Projects(vault).assign(project, vault / done.transcript)
    echo_notes.index(vault)


def show(recall, label: dict) -> None:
    started, updates = time.perf_counter(), []
    recall.search(label["ask"])
    searched = time.perf_counter()
    answer = recall.ask(label["ask"], on_update=lambda _: updates.append(time.perf_counter()))
    print(f"\n{label['ask']}\n  right: {label.get('answer')} {label.get('meetings', '')}")
    for claim in answer.claims:
        print(f"  {'earlier' if claim.is_earlier else 'given'}: {claim.text}")
        for said in claim.citations:
            print(f"    {said.path.partition('/')[0]}: {said.quote[:200]}")
    for said in () if answer.claims else answer.quotes:
        print(f"  nearest: {said.quote[:200]}")
    times = searched - started, updates[0] - searched, time.perf_counter() - searched
    print("  search {:.3f} s, first quotes {:.3f} s, all {:.0f} s".format(*times), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", choices=["tuning", "unseen"])
    parser.add_argument("--vault", type=Path, default=Path("build/answers"))
    given = parser.parse_args()
    if not given.vault.exists():
        fill(given.vault)
    recall = echo_notes.Recall(given.vault, follows_changes=False)
    recall.search("warm up")
    for name in given.sets:
        file = Path(__file__).with_name("labels") / f"questions-{name}.toml"
        for label in tomllib.loads(file.read_text("utf-8"))["questions"]:
            show(recall, label)


if __name__ == "__main__":
    main()
