"""One recording under way: keeps its transcript, status and warnings up to date."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.settings import LiveSettings
from echo_notes.core.strings import clock
from echo_notes.core.system import notify
from echo_notes.recording.capture.control import PAUSE, RESUME, STOP
from echo_notes.recording.capture.file_tracking import link_both
from echo_notes.recording.capture.live_transcript import Page
from echo_notes.recording.capture.session import Session, State, Status, Step
from echo_notes.recording.capture.webm import CLUSTER_S
from echo_notes.vault.folder import Vault
from live import guards
from live.events import Event, Failed, Guess, Listening
from live.listener import Listener
from live.recorder import Recorder, Source

REFRESH_S = 0.5
_SYNC_S = 5


class Capture:
    def __init__(
        self, session: Session, vault: Vault, settings: LiveSettings, source: Source
    ) -> None:
        self._session, self._vault, self._settings = session, vault, settings
        self._page, self.status = Page(session, vault), Status(pid=os.getpid())
        self._listener = Listener(settings, session.language, session.sides)
        self.recorder = Recorder(
            source, vault.path(session.audio), session.sides, self._listener.hear
        )
        self._guesses: dict[int, str] = {}
        self._troubles: dict[str, str] = {}
        self._saved = session.model_copy(deep=True)
        self._refreshed_at = self._synced_at = 0.0

    def obey_signals(self) -> None:
        recorder = self.recorder
        signal.signal(PAUSE, lambda *_: setattr(recorder, "paused", True))
        signal.signal(RESUME, lambda *_: setattr(recorder, "paused", False))
        for number in STOP, signal.SIGINT, signal.SIGHUP:
            signal.signal(number, lambda *_: setattr(recorder, "stopping", True))

    def record(self, started: Callable[[], None]) -> None:
        """Returns when the audio is whole on disk."""
        session, recorder = self._session, self.recorder
        session.unfinished.touch()
        session.journal.touch()
        recorder.start()
        with self._trying("note"):
            if session.note and not self._vault.path(session.note).exists():
                self._vault.path(session.note).parent.mkdir(parents=True, exist_ok=True)
                self._vault.path(session.note).touch()
        self._refresh()
        with self._trying("note"):
            link_both(session, self._page.recording())
        while recorder.duration_s < 2 * CLUSTER_S and recorder.is_alive():
            time.sleep(0.02)
        self._refresh()
        started()
        self._listener.start()
        self._notify(f"Recording {session.audio}")
        while recorder.is_alive():
            self._attend()
        while recorder.spool.is_refused:  # to leave now would lose what is held in memory
            self._attend()
            recorder.spool.mend()
        recorder.spool.sync()
        self._refresh()
        recorder.spool.close()

    def await_last_words(self) -> None:
        self._listener.end()
        # What a local model has not heard by then, the flow run hears.
        is_loading = self._settings.row.is_embedded and self.status.recogniser == "starting"
        deadline = time.monotonic() + (0 if is_loading else self._settings.timeout_s + 5)
        while not self._listener.has_ended and time.monotonic() < deadline:
            self._attend()
        self._listener.close()
        self._guesses.clear()
        self.status.recogniser = "failed" if self._session.failure else "finished"
        self._refresh()

    def _attend(self) -> None:
        wait_s = self._refreshed_at + REFRESH_S - time.monotonic()
        events = self._listener.events(max(0.01, wait_s))
        for event in events:
            self._take(event)
        is_definite = any(isinstance(event, Step) and event.phrases for event in events)
        if is_definite or time.monotonic() >= self._refreshed_at + REFRESH_S:
            self._refresh()
        if time.monotonic() > self._synced_at + _SYNC_S:
            self._synced_at = time.monotonic()
            self.recorder.spool.sync()

    def _take(self, event: Event) -> None:
        status = self.status
        match event:
            case Step():
                self._page.steps.append(event)
                self._guesses.pop(event.side, None)
                status.confirmed_s = max(status.confirmed_s, round(event.end_s, 1))
            case Guess(side, text):
                self._guesses[side] = text
            case Listening(trace_id):
                self._session.trace_ids += [trace_id] if trace_id else []
                status.recogniser = "failed" if self._session.failure else "listening"
            case Failed(reason) if not self._session.failure:
                self._session.failure = status.recogniser_error = reason
                status.recogniser = "failed"
                self._guesses.clear()

    @property
    def _state(self) -> State:
        if not self.recorder.is_alive():
            return "finishing"
        return "paused" if self.recorder.paused else "recording"

    def _refresh(self) -> None:
        self._refreshed_at = time.monotonic()
        session, status, recorder = self._session, self.status, self.recorder
        session.inode, session.duration_s = recorder.spool.inode, round(recorder.duration_s, 3)
        found = [
            *guards.warnings(recorder, self._vault.root, self._settings.min_free_mb),
            *self._troubles.values(),
            *([f"{session.failure} The recording goes on."] if session.failure else []),
        ]
        for warning in set(found) - set(status.warnings):
            self._notify(warning)
        labels, state = self._page.labels, self._state
        progress = labels["live_recording"].format(elapsed=clock(session.duration_s))
        progress += "" if state == "recording" else labels[f"live_{state}"]
        with self._trying("transcript"):
            guesses = [text for _, text in sorted(self._guesses.items())]
            self._page.show([progress, *(f"⚠ {warning}" for warning in found)], guesses)
        status.state, status.elapsed_s, status.warnings = state, round(session.duration_s, 1), found
        status.guesses = dict(self._guesses)
        status.level_db, status.system_level_db = [*recorder.levels_db, None][:2]
        with suppress(EchoNotesError, OSError):
            if session != self._saved.model_copy(update={"duration_s": session.duration_s}):
                session.save()
                self._saved = session.model_copy(deep=True)
            session.show(status)

    @contextmanager
    def _trying(self, file: str) -> Iterator[None]:
        """No trouble with a note may end the recording."""
        try:
            yield
            self._troubles.pop(file, None)
        except Exception as error:
            self._troubles[file] = f"The {file} cannot be written: {explain(error)}"

    def _notify(self, text: str) -> None:
        if self._settings.notify:
            notify(text)
