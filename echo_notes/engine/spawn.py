"""Starts an executor process. Light to import, so that a command can start one first of all."""

import subprocess
import sys

_started_early: list["subprocess.Popen[bytes]"] = []


def start_executor_early() -> None:
    """It loads while the command does. If it is never used, it ends with the command."""
    _started_early.append(_spawn())


def take_executor() -> "subprocess.Popen[bytes]":
    return _started_early.pop() if _started_early else _spawn()


def _spawn() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "echo_notes.engine.executor"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        bufsize=0,
    )
