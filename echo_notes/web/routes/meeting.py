"""Meetings: the assistant's window, the projects, and Edit with AI."""

from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Response

from echo_notes.core.errors import EchoNotesError, about
from echo_notes.core.writer import as_typed, read_text, replace_text
from echo_notes.engine.failures import read_failures
from echo_notes.models.gate import Gate
from echo_notes.recording.capture import control as capture
from echo_notes.recording.capture.session import Session
from echo_notes.recording.meeting import control, editing
from echo_notes.recording.meeting.context import create_contexts
from echo_notes.recording.meeting.instructions import INTENTS
from echo_notes.recording.meeting.pages import latest_entries
from echo_notes.recording.meeting.record import CHAT, SUMMARY, MeetingStore
from echo_notes.recording.process import StartRequest
from echo_notes.vault.links import obsidian_address
from echo_notes.vault.properties import body_start
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.web.context import Context, Flag, Text
from echo_notes.web.guard import FRAMED_BY_SELF
from echo_notes.web.markdown import as_html
from echo_notes.web.routes.live import live_notes
from echo_notes.web.streaming import Send, streamed

router = APIRouter(prefix="/meeting")
_SHOWN_ENTRIES, _SHOWN_MEETINGS = 12, 50


@router.get("")
def meetings(ctx: Context, project: str = "") -> Response:
    capture.recover()
    store = _store(ctx)
    chosen, projects = project if project in store.projects() else None, store.projects()
    contexts = {"personal": store.personal_context, "project": chosen and store.context(chosen)}
    present = {name: own for name, own in contexts.items() if own}
    shown: dict[str, Any] = {
        "projects": projects,
        "project": chosen,
        "contexts": present,
        "notes": live_notes(ctx),
    }
    shown |= _listed(ctx, chosen)
    return ctx.page("meeting/index", **shown, **_call_state(ctx))


@router.get("/list")
def list_meetings(ctx: Context, project: str = "") -> Response:
    chosen = project if project in _store(ctx).projects() else None
    return ctx.fragment("meeting/list", **_listed(ctx, chosen))


@router.get("/window")
def window(ctx: Context) -> Response:
    """Show the assistant alone. The app may frame it, to keep it on top of other windows."""
    page = ctx.page("meeting/window", notes=live_notes(ctx), **_call_state(ctx))
    page.headers["Content-Security-Policy"] = FRAMED_BY_SELF
    return page


@router.get("/now")
def now(ctx: Context) -> Response:
    return ctx.fragment("meeting/now", **_call_state(ctx))


@router.post("/start")
def start(ctx: Context, project: Text = "", title: Text = "", in_person: Flag = False) -> Response:
    ctx.insist_on_replies()
    control.start(
        control.MeetingOptions(project, title, in_person=in_person), StartRequest(ctx.state.root)
    )
    return ctx.done()


@router.post("/ask")
def ask(ctx: Context, intent: Text = "", question: Text = "") -> Response:
    call, chosen = control.running_call(), intent if intent in INTENTS else None

    def work(send: Send) -> None:
        def show(quotes: list[dict[str, Any]]) -> None:
            cited = (own["citation"] for own in quotes)
            send({"quotes": [own["memory"] or own["quote"] for own in cited]})

        call.ask(chosen, question, lambda piece: send({"piece": piece}), show)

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
    store = _store(ctx)
    create_contexts(
        store, next((own for own in store.projects() if store.context(own) == path), None)
    )
    file = editing.editable(store, path)
    with about(path):
        text = as_typed(read_text(file))
        body = as_html(ctx.vault, path, text[body_start(text) :])
    shown = {"body": body, "text": text, "is_summary": file.name == SUMMARY}
    return ctx.page("meeting/note", path=path, obsidian=obsidian_address(file), **shown)


@router.post("/note")
def save_note(ctx: Context, path: Text, text: Text, was: Text, overrules: Flag = False) -> Response:
    replace_text(editing.editable(_store(ctx), path), text, was, backs_up=overrules)
    return ctx.done("saved")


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


def _listed(ctx: Context, project: str | None) -> dict[str, Any]:
    """The latest meetings, each with its title, its summary if it has one, and its run's state."""
    failures, rows = read_failures(ctx.vault.id), []
    running = {session.name for session in Session.read_all() if session.is_alive}
    for meeting, record in _store(ctx).meetings(project)[:_SHOWN_MEETINGS]:
        file, failure = TranscriptFile(ctx.vault, record.transcript), failures.get(record.recording)
        rows.append(
            {
                "record": record,
                "title": record.title if file.title == file.name else file.title,
                "project": meeting.project,
                "summary": meeting.path(SUMMARY) if meeting.file(SUMMARY).exists() else None,
                "is_running": record.session in running,
                "failure": failure if failure and failure.error else None,
            }
        )
    return {"rows": rows}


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
