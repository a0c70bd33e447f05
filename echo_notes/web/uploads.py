"""A dropped file on its way into the vault, streamed to disk."""

import os
import shutil
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from starlette.concurrency import run_in_threadpool

from echo_notes.audio.formats import is_recording
from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.strings import first_bytes, one_line
from echo_notes.vault.folder import Vault
from echo_notes.vault.sources import find_sources

MAX_UPLOAD_BYTES = 10 * 10**9
_MAX_NAME_BYTES = 200


async def receive(
    vault: Vault, folder: Path, name: str, size: int, modified_s: float, body: AsyncIterator[bytes]
) -> str:
    """Save an upload, and return its vault path. `size` is announced; `modified_s` may date it."""
    name = _file_name(name)
    _require_within_limit(size)
    folder.mkdir(parents=True, exist_ok=True)
    if min(shutil.disk_usage(folder).free / 2, shutil.disk_usage(vault.root).free) < size:
        raise EchoNotesError(f"{name}: The disk has no room for it. Free some space and try again.")
    with tempfile.TemporaryDirectory(dir=folder) as staging:
        with (file := Path(staging, name)).open("wb") as written:
            async for piece in body:
                await run_in_threadpool(written.write, piece)
                _require_within_limit(written.tell())
        if modified_s:
            os.utime(file, (modified_s, modified_s))
        [source] = await run_in_threadpool(find_sources, vault, [file])
    if source.error:
        raise EchoNotesError(str(source.error).replace(f"{staging}/", ""))
    return source.path


def _file_name(given: str) -> str:
    name = "".join(filter(str.isprintable, one_line(given.replace("\\", "/").rpartition("/")[2])))
    if not is_recording(name.lstrip(".")):
        raise UsageError(f"{name}: Not a recording. Choose an audio, video or subtitle file.")
    stem, _, extension = name.rpartition(".")
    return f"{first_bytes(stem, _MAX_NAME_BYTES)}.{extension}"


def _require_within_limit(size: int) -> None:
    if size > MAX_UPLOAD_BYTES:
        raise UsageError(
            f"Larger than the limit of {MAX_UPLOAD_BYTES // 10**9} GB for an upload. Put the file "
            "into the vault's folder, and process it from the library."
        )
