"""The Task Center."""

from datetime import datetime

from fastapi import APIRouter, Response

from echo_notes.engine.control import start_engine
from echo_notes.engine.runs import STOPPED, TaskCenter
from echo_notes.web.context import Context, Text

router = APIRouter(prefix="/tasks")
_RUNS = 40


@router.get("")
def tasks(ctx: Context) -> Response:
    return ctx.page("tasks")


@router.get("/runs")
def runs(ctx: Context) -> Response:
    if not ctx.state.has_engine():
        return ctx.fragment("parts/starting")
    return ctx.fragment(
        "parts/runs",
        runs=TaskCenter().runs(_RUNS, ctx.vault.id),
        stopped=[state.lower() for state in STOPPED],
        local=lambda moment: f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}",
    )


@router.post("/password")
def password(ctx: Context) -> Response:
    return ctx.fragment("parts/password", engine=start_engine())


@router.post("/retry")
def retry(ctx: Context, id: Text, name: Text = "") -> Response:
    ctx.state.jobs.add("retry", name or id, id)
    return ctx.done()


@router.post("/cancel")
def cancel(ctx: Context, id: Text) -> Response:
    TaskCenter().cancel(id)
    return ctx.done()
