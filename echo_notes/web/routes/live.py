"""Live capture. The capture process does the work, and outlasts the page and the app."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Response

from echo_notes.core.errors import EchoNotesError
from echo_notes.engine.client import CANCELLED
from echo_notes.minutes.typed_notes import typed_notes
from echo_notes.recording.capture import control
from echo_notes.recording.capture.session import recording_now
from echo_notes.recording.process import StartRequest
from echo_notes.web.context import Context, Flag, Text
from echo_notes.web.markdown import as_html

router = APIRouter(prefix="/live")
_SHOWN_CHARACTERS = 6_000


@router.get("")
def live(ctx: Context) -> Response:
    control.recover()
    return ctx.page("live", notes=live_notes(ctx), **live_state(ctx))


@router.get("/now")
def now(ctx: Context) -> Response:
    return ctx.fragment("parts/live", **live_state(ctx))


@router.post("/start")
def start(ctx: Context, note: Text = "") -> Response:
    if note := note.strip():
        ctx.vault.confined(note)
    ctx.insist_on_replies()
    control.start(Path(note) if note else None, None, StartRequest(ctx.state.root))
    return ctx.done()


@router.post("/pause")
def pause(ctx: Context, paused: Flag) -> Response:
    control.set_paused(paused)
    return ctx.done()


@router.post("/stop")
def stop(ctx: Context) -> Response:
    control.end()
    return ctx.done()


def live_state(ctx: Context) -> dict[str, Any]:
    session, text = control.latest(), ""
    status = control.describe(session)
    if is_here := bool(session and session.vault == ctx.vault.id and "transcript" in status):
        with suppress(EchoNotesError, OSError):  # it is being moved, or is gone
            text = ctx.transcript(status["transcript"]).shown_speech(notices=False)
    if len(text) > _SHOWN_CHARACTERS:
        text = text[-_SHOWN_CHARACTERS:].partition("\n\n")[2]
    heard = as_html(ctx.vault, status.get("transcript", ""), text)
    if status.get("outcome") and status["outcome"]["error"] == CANCELLED:
        status["state"] = "cancelled"
    is_meeting = bool(session and session.meeting)
    return {"status": status, "is_here": is_here, "heard": heard, "is_meeting": is_meeting}


def live_notes(ctx: Context) -> dict[str, str] | None:
    """The transcript of this vault's running recording, and the notes that were typed for it."""
    status = control.describe(session := recording_now())
    if session and session.vault == ctx.vault.id and status["recording"]:
        with suppress(EchoNotesError, OSError):
            return {
                "path": status["transcript"],
                "text": typed_notes(ctx.transcript(status["transcript"])),
            }
    return None
