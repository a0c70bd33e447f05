"""Meetings: the assistant's window, the projects, and Edit with AI."""

from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Response

from echo_notes.core.errors import EchoNotesError, about
from echo_notes.core.writer import as_typed, read_text
from echo_notes.models.gate import Gate
from echo_notes.recording.capture import control as capture
from echo_notes.recording.meeting import control, editing
from echo_notes.recording.meeting.instructions import INTENTS
from echo_notes.recording.meeting.pages import latest_entries
from echo_notes.recording.meeting.record import CHAT, SUMMARY, Shelf
from echo_notes.vault.links import obsidian_address
from echo_notes.vault.properties import body_start
from echo_notes.web.guard import FRAMED_BY_SELF
from echo_notes.web.markdown import as_html
from echo_notes.web.streaming import Send, streamed
from echo_notes.web.visit import Flag, Text, Visit

router = APIRouter(prefix="/meeting")
_SHOWN_ENTRIES, _SHOWN_MEETINGS = 12, 50


@router.get("")
def meetings(visit: Visit, project: str = "") -> Response:
    capture.recover()
    shelf = _shelf(visit)
    chosen, projects = project if project in shelf.projects() else None, shelf.projects()
    rows = [
        (meeting, record, meeting.path(SUMMARY) if meeting.file(SUMMARY).exists() else None)
        for meeting, record in shelf.meetings(chosen)[:_SHOWN_MEETINGS]
    ]
    contexts = {"personal": shelf.personal_context, "project": chosen and shelf.context(chosen)}
    present = {
        name: own for name, own in contexts.items() if own and shelf.vault.path(own).exists()
    }
    shown = {"rows": rows, "projects": projects, "project": chosen, "contexts": present}
    return visit.page("meeting/index", **shown, **_call_state(visit))


@router.get("/window")
def window(visit: Visit) -> Response:
    """Show the assistant alone. The app may frame it, to keep it on top of other windows."""
    page = visit.page("meeting/window", **_call_state(visit))
    page.headers["Content-Security-Policy"] = FRAMED_BY_SELF
    return page


@router.get("/now")
def now(visit: Visit) -> Response:
    return visit.fragment("meeting/now", **_call_state(visit))


@router.post("/start")
def start(visit: Visit, project: Text = "", title: Text = "", in_person: Flag = False) -> Response:
    control.start(control.Plan(project, title, in_person=in_person), visit.site.root)
    return visit.done()


@router.post("/ask")
def ask(visit: Visit, intent: Text = "", question: Text = "") -> Response:
    call, chosen = control.running_call(), intent if intent in INTENTS else None

    def work(send: Send) -> None:
        call.ask(chosen, question, lambda piece: send({"piece": piece}))

    return streamed(visit.request, work)


@router.post("/research")
def research(visit: Visit, question: Text) -> Response:
    control.running_call().research(question)
    return visit.done()


@router.post("/screenshot")
def screenshot(visit: Visit) -> Response:
    control.running_call().screenshot()
    return visit.done("saved")


@router.post("/name")
def name_speaker(visit: Visit, speaker: Text, name: Text) -> Response:
    control.running_call().name(speaker, name)
    return visit.done("saved")


@router.get("/note")
def note(visit: Visit, path: str) -> Response:
    file = editing.editable(_shelf(visit), path)
    with about(path):
        text = as_typed(read_text(file))
        body = as_html(visit.vault, path, text[body_start(text) :])
    return visit.page("meeting/note", path=path, body=body, obsidian=obsidian_address(file))


@router.post("/propose")
def propose(visit: Visit, path: Text, wish: Text) -> Response:
    gate = Gate(visit.settings.privacy)
    proposal = editing.propose(_shelf(visit), visit.settings, gate, path, wish)
    return visit.fragment("meeting/proposal", proposal=proposal)


@router.post("/apply")
def apply(visit: Visit, path: Text, proposal: Text) -> Response:
    editing.apply(_shelf(visit), path, proposal)
    return visit.done("saved")


def _shelf(visit: Visit) -> Shelf:
    return Shelf(visit.vault, visit.settings.meeting.folder)


def _call_state(visit: Visit) -> dict[str, Any]:
    """Describe the running meeting. If the assistant fails, the Stop button must still show."""
    call, entries = control.current(), []
    if not call or call.session.vault != visit.vault.id:
        return {"call": None, "intents": INTENTS}
    try:
        status = call.status()
    except EchoNotesError as error:
        status = capture.describe(call.session) | {"assistant_error": str(error)}
    with suppress(EchoNotesError, OSError):
        chat, latest = call.meeting.path(CHAT), latest_entries(call.meeting)[:_SHOWN_ENTRIES]
        entries = [as_html(visit.vault, chat, entry) for entry in latest]
    return {"call": status, "entries": entries, "intents": INTENTS}
