"""Starts, steers and recovers the capture process. Commands reach it by signal."""

import os
import posixpath
import secrets
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import orjson

from echo_notes.core.errors import EchoNotesError, UsageError, relayed_error
from echo_notes.core.home import home_folder
from echo_notes.core.locks import is_held, lock
from echo_notes.core.outcome import Outcome
from echo_notes.core.progress import report, step
from echo_notes.core.settings import Overrides, Settings
from echo_notes.core.settings.loading import environment_overrides, load_settings, merge
from echo_notes.core.strings import clock
from echo_notes.core.system import start_detached
from echo_notes.engine.saved_blocks import block_overrides
from echo_notes.engine.state import inherited_environment
from echo_notes.models.gate import Gate, WithheldError
from echo_notes.models.providers.endpoint import open_endpoint
from echo_notes.recording.capture.session import Session, recording_now, sessions
from echo_notes.speech.models import is_ready
from echo_notes.vault.folder import Vault, as_text, find_vault, registered_vault
from echo_notes.vault.privacy import is_any_private
from echo_notes.vault.recording import Recording, import_folder

PAUSE, RESUME, STOP = signal.SIGUSR1, signal.SIGUSR2, signal.SIGTERM
_POLL_S = 0.1
_CONNECT_WAIT_S = 3
_REPLY_WAIT_S = 10


def start(
    note: Path | None,
    source: Path | None,
    vault: Path | None,
    blocks: Sequence[str],
    consent: bool,
    overrides: Overrides | None = None,
    meeting: str | None = None,
) -> Session:
    """Returns once audio is reaching the file, and the transcript and the links exist."""
    overrides = merge(merge(block_overrides(blocks), environment_overrides()), overrides or {})
    settings = load_settings(overrides)
    opened = find_vault(vault, [note.expanduser() if note else Path()], settings)
    inside = _note_path(opened, note) if note else None
    with lock("capture-control"):
        if running := recording_now():
            raise EchoNotesError(
                f"Already recording {running.audio}. Run `echo-notes live stop` first."
            )
        if source and not source.is_file():
            raise UsageError(f"{source}: No such file. Give --source an audio or video file.")
        if not settings.live.row.is_embedded:
            overrides = _admitted(opened, settings, overrides, inside, consent)
            settings = load_settings(overrides)
        if settings.live.row.is_embedded and not is_ready(settings.live.model):
            report("The speech model is being prepared, so the first text will be late.")
        opened.register()
        session = new_session(opened, settings, inside, source)
        session.settings, session.consent, session.meeting = overrides, consent, meeting
        _tidy()
        session.save()
        try:
            ask_process("record", session.name)
        except EchoNotesError:
            if not session.unfinished.exists():
                session.remove()
            raise
    # A refused key is worth knowing now, though the recording goes on either way.
    deadline = time.monotonic() + _CONNECT_WAIT_S * (not settings.live.row.is_embedded)
    while (now := session.status()) and now.recogniser == "starting":
        if time.monotonic() > deadline:
            break
        time.sleep(_POLL_S)
    return session


def _admitted(
    vault: Vault, settings: Settings, overrides: Overrides, note: str | None, consent: bool
) -> Overrides:
    """Without a yes, what is recorded for a private note is recognised on this machine."""
    is_private = bool(note and is_any_private(vault, note))
    what = f"the recording for {note}" if is_private else "all that is recorded"
    try:
        gate = Gate.asking(settings.privacy, consent)
        gate.admit(open_endpoint("live", settings.live), what, lambda: is_private)
    except WithheldError:
        if not is_private:
            raise
        report(f"{note} is private, so its recording is recognised on this machine.")
        return merge(overrides, {"live": {"provider": "local", "model": "", "base_url": ""}})
    return overrides


def set_paused(paused: bool) -> Session:
    session = _running()
    _signal(session, PAUSE if paused else RESUME)
    deadline = time.monotonic() + _REPLY_WAIT_S
    while (now := session.status()) and now.state == ("recording" if paused else "paused"):
        if time.monotonic() > deadline:
            raise EchoNotesError(
                "The capture process does not answer. See `echo-notes live status`."
            )
        time.sleep(_POLL_S)
    return session


def end() -> Session:
    """Stop recording. The job goes on by itself."""
    with lock("capture-control"):
        finishing = [session for session in sessions() if is_held(session.owner)]
        session = recording_now() or (finishing[-1] if finishing else _running())
        if not session.recording_id:
            _signal(session, STOP)
    return session


def stop() -> Outcome:
    """Stop, and wait for the job."""
    session = end()
    with step("Finishing the transcript and the minutes"):
        while is_held(session.owner):
            time.sleep(_POLL_S)
    if (now := session.status()) and now.outcome:
        return now.outcome
    error = "The job was cut short; the recording is kept. The next command finishes it."
    return Outcome(source=session.audio, error=error, exit_status=1)


def latest() -> Session | None:
    """The running recording, or else the last one."""
    return recording_now() or next(reversed(sessions()), None)


def describe(session: Session | None) -> dict[str, Any]:
    """What `live status` shows."""
    if not session or not (now := session.status()):
        return {"state": "idle", "recording": False}
    session = next((fresh for fresh in sessions() if fresh.name == session.name), session)
    shown = now.model_dump(mode="json", exclude={"version", "guesses"})
    if now.state not in ("done", "failed") and not is_held(session.owner):
        shown["state"] = "failed"
    names = {"audio", "transcript", "note", "provider", "model"}
    is_open = shown["state"] in ("recording", "paused")
    return shown | {"recording": is_open} | session.model_dump(include=names)


def devices() -> list[dict[str, Any]]:
    return list(ask_process("devices")["devices"])


def chosen_inputs() -> list[str]:
    return list(ask_process("inputs")["inputs"])


def try_live_key() -> None:
    ask_process("connect")


def recover() -> None:
    """Close the audio of recordings whose process died, and have their jobs finished."""
    for session in filter(_is_orphaned, sessions()):
        with lock("capture-control"):
            if not _is_orphaned(session):
                continue
            try:
                length = clock(ask_process("recover", session.name)["duration_s"])
                report(f"Recovered {session.audio} ({length}). Its job finishes in the background.")
            except EchoNotesError as error:
                report(f"The interrupted recording could not be recovered: {error}")


def vault_of(session: Session) -> Vault:
    return registered_vault(session.vault, load_settings(session.settings))


def _is_orphaned(session: Session) -> bool:
    return session.unfinished.exists() and not is_held(session.owner)


def _running() -> Session:
    if session := recording_now():
        return session
    raise EchoNotesError("Nothing is being recorded. Begin with `echo-notes live start`.")


def _signal(session: Session, number: int) -> None:
    # Its owner holds the lock, so the process id has not passed to another program.
    if (now := session.status()) and is_held(session.owner):
        with suppress(ProcessLookupError):
            os.kill(now.pid, number)


def ask_process(*arguments: str) -> dict[str, Any]:
    """Start the capture process and read its one reply. It may go on after that."""
    log = home_folder("live") / "capture.log"
    with log.open("ab" if log.exists() and log.stat().st_size < 10**6 else "wb") as errors:
        environment = inherited_environment() | {"OPENBLAS_NUM_THREADS": "1"}
        process = start_detached(
            "live", arguments, environment, log.parent, errors, subprocess.PIPE
        )
    assert process.stdout
    with process.stdout:
        line = process.stdout.readline()
    if not line:
        raise EchoNotesError(f"The capture process ended at once. See {log}.")
    reply: dict[str, Any] = orjson.loads(line)
    if "error" in reply:
        process.wait()
        raise relayed_error(reply["error"], reply["exit_status"])
    return reply


def new_session(vault: Vault, settings: Settings, note: str | None, source: Path | None) -> Session:
    now, live = datetime.now().astimezone(), settings.live
    names = (f"Recording {now:%Y%m%d%H%M%S}{f' {n}' * (n > 1)}.webm" for n in count(1))
    free = (
        recording
        for name in names
        for recording in [Recording(vault, posixpath.join(import_folder(vault), name), "", 0, 0)]
        if not recording.file.exists() and not vault.path(recording.transcript_paths()[0]).exists()
    )
    recording = next(free)
    return Session(
        name=str(time.time_ns()),
        vault=vault.id,
        audio=recording.path,
        transcript=recording.transcript_paths()[0],
        note=note,
        source=source and as_text(str(source.absolute())),
        provider=live.provider,
        model=live.model_name,
        language=settings.live_language,
        script=settings.transcription.chinese_script,
        sides=len(live.inputs),
        recorded_at=now.isoformat(timespec="seconds"),
        placeholder=secrets.token_hex(32),
    )


def _note_path(vault: Vault, note: Path) -> str:
    """A path from the current folder or the vault's root, or a note's name. It may be new."""
    given = note.expanduser()
    path = given if given.suffix.lower() == ".md" else Path(f"{given}.md")
    if (given.is_file() and path != given) or ".transcript." in path.name:
        raise UsageError(
            f"{note}: Not a note. Name a Markdown note; a file to play takes --source."
        )
    if not path.exists() and not path.is_absolute():
        namesakes = vault.named(str(path))
        path = vault.path(namesakes[0]) if len(namesakes) == 1 else vault.root / path
    if not (inside := vault.relative(path)):
        raise UsageError(f"{note}: Outside the vault {vault.root}. Add `--vault FOLDER`.")
    return inside


def _tidy() -> None:
    for session in sessions():
        if not (session.unfinished.exists() or session.journal.exists() or is_held(session.owner)):
            session.remove()
