"""Live capture. The capture process does the work, and outlasts the page and the app."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Response

from echo_notes.core.errors import EchoNotesError
from echo_notes.recording.capture import control
from echo_notes.web.markdown import as_html
from echo_notes.web.visit import Flag, Text, Visit

router = APIRouter(prefix="/live")
_SHOWN_CHARACTERS = 6_000


@router.get("")
def live(visit: Visit) -> Response:
    control.recover()
    return visit.page("live", **live_state(visit))


@router.get("/now")
def now(visit: Visit) -> Response:
    return visit.fragment("parts/live", **live_state(visit))


@router.post("/start")
def start(visit: Visit, note: Text = "") -> Response:
    if note := note.strip():
        visit.vault.confined(note)
    control.start(Path(note) if note else None, None, visit.site.root, (), consent=False)
    return visit.done()


@router.post("/pause")
def pause(visit: Visit, paused: Flag) -> Response:
    control.set_paused(paused)
    return visit.done()


@router.post("/stop")
def stop(visit: Visit) -> Response:
    control.end()
    return visit.done()


def live_state(visit: Visit) -> dict[str, Any]:
    session, text = control.latest(), ""
    status = control.describe(session)
    if is_here := bool(session and session.vault == visit.vault.id and "transcript" in status):
        with suppress(EchoNotesError, OSError):  # it is being moved, or is gone
            text = visit.transcript(status["transcript"]).shown_speech(notices=False)
    if len(text) > _SHOWN_CHARACTERS:
        text = text[-_SHOWN_CHARACTERS:].partition("\n\n")[2]
    heard = as_html(visit.vault, status.get("transcript", ""), text)
    return {"status": status, "is_here": is_here, "heard": heard}
