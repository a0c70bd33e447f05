"""Times one approval against a full rebuild, with 1,000 and with 10,000 assertions.

Usage: python -m benchmarks.memory [ASSERTIONS...]
"""

import argparse
import os
import random
import tempfile
import time
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.commands import Workspace
from echo_notes.core.settings import NoteSettings
from echo_notes.memory.store.location import require_workspace
from echo_notes.memory.store.package import read_package
from echo_notes.memory.store.reviews import Decision, save_decisions
from echo_notes.vault.folder import Vault
from tests.support.memory import Fact, new_memory, proposed

A_MEETING = 20
PENDING_MEETINGS = 5
APPROVALS = 5
REBUILDS = 3
PREDICATES = ["decision", "commitment", "requirement", "deadline", "budget", "lesson"]


def invented_fact(chance: random.Random, vocabulary: list[str]) -> Fact:
    """About one of 20 projects or 60 people, so that profiles grow with the years."""
    kind, count = chance.choice([("project", 20), ("person", 60)])
    predicate = f"{chance.choice(PREDICATES)} ({chance.choice(vocabulary)})"
    value = " ".join(chance.sample(vocabulary, 10)).capitalize()
    return Fact(f"{kind.title()} {vocabulary[chance.randrange(count)]}", predicate, value, kind)


def fill(vault: Vault, assertions: int) -> None:
    """A meeting every other day. All but the last few are approved."""
    chance, meetings = random.Random(1), assertions // A_MEETING
    vocabulary = ["".join(chance.choices("abdegiklmnoprstu", k=6)) for _ in range(3000)]
    for number in range(meetings):
        day = (date(2023, 1, 2) + timedelta(days=2 * number)).isoformat()
        facts = [invented_fact(chance, vocabulary) for _ in range(A_MEETING)]
        proposed(vault, day, *facts, may_be_private=False)
    workspace = require_workspace(vault)
    for run in list(workspace.manifest.runs.values())[:-PENDING_MEETINGS]:
        package = read_package(vault, run.candidate_path)
        decisions = [Decision(item.id, "approved") for item in package.assertions]
        save_decisions(workspace, run.candidate_path, package, decisions)


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def measure(assertions: int, folder: Path) -> float:
    """Print one row, and return the seconds of a rebuild."""
    space = Workspace(folder / "vault", folder / "home")
    os.environ["ECHO_NOTES_HOME"] = str(space.home)
    (space.vault / ".obsidian").mkdir(parents=True)
    vault = Vault(space.vault, NoteSettings(language="en"))
    memory = new_memory(vault)
    fill(vault, assertions)
    assert sum(memory.rebuild().values()) == assertions
    pending = [entry.id for entry in memory.entries("pending")]
    ids = random.Random(2).sample(pending, 2 * APPROVALS)
    rebuild = median(seconds(memory.rebuild) for _ in range(REBUILDS))
    approval = median(seconds(partial(memory.approve, one)) for one in ids[:APPROVALS])
    command = median(space.run("memory", "approve", one).wall_s for one in ids[APPROVALS:])
    whole = space.run("memory", "rebuild")
    print(
        f"{assertions:,}: rebuild {rebuild:.2f} s, one approval {approval:.3f} s "
        f"({approval / rebuild:.1%}); as commands {whole.wall_s:.2f} s in {whole.peak_mb:.0f} MB "
        f"and {command:.2f} s ({command / whole.wall_s:.1%})"
    )
    return rebuild


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sizes", nargs="*", type=int, default=[1_000, 10_000])
    sizes, rebuilds = parser.parse_args().sizes, []
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            rebuilds.append(measure(size, Path(folder).resolve()))
    growth = rebuilds[-1] / rebuilds[0]
    print(f"{sizes[-1] / sizes[0]:.0f} times the assertions: {growth:.1f} times the rebuild")


if __name__ == "__main__":
    main()
