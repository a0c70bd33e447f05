"""The meeting assistant's process, which runs for as long as the meeting is recorded.

It is apart from the capture process, so that nothing here can end the recording. A request is
the token and a line of JSON; the events that answer it are lines of JSON too.
"""

import secrets
import socket
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from typing import Any

import orjson
from filelock import Timeout

from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.progress import Progress, listening
from echo_notes.core.settings.loading import load_settings
from echo_notes.core.system import listen
from echo_notes.models.gate import Gate
from echo_notes.recording.capture.control import describe, vault_of
from echo_notes.recording.capture.session import Session
from echo_notes.recording.meeting.assistant import Assistant
from echo_notes.recording.meeting.control import AssistantState
from echo_notes.recording.meeting.models import MeetingModels
from echo_notes.recording.meeting.record import Meeting, MeetingStore
from echo_notes.recording.process import notify_if_wanted, run_detached

_MOST_REQUEST_BYTES = 100_000
_LAST_WORK_S = 30
_POLL_S = 0.3

Send = Callable[[dict[str, Any]], None]


class Host:
    def __init__(self, session: Session, running: AssistantState) -> None:
        self._session, self._running = session, running
        self._settings = settings = load_settings(session.settings)
        store = MeetingStore(vault_of(session), settings.meeting.folder)
        gate = running.gate(Gate(settings.privacy, confirm=lambda _: session.consent))
        meeting = Meeting(store, running.vault_folder, running.id)
        self._assistant = Assistant(meeting, session, MeetingModels(settings, gate))
        self._notices = deque[str](maxlen=3)

    def serve(self, started: Callable[[], None]) -> None:
        listener, running = listen(0), self._running
        running.port, running.token = listener.getsockname()[1], secrets.token_urlsafe(32)
        running.save()
        started()
        with listening(self._notice):
            _in_thread(self._accept, listener)
            _in_thread(self._warm_model)
            _in_thread(self._noting_failure, self._assistant.warm_search)
            _in_thread(self._take_notes)
            while describe(self._session)["recording"]:
                time.sleep(_POLL_S)
            self._assistant.close(_LAST_WORK_S)

    def _warm_model(self) -> None:
        try:
            self._assistant.warm_model()
        except EchoNotesError as error:
            notify_if_wanted(self._settings.live, f"{error} The recording goes on.")

    def _take_notes(self) -> None:
        while interval_s := self._settings.meeting.summary_interval_s:
            time.sleep(interval_s)
            self._noting_failure(self._assistant.running_summary.catch_up)

    def _noting_failure(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            self._notice(Progress(str(explain(error))))

    def _notice(self, progress: Progress) -> None:
        if progress.done is None and progress.text not in self._notices:
            self._notices.append(progress.text)

    def _accept(self, listener: socket.socket) -> None:
        while True:
            _in_thread(self._converse, listener.accept()[0])

    def _converse(self, connection: socket.socket) -> None:
        def send(event: dict[str, Any]) -> None:
            with suppress(OSError):  # the answer is finished for the chat all the same
                connection.sendall(orjson.dumps(event) + b"\n")

        connection.settimeout(10)
        with connection, connection.makefile("rb") as lines:
            try:
                token, request = lines.readline(100).strip(), lines.readline(_MOST_REQUEST_BYTES)
                if secrets.compare_digest(token, self._running.token.encode()):
                    send({"result": self._do(orjson.loads(request), send)})
            except Exception as cause:
                error = explain(cause)
                send({"error": str(error), "exit_status": error.exit_status})

    def _do(self, request: dict[str, Any], send: Send) -> dict[str, Any]:
        assistant = self._assistant
        match request:
            case {"do": "ask", "intent": intent, "question": question}:
                reply = assistant.ask(
                    intent,
                    question,
                    lambda piece: send({"piece": piece}),
                    lambda quotes: send(
                        {"quotes": [own.model_dump(mode="json") for own in quotes]}
                    ),
                )
                return reply.model_dump(mode="json")
            case {"do": "research", "question": question}:
                assistant.background.research(question)
            case {"do": "describe", "picture": picture}:
                assistant.background.describe(picture)
            case {"do": "name", "speaker": speaker, "name": name}:
                assistant.name(speaker, name)
        status = assistant.status()
        notices = [text for text in list(self._notices) if text != status["assistant_error"]]
        return status | {"notices": notices}


def _in_thread(work: Callable[..., None], *arguments: object) -> None:
    Thread(target=work, args=arguments, daemon=True).start()


def main(reply: Callable[[], None], name: str) -> None:
    session = Session.read(name)
    if session and (running := AssistantState.read(session.meeting or "")):
        with suppress(Timeout), running.owner.acquire(timeout=1):
            Host(session, running).serve(started=reply)


if __name__ == "__main__":
    run_detached(main)
