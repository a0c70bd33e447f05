"""Review: one candidate at a time."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Body, Response

from echo_notes.core.errors import EchoNotesError
from echo_notes.memory.review.queue import context_turns
from echo_notes.memory.store.relations import RelationType
from echo_notes.memory.store.reviews import Status
from echo_notes.web.context import Context, Flag, Text
from echo_notes.web.rendering import link
from echo_notes.web.state import ReviewDecision

router = APIRouter(prefix="/review")


@router.get("")
def review(ctx: Context, id: str | None = None, after: str | None = None) -> Response:
    if not ctx.has_memory:
        return ctx.page("no_memory", section="review")
    queue, around = ctx.memory.up_next(id, after), []
    with suppress(EchoNotesError, OSError):  # the quote stands without its transcript
        if entry := queue.entry:
            around = context_turns(ctx.transcript(entry.transcript).read_with_chat(), entry)
    return ctx.page("review", queue=queue, around=around, can_undo=bool(ctx.state.decided))


@router.post("/decide")
def decide(
    ctx: Context,
    id: Text,
    status: Annotated[Status, Body()],
    was: Text,
    text: Annotated[str | None, Body()] = None,
    overrules: Flag = False,
) -> Response:
    ctx.memory.decide(id, status, None if overrules else was, text)
    ctx.state.decided.append(ReviewDecision(id))
    return ctx.done(status, go=link("/review", after=id))


@router.post("/relate")
def relate(
    ctx: Context,
    later: Text,
    earlier: Text,
    type: Annotated[RelationType, Body()],
    id: Text = "",
    was: Text = "",
) -> Response:
    """Relate two memories. `id` is the one of them that is pending, which is approved first."""
    if id:
        ctx.memory.decide(id, "approved", was)
    ctx.state.decided.append(ReviewDecision(id))
    ctx.state.decided[-1] = ReviewDecision(id, ctx.memory.relate(later, type, earlier))
    return ctx.done("related", go=id and link("/review", after=id))


@router.post("/unrelated")
def unrelated(ctx: Context, later: Text, earlier: Text) -> Response:
    ctx.memory.dismiss(later, earlier)
    return ctx.done()


@router.post("/undo")
def undo(ctx: Context) -> Response:
    if not ctx.state.decided:
        return ctx.done()
    entry, relation = ctx.state.decided.pop()
    if relation:
        ctx.memory.revoke(relation)
    if entry:
        ctx.memory.reset(entry)
    return ctx.done("undone", go=link("/review", id=entry))
