"""Starts and stops a dictation, or takes one from a file. A stop imports nothing heavy."""

import time
from datetime import datetime
from pathlib import Path

from echo_notes.core.errors import EchoNotesError, UsageError, about
from echo_notes.core.locks import lock
from echo_notes.core.progress import report, step, warn
from echo_notes.core.settings import Overrides, Settings
from echo_notes.core.settings.features import MAX_DICTATION_S
from echo_notes.recording.dictation.entry import DictationResult
from echo_notes.recording.process import (
    Command,
    ProcessState,
    StartRequest,
    run_capture,
    wait_while,
)

_POLL_S = 0.02


class Dictation(ProcessState):
    """What the home folder knows of a dictation until its note is written."""

    PARENT, FILE = "dictations", "dictation.json"
    IF_DAMAGED = "Give the audio beside it to `echo-notes dictate --source`, and remove its folder."

    name: str
    vault: str
    started_at: str
    settings: Overrides = {}
    agreed: list[str] = []
    """The purposes to whose uploads the user has agreed."""
    pid: int = 0
    result: DictationResult = DictationResult(state="recording")

    @property
    def folder(self) -> Path:
        return self.folder_of(self.name)

    @property
    def audio(self) -> Path:
        """The audio file, kept until the vault has the note. With no owner, it needs recovery."""
        started_at = datetime.fromisoformat(self.started_at)
        return self.folder / f"Dictation {started_at:%Y%m%d%H%M%S}.webm"

    @property
    def is_recording(self) -> bool:
        return self.result.state == "recording" and self.is_alive

    def show(self, result: DictationResult) -> None:
        self.result = result
        self.save()


def toggle(request: StartRequest) -> DictationResult:
    """Start, and return once it records. Or stop the one that runs, and wait for its note."""
    with lock("dictation-control"):
        if not (running := _recording()):
            return _start(request)
        _end(running, "stop")
    return _result(running)


def cancel() -> DictationResult:
    with lock("dictation-control"):
        if not (running := _recording()):
            return DictationResult(state="idle")
        _end(running, "cancel")
    return _result(running)


def status() -> DictationResult:
    """The state of the running dictation, or else of the last."""
    if not (latest := _recording() or next(reversed(Dictation.read_all()), None)):
        return DictationResult(state="idle")
    return latest.result if latest.is_alive else _result(latest)


def from_file(source: Path, request: StartRequest) -> DictationResult:
    from echo_notes.audio.decode import Decoding, probe
    from echo_notes.recording.dictation.pipeline import DictationPipeline

    vault, settings, _ = request.open(source.expanduser(), Path())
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
    pipeline = DictationPipeline(
        vault, settings, _agreed(settings, request.consent), datetime.now()
    )
    with step("Writing the note"):
        result = pipeline.write(decoding, lambda: file)
    result = pipeline.improve(result)
    if decoding.damage:
        result.warnings.append(f"{source}: {decoding.damage}")
        warn(result.warnings[-1])
    return result


def _start(request: StartRequest) -> DictationResult:
    vault, settings, overrides = request.open(Path())
    dictation = Dictation(
        name=str(time.time_ns()),
        vault=vault.id,
        started_at=datetime.now().astimezone().isoformat(timespec="seconds"),
        settings=overrides,
        agreed=_agreed(settings, request.consent),
    )
    vault.register()
    unowned = [earlier for earlier in Dictation.read_all() if not earlier.is_alive]
    try:
        dictation.start_capture("dictate", dictation.audio)
    finally:
        for earlier in unowned:
            _recover_or_remove(earlier)
    return dictation.result


def _recover_or_remove(earlier: Dictation) -> None:
    if not earlier.audio.exists():
        return earlier.remove()
    try:
        run_capture("recover-dictation", earlier.name)
        report(f"The interrupted dictation of {earlier.started_at} is being written.")
    except EchoNotesError as error:
        warn(f"{earlier.audio} could not be recovered. {error}")


def _agreed(settings: Settings, consent: bool) -> list[str]:
    """Ask consent for each upload, and return the agreed purposes. Chat may be refused."""
    from echo_notes.models.gate import Gate, WithheldError
    from echo_notes.models.providers.endpoint import Endpoint

    gate, agreed = Gate.asking(settings.privacy, consent), []
    for purpose in "transcription", "chat":
        section = settings.section(purpose)
        if not section.row.is_embedded:
            endpoint = Endpoint(purpose, section.provider, section.model, section.base_url)
            try:
                gate.admit(endpoint, "the dictation", lambda: False)
                agreed.append(purpose)
            except WithheldError:
                if purpose != "chat":
                    raise
    return agreed


def _recording() -> Dictation | None:
    return next((dictation for dictation in Dictation.read_all() if dictation.is_recording), None)


def _end(running: Dictation, command: Command) -> None:
    """Tell the process, and wait until the microphone is free for a new dictation."""
    running.send(command)
    wait_while(lambda: running.reread().is_recording, poll_s=_POLL_S)


def _result(dictation: Dictation) -> DictationResult:
    while True:
        was_alive, dictation = dictation.is_alive, dictation.reread()
        if dictation.result.state not in ("recording", "finishing"):
            return dictation.result
        if not was_alive:
            error = "The dictation was cut short. Its audio is kept, and the next one writes it."
            return DictationResult(state="failed", error=error)
        time.sleep(_POLL_S)
