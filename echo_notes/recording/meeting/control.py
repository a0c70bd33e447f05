"""Starts a meeting, and reaches its assistant from a command or the web app."""

import secrets
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import orjson
from pydantic import Field

from echo_notes.core.errors import EchoNotesError, UsageError, about, explained, relayed_error
from echo_notes.core.locks import lock
from echo_notes.core.progress import ask, warn
from echo_notes.core.settings import Overrides, Settings
from echo_notes.core.settings.loading import load_settings
from echo_notes.core.strings import one_line, well_formed
from echo_notes.models.gate import Gate, WithheldError
from echo_notes.recording.capture import control as capture
from echo_notes.recording.capture.session import Session, recording_now
from echo_notes.recording.meeting.code import set_code_folder
from echo_notes.recording.meeting.record import Meeting, MeetingRecord, MeetingStore
from echo_notes.recording.process import (
    ProcessState,
    StartRequest,
    start_process,
    wait_while,
)

MOST_QUESTION_CHARACTERS = 2_000
_HOST = "echo_notes.recording.meeting.host"
_START_LIMIT_S, _WARM_WAIT_S, _POLL_S = 60, 3, 0.05

OnQuotes = Callable[[list[dict[str, Any]]], None]


class AssistantState(ProcessState, serialize_by_alias=True, validate_by_name=True):
    """What the home folder knows of a meeting's assistant until the meeting's flow is done."""

    PARENT, FILE = "meetings", "running.json"
    IF_DAMAGED = "Remove it. The recording and the meeting's notes are not affected."

    id: str
    vault_folder: str = Field(validation_alias="folder", serialization_alias="folder")
    """The meeting's folder in the vault when it began."""
    agreed: tuple[str, ...] = ()
    """The uploads that the user said yes to at the start."""
    port: int = 0
    token: str = ""

    @property
    def folder(self) -> Path:
        return self.folder_of(self.id)

    def gate(self, gate: Gate) -> Gate:
        """The same gate, which also lets the agreed uploads pass."""
        return replace(gate, confirm=lambda asked: asked in self.agreed or gate.confirm(asked))


@dataclass(frozen=True)
class MeetingOptions:
    project: str = ""
    title: str = ""
    code: str | None = None
    """A folder to read in this project's meetings from now on. Empty means none."""
    in_person: bool = False
    source: Path | None = None


@dataclass(frozen=True)
class Call:
    """The meeting that is being recorded."""

    session: Session
    meeting: Meeting

    def status(self) -> dict[str, Any]:
        record, meeting = self.meeting.read(), self.meeting
        own = {"project": meeting.project, "title": record.title, "folder": meeting.folder}
        return capture.describe(self.session) | own | self._request({"do": "status"})

    def ask(
        self,
        intent: str | None,
        question: str,
        on_text: Callable[[str], None],
        on_quotes: OnQuotes | None = None,
    ) -> dict[str, Any]:
        """Ask the assistant, and return the fields of its `AssistantReply`."""
        question = _checked(question, may_be_empty=bool(intent))
        return self._request(
            {"do": "ask", "intent": intent, "question": question}, on_text, on_quotes
        )

    def research(self, question: str) -> None:
        """Start research and return. The findings go to the chat, and into the next turn."""
        self._request({"do": "research", "question": _checked(question)})

    def screenshot(self, file: Path | None = None) -> str:
        """Save a screenshot and return its path. The description follows later."""
        from echo_notes.recording.meeting.screenshots import take_screenshot

        picture = take_screenshot(self.meeting, file)
        self._request({"do": "describe", "picture": picture})
        return self.meeting.path(picture)

    def name(self, speaker: str, name: str) -> None:
        from echo_notes.editing.names import checked_name

        name = name.strip() and checked_name(name)
        self._request({"do": "name", "speaker": _checked(speaker), "name": name})

    def _request(
        self,
        request: dict[str, Any],
        on_text: Callable[[str], None] | None = None,
        on_quotes: OnQuotes | None = None,
    ) -> dict[str, Any]:
        connection, token = self._connect()
        with connection, connection.makefile("rb") as lines, suppress(ConnectionError):
            connection.sendall(f"{token}\n".encode() + orjson.dumps(request) + b"\n")
            for event in map(orjson.loads, lines):
                if "result" in event:
                    return dict(event["result"])
                if "error" in event:
                    raise relayed_error(event["error"], event["exit_status"])
                if on_quotes and "quotes" in event:
                    on_quotes(event["quotes"])
                if on_text and "piece" in event:
                    on_text(event["piece"])
        raise EchoNotesError("The assistant's process has ended. Ask again to start a new one.")

    def _connect(self) -> tuple[socket.socket, str]:
        """Connect to the assistant. One that has died is started again, and catches up."""
        log = AssistantState.folder_of(self.meeting.id) / "assistant.log"
        deadline = time.monotonic() + _START_LIMIT_S
        with lock("meeting-assistant"):
            while (running := AssistantState.read(self.meeting.id)) and time.monotonic() < deadline:
                if not running.is_alive:
                    running.model_copy(update={"port": 0}).save()
                    with about("The assistant could not be started; the recording goes on"):
                        reply = start_process(_HOST, [self.session.name], log, _START_LIMIT_S)
                    if reply is None:
                        break
                if (running := running.reread()).port:
                    with suppress(ConnectionError):
                        return socket.create_connection(("127.0.0.1", running.port)), running.token
                time.sleep(_POLL_S)
        raise EchoNotesError(
            f"The assistant could not be started; the recording goes on. See {log}."
        )


def start(plan: MeetingOptions, request: StartRequest) -> dict[str, Any]:
    """Start a meeting, and return its status once it records, even if the model has failed."""
    from echo_notes.recording.meeting.context import create_contexts

    opened, settings, _ = request.open(Path())
    store = MeetingStore(opened, settings.meeting.folder)
    project, meeting_id = store.project_named(plan.project), secrets.token_hex(6)
    if plan.code is not None:
        set_code_folder(store.vault, project, plan.code)
    agreed, sides = _agree(settings, request.consent), _sides(plan, settings)
    title, attendees = _from_calendar(settings)
    own = request._replace(vault=opened.root, overrides=sides)
    session = capture.start(None, plan.source, own, meeting_id)
    record = MeetingRecord(
        id=meeting_id,
        session=session.name,
        title=one_line(well_formed(plan.title)) or title,
        started_at=session.recorded_at,
        attendees=attendees,
        recording=session.audio,
        transcript=session.transcript,
    )
    with about(f"Recording {session.audio} without the assistant"), explained():
        call = Call(session, store.add(project, record))
        AssistantState(id=meeting_id, vault_folder=call.meeting.folder, agreed=agreed).save()
        create_contexts(store, project)
        wait_while(lambda: call.status()["assistant"] == "warming", _WARM_WAIT_S)
        return call.status()


def current() -> Call | None:
    session = recording_now()
    if not (session and session.meeting and (running := AssistantState.read(session.meeting))):
        return None
    store = MeetingStore(capture.vault_of(session), load_settings(session.settings).meeting.folder)
    return Call(session, Meeting(store, running.vault_folder, running.id))


def running_call() -> Call:
    if call := current():
        return call
    raise EchoNotesError("No meeting is running. Begin with `echo-notes meeting start`.")


def _checked(question: str, may_be_empty: bool = False) -> str:
    question = well_formed(question).strip()
    if len(question) > MOST_QUESTION_CHARACTERS or not (question or may_be_empty):
        raise UsageError(f"Give a text of 1 to {MOST_QUESTION_CHARACTERS:,} characters.")
    return question


def _agree(settings: Settings, consent: bool) -> tuple[str, ...]:
    """Ask consent for both models now, since nobody can be asked in the middle of a call."""
    from echo_notes.recording.meeting.models import TIERS, MeetingModels

    agreed: list[str] = []

    def confirm(question: str) -> bool:
        if question not in agreed and (consent or ask(question)):
            agreed.append(question)
        return question in agreed

    models = MeetingModels(settings, Gate(settings.privacy, confirm=confirm))
    for tier in filter(models.has, TIERS):
        try:
            models.admit(tier)
        except WithheldError:
            raise
        except UsageError as error:  # such as a missing key, which must not cost the recording
            warn(error)
    return tuple(agreed)


def _sides(plan: MeetingOptions, settings: Settings) -> Overrides:
    is_call = not plan.in_person
    if is_call and plan.source and plan.source.is_file():
        import av

        # The capture process says what is wrong with a file that cannot be read.
        with suppress(av.FFmpegError, IndexError), av.open(f"file:{plan.source}") as media:
            is_call = media.streams.audio[0].layout.nb_channels == 2
    return {"live": {"system_audio": (settings.live.system_audio or "default") if is_call else ""}}


def _from_calendar(settings: Settings) -> tuple[str, tuple[str, ...]]:
    from echo_notes.vault.calendar import event_at

    try:
        event = event_at(settings.calendar, datetime.now())
    except EchoNotesError as error:
        warn(f"The meeting gets no title from the calendar. {error}")
        event = None
    return (event.title, event.attendees) if event else ("", ())
