"""A project's code folder, and the two tools with which a model reads its visible files."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from echo_notes.core.errors import UsageError
from echo_notes.core.files import delete_file
from echo_notes.core.home import home_folder
from echo_notes.core.stored import Stored, read_stored, write_stored
from echo_notes.core.strings import fingerprint, first_bytes, well_formed
from echo_notes.models.llm.messages import Tool, ToolCall
from echo_notes.vault.folder import Vault, as_text

_MOST_FILE_BYTES, _MOST_RESULT_BYTES, _MOST_MATCHES = 1_000_000, 8_000, 40
_SEARCH_LIMIT_S = 2
_NOT_SOURCE = {"node_modules", "__pycache__", "venv", "dist", "target"}


def _parameters(**types: str) -> dict[str, Any]:
    properties = {name: {"type": kind} for name, kind in types.items()}
    return {"type": "object", "properties": properties, "required": list(types)}


TOOLS = (
    Tool(
        "search_code",
        "Find a text, in any case, in the names and lines of the project's files. "
        "An empty text lists the files.",
        _parameters(text="string"),
    ),
    Tool(
        "read_code",
        "Read one of the project's files from a line on. The first line is 1.",
        _parameters(path="string", line="integer"),
    ),
)


@dataclass(frozen=True)
class CodeFolder:
    root: Path

    def run(self, call: ToolCall, most_bytes: int) -> str:
        arguments = call.arguments or {}
        if call.name == "search_code":
            found = self._matches(str(arguments.get("text", "")).casefold())
            result = "\n".join(islice(found, _MOST_MATCHES)) or "Nothing was found."
        elif call.name == "read_code":
            line = arguments.get("line")
            first = max(1, line) if isinstance(line, int) else 1
            lines = self._lines(str(arguments.get("path", "")))[first - 1 :]
            result = "\n".join(lines) or "There is no such text file or line in the code folder."
        else:
            result = "There is no such tool."
        most_bytes = max(80, min(most_bytes, _MOST_RESULT_BYTES))
        return first_bytes(well_formed(result), most_bytes)

    def _lines(self, path: str) -> list[str]:
        with suppress(OSError, ValueError, RuntimeError):
            file = (self.root / path).resolve()
            is_hidden = any(part[0] == "." for part in file.relative_to(self.root).parts)
            is_small = file.is_file() and file.stat().st_size <= _MOST_FILE_BYTES
            if is_small and not is_hidden and b"\0" not in (content := file.read_bytes()):
                return content.decode(errors="replace").splitlines()
        return []

    def _matches(self, wanted: str) -> Iterator[str]:
        deadline = time.monotonic() + _SEARCH_LIMIT_S
        for folder, folders, names in os.walk(self.root):
            folders[:] = sorted(f for f in folders if f[0] != "." and f not in _NOT_SOURCE)
            for name in sorted(name for name in names if name[0] != "."):
                if time.monotonic() > deadline:
                    yield "The folder is too large: the rest was not searched."
                    return
                path = Path(folder, name).relative_to(self.root).as_posix()
                if wanted in path.casefold():
                    yield path
                for number, line in enumerate(self._lines(path) if wanted else (), 1):
                    if wanted in line.casefold():
                        yield f"{path}:{number}: {line.strip()[:160]}"


class _SavedFolder(Stored):
    path: str


def code_folder(vault: Vault, project: str | None) -> Path | None:
    saved = read_stored(_code_file(vault, project), _SavedFolder, "Remove it, and give --code.")
    return Path(saved.path) if saved else None


def set_code_folder(vault: Vault, project: str | None, given: str) -> None:
    """Set or unset the folder. It is kept at home, so that a synced vault cannot choose it."""
    if not given.strip():
        delete_file(_code_file(vault, project))
        return
    folder = Path(given).expanduser().resolve()
    if not folder.is_dir():
        raise UsageError(f"{given}: No such folder. Give --code the folder of the project's code.")
    for private in vault.root, home_folder().resolve():
        if folder.is_relative_to(private) or private.is_relative_to(folder):
            raise UsageError(
                f"{given}: It overlaps {private}, whose private files a model could then read. "
                "Name a folder that holds only code."
            )
    write_stored(_code_file(vault, project), _SavedFolder(path=as_text(str(folder))))


def _code_file(vault: Vault, project: str | None) -> Path:
    return home_folder("meetings", "code") / f"{fingerprint(vault.id, project)}.json"
