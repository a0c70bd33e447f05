"""Starts an executor process. Light to import, so that a command can start one first of all."""

import os
import subprocess

from echo_notes.core.system import start_module

_MALLOC = "hugetlb=1", "mmap_threshold=8000000", "trim_threshold=16000000"
HUGE_PAGES = {"GLIBC_TUNABLES": ":".join(f"glibc.malloc.{choice}" for choice in _MALLOC)}
"""A model's buffers go back to the system, and in small pages that takes a fifth of the time."""

_started_early: list["subprocess.Popen[bytes]"] = []


def start_executor_early() -> None:
    """Start an executor that loads while the command does. Unused, it ends with the command."""
    _started_early.append(_spawn())


def take_executor() -> "subprocess.Popen[bytes]":
    return _started_early.pop() if _started_early else _spawn()


def _spawn() -> "subprocess.Popen[bytes]":
    return start_module(
        "echo_notes.engine.executor",
        [],
        HUGE_PAGES | dict(os.environ),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        bufsize=0,
    )
