"""Runs whole commands in a fresh home and vault, and measures their time and memory."""

import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import psutil

PROGRAM = str(Path(sys.executable).with_name("echo-notes"))


class Measured(NamedTuple):
    output: str
    wall_s: float
    peak_mb: float
    """The highest sum of resident memory over the command and its children."""

    @property
    def data(self) -> Any:
        return json.loads(self.output)


def measure(*command: object, env: dict[str, str] | None = None, input: str = "") -> Measured:
    with (
        tempfile.TemporaryFile("w+") as output,
        tempfile.TemporaryFile("w+") as errors,
        tempfile.TemporaryFile("w+") as given,
    ):
        given.write(input)
        given.seek(0)
        started, peak = time.monotonic(), 0
        process = psutil.Popen(
            list(map(str, command)), stdin=given, stdout=output, stderr=errors, env=env
        )
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.1)
        wall_s = time.monotonic() - started
        for file in output, errors:
            file.seek(0)
        if process.returncode:
            raise SystemExit(f"{command} failed:\n{errors.read()}")
        return Measured(output.read(), wall_s, peak / 10**6)


@dataclass
class Workspace:
    vault: Path
    home: Path

    def run(self, *arguments: object, input: str = "", **settings: str) -> Measured:
        """Settings are named as in the environment: `transcription__model="tiny"`."""
        settings = {"analysis__provider": "builtin"} | settings  # a model would dwarf the rest
        env = {f"ECHO_NOTES_{name.upper()}": value for name, value in settings.items()}
        env |= {"ECHO_NOTES_HOME": str(self.home), "ECHO_NOTES_VAULT": str(self.vault)}
        return measure(PROGRAM, *arguments, "--json", env=os.environ | env, input=input)

    def transcribe(self, audio: Path, **settings: str) -> tuple[Measured, dict[str, Any]]:
        """The command's cost, and its transcript as `export` gives it."""
        measured = self.run("transcribe", audio, "--force", **settings)
        transcript = self.vault / measured.data[0]["transcript"]
        return measured, self.run("export", transcript).data

    def engine_mb(self) -> float:
        pid = self.run("engine", "status").data["pid"]
        family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
        return sum(member.memory_info().rss for member in family) / 10**6


@contextmanager
def workspace() -> Iterator[Workspace]:
    """An empty vault with a warm engine."""
    with tempfile.TemporaryDirectory() as folder:
        space = Workspace(Path(folder, "vault"), Path(folder, "home"))
        (space.vault / ".obsidian").mkdir(parents=True)
        space.run("engine", "start")
        try:
            yield space
        finally:
            space.run("engine", "stop")


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    facts = {key.strip(): value for key, _, value in (line.partition(": ") for line in lines)}
    kernels = [name for name in ("avx2", "avx512_vnni") if name in facts.get("flags", "").split()]
    return f"{psutil.cpu_count()} cores of {facts.get('model name')} {' '.join(kernels)}"


def spoken_text(exported: dict[str, Any]) -> str:
    return " ".join(utterance["text"] for utterance in exported["utterances"])
