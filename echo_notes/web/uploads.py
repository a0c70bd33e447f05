"""Receives a file from a page, checks it and brings it into the vault."""

import os
import shutil
import tempfile
from collections.abc import AsyncIterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from starlette.concurrency import run_in_threadpool

from echo_notes.audio.formats import may_be_source
from echo_notes.core.errors import EchoNotesError, UsageError, about
from echo_notes.core.strings import first_bytes, one_line
from echo_notes.speech.imports.copying import import_file
from echo_notes.speech.imports.reading import unsupported
from echo_notes.vault.folder import Vault
from echo_notes.vault.importing import safe_base
from echo_notes.vault.platform_names import is_participants_track

MAX_UPLOAD_BYTES = 10 * 10**9
_MAX_NAME_BYTES = 200


class Upload(NamedTuple):
    name: str
    folder: str
    """The name of the folder that it was in, if that was dropped with it."""
    size: int
    """As announced."""
    modified_s: float


async def receive(vault: Vault, staging: Path, upload: Upload, body: AsyncIterator[bytes]) -> str:
    """Save an upload, and return its vault path."""
    name = _file_name(upload.name)
    if is_participants_track(f"{upload.folder}/{name}"):
        raise UsageError(f"Skipped, since each holds only one participant: {name}.")
    _require_within_limit(upload.size)
    staging.mkdir(parents=True, exist_ok=True)
    if min(shutil.disk_usage(staging).free / 2, shutil.disk_usage(vault.root).free) < upload.size:
        raise EchoNotesError(f"{name}: The disk has no room for it. Free some space and try again.")
    changed = datetime.fromtimestamp(upload.modified_s) if upload.modified_s else datetime.now()
    given = first_bytes(_last_part(upload.folder).strip(". "), _MAX_NAME_BYTES)
    folder = safe_base(given) if given else f"{changed:%Y-%m-%d}"
    with tempfile.TemporaryDirectory(dir=staging) as own:
        (file := Path(own, folder, name)).parent.mkdir()
        with file.open("wb") as written:
            async for piece in body:
                await run_in_threadpool(written.write, piece)
                _require_within_limit(written.tell())
        if upload.modified_s:
            os.utime(file, (upload.modified_s, upload.modified_s))
        with about(name):
            return await run_in_threadpool(import_file, vault, file)


def _last_part(path: str) -> str:
    return "".join(filter(str.isprintable, one_line(path.replace("\\", "/").rpartition("/")[2])))


def _file_name(given: str) -> str:
    if not may_be_source((name := _last_part(given)).lstrip(".")):
        raise UsageError(f"{name}: {unsupported(name)}")
    stem, _, extension = name.rpartition(".")
    return f"{safe_base(first_bytes(stem, _MAX_NAME_BYTES))}.{extension}"


def _require_within_limit(size: int) -> None:
    if size > MAX_UPLOAD_BYTES:
        raise UsageError(
            f"Larger than the limit of {MAX_UPLOAD_BYTES // 10**9} GB for an upload. Put the file "
            "into the vault's folder, and process it from the library."
        )
