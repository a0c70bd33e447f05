"""A recording from its first sample to its flow run, with its transcript and status."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Thread, Timer

from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.files import delete_file
from echo_notes.core.locks import lock
from echo_notes.core.outcome import Outcome
from echo_notes.core.settings import LiveSettings
from echo_notes.core.settings.loading import load_settings, merge
from echo_notes.core.strings import clock
from echo_notes.core.system import STOP_SIGNALS
from echo_notes.engine.control import start_engine
from echo_notes.engine.launch import Launcher
from echo_notes.engine.spawn import start_executor_early
from echo_notes.recording.capture.control import vault_of
from echo_notes.recording.capture.file_tracking import follow_renames, link_both
from echo_notes.recording.capture.live_transcript import LiveTranscript, close_recording
from echo_notes.recording.capture.session import MICROPHONE_LOCK, Segment, Session, State, Status
from echo_notes.recording.capture.webm import CLUSTER_S
from echo_notes.recording.process import notify_if_wanted, wait_while
from echo_notes.vault.folder import Vault
from live.inputs import NoSystemAudioError
from live.recogniser import Dropped, Event, Failed, Interim, Listening
from live.recogniser_process import RecogniserProcess
from live.recorder import Recorder, Source
from live.sources import Devices, Playback

REFRESH_S = 0.5
_SYNC_S = 5
_COMMAND_POLL_S = 0.05
_WARM_UP_AFTER_S = 30
_GOES_ON = "The recording goes on. After you stop, a local model writes down what was missed."
_RUN_PARAMETERS = {"vault", "settings", "consent"}


class Capture:
    def __init__(
        self, session: Session, vault: Vault, settings: LiveSettings, source: Source
    ) -> None:
        self._session, self._vault, self._settings = session, vault, settings
        self._page, self.status = LiveTranscript(session, vault), Status(pid=os.getpid())
        self._recogniser = RecogniserProcess(session)
        self.recorder = Recorder(
            source, vault.path(session.audio), session.sides, self._recogniser.feed
        )
        self._guesses: dict[int, str] = {}
        self._write_failures: dict[str, str] = {}
        self._saved = session.model_copy(deep=True)
        self._refreshed_at = self._synced_at = 0.0

    def _obey_commands(self) -> None:
        """In a thread of its own, so that a slow write of the transcript delays no pause."""
        while self.recorder.is_alive():
            with suppress(OSError):
                command = self._session.command
                if command == "stop":
                    self.recorder.stopping = True
                elif command in ("record", "pause"):
                    self.recorder.paused = command == "pause"
            time.sleep(_COMMAND_POLL_S)

    def record(self, started: Callable[[], None]) -> None:
        """Record until stopped, and return when the audio is whole on disk."""
        session, recorder = self._session, self.recorder
        session.unfinished.touch()
        session.journal.touch()
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: setattr(recorder, "stopping", True))
        recorder.start()
        Thread(target=self._obey_commands, daemon=True).start()
        with self._warning_of_failure("note"):
            if session.note and not self._vault.path(session.note).exists():
                self._vault.path(session.note).parent.mkdir(parents=True, exist_ok=True)
                self._vault.path(session.note).touch()
        self._refresh()
        with self._warning_of_failure("note"):
            link_both(session, self._page.recording())
        wait_while(lambda: recorder.duration_s < 2 * CLUSTER_S and recorder.is_alive(), poll_s=0.02)
        self._refresh()
        started()
        self._recogniser.start()
        notify_if_wanted(self._settings, f"Recording {session.audio}")
        warm_up = Timer(_WARM_UP_AFTER_S, _start_engine_quietly)
        warm_up.daemon = True
        warm_up.start()
        while recorder.is_alive():
            self._monitor()
        warm_up.cancel()
        recorder.spool.drain(self._monitor)
        self._refresh()
        recorder.spool.close()

    def await_last_words(self) -> None:
        self._recogniser.end()
        # What a local model has not heard by then, the flow run hears.
        is_loading = self._settings.row.is_embedded and self.status.recogniser == "starting"
        deadline = time.monotonic() + (0 if is_loading else self._settings.timeout_s + 5)
        while not self._recogniser.has_ended and time.monotonic() < deadline:
            self._monitor()
        self._recogniser.kill()
        self._guesses.clear()
        self.status.recogniser = "failed" if self._session.failure else "finished"
        self.status.recogniser_error = self._session.failure
        self._refresh()

    def _monitor(self) -> None:
        wait_s = self._refreshed_at + REFRESH_S - time.monotonic()
        events = self._recogniser.events(max(0.01, wait_s))
        for event in events:
            self._take(event)
        is_definite = any(isinstance(event, Segment) and event.phrases for event in events)
        if is_definite or time.monotonic() >= self._refreshed_at + REFRESH_S:
            self._refresh()
        if time.monotonic() > self._synced_at + _SYNC_S:
            self._synced_at = time.monotonic()
            self.recorder.spool.sync()

    def _take(self, event: Event) -> None:
        status = self.status
        match event:
            case Segment():
                self._page.segments.append(event)
                self._guesses.pop(event.side, None)
                status.confirmed_s = max(status.confirmed_s, round(event.end_s, 1))
            case Interim(side, text):
                self._guesses[side] = text
            case Listening(trace_id):
                self._session.trace_ids += [trace_id] if trace_id else []
                status.recogniser = "failed" if self._session.failure else "listening"
                status.recogniser_error = self._session.failure
            case Dropped(reason):
                status.recogniser_error = f"{reason} Connecting again."
                status.recogniser = "failed" if self._session.failure else "reconnecting"
                self._guesses.clear()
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
            *recorder.warnings(self._vault.root, self._settings.min_free_mb),
            *self._write_failures.values(),
            *([f"{problem} {_GOES_ON}"] if (problem := status.recogniser_error) else []),
        ]
        for warning in set(found) - set(status.warnings):
            notify_if_wanted(self._settings, warning)
        labels, state = self._page.labels, self._state
        progress = labels["live_recording"].format(elapsed=clock(session.duration_s))
        progress += "" if state == "recording" else labels[f"live_{state}"]
        with self._warning_of_failure("transcript"):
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
    def _warning_of_failure(self, file: str) -> Iterator[None]:
        """Turn a failure to write a note into a warning, so that the recording goes on."""
        try:
            yield
            self._write_failures.pop(file, None)
        except Exception as error:
            self._write_failures[file] = f"The {file} cannot be written: {explain(error)}"


def _start_engine_quietly() -> None:
    """Spare the user this wait at the end. If it fails, the run says why."""
    with suppress(EchoNotesError, OSError):
        start_engine()


def record(session: Session, started: Callable[..., None]) -> None:
    settings, vault = load_settings(session.settings).live, vault_of(session)
    with lock(MICROPHONE_LOCK).acquire(timeout=5):
        source, notice = _open_source(session, settings.inputs)
        capture = Capture(session, vault, settings, source)
        capture.record(lambda: started(notice=notice))
    start_executor_early()
    capture.await_last_words()
    with _reporting(session):
        close_recording(session, vault)


def _open_source(session: Session, names: list[str]) -> tuple[Source, str | None]:
    """Without any system audio, the microphone is recorded alone, and the user is told so."""
    if session.source:
        return Playback(session.source, session.sides), None
    try:
        return Devices(names), None
    except NoSystemAudioError as error:
        session.sides = 1
        session.settings = merge(session.settings, {"live": {"system_audio": ""}})
        session.save()
        notice = f"Only the microphone is recorded. {error}"
        notify_if_wanted(load_settings(session.settings).live, notice)
        return Devices(names[:1]), notice


def recover(session: Session) -> None:
    with _reporting(session):
        close_recording(session, vault_of(session))
        _show(session, state="finishing", elapsed_s=session.duration_s, outcome=None)


def finish(session: Session) -> None:
    with _reporting(session), Launcher() as launcher:
        follow_renames(session, vault_of(session))
        own = {"source": session.audio, "note": session.note}
        rest = {"session": session.name} | session.model_dump(include=_RUN_PARAMETERS)
        flow = "finish_meeting" if session.meeting else "finish_live"
        fields = launcher.run(flow, f"finish {session.audio}", own | rest)
        delete_file(session.unfinished)
        _conclude(session, Outcome.model_validate(own | fields))


@contextmanager
def _reporting(session: Session) -> Iterator[None]:
    try:
        yield
    except Exception as cause:
        error = explain(cause)
        if isinstance(cause, EchoNotesError | FileNotFoundError) and not session.recording_id:
            delete_file(session.unfinished)  # without audio, no later try can do better
        _conclude(session, Outcome(source=session.audio, error=str(error), exit_status=1))
        raise


def _conclude(session: Session, outcome: Outcome) -> None:
    _show(session, state="failed" if outcome.error else "done", outcome=outcome)
    text = outcome.error or f"Finished {outcome.transcript}"
    notify_if_wanted(load_settings(session.settings).live, text)


def _show(session: Session, **changes: object) -> None:
    with suppress(EchoNotesError, OSError):
        status = session.status() or Status(pid=0)
        quiet = {"pid": os.getpid(), "level_db": None, "system_level_db": None}
        ended = {} if status.recogniser == "failed" else {"recogniser": "finished"}
        session.show(status.model_copy(update=quiet | {"guesses": {}} | ended | changes))
