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
from echo_notes.recording.meeting.record import CHAT, SUMMARY, MeetingStore
from echo_notes.recording.process import StartRequest
from echo_notes.vault.links import obsidian_address
from echo_notes.vault.properties import body_start
from echo_notes.web.context import Context, Flag, Text
from echo_notes.web.guard import FRAMED_BY_SELF
from echo_notes.web.markdown import as_html
from echo_notes.web.streaming import Send, streamed

router = APIRouter(prefix="/meeting")
_SHOWN_ENTRIES, _SHOWN_MEETINGS = 12, 50


@router.get("")
def meetings(ctx: Context, project: str = "") -> Response:
    capture.recover()
    store = _store(ctx)
    chosen, projects = project if project in store.projects() else None, store.projects()
    rows = [
        (meeting, record, meeting.path(SUMMARY) if meeting.file(SUMMARY).exists() else None)
        for meeting, record in store.meetings(chosen)[:_SHOWN_MEETINGS]
    ]
    contexts = {"personal": store.personal_context, "project": chosen and store.context(chosen)}
    present = {
        name: own for name, own in contexts.items() if own and store.vault.path(own).exists()
    }
    shown = {"rows": rows, "projects": projects, "project": chosen, "contexts": present}
    return ctx.page("meeting/index", **shown, **_call_state(ctx))


@router.get("/window")
def window(ctx: Context) -> Response:
    """Show the assistant alone. The app may frame it, to keep it on top of other windows."""
    page = ctx.page("meeting/window", **_call_state(ctx))
    page.headers["Content-Security-Policy"] = FRAMED_BY_SELF
    return page


@router.get("/now")
def now(ctx: Context) -> Response:
    return ctx.fragment("meeting/now", **_call_state(ctx))


@router.post("/start")
def start(ctx: Context, project: Text = "", title: Text = "", in_person: Flag = False) -> Response:
    control.start(
        control.MeetingOptions(project, title, in_person=in_person), StartRequest(ctx.state.root)
    )
    return ctx.done()


@router.post("/ask")
def ask(ctx: Context, intent: Text = "", question: Text = "") -> Response:
    call, chosen = control.running_call(), intent if intent in INTENTS else None

    def work(send: Send) -> None:
        call.ask(chosen, question, lambda piece: send({"piece": piece}))

    return streamed(ctx.request, work)


@router.post("/research")
def research(ctx: Context, question: Text) -> Response:
    control.running_call().research(question)
    return ctx.done()


@router.post("/screenshot")
def screenshot(ctx: Context) -> Response:
    control.running_call().screenshot()
    return ctx.done("saved")


@router.post("/name")
def name_speaker(ctx: Context, speaker: Text, name: Text) -> Response:
    control.running_call().name(speaker, name)
    return ctx.done("saved")


@router.get("/note")
def note(ctx: Context, path: str) -> Response:
    file = editing.editable(_store(ctx), path)
    with about(path):
        text = as_typed(read_text(file))
        body = as_html(ctx.vault, path, text[body_start(text) :])
    return ctx.page("meeting/note", path=path, body=body, obsidian=obsidian_address(file))


@router.post("/propose")
def propose(ctx: Context, path: Text, wish: Text) -> Response:
    gate = Gate(ctx.settings.privacy)
    proposal = editing.propose(_store(ctx), ctx.settings, gate, path, wish)
    return ctx.fragment("meeting/proposal", proposal=proposal)


@router.post("/apply")
def apply(ctx: Context, path: Text, proposal: Text) -> Response:
    editing.apply(_store(ctx), path, proposal)
    return ctx.done("saved")


def _store(ctx: Context) -> MeetingStore:
    return MeetingStore(ctx.vault, ctx.settings.meeting.folder)


def _call_state(ctx: Context) -> dict[str, Any]:
    """Describe the running meeting. If the assistant fails, the Stop button must still show."""
    call, entries = control.current(), []
    if not call or call.session.vault != ctx.vault.id:
        return {"call": None, "intents": INTENTS}
    try:
        status = call.status()
    except EchoNotesError as error:
        status = capture.describe(call.session) | {"assistant_error": str(error)}
    with suppress(EchoNotesError, OSError):
        chat, latest = call.meeting.path(CHAT), latest_entries(call.meeting)[:_SHOWN_ENTRIES]
        entries = [as_html(ctx.vault, chat, entry) for entry in latest]
    return {"call": status, "entries": entries, "intents": INTENTS}
