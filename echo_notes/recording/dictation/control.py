"""Starts and stops a dictation, or takes one from a file. A stop imports nothing heavy."""

import os
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from echo_notes.core.errors import EchoNotesError, UsageError, about
from echo_notes.core.locks import is_held, lock
from echo_notes.core.progress import report, step, warn
from echo_notes.core.settings import Overrides, Settings
from echo_notes.core.settings.features import MAX_DICTATION_S
from echo_notes.recording.dictation.entry import Dictated
from echo_notes.recording.dictation.session import Dictation, dictations, read_dictation

if TYPE_CHECKING:
    from echo_notes.vault.folder import Vault

STOP, CANCEL = signal.SIGTERM, signal.SIGUSR1
_POLL_S = 0.02


class Request(NamedTuple):
    vault: Path | None = None
    blocks: Sequence[str] = ()
    consent: bool = False
    overrides: Overrides = {}


def toggle(request: Request) -> Dictated:
    """Start, and return once it records. Or stop the one that runs, and wait for its note."""
    with lock("dictation-control"):
        if not (running := _recording()):
            return _start(request)
        _end(running, STOP)
    return _result(running)


def cancel() -> Dictated:
    with lock("dictation-control"):
        if not (running := _recording()):
            return Dictated(state="idle")
        _end(running, CANCEL)
    return _result(running)


def status() -> Dictated:
    """Of the running dictation, or else of the last."""
    if not (latest := _recording() or next(reversed(dictations()), None)):
        return Dictated(state="idle")
    return latest.result if is_held(latest.owner) else _result(latest)


def from_file(source: Path, request: Request) -> Dictated:
    from echo_notes.audio.decode import Decoding, probe
    from echo_notes.recording.dictation.pipeline import Scribe

    vault, settings, _ = _opened(request, source.expanduser())
    is_in_vault = not source.exists() and not source.is_absolute()
    file = vault.root / source if is_in_vault else source.expanduser()
    if not file.is_file():
        raise UsageError(f"{source}: No such file. Give --source an audio or video file.")
    with about(source):
        decoding = Decoding(probe(file))
    if (decoding.media.duration_s or 0) > MAX_DICTATION_S:
        raise UsageError(
            f"{source}: Longer than the limit of {MAX_DICTATION_S // 60} minutes for a dictation. "
            "Use `echo-notes process`."
        )
    scribe = Scribe(vault, settings, _agreed(settings, request.consent), datetime.now())
    with step("Writing the note"):
        result = scribe.write(decoding, lambda: file)
    if decoding.damage:
        result.warnings.append(f"{source}: {decoding.damage}")
        warn(result.warnings[-1])
    return result


def _start(request: Request) -> Dictated:
    from echo_notes.recording.capture.control import ask_process

    vault, settings, overrides = _opened(request, Path())
    dictation = Dictation(
        name=str(time.time_ns()),
        vault=vault.id,
        started_at=datetime.now().astimezone().isoformat(timespec="seconds"),
        settings=overrides,
        agreed=_agreed(settings, request.consent),
    )
    vault.register()
    unowned = [earlier for earlier in dictations() if not is_held(earlier.owner)]
    dictation.show(Dictated(state="recording"))
    try:
        ask_process("dictate", dictation.name)
    except EchoNotesError:
        if not dictation.audio.exists():
            dictation.remove()
        raise
    finally:
        for earlier in unowned:
            _settle(earlier)
    return dictation.result


def _settle(earlier: Dictation) -> None:
    from echo_notes.recording.capture.control import ask_process

    if not earlier.audio.exists():
        return earlier.remove()
    try:
        ask_process("recover-dictation", earlier.name)
        report(f"The interrupted dictation of {earlier.started_at} is being written.")
    except EchoNotesError as error:
        warn(f"{earlier.audio} could not be recovered. {error}")


def _opened(request: Request, near: Path) -> "tuple[Vault, Settings, Overrides]":
    from echo_notes.core.settings.loading import environment_overrides, load_settings, merge
    from echo_notes.engine.saved_blocks import block_overrides
    from echo_notes.vault.folder import find_vault

    given = merge(block_overrides(request.blocks), environment_overrides())
    settings = load_settings(overrides := merge(given, request.overrides))
    return find_vault(request.vault, [near, Path()], settings), settings, overrides


def _agreed(settings: Settings, consent: bool) -> list[str]:
    """Asked before the first word. Without the chat model there is still a note."""
    from echo_notes.models.gate import Gate, WithheldError
    from echo_notes.models.providers.endpoint import Endpoint

    gate, agreed = Gate.asking(settings.privacy, consent), []
    for purpose in "transcription", "chat":
        section = settings.section(purpose)
        if not section.row.is_embedded:
            endpoint = Endpoint(purpose, section.provider, section.model, section.base_url)
            with suppress(*[WithheldError] * (purpose == "chat")):
                gate.admit(endpoint, "the dictation", lambda: False)
                agreed.append(purpose)
    return agreed


def _recording() -> Dictation | None:
    return next((dictation for dictation in dictations() if dictation.is_recording), None)


def _end(running: Dictation, number: int) -> None:
    """Returns when the microphone is free, so that the next press starts a new dictation."""
    with suppress(ProcessLookupError):
        os.kill(running.pid, number)
    while (now := read_dictation(running.name)) and now.is_recording:
        time.sleep(_POLL_S)


def _result(dictation: Dictation) -> Dictated:
    while True:
        is_owned = is_held(dictation.owner)
        dictation = read_dictation(dictation.name) or dictation
        if dictation.result.state not in ("recording", "finishing"):
            return dictation.result
        if not is_owned:
            error = "The dictation was cut short. Its audio is kept, and the next one writes it."
            return Dictated(state="failed", error=error)
        time.sleep(_POLL_S)
