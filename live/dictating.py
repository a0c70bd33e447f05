"""A dictation from its first sample to its note. No flow runs, since its user is waiting."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress

from echo_notes.audio.decode import Decoding, probe
from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.home import home_folder
from echo_notes.core.settings import Settings
from echo_notes.core.settings.features import MAX_DICTATION_S
from echo_notes.core.settings.loading import load_settings
from echo_notes.core.strings import clock
from echo_notes.core.system import notify
from echo_notes.recording.capture.webm import make_seekable
from echo_notes.recording.dictation.control import CANCEL, STOP
from echo_notes.recording.dictation.entry import Dictated
from echo_notes.recording.dictation.session import Dictation, read_dictation
from live import guards
from live.devices import Devices
from live.recorder import Recorder
from live.scribing import Scribing, scribe_of
from live.sign import Sign

_TICK_S = 0.025


def run(name: str, is_new: bool, started: Callable[[], None]) -> None:
    dictation = read_dictation(name)
    assert dictation
    settings = load_settings(dictation.settings)
    with dictation.owner.acquire(timeout=5):
        dictation.pid = os.getpid()
        try:
            result = (_dictate if is_new else _recover)(dictation, settings, started)
            dictation.audio.unlink(missing_ok=True)
        except Exception as error:
            if not dictation.audio.exists():
                raise
            kept = f"The audio is kept in {dictation.audio}, and the next dictation tries again."
            result = Dictated(state="failed", error=f"{explain(error)} {kept}")
        dictation.show(result)
    for text in *result.warnings, result.error or result.summary():
        _notify(settings, text)


def _dictate(dictation: Dictation, settings: Settings, started: Callable[[], None]) -> Dictated:
    sign, scribing, received = Sign(settings.dictation), Scribing(dictation), list[int]()
    for number in STOP, CANCEL, signal.SIGINT, signal.SIGHUP:
        signal.signal(number, lambda number, _: received.append(number))
    recorder = Recorder(Devices(settings.live.inputs[:1]), dictation.audio, 1, scribing.hear)
    recorder.tail_blocks = 1  # its user is waiting, and the command that stops takes the rest
    recorder.start()
    dictation.show(Dictated(state="recording"))
    started()
    if settings.dictation.preload:
        scribing.start()
    _notify(settings, "Dictating. Press the key again to stop.")
    _attend(recorder, settings, sign, lambda: bool(received))
    sign.close()
    with suppress(OSError):  # a full disk must not end the process that holds the audio
        dictation.show(Dictated(state="finishing"))
    if CANCEL in received:
        scribing.close()
        return Dictated(state="cancelled")
    while recorder.spool.is_refused:
        time.sleep(1)
        recorder.spool.mend()
    recorder.spool.sync()
    recorder.spool.close()
    try:
        return scribing.finish()
    except ChildProcessError:
        make_seekable(dictation.audio)
        ended = EchoNotesError("The recogniser ended, perhaps for lack of memory.")
        return scribe_of(dictation).keep(dictation.audio, ended)


def _attend(
    recorder: Recorder, settings: Settings, sign: Sign, is_stopped: Callable[[], bool]
) -> None:
    """Returns when the recording has ended."""
    limit_s, told = settings.dictation.time_limit_s, set[str]()
    while recorder.is_alive():
        elapsed_s = recorder.duration_s
        recorder.stopping = is_stopped() or elapsed_s >= (limit_s or MAX_DICTATION_S)
        sign.show(f"−{clock(max(0, limit_s - elapsed_s))}" if limit_s else clock(int(elapsed_s)))
        for warning in set(guards.warnings(recorder, home_folder(), 0)) - told:
            told.add(warning)
            _notify(settings, warning)
        recorder.join(_TICK_S)


def _recover(dictation: Dictation, settings: Settings, started: Callable[[], None]) -> Dictated:
    dictation.show(Dictated(state="finishing"))
    started()
    if not dictation.audio.stat().st_size:
        return Dictated(state="empty")
    make_seekable(dictation.audio)
    return scribe_of(dictation).write(Decoding(probe(dictation.audio)), lambda: dictation.audio)


def _notify(settings: Settings, text: str) -> None:
    if settings.live.notify:
        notify(text)
