"""Writing, changing and removing the minutes on a recording's page."""

from fastapi import APIRouter, Response

from echo_notes.minutes.page import tick_line
from echo_notes.web.context import Context, Flag, MaybeText, Text

router = APIRouter(prefix="/recording")


@router.post("/analyze")
def analyze(ctx: Context, path: Text, template: Text) -> Response:
    ctx.transcript(path)
    ctx.state.jobs.add("analyze", path, path, template)
    return ctx.done()


@router.post("/tick")
def tick(ctx: Context, path: Text, line: Text, ticked: Flag) -> Response:
    tick_line(ctx.transcript(path), line, ticked)
    return ctx.done()


@router.post("/line")
def save_line(
    ctx: Context,
    path: Text,
    template: Text,
    text: Text,
    id: Text = "",
    section: Text = "",
    owner: MaybeText = None,
    due: MaybeText = None,
    quote: Text = "",
    turn: Text = "",
) -> Response:
    """Change the line with this `id`, or add one to the `section`."""
    if id:
        ctx.editor(path).change_line(id, text, owner, due, template)
    else:
        ctx.editor(path).add_line(section, text, owner, due, quote, turn, template)
    return ctx.done("saved")


@router.post("/line/move")
def move_line(ctx: Context, path: Text, template: Text, id: Text, to: Text) -> Response:
    ctx.editor(path).move_line(id, to, template)
    return ctx.done()


@router.post("/line/accept")
def accept_line(ctx: Context, path: Text, template: Text, id: Text) -> Response:
    ctx.editor(path).accept_line(id, template)
    return ctx.done("saved")


@router.post("/line/delete")
def delete_line(ctx: Context, path: Text, template: Text, id: Text) -> Response:
    ctx.editor(path).delete_line(id, template)
    return ctx.done()


@router.post("/minutes/remove")
def remove_minutes(ctx: Context, path: Text, template: Text) -> Response:
    ctx.editor(path).remove_minutes(template)
    return ctx.done()
