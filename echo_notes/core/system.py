"""What depends on the system: detached processes, ports, cores and desktop notifications."""

import html
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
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
    """Start one of our modules as a process that outlives the command and its terminal.

    It works in `folder`, imports nothing from there, and leads a process group of its own.
    """
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        env=environment,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=log,
        start_new_session=True,
    )


def listen(port: int) -> socket.socket:
    """A loopback socket on this port if it is free, and otherwise on any."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    # Or each reply on a kept connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


_TITLE = "Echo Notes"
_APPLESCRIPT = f'on run argv\ndisplay notification (item 1 of argv) with title "{_TITLE}"\nend run'


def notify(text: str) -> None:
    """Show a desktop notification if this machine can, without waiting for it."""
    if shutil.which("notify-send"):
        command = ["notify-send", "--", _TITLE, html.escape(text, quote=False)]
    elif shutil.which("osascript"):
        command = ["osascript", "-e", _APPLESCRIPT, "--", text]
    else:
        return
    with suppress(OSError):
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
