"""Review: one candidate or one meeting at a time, and the decisions that can be taken back."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Body, Query, Response
from fastapi.responses import RedirectResponse

from echo_notes.core.errors import EchoNotesError
from echo_notes.memory.extract.by_hand import kind_of
from echo_notes.memory.review.queue import context_turns, holds_words
from echo_notes.memory.store.claim import SubjectType
from echo_notes.memory.store.entry import Entry
from echo_notes.memory.store.relations import RelationType
from echo_notes.memory.store.reviews import Status
from echo_notes.web.context import Context, Flag, Text
from echo_notes.web.rendering import link
from echo_notes.web.state import ReviewDecision

router = APIRouter(prefix="/review")
Page = Annotated[int, Query(ge=1)]
_A_PAGE = 50


@router.get("")
def review(ctx: Context, id: str | None = None, after: str | None = None) -> Response:
    if not ctx.has_memory:
        return ctx.page("no_memory", section="review")
    queue, around = ctx.memory.up_next(id, after), []
    with suppress(EchoNotesError, OSError):  # the quote stands without its transcript
        if entry := queue.entry:
            around = context_turns(ctx.transcript(entry.transcript).read_with_chat(), entry)
    return ctx.page("review/next", queue=queue, around=around, can_undo=bool(ctx.state.decided))


@router.get("/meeting")
def meeting(ctx: Context, path: str = "") -> Response:
    if not ctx.has_memory:
        return ctx.page("no_memory", section="review")
    meetings = ctx.memory.pending_meetings()
    if meetings and not path:  # so that the page stays with this meeting once it is decided
        return RedirectResponse(link("/review/meeting", path=meetings[0].transcript))
    shown = {"meetings": meetings, "path": path, "review": ctx.memory.meeting_review(path)}
    return ctx.page("review/meeting", can_undo=bool(ctx.state.decided), **shown)


@router.get("/rejected")
def rejected(ctx: Context, words: str = "", page: Page = 1) -> Response:
    if not ctx.has_memory:
        return ctx.page("no_memory", section="review")
    found = [
        entry
        for entry in reversed(ctx.memory.entries("rejected"))
        if holds_words(f"{entry.subject} {entry.predicate} {entry.value} {entry.quote}", words)
    ]
    shown = {"entries": found[(page - 1) * _A_PAGE : page * _A_PAGE], "page": page, "words": words}
    has_more, can_undo = page * _A_PAGE < len(found), bool(ctx.state.decided)
    return ctx.page("review/rejected", has_more=has_more, can_undo=can_undo, **shown)


@router.get("/pairs")
def pairs(ctx: Context, page: Page = 1) -> Response:
    if not ctx.has_memory:
        return ctx.page("no_memory", section="review")
    found = ctx.memory.answered_pairs()
    shown = found[(page - 1) * _A_PAGE : page * _A_PAGE]
    return ctx.page("review/pairs", pairs=shown, page=page, has_more=page * _A_PAGE < len(found))


@router.get("/entry")
def entry_form(ctx: Context, id: str, meeting: str = "", words: str = "") -> Response:
    entry = ctx.memory.entry(id)
    return ctx.page(
        "review/entry",
        entry=entry,
        kind=kind_of(entry.predicate),
        kinds=ctx.memory.kinds(),
        names=ctx.memory.names(),
        others=ctx.memory.replaceable(id, words),
        words=words,
        meeting=meeting,
        back=_came_from(entry, meeting),
    )


@router.post("/edit")
def edit(
    ctx: Context,
    id: Text,
    subject: Text,
    type: Annotated[SubjectType, Body()],
    kind: Text,
    meeting: Text = "",
) -> Response:
    return ctx.done("saved", go=_came_from(ctx.memory.edit(id, subject, type, kind), meeting))


@router.post("/decide")
def decide(
    ctx: Context,
    id: Text,
    status: Annotated[Status, Body()],
    was: Text,
    text: Annotated[str | None, Body()] = None,
    overrules: Flag = False,
    stays: Flag = False,
) -> Response:
    ctx.memory.decide(id, status, None if overrules else was, text)
    ctx.state.decided.append(ReviewDecision((id,)))
    return ctx.done(status, go="" if stays else link("/review", after=id))


@router.post("/approve")
def approve_pending(ctx: Context, ids: Text) -> Response:
    """Approve those of these candidates that nobody has decided meanwhile."""
    pending = {entry.id for entry in ctx.memory.entries("pending")}
    if wanted := tuple(id for id in ids.split() if id in pending):
        ctx.memory.approve(*wanted)
        ctx.state.decided.append(ReviewDecision(wanted))
    return ctx.done("approved")


@router.post("/relate")
def relate(
    ctx: Context,
    later: Text,
    earlier: Text,
    type: Annotated[RelationType, Body()],
    id: Text = "",
    was: Text = "",
    stays: Flag = False,
    meeting: Text = "",
) -> Response:
    """Relate two memories. `id` is the one of them that is pending, which is approved first."""
    if id:
        ctx.memory.decide(id, "approved", was)
    ctx.state.decided.append(decision := ReviewDecision((id,) if id else ()))
    ctx.state.decided[-1] = decision._replace(relation=ctx.memory.relate(later, type, earlier))
    onward = link("/review/meeting", path=meeting) if meeting else id and link("/review", after=id)
    return ctx.done("related", go="" if stays else onward)


@router.post("/unrelated")
def unrelated(ctx: Context, later: Text, earlier: Text) -> Response:
    ctx.memory.dismiss(later, earlier)
    ctx.state.decided.append(ReviewDecision(unrelated=(later, earlier)))
    return ctx.done()


@router.post("/reopen")
def reopen(ctx: Context, later: Text, earlier: Text, relation: Text = "") -> Response:
    """Take back the answer about a pair, which is then asked about again."""
    if relation:
        ctx.memory.revoke(relation)
    else:
        ctx.memory.undismiss(later, earlier)
    return ctx.done("undone")


@router.post("/undo")
def undo(ctx: Context, stays: Flag = False) -> Response:
    if not ctx.state.decided:
        return ctx.done()
    entries, relation, pair = ctx.state.decided.pop()
    if relation:
        ctx.memory.revoke(relation)
    if pair:
        ctx.memory.undismiss(*pair)
    if entries:
        ctx.memory.reset(*entries)
    shown = next(iter(entries or pair or ()), "")
    return ctx.done("undone", go="" if stays else link("/review", id=shown))


def _came_from(entry: Entry, meeting: str) -> str:
    if meeting:
        return link("/review/meeting", path=meeting)
    return link("/review", id=entry.id) if entry.status == "pending" else "/memory"
