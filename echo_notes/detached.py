"""Starts one of our modules as a process that outlives the command and its terminal."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO


def start_detached(
    module: str,
    arguments: Sequence[str],
    environment: Mapping[str, str],
    folder: Path,
    log: IO[bytes],
    output: IO[bytes] | int = subprocess.DEVNULL,
) -> "subprocess.Popen[bytes]":
    """It works in `folder`, imports nothing from there, and leads a process group of its own."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        env=environment,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=log,
        start_new_session=True,
    )
