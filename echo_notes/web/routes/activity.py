"""The strip that shows what is under way, on every page."""

from fastapi import APIRouter, Response

from echo_notes.web.visit import Flag, Text, Visit

router = APIRouter(prefix="/activity")


@router.get("")
def activity(visit: Visit) -> Response:
    return visit.fragment("parts/activity", activity=visit.site.activity())


@router.post("/dismiss")
def dismiss(visit: Visit, id: Text) -> Response:
    visit.site.jobs.dismiss(id)
    return activity(visit)


@router.post("/answer")
def answer(visit: Visit, id: Text, agrees: Flag) -> Response:
    if job := visit.site.jobs.by_id.get(id):
        job.reply(agrees)
    return activity(visit)
