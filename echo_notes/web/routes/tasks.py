"""The Task Center."""

from datetime import datetime

from fastapi import APIRouter, Response

from echo_notes.engine.control import start_engine
from echo_notes.engine.runs import STOPPED, TaskCenter
from echo_notes.web.visit import Text, Visit

router = APIRouter(prefix="/tasks")
_RUNS = 40


@router.get("")
def tasks(visit: Visit) -> Response:
    return visit.page("tasks")


@router.get("/runs")
def runs(visit: Visit) -> Response:
    if not visit.site.has_engine():
        return visit.fragment("parts/starting")
    return visit.fragment(
        "parts/runs",
        runs=TaskCenter().runs(_RUNS, visit.vault.id),
        stopped=[state.lower() for state in STOPPED],
        local=lambda moment: f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}",
    )


@router.post("/password")
def password(visit: Visit) -> Response:
    return visit.fragment("parts/password", engine=start_engine())


@router.post("/retry")
def retry(visit: Visit, id: Text, name: Text = "") -> Response:
    visit.site.jobs.add("retry", name or id, lambda: [TaskCenter().retry(id)])
    return visit.done()


@router.post("/cancel")
def cancel(visit: Visit, id: Text) -> Response:
    TaskCenter().cancel(id)
    return visit.done()
