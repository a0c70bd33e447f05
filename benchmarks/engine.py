"""The engine's memory over many runs, and its use of the processor when it is idle.

Each run is `clear_checkpoints`, which has one task. With `process`, each turns a one-line subtitle
file into minutes, which takes several times as long and stores several times as much.

python -m benchmarks.engine [RUNS [process]]
"""

import os
import shutil
import sys
import time

import psutil

from benchmarks.commands import processor, workspace
from echo_notes.core.settings import NoteSettings
from echo_notes.engine.control import start_engine
from echo_notes.engine.launch import Launcher
from echo_notes.vault.folder import Vault

SAMPLE_EVERY = 100
SETTLING_S, IDLE_S = 30, 120


def run_one(launcher: Launcher, vault: Vault, flow: str, number: int) -> None:
    parameters = {}
    if flow == "process":
        shutil.rmtree(vault.path("memo"), ignore_errors=True)
        said = f"WEBVTT\n\n00:01.000 --> 00:03.000\nWe chose plan {number}.\n"
        vault.path("memo.vtt").write_text(said)
        settings = {"analysis": {"provider": "builtin"}}
        parameters = {"source": "memo.vtt", "vault": vault.id, "settings": settings}
    if error := launcher.run(flow, f"{flow} {number}", parameters).get("error"):
        raise SystemExit(error)


def sizes_mb(engine: psutil.Process) -> tuple[float, float]:
    """Resident, and that without the pages of files, which Linux takes back when it likes."""
    memory = engine.memory_info()
    return memory.rss / 10**6, (memory.rss - memory.shared) / 10**6


def idle_percent(engine: psutil.Process) -> float:
    time.sleep(SETTLING_S)
    before = sum(engine.cpu_times()[:2])
    time.sleep(IDLE_S)
    return 100 * (sum(engine.cpu_times()[:2]) - before) / IDLE_S


def main(runs: str = "1000", flow: str = "clear_checkpoints") -> None:
    with workspace() as space:
        os.environ["ECHO_NOTES_HOME"] = str(space.home)
        (vault := Vault(space.vault, NoteSettings(language="en"))).register()
        engine, samples = psutil.Process(start_engine().pid), []
        print(f"{processor()}\nRuns | Resident MB | Without files MB")
        with Launcher() as launcher:
            for number in range(1, int(runs) + 1):
                run_one(launcher, vault, flow, number)
                if number % SAMPLE_EVERY == 0:
                    samples.append(sizes_mb(engine))
                    print(number, *(f"{size:.1f}" for size in samples[-1]), sep=" | ", flush=True)
        growths = (last / first - 1 for first, last in zip(samples[0], samples[-1], strict=True))
        print("Growth", *(f"{growth:+.1%}" for growth in growths), sep=" | ")
        print(f"Idle: {idle_percent(engine):.2f}% of a core")


if __name__ == "__main__":
    main(*sys.argv[1:])
