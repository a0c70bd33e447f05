"""Starts, steers and recovers the capture process."""

import posixpath
import secrets
import time
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.locks import lock
from echo_notes.core.outcome import Outcome
from echo_notes.core.progress import ask, report, step, warn
from echo_notes.core.settings import Overrides, Settings
from echo_notes.core.settings.loading import load_settings, merge
from echo_notes.core.strings import clock
from echo_notes.engine.failures import read_failures
from echo_notes.models.gate import Gate, WithheldError
from echo_notes.models.providers.endpoint import open_endpoint
from echo_notes.recording.capture.session import Session, recording_now
from echo_notes.recording.process import (
    StartRequest,
    run_capture,
    wait_while,
)
from echo_notes.speech.model_choice import is_ready
from echo_notes.vault.folder import Vault, as_text, registered_vault
from echo_notes.vault.privacy import is_any_private
from echo_notes.vault.recording import Recording, import_folder

_CONNECT_WAIT_S = 3
_REPLY_WAIT_S = 10
_KILLED = (
    "The recording's process was ended from outside, perhaps for lack of memory or by a restart. "
    "What was recorded is kept. Process it to finish its transcript."
)


def start(
    note: Path | None, source: Path | None, request: StartRequest, meeting: str | None = None
) -> Session:
    """Start recording. Returns once audio reaches the file, and the transcript and links exist."""
    opened, settings, overrides = request.open(note.expanduser() if note else Path())
    inside = _note_path(opened, note) if note else None
    with lock("capture-control"):
        if running := recording_now():
            raise EchoNotesError(
                f"Already recording {running.audio}. Run `echo-notes live stop` first."
            )
        if source and not source.is_file():
            raise UsageError(f"{source}: No such file. Give --source an audio or video file.")
        if not settings.live.row.is_embedded:
            overrides = _admitted(opened, settings, overrides, inside, request.consent)
            settings = load_settings(overrides)
        if settings.privacy.confirm_uploads and not request.consent:
            overrides = merge(overrides, _agreed_for_later(settings))
        if settings.live.row.is_embedded and not is_ready(settings.live.model):
            report("The speech model is being prepared, so the first text will be late.")
        opened.register()
        session = new_session(opened, settings, inside, source)
        session.settings, session.consent, session.meeting = overrides, request.consent, meeting
        for old in Session.read_all():
            if not (old.unfinished.exists() or old.journal.exists() or old.is_alive):
                old.remove()
        if notice := session.start_capture("record", session.unfinished).get("notice"):
            warn(notice)
            session = session.reread()
    if not settings.live.row.is_embedded:
        # A refused key is worth knowing now, though the recording goes on either way.
        wait_while(lambda: (s := session.status()) and s.recogniser == "starting", _CONNECT_WAIT_S)
    return session


def _admitted(
    vault: Vault, settings: Settings, overrides: Overrides, note: str | None, consent: bool
) -> Overrides:
    """Ask consent to stream. Without it, a private note's recording is recognised locally."""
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


def _agreed_for_later(settings: Settings) -> Overrides:
    """Ask now about what the job will send, since nobody can be asked once it runs."""
    analysis, memory = settings.analysis, settings.memory
    used = {
        "analysis": analysis.enabled,
        "memory": memory.enabled and memory.has_model,
        "embedding": True,
    }
    sections = {purpose: settings.section(purpose) for purpose, is_used in used.items() if is_used}
    remote = {purpose: own for purpose, own in sections.items() if not own.row.is_embedded}
    if not remote:
        return {}
    targets = ", ".join(
        dict.fromkeys(f"{own.provider} ({own.model}) at {own.base_url}" for own in remote.values())
    )
    if ask(f"When the recording ends, send its transcript to {targets}?"):
        return {"privacy": {"confirm_uploads": False}}
    if "analysis" in remote:
        report("Nothing will be sent, so its minutes will hold highlights only.")
    builtin = {"provider": "builtin", "model": "", "base_url": ""}
    return dict.fromkeys(remote.keys() - {"embedding"}, builtin)


def set_paused(paused: bool) -> Session:
    session, before = _running(), "recording" if paused else "paused"
    session.send("pause" if paused else "record")
    if not wait_while(lambda: (now := session.status()) and now.state == before, _REPLY_WAIT_S):
        raise EchoNotesError("The capture process does not answer. See `echo-notes live status`.")
    return session


def end() -> Session:
    """Stop recording. The job goes on by itself."""
    with lock("capture-control"):
        finishing = [session for session in Session.read_all() if session.is_alive]
        session = recording_now() or (finishing[-1] if finishing else _running())
        session.send("stop")
    return session


def stop() -> Outcome:
    """Stop, and wait for the job."""
    session = end()
    with step("Finishing the transcript and the minutes"):
        wait_while(lambda: session.is_alive)
    if (now := session.status()) and now.outcome:
        return now.outcome
    error = "The job was cut short; the recording is kept. The next command finishes it."
    return Outcome(source=session.audio, error=error, exit_status=1)


def latest() -> Session | None:
    """The running recording, or else the last one."""
    return recording_now() or next(reversed(Session.read_all()), None)


def describe(session: Session | None) -> dict[str, Any]:
    """What `live status` shows."""
    if not session or not (now := session.status()):
        return {"state": "idle", "recording": False}
    shown = now.model_dump(mode="json", exclude={"version", "guesses"})
    if now.state not in ("done", "failed") and not session.is_alive:
        outcome = Outcome(source=session.audio, error=_KILLED, exit_status=1)
        shown |= {"state": "failed", "outcome": outcome.model_dump()}
    elif now.state == "failed" and (failure := read_failures(session.vault).get(session.audio)):
        retried = {"error": failure.error, "exit_status": int(bool(failure.error))}
        shown |= {
            "state": "failed" if failure.error else "done",
            "outcome": (shown["outcome"] or {}) | retried,
        }
    names = {"audio", "transcript", "note", "provider", "model"}
    is_open = shown["state"] in ("recording", "paused")
    return shown | {"recording": is_open} | session.reread().model_dump(include=names)


def devices() -> list[dict[str, Any]]:
    return list(run_capture("devices")["devices"])


def chosen_inputs() -> list[str]:
    return list(run_capture("inputs")["inputs"])


def try_live_key() -> None:
    run_capture("connect")


def recover() -> None:
    """Close the audio of recordings whose process died, and have their jobs finished."""
    for session in filter(_is_orphaned, Session.read_all()):
        with lock("capture-control"):
            if not _is_orphaned(session):
                continue
            try:
                length = clock(run_capture("recover", session.name)["duration_s"])
                report(f"Recovered {session.audio} ({length}). Its job finishes in the background.")
            except EchoNotesError as error:
                report(f"The interrupted recording could not be recovered: {error}")


def vault_of(session: Session) -> Vault:
    return registered_vault(session.vault, load_settings(session.settings))


def _is_orphaned(session: Session) -> bool:
    return session.unfinished.exists() and not session.is_alive


def _running() -> Session:
    if session := recording_now():
        return session
    raise EchoNotesError("Nothing is being recorded. Begin with `echo-notes live start`.")


def new_session(vault: Vault, settings: Settings, note: str | None, source: Path | None) -> Session:
    now, live = datetime.now().astimezone(), settings.live
    for number in count(1):
        name = f"Recording {now:%Y%m%d%H%M%S}{f' {number}' if number > 1 else ''}.webm"
        recording = Recording(vault, posixpath.join(import_folder(vault), name), "", 0, 0)
        if not (recording.file.exists() or vault.path(recording.transcript_paths()[0]).exists()):
            break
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
    """Resolve a note's name, or a path from the current folder or the vault. It may be new."""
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
