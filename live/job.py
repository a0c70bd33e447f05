"""A session from its first sample to its flow run."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.locks import lock
from echo_notes.core.outcome import Outcome
from echo_notes.core.settings.loading import load_settings
from echo_notes.core.system import notify
from echo_notes.engine.launch import Launcher
from echo_notes.recording.capture.control import STOP, vault_of
from echo_notes.recording.capture.file_tracking import follow_renames
from echo_notes.recording.capture.finalise import close_recording
from echo_notes.recording.capture.session import MICROPHONE_LOCK, Session, Status
from live.capture import Capture
from live.devices import Devices
from live.playback import Playback

_RUN_PARAMETERS = {"vault", "settings", "consent"}


def record(session: Session, started: Callable[[], None]) -> None:
    settings, vault = load_settings(session.settings).live, vault_of(session)
    with lock(MICROPHONE_LOCK).acquire(timeout=5):
        names = settings.inputs
        source = Playback(session.source, session.sides) if session.source else Devices(names)
        capture = Capture(session, vault, settings, source)
        capture.obey_signals()
        capture.record(started)
    capture.await_last_words()
    with _reporting(session):
        close_recording(session, vault)


def recover(session: Session) -> None:
    signal.signal(STOP, lambda *_: None)  # as after a recording, `stop` only waits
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
        session.unfinished.unlink(missing_ok=True)
        _conclude(session, Outcome.model_validate(own | fields))


@contextmanager
def _reporting(session: Session) -> Iterator[None]:
    try:
        yield
    except Exception as cause:
        error = explain(cause)
        if isinstance(cause, EchoNotesError | FileNotFoundError) and not session.recording_id:
            session.unfinished.unlink(missing_ok=True)  # without audio, no later try can do better
        _conclude(session, Outcome(source=session.audio, error=str(error), exit_status=1))
        raise


def _conclude(session: Session, outcome: Outcome) -> None:
    _show(session, state="failed" if outcome.error else "done", outcome=outcome)
    if load_settings(session.settings).live.notify:
        notify(outcome.error or f"Finished {outcome.transcript}")


def _show(session: Session, **changes: object) -> None:
    with suppress(EchoNotesError, OSError):
        status = session.status() or Status(pid=0)
        quiet = {"pid": os.getpid(), "level_db": None, "system_level_db": None}
        ended = {} if status.recogniser == "failed" else {"recogniser": "finished"}
        session.show(status.model_copy(update=quiet | {"guesses": {}} | ended | changes))
