"""The strip that shows what is under way, on every page."""

from fastapi import APIRouter, Response

from echo_notes.web.context import Context, Flag, Text

router = APIRouter(prefix="/activity")


@router.get("")
def activity(ctx: Context) -> Response:
    return ctx.fragment("parts/activity", activity=ctx.state.activity())


@router.post("/dismiss")
def dismiss(ctx: Context, id: Text) -> Response:
    ctx.state.jobs.dismiss(id)
    return activity(ctx)


@router.post("/clear")
def clear(ctx: Context) -> Response:
    for job in ctx.state.jobs.shown():
        if not job.is_open:
            ctx.state.jobs.dismiss(job.id)
    return activity(ctx)


@router.post("/answer")
def answer(ctx: Context, id: Text, agrees: Flag) -> Response:
    if job := ctx.state.jobs.by_id.get(id):
        job.reply(agrees)
    return activity(ctx)
