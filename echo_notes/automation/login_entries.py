"""Each system's way to run a command when its user logs in. None needs an administrator."""

import plistlib
import re
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import platformdirs

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.templating import Templates
from echo_notes.core.writer import read_text, write_text


class LoginEntry(Protocol):
    place: str

    def read(self) -> str | None: ...
    def write(self, command: Sequence[str]) -> None: ...
    def remove(self) -> None: ...


def login_entry(name: str) -> LoginEntry:
    if sys.platform == "win32":
        return RunValue(name)
    return LaunchAgent(name) if sys.platform == "darwin" else DesktopEntry(name)


class _File:
    def __init__(self, file: Path) -> None:
        self._file, self.place = file, str(file)

    def read(self) -> str | None:
        return read_text(self._file) if self._file.exists() else None

    def remove(self) -> None:
        self._file.unlink(missing_ok=True)


class DesktopEntry(_File):
    """For Linux desktops, by freedesktop.org's autostart specification."""

    def __init__(self, name: str) -> None:
        super().__init__(platformdirs.user_config_path("autostart") / f"{name}.desktop")

    def write(self, command: Sequence[str]) -> None:
        template = Templates("deployments", "autostart").get_template("echo-notes.desktop")
        write_text(self._file, template.render(command=" ".join(map(_quoted, command))) + "\n")


def _quoted(argument: str) -> str:
    """Escaped twice, as the format asks: as an argument, and then as part of a value."""
    escaped = re.sub(r'["`$\\]', r"\\\g<0>", argument).replace("\\", "\\\\")
    return '"' + escaped.replace("%", "%%").replace("\n", "\\n").replace("\r", "\\r") + '"'


class LaunchAgent(_File):
    """For macOS."""

    def __init__(self, name: str) -> None:
        super().__init__(Path.home() / "Library" / "LaunchAgents" / f"{name}.plist")

    def write(self, command: Sequence[str]) -> None:
        agent = {
            "Label": self._file.stem,
            "ProgramArguments": list(command),
            "RunAtLoad": True,
            "ProcessType": "Interactive",  # or launchd throttles transcription
        }
        write_text(self._file, plistlib.dumps(agent).decode())


if sys.platform == "win32":
    import winreg

    _RUN_KEY = r"Software\Microsoft\Windows\CurrentVersion\Run"
    _USER, _LONGEST_COMMAND = winreg.HKEY_CURRENT_USER, 260

    class RunValue:
        """For Windows. The Task Manager lists it under Startup apps."""

        def __init__(self, name: str) -> None:
            self._name, self.place = name, rf"HKEY_CURRENT_USER\{_RUN_KEY}\{name}"

        def read(self) -> str | None:
            with suppress(FileNotFoundError), winreg.OpenKey(_USER, _RUN_KEY) as key:
                return str(winreg.QueryValueEx(key, self._name)[0])
            return None

        def write(self, command: Sequence[str]) -> None:
            without_console = Path(command[0]).with_name("pythonw.exe")
            line = subprocess.list2cmdline([without_console, *command[1:]])
            if len(line) > _LONGEST_COMMAND:
                raise EchoNotesError(
                    "Windows does not run so long a command at login. Give Echo Notes or its home "
                    "folder a shorter path."
                )
            with winreg.CreateKey(_USER, _RUN_KEY) as key:
                winreg.SetValueEx(key, self._name, 0, winreg.REG_SZ, line)

        def remove(self) -> None:
            with winreg.CreateKey(_USER, _RUN_KEY) as key:
                winreg.DeleteValue(key, self._name)
