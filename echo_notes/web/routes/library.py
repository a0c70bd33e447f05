"""The library, the ways in which a recording gets processed, and the week's report."""

import posixpath
from typing import Annotated

from fastapi import APIRouter, Header, Query, Response

from echo_notes import api
from echo_notes.notes.report.api import report
from echo_notes.search.api import Recall
from echo_notes.search.library import A_PAGE, Wanted
from echo_notes.search.periods import read_days
from echo_notes.web.guard import UPLOAD
from echo_notes.web.rendering import link
from echo_notes.web.uploads import MAX_UPLOAD_BYTES, receive
from echo_notes.web.visit import Text, Visit

router = APIRouter()


@router.get("/")
def library(
    visit: Visit,
    words: str = "",
    speaker: str = "",
    state: str = "",
    since: str = "",
    until: str = "",
    page: Annotated[int, Query(ge=1)] = 1,
) -> Response:
    found = Recall(visit.site.root).library(
        Wanted(words, speaker, state, *read_days(since, until), page)
    )
    filters = {"words": words, "speaker": speaker, "state": state, "since": since, "until": until}
    return visit.page(
        "library",
        library=found,
        filters=filters,
        page=page,
        has_more=page * A_PAGE < found.matching,
        limit=MAX_UPLOAD_BYTES,
    )


@router.post(UPLOAD)
async def upload(
    visit: Visit,
    name: str,
    modified_s: Annotated[float, Query(ge=0, lt=2**33)] = 0,
    content_length: Annotated[int, Header()] = 0,
) -> Response:
    body = visit.request.stream()
    path = await receive(visit.vault, visit.site.uploads, name, content_length, modified_s, body)
    return process(visit, path)


@router.post("/process")
def process(visit: Visit, path: Text) -> Response:
    file, root = visit.vault.confined(path), visit.site.root
    visit.site.jobs.add("process", path, lambda: api.process(file, vault=root))
    return visit.done(path=path, name=posixpath.basename(path))


@router.post("/report")
def write_report(visit: Visit, week: Text) -> Response:
    return visit.done(go=link("/open", target=report(week, visit.site.root).markdown))
