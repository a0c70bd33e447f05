"""The library, the ways in which a recording gets processed, and the week's report."""

import os
import posixpath
import shutil
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Header, Query, Response
from starlette.concurrency import run_in_threadpool

from echo_notes import api
from echo_notes.audio.formats import is_recording
from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.strings import first_bytes, one_line
from echo_notes.notes.report.api import report
from echo_notes.search.api import Recall
from echo_notes.search.library import PAGE_SIZE, LibraryQuery
from echo_notes.search.periods import read_days
from echo_notes.vault.folder import Vault
from echo_notes.vault.sources import find_sources
from echo_notes.web.context import Context, Text
from echo_notes.web.guard import UPLOAD
from echo_notes.web.rendering import link

router = APIRouter()


@router.get("/")
def library(
    ctx: Context,
    words: str = "",
    speaker: str = "",
    state: str = "",
    since: str = "",
    until: str = "",
    page: Annotated[int, Query(ge=1)] = 1,
) -> Response:
    found = Recall(ctx.state.root).library(
        LibraryQuery(words, speaker, state, *read_days(since, until), page)
    )
    filters = {"words": words, "speaker": speaker, "state": state, "since": since, "until": until}
    return ctx.page(
        "library",
        library=found,
        filters=filters,
        page=page,
        has_more=page * PAGE_SIZE < found.matching,
        limit=MAX_UPLOAD_BYTES,
    )


@router.post(UPLOAD)
async def upload(
    ctx: Context,
    name: str,
    modified_s: Annotated[float, Query(ge=0, lt=2**33)] = 0,
    content_length: Annotated[int, Header()] = 0,
) -> Response:
    body = ctx.request.stream()
    path = await receive(ctx.vault, ctx.state.uploads, name, content_length, modified_s, body)
    return process(ctx, path)


@router.post("/process")
def process(ctx: Context, path: Text) -> Response:
    file, root = ctx.vault.confined(path), ctx.state.root
    ctx.state.jobs.add("process", path, lambda: api.process(file, vault=root))
    return ctx.done(path=path, name=posixpath.basename(path))


@router.post("/report")
def write_report(ctx: Context, week: Text) -> Response:
    return ctx.done(go=link("/open", target=report(week, ctx.state.root).markdown))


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
