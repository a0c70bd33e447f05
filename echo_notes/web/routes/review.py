"""Review: one candidate at a time."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Body, Response

from echo_notes.core.errors import EchoNotesError
from echo_notes.memory.review.queue import surroundings
from echo_notes.memory.store.relations import RelationType
from echo_notes.memory.store.reviews import Status
from echo_notes.web.rendering import link
from echo_notes.web.site import ReviewDecision
from echo_notes.web.visit import Flag, Text, Visit

router = APIRouter(prefix="/review")


@router.get("")
def review(visit: Visit, id: str | None = None, after: str | None = None) -> Response:
    if not visit.has_memory:
        return visit.page("no_memory", section="review")
    queue, around = visit.memory.up_next(id, after), []
    with suppress(EchoNotesError, OSError):  # the quote stands without its transcript
        if entry := queue.entry:
            around = surroundings(visit.transcript(entry.transcript).read(), entry)
    return visit.page("review", queue=queue, around=around, can_undo=bool(visit.site.decided))


@router.post("/decide")
def decide(
    visit: Visit,
    id: Text,
    status: Annotated[Status, Body()],
    was: Text,
    text: Annotated[str | None, Body()] = None,
    overrules: Flag = False,
) -> Response:
    visit.memory.decide(id, status, None if overrules else was, text)
    visit.site.decided.append(ReviewDecision(id))
    return visit.done(status, go=link("/review", after=id))


@router.post("/relate")
def relate(
    visit: Visit,
    later: Text,
    earlier: Text,
    type: Annotated[RelationType, Body()],
    id: Text = "",
    was: Text = "",
) -> Response:
    """Relate two memories. `id` is the one of them that is pending, which is approved first."""
    if id:
        visit.memory.decide(id, "approved", was)
    visit.site.decided.append(ReviewDecision(id))
    visit.site.decided[-1] = ReviewDecision(id, visit.memory.relate(later, type, earlier))
    return visit.done("related", go=id and link("/review", after=id))


@router.post("/unrelated")
def unrelated(visit: Visit, later: Text, earlier: Text) -> Response:
    visit.memory.dismiss(later, earlier)
    return visit.done()


@router.post("/undo")
def undo(visit: Visit) -> Response:
    if not visit.site.decided:
        return visit.done()
    entry, relation = visit.site.decided.pop()
    if relation:
        visit.memory.revoke(relation)
    if entry:
        visit.memory.reset(entry)
    return visit.done("undone", go=link("/review", id=entry))
