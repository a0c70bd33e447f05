"""Times `brief`, `report` and `memory list` over 1,000 meetings, beside an earlier release.

Usage: python benchmarks/large_vault.py EARLIER_CHECKOUT [MEETINGS]

The earlier release writes the vault. Each release then works on a copy, with a home of its own.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path
from statistics import median

LAST_DAY, RUNS, TURNS = date(2026, 3, 6), 3, 40
COMMANDS = ("brief", "Ben"), ("report", "--week", str(LAST_DAY)), ("memory", "list")


def talk(chance: random.Random, words: list[str]) -> list[str]:
    def some(count: int) -> str:
        return " ".join(chance.sample(words, count))

    return [
        *(f"Ana: We decided to buy the {some(2)}." for _ in range(2)),
        *(f"{name}: I will send the {some(2)} by Friday." for name in ("Ben", "Chen")),
        *(f"{chance.choice(['Ana', 'Ben'])}: The {some(14)}." for _ in range(TURNS)),
    ]


def fill(root: Path, meetings: int) -> None:
    """Runs in the earlier release, so it uses that release's modules."""
    from echo_notes.memory.builtin import select_claims
    from echo_notes.settings import NoteSettings

    from echo_notes.vault.folder import Vault
    from echo_notes.vault.recording import Recording
    from echo_notes.vault.transcript_file import Heard, TranscriptFile
    from tests.support import memory, notes, stages

    (root / ".obsidian").mkdir(parents=True)
    vault, chance = Vault(root, NoteSettings(language="en")), random.Random(1)
    words = ["".join(chance.choices("abdegiklmnoprstu", k=6)) for _ in range(3000)]
    memory.new_memory(vault)
    workspace = memory.require_workspace(vault)
    for number in range(meetings):
        day, lines = str(LAST_DAY - timedelta(number)), talk(chance, words)
        notes.write(vault, path := f"Calls/{day} Atlas.vtt", notes.vtt(*lines))
        recording = Recording.read(vault, path)
        own = {"recording_id": recording.id, "recorded_at": day}
        said = notes.transcript_of(*lines).model_copy(update=own)
        file = TranscriptFile(vault, recording.transcript_paths()[0])
        file.save(
            recording, Heard(audio_sha256=recording.sha256, provider="", model="", transcript=said)
        )
        stages.analysed(file)
        code = memory.plugin_fingerprint(path)
        packer = memory.Packer(workspace, memory.read_origin(file), code, False)
        packer.store(memory.Proposal(select_claims(said, "en")), "builtin", "")


def run(checkout: Path, folder: Path, *arguments: object) -> float:
    own = {"PYTHONPATH": str(checkout), "ECHO_NOTES_HOME": str(folder / "home")}
    own["ECHO_NOTES_VAULT"] = str(folder / "vault")
    began = time.perf_counter()
    command = [sys.executable, "-P", *map(str, arguments)]
    subprocess.run(command, env=os.environ | own, check=True, capture_output=True)
    return time.perf_counter() - began


def times(checkout: Path, folder: Path) -> dict[str, float]:
    found, edited = {}, max((folder / "vault").glob("Calls/*/*.transcript.md"))
    for command in COMMANDS:
        name, arguments = command[0], (checkout, folder, "-m", "echo_notes", *command)
        found[f"{name}, first run"] = run(*arguments)
        found[f"{name}, again"] = median(run(*arguments) for _ in range(RUNS))
        edited.write_text(f"{edited.read_text()}\nA remark.\n")
        found[f"{name}, after an edit"] = run(*arguments)
    return found


def main(earlier: str, meetings: str = "1000") -> None:
    with tempfile.TemporaryDirectory() as top:
        before, now = Path(top, "before").resolve(), Path(top, "now").resolve()
        run(Path(earlier), before, __file__, "--fill", before / "vault", meetings)
        shutil.copytree(before / "vault", now / "vault")
        was, own = times(Path(earlier), before), times(Path(__file__).resolve().parents[1], now)
    for name in own:
        print(
            f"{name}: {was[name]:.1f} s, now {own[name]:.1f} s, {own[name] / was[name]:.2f} times"
        )


if __name__ == "__main__":
    if sys.argv[1] == "--fill":
        fill(Path(sys.argv[2]), int(sys.argv[3]))
    else:
        main(*sys.argv[1:])
