"""The library, the ways in which a recording gets processed, and the report."""

import posixpath
from collections import defaultdict
from datetime import date
from typing import Annotated

from fastapi import APIRouter, Body, Header, Query, Response

from echo_notes.audio.formats import is_text
from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.notes.report.api import report
from echo_notes.search.api import Recall
from echo_notes.search.library import PAGE_SIZE, LibraryQuery
from echo_notes.search.periods import in_order, read_days
from echo_notes.setup.models import ModelStatus, list_models
from echo_notes.speech.imports.copying import import_pasted
from echo_notes.speech.imports.intake import find_sources
from echo_notes.vault.dates import find_date
from echo_notes.vault.platform_names import meeting_key
from echo_notes.web.context import Context, Text
from echo_notes.web.guard import UPLOAD
from echo_notes.web.rendering import link
from echo_notes.web.uploads import MAX_UPLOAD_BYTES, Upload, receive

router = APIRouter()


@router.get("/")
def library(
    ctx: Context,
    words: str = "",
    speaker: str = "",
    state: str = "",
    since: str = "",
    until: str = "",
    project: str = "",
    page: Annotated[int, Query(ge=1)] = 1,
) -> Response:
    since, until = in_order(since, until)
    query = LibraryQuery(words, speaker, state, *read_days(since, until), page, project)
    found = Recall(ctx.state.root).library(query)
    filters = {"words": words, "speaker": speaker, "project": project, "state": state}
    filters |= {"since": since, "until": until}
    return ctx.page(
        "library",
        library=found,
        filters=filters,
        page=page,
        has_more=page * PAGE_SIZE < found.matching,
        limit=MAX_UPLOAD_BYTES,
        root=ctx.state.root,
        missing=[] if found.total else _missing_models(ctx),
    )


def _missing_models(ctx: Context) -> list[ModelStatus]:
    try:
        return [own for own in list_models() if not own.is_ready and own.use != "unused"]
    except EchoNotesError as error:  # a model's name is mistyped
        ctx.notices.append(str(error))
        return []


@router.post(UPLOAD)
async def upload(
    ctx: Context,
    name: str,
    folder: str = "",
    holds: bool = False,
    modified_s: Annotated[float, Query(ge=0, lt=2**33)] = 0,
    content_length: Annotated[int, Header()] = 0,
) -> Response:
    """Take one file. With `holds`, it waits for the page to send the rest and to process them."""
    file = Upload(name, folder, content_length, modified_s)
    path = await receive(ctx.vault, ctx.state.uploads, file, ctx.request.stream())
    return ctx.done(path=path) if holds else process(ctx, path)


@router.post("/process")
def process(ctx: Context, path: Text) -> Response:
    ctx.vault.confined(path)
    ctx.state.jobs.add("process", path, path)
    return ctx.done(path=path, name=posixpath.basename(path))


@router.post("/uploaded")
def process_uploaded(
    ctx: Context, paths: Annotated[list[str], Body()], into: Text = ""
) -> Response:
    """Process the files of one drop, or add them to the meeting whose transcript is `into`."""
    files = [ctx.vault.confined(path) for path in dict.fromkeys(paths)]
    if into and files:
        if not (recording := ctx.transcript(into).find_recording()):
            raise UsageError(
                "This meeting's own file is no longer in the vault. Put it back first."
            )
        find_sources(ctx.vault, [ctx.vault.path(recording), *files], together=True)
        ctx.state.jobs.add("pair", into, recording, *paths)
        return ctx.done()
    meetings = defaultdict[str, list[str]](list)
    for source in find_sources(ctx.vault, files):
        meetings[meeting_key(source.path)].append(source.path)
    for own in meetings.values():
        ctx.state.jobs.add("process", min(own, key=is_text), *sorted(own, key=is_text))
    return ctx.done()


@router.post("/paste")
def paste(ctx: Context, text: Text, title: Text = "") -> Response:
    name = f"{date.today()} {title.strip()}" if not find_date(title) else title
    path = import_pasted(ctx.vault, text, name.strip())
    if not title.strip() or title.strip() in path:
        return process(ctx, path)
    ctx.state.jobs.add("paste", path, path, title)
    return ctx.done(path=path, name=posixpath.basename(path))


@router.post("/report")
def write_report(
    ctx: Context, week: Text = "this", since: Text = "", until: Text = "", project: Text = ""
) -> Response:
    since, until = in_order(since, until)
    made = report(week, ctx.state.root, since=since, until=until, project=project)
    return ctx.done(go=link("/open", target=made.markdown))
