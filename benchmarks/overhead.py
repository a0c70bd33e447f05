"""A whole command with next to no work, beside a bare Prefect flow on the same warm server.

The command turns a new one-line subtitle file into a transcript and minutes. The bare flow is a
fresh Python process that runs one empty task.

python benchmarks/overhead.py
"""

import os
import sys
from statistics import median

from commands import measure, workspace

from echo_notes.engine.control import start_engine
from echo_notes.engine.state import inherited_environment, prefect_environment

ROUNDS = 7
BARE_FLOW = """
from prefect import flow, task

@task
def nothing(): ...

@flow
def bare(): nothing()

bare()
"""


def main() -> None:
    ours, bare = [], []
    with workspace() as space:
        os.environ["ECHO_NOTES_HOME"] = str(space.home)
        env = inherited_environment() | prefect_environment(start_engine())
        (script := space.home / "bare.py").write_text(BARE_FLOW)
        for number in range(ROUNDS):
            subtitles = space.vault / f"{number}.vtt"
            subtitles.write_text(f"WEBVTT\n\n00:01.000 --> 00:03.000\nWe chose plan {number}.\n")
            ours.append(space.run("process", subtitles).wall_s)
            bare.append(measure(sys.executable, script, env=env).wall_s)
    print(f"echo-notes process  {median(ours):.2f} s\nBare flow           {median(bare):.2f} s")
    print(f"Ratio {median(ours) / median(bare):.2f}")


if __name__ == "__main__":
    main()
