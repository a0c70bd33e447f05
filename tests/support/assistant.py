"""A meeting whose speech a test writes into the journal, and stand-ins for the two programs."""

import json
import os
import secrets
import shlex
import subprocess
import sys
from pathlib import Path

from echo_notes.core.settings.loading import load_settings
from echo_notes.core.transcript import Phrase, spread
from echo_notes.models.gate import Gate
from echo_notes.recording.capture.control import new_session
from echo_notes.recording.capture.session import Segment, Status
from echo_notes.recording.meeting.assistant import Assistant
from echo_notes.recording.meeting.models import MeetingModels
from echo_notes.recording.meeting.record import MeetingRecord, MeetingStore


class Program:
    def __init__(self, folder, name, replies=None):
        self.folder, self.name = Path(folder, name), name
        self.folder.mkdir()
        script = Path(__file__).with_name("assistant_program.py")
        words = [sys.executable, "-IS", str(script), str(self.folder), name]
        self.command = self.folder / (f"{name}.cmd" if os.name == "nt" else name)
        if os.name == "nt":
            self.command.write_text(f"@{subprocess.list2cmdline(words)} %*\r\n")
        else:
            self.command.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
            self.command.chmod(0o755)
        (self.folder / "replies.json").write_text(json.dumps(replies or {}))
        self.behave("well")

    def behave(self, how):
        (self.folder / "behaviour").write_text(how)

    def settings(self, **more):
        return {"assistant": self.name, "command": str(self.command)} | more

    def environment(self, **more):
        return {
            f"ECHO_NOTES_MEETING__{k.upper()}": str(v) for k, v in self.settings(**more).items()
        }

    def logged(self, key):
        events = (json.loads(file.read_text()) for file in sorted(self.folder.glob("*.event")))
        return [event for event in events if key in event]


def models_with(**sections):
    settings = load_settings(sections)
    return MeetingModels(settings, Gate(settings.privacy))


def new_meeting(vault, project="Apollo", session="1", **fields):
    own = {"recording": "", "transcript": "", "started_at": "2026-06-01T10:00:00"} | fields
    record = MeetingRecord(id=secrets.token_hex(6), session=session, **own)
    return MeetingStore(vault, "Meetings").add(project, record)


class Call:
    """The assistant as its process holds it, with no audio behind the journal."""

    def __init__(self, vault, attendees=(), **sections):
        models = models_with(live={"system_audio": "default"}, **sections)
        self.session, self.second = new_session(vault, models.settings, None, None), 0.0
        self.session.save()
        own = {"transcript": self.session.transcript, "attendees": attendees}
        self.meeting = new_meeting(vault, session=self.session.name, **own)
        self.assistant = Assistant(self.meeting, self.session, models)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.assistant.close(30)

    def say(self, text, voice="a"):
        """The voice `me` is the microphone."""
        start_s, self.second = self.second, self.second + 4
        phrase = Phrase(words=spread(text, start_s, self.second - 0.5), speaker=voice)
        step = Segment(side=voice != "me", start_s=start_s, end_s=self.second, phrases=(phrase,))
        with self.session.journal.open("a") as journal:
            journal.write(f"{step.model_dump_json()}\n")

    def guess(self, text):
        self.session.show(Status(pid=0, guesses={1: text}))

    def ask(self, intent="answer", question=""):
        self.pieces = []
        return self.assistant.ask(intent, question, self.pieces.append)

    def chat(self):
        return self.meeting.file("chat.md").read_text()
