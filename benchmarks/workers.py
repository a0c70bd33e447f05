"""Workers on PostgreSQL, each with a home folder and a key of its own. Needs espeak-ng.

python benchmarks/workers.py once [RECORDINGS]   two workers, one of them killed: counts the work
python benchmarks/workers.py speed [RECORDINGS]  one worker, then two, against a slow provider
"""

import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from commands import PROGRAM, Workspace

SLOW_S = 3


@dataclass
class Provider:
    """Its words name the upload, so that a transcript shows which answer it was made from."""

    answered: list[str] = field(default_factory=list)
    answers: Callable[[str], bool] = lambda key: True

    def serve(self) -> str:
        provider = self

        class Recogniser(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                form = self.rfile.read(int(self.headers["Content-Length"]))
                name = hashlib.sha256(
                    form[form.index(b"RIFF") : form.rindex(b"\r\n--")]
                ).hexdigest()
                if not provider.answers(self.headers["Authorization"].removeprefix("Bearer ")):
                    return
                provider.answered.append(name[:12])
                body = json.dumps({"text": f"We decided to ship batch {name[:12]}."}).encode()
                self.send_response(200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_: object) -> None:
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Recogniser)
        Thread(target=server.serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}/v1"


@dataclass
class Team:
    root: Path
    host: Workspace
    provider: Provider
    recorded: int = 0

    def submit(self, folder: str, count: int) -> None:
        (recordings := self.host.vault / folder).mkdir()
        for number in range(self.recorded, self.recorded + count):
            speech = f"This is memo number {number}."
            subprocess.run(["espeak-ng", "-w", recordings / f"{number}.wav", speech], check=True)
        self.recorded += count
        self.host.run(
            *("process", recordings, "--submit"),
            transcription__provider="custom-openai-compatible",
            transcription__base_url=self.provider.serve(),
            transcription__model="fake",
            speakers__enabled="false",
        )

    def start_worker(self, name: str) -> "subprocess.Popen[bytes]":
        own = {"ECHO_NOTES_HOME": str(self.root / name), "ECHO_NOTES_TRANSCRIPTION__API_KEY": name}
        places = "--shared", self.root / "shared", "--vault", self.host.vault
        with (self.root / f"{name}.out").open("w") as out, (self.root / "log").open("a") as log:
            command = [PROGRAM, "engine", "worker", *map(str, places), "--until-empty", "--json"]
            return subprocess.Popen(command, env=os.environ | own, stdout=out, stderr=log)

    def await_end(self, worker: "subprocess.Popen[bytes]") -> None:
        if worker.wait():
            raise SystemExit(f"A worker failed:\n{(self.root / 'log').read_text()[-2000:]}")

    def outcomes(self, name: str) -> list[dict[str, str]]:
        return list(map(json.loads, (self.root / f"{name}.out").read_text().splitlines()))


@contextmanager
def team_on_postgres() -> Iterator[Team]:
    with tempfile.TemporaryDirectory() as folder:
        host = Workspace(Path(folder, "vault"), Path(folder, "host"))
        (host.vault / ".obsidian").mkdir(parents=True)
        host.run("engine", "start", "--postgres", "--shared", Path(folder, "shared"))
        try:
            yield Team(Path(folder), host, Provider())
        finally:
            host.run("engine", "stop")


def once(team: Team, count: int = 200) -> None:
    def kill_the_first_mid_request(key: str) -> bool:
        if is_due := key == "first" and len(team.provider.answered) >= count // 3:
            first.kill()
        return not is_due

    team.provider.answers = kill_the_first_mid_request
    team.submit("memos", count)
    first, second = map(team.start_worker, ("first", "second"))
    team.await_end(second)
    done = {name: team.outcomes(name) for name in ("first", "second")}
    runs = team.host.run("tasks", "--limit", 2 * count).data
    texts = [path.read_text() for path in team.host.vault.rglob("*.transcript.md")]
    heard = Counter(name for text in texts for name in set(re.findall(r"batch (\w{12})", text)))
    outcomes = [own for listed in done.values() for own in listed]
    tallies = {
        "Runs": Counter(run["source"] for run in runs if run["state"] == "completed"),
        "Transcripts written": Counter(
            own["source"] for own in outcomes if own["transcription"] == "written"
        ),
        "Minutes written": Counter(own["source"] for own in outcomes if own["analyses"]),
        "Uploads answered": Counter(team.provider.answered),
        "Answers in the vault": heard,
    }
    print(f"The first worker was killed (status {first.wait()}) after {len(done['first'])} runs.")
    for name, tally in tallies.items():
        print(f"{name:22}{tally.total()}, of {len(tally)} recordings")
    is_exact = all(tally.total() == len(tally) == count for tally in tallies.values())
    if not is_exact or len(runs) != count or first.returncode >= 0:
        raise SystemExit("Not each was done exactly once, or no worker was killed.")


def speed(team: Team, count: int = 24) -> None:
    """From the start of the workers to their exit, with the queue full."""

    def answer_slowly(key: str) -> bool:
        time.sleep(SLOW_S)
        return True

    team.provider.answers, taken_s = answer_slowly, []
    for names in ["alone"], ["first", "second"]:
        team.submit(names[0], count)
        started = time.monotonic()
        for worker in list(map(team.start_worker, names)):
            team.await_end(worker)
        taken_s.append(time.monotonic() - started)
        shares = [len(team.outcomes(name)) for name in names]
        print(f"{len(names)} worker(s): {taken_s[-1]:.1f} s for {shares} recordings")
    print(f"Ratio {taken_s[0] / taken_s[1]:.2f}")


if __name__ == "__main__":
    measure = {"once": once, "speed": speed}[sys.argv[1]]
    with team_on_postgres() as own_team:
        measure(own_team, *map(int, sys.argv[2:]))
