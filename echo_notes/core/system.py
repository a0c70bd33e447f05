"""What depends on the system: processes, private files, ports, cores and notifications."""

import html
import os
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

if sys.platform == "win32":
    _TERMINAL_CLOSED = signal.SIGBREAK
else:
    _TERMINAL_CLOSED = signal.SIGHUP
STOP_SIGNALS = signal.SIGTERM, signal.SIGINT, _TERMINAL_CLOSED
"""By which a shutdown, a closed terminal or a user asks a process to end."""
SERVER_LOOP = "asyncio:SelectorEventLoop" if sys.platform == "win32" else "auto"
"""For uvicorn. The usual loop of Windows stops listening if a client leaves while it connects."""


def start_module(
    module: str,
    arguments: Sequence[str],
    environment: Mapping[str, str],
    apart: bool = False,
    **options: Any,
) -> "subprocess.Popen[bytes]":
    """Start one of our modules, which imports nothing from the folder that it works in.

    `options` are those of `Popen`. The process has the id that the module sees as its own.
    """
    python = sys.executable
    if sys.platform == "win32":
        environment = {**environment, "PYTHONUTF8": "1"}
        if sys.prefix != sys.base_prefix:
            # A virtual environment's python.exe only starts the real one, which gets another id.
            python = sys._base_executable  # type: ignore[attr-defined]
            environment["__PYVENV_LAUNCHER__"] = sys.executable
    command = [python, "-P", "-m", module, *arguments]
    return (start_apart if apart else subprocess.Popen)(command, env=environment, **options)


def start_detached(
    module: str,
    arguments: Sequence[str],
    environment: Mapping[str, str],
    folder: Path,
    log: IO[bytes],
    output: IO[bytes] | int = subprocess.DEVNULL,
) -> "subprocess.Popen[bytes]":
    """Start one of our modules as a process that outlives the command and its terminal."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": log}
    return start_module(module, arguments, environment, apart=True, cwd=folder, **streams)


def start_apart(command: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    """Start a program that Ctrl-C and a closed terminal do not reach, and `end_tree` can end."""
    if sys.platform == "win32":
        # With a hidden console, since without any each of its children would open a window.
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        with suppress(PermissionError):  # the terminal's job may forbid leaving it
            leaving = flags | subprocess.CREATE_BREAKAWAY_FROM_JOB
            return subprocess.Popen(command, creationflags=leaving, **options)
        return subprocess.Popen(command, creationflags=flags, **options)
    return subprocess.Popen(command, start_new_session=True, **options)


def end_tree(pid: int, gently: bool = False) -> None:
    """End a process that was started apart, which may be this one, and all that it started.

    `gently` lets them tidy up, except on Windows, which has no such request.
    """
    if sys.platform == "win32":
        import psutil

        with suppress(psutil.NoSuchProcess):
            tree = [leader := psutil.Process(pid), *leader.children(recursive=True)]
            for process in sorted(tree, key=lambda process: process.pid == os.getpid()):
                with suppress(psutil.Error):
                    process.kill()
    else:
        # macOS refuses to signal a group whose members have all ended.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGTERM if gently else signal.SIGKILL)


def make_private(path: Path) -> None:
    """Close a file, or a folder with all that is in it, to other users."""
    if sys.platform == "win32":
        _allow_only_this_user(path)
    elif (mode := path.stat().st_mode) & 0o077:
        path.chmod(mode & 0o700)


if sys.platform == "win32":

    def _allow_only_this_user(path: Path) -> None:
        import pywintypes
        import win32api
        import win32security as security

        token = security.OpenProcessToken(win32api.GetCurrentProcess(), security.TOKEN_QUERY)
        user = security.GetTokenInformation(token, security.TokenUser)[0]
        allowed = [user, security.CreateWellKnownSid(security.WinLocalSystemSid, None)]
        kind, part = security.SE_FILE_OBJECT, security.DACL_SECURITY_INFORMATION
        inherited = security.OBJECT_INHERIT_ACE | security.CONTAINER_INHERIT_ACE
        try:
            now = security.GetNamedSecurityInfo(str(path), kind, part).GetSecurityDescriptorDacl()
            if now and all(now.GetAce(n)[-1] in allowed for n in range(now.GetAceCount())):
                return  # setting it again would visit every file below
            wanted = security.ACL()
            for account in allowed:
                wanted.AddAccessAllowedAceEx(security.ACL_REVISION, inherited, _ALL_ACCESS, account)
            part |= security.PROTECTED_DACL_SECURITY_INFORMATION
            security.SetNamedSecurityInfo(str(path), kind, part, None, None, wanted, None)
        except pywintypes.error as error:
            raise OSError(None, error.strerror, str(path), error.winerror) from None

    _ALL_ACCESS = 0x1F01FF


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
    environment = None
    if sys.platform == "win32":
        from echo_notes.core.resources import packaged_text

        shell = Path(os.environ["SYSTEMROOT"], "System32/WindowsPowerShell/v1.0/powershell.exe")
        script = packaged_text("echo_notes.core", "notification.ps1")
        command = [str(shell), "-NoProfile", "-NonInteractive", "-Command", script]
        environment = {**os.environ, "NOTIFICATION": text}
    elif shutil.which("notify-send"):
        command = ["notify-send", "--", _TITLE, html.escape(text, quote=False)]
    elif shutil.which("osascript"):
        command = ["osascript", "-e", _APPLESCRIPT, "--", text]
    else:
        return
    with suppress(OSError):
        start_apart(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def release_memory() -> None:
    """Give freed memory back to the system, which glibc would keep for this process."""
    if sys.platform == "linux":
        import ctypes

        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
