"""How often a changed decision gets the right suggestion, and what finding it costs.

Usage: python -m benchmarks.changes tuning|unseen|scale...

All labelled projects share one vault, and each line is a candidate as it stands. `scale` times one
new meeting in vaults of 1,000 and of 10,000 invented entries.
"""

import argparse
import os
import tempfile
import time
import tomllib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

from benchmarks.memory import fill
from echo_notes.core.settings import NoteSettings, Settings
from echo_notes.memory.store.location import require_workspace
from echo_notes.minutes.digest.queries import Reader
from echo_notes.projects.changes import compare_entries
from echo_notes.projects.judge import Judge
from echo_notes.vault.folder import Vault
from tests.support.memory import Fact, new_memory, proposed
from tests.support.stages import OPEN_GATE

SETTINGS = Settings()
JUDGE = Judge(Reader("analysis", SETTINGS.analysis, "auto", OPEN_GATE))
STATES = ["done", "moved", "dropped", "open"]


@contextmanager
def empty_vault() -> Iterator[Vault]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ECHO_NOTES_HOME"] = f"{folder}/home"
        Path(folder, "vault/.obsidian").mkdir(parents=True)
        yield Vault(Path(folder, "vault"), NoteSettings(language="en"))


def held(vault: Vault, project: str, day: str, texts: list[str]) -> float:
    """Add a meeting, and return the seconds that comparing it took."""
    file = proposed(vault, day, *(Fact(project, "decision", text) for text in texts), title=project)
    started, recording_id = time.perf_counter(), file.read().recording_id
    compare_entries(require_workspace(vault), recording_id, JUDGE, SETTINGS.embedding)
    return time.perf_counter() - started


def labelled(vault: Vault, name: str) -> None:
    file = Path(__file__).with_name("labels") / f"changes-{name}.toml"
    projects, memory = tomllib.loads(file.read_text("utf-8"))["projects"], new_memory(vault)
    for project in projects:
        for number, lines in groupby(project["lines"], lambda line: line["meeting"]):
            held(vault, project["name"], f"2026-03-0{number}", [line["text"] for line in lines])
    labels = {(own["name"], line["text"]): line for own in projects for line in own["lines"]}
    entries = {entry.id: (entry.subject, entry.value) for entry in memory.entries("all")}
    given = {
        entries[own["source"]]: (own["type"], entries[own["target"]]) for own in memory.relations()
    }
    counts = Counter(across=sum(later[0] != earlier[0] for later, (_, earlier) in given.items()))
    for key, line in labels.items():
        type, earlier = given.get(key, (None, None))
        if "replaces" in line:
            is_right = type == "supersedes" and labels[earlier]["id"] == line["replaces"]
            counts.update(changes=1, right=is_right)
            print("right" if is_right else "missed", line["text"], type, earlier)
        else:
            counts.update(others=1, called_a_change=type == "supersedes")
    for task in (task for project in projects for task in project.get("tasks", ())):
        state = STATES[JUDGE.choose("progress", task["task"], task["later"])]
        kind = "open" if task["state"] == "open" else "closed_or_moved"
        counts.update({kind: 1, f"{kind}_right": state == task["state"]})
    print(name, dict(counts), flush=True)


def scale(vault: Vault, entries: int) -> float:
    memory = new_memory(vault)
    fill(vault, entries)
    (project, _), *_ = Counter(
        entry.subject for entry in memory.entries() if entry.subject_type == "project"
    ).most_common()
    known = [entry.value for entry in memory.entries(projects=[project])]
    held(vault, project, "2030-01-01", [f"{text} at first" for text in known[:2]])
    seconds = held(vault, project, "2030-01-02", [f"{text} instead" for text in known[2:12]])
    print(f"{entries:,} entries: {seconds:.1f} s for ten candidates", flush=True)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", choices=["tuning", "unseen", "scale"])
    for name in parser.parse_args().sets:
        with empty_vault() as vault:
            if name != "scale":
                labelled(vault, name)
                continue
            small = scale(vault, 1_000)
        with empty_vault() as vault:
            print(f"Ratio: {scale(vault, 10_000) / small:.2f}")


if __name__ == "__main__":
    main()
