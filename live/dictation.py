"""A dictation from its first sample to its note. No flow runs, since its user is waiting."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import chain
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING

from echo_notes.audio.decode import Decoding, Samples, in_blocks, probe
from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.files import delete_file
from echo_notes.core.home import home_folder
from echo_notes.core.settings import Settings
from echo_notes.core.settings.features import MAX_DICTATION_S
from echo_notes.core.settings.loading import load_settings
from echo_notes.core.strings import clock
from echo_notes.core.system import STOP_SIGNALS
from echo_notes.engine.spawn import HUGE_PAGES
from echo_notes.recording.capture.webm import make_seekable
from echo_notes.recording.dictation.control import Dictation
from echo_notes.recording.dictation.entry import DictationResult
from echo_notes.recording.process import notify_if_wanted
from echo_notes.vault.folder import registered_vault
from live.child import Child
from live.indicator import Indicator
from live.recorder import Recorder
from live.sources import Devices

if TYPE_CHECKING:
    from echo_notes.recording.dictation.pipeline import DictationPipeline

_TICK_S = 0.025
_BLOCK_SAMPLES = 2 * 512
"""Whole frames of the voice detector."""
_IDLE_BLOCKS = 2


class DictationWorker(Child[Samples | None]):
    """Transcribes and writes the note in a child process, where loading cannot stall the audio."""

    def __init__(self, dictation: Dictation) -> None:
        super().__init__(_write_note, dictation)

    def start(self) -> None:
        os.environ.update(HUGE_PAGES | dict(os.environ))  # for the child
        with suppress(OSError):  # `finish` finds that it is not there
            super().start()

    def feed(self, block: Samples | None) -> None:
        if block is not None:
            self.unsent.put(block[:, 0])

    def finish(self) -> DictationResult:
        """Wait for the note. Call it once the audio is whole on disk."""
        if not self.was_started:
            self.start()
        self.unsent.put(None)
        return self.next_result()

    def next_result(self) -> DictationResult:
        """The written note, and after that the same once the embedded model has been over it."""
        try:
            result: DictationResult | str = self.pipe.recv()
        except (EOFError, OSError):
            raise ChildProcessError from None
        if isinstance(result, str):
            raise EchoNotesError(result)
        return result


def pipeline_of(dictation: Dictation) -> "DictationPipeline":
    from echo_notes.recording.dictation.pipeline import DictationPipeline

    settings = load_settings(dictation.settings)
    at = datetime.fromisoformat(dictation.started_at)
    return DictationPipeline(
        registered_vault(dictation.vault, settings), settings, dictation.agreed, at
    )


def _write_note(pipe: Connection, dictation: Dictation) -> None:
    arrived: SimpleQueue[Samples | None] = SimpleQueue()

    def receive() -> None:
        with suppress(EOFError, OSError):
            while True:
                arrived.put(pipe.recv())
        os._exit(0)  # the recording process is gone, and its recovery writes the note

    def blocks() -> Iterator[Samples]:
        while (block := arrived.get()) is not None:
            yield block

    def whole_audio() -> Path:
        for _ in received:
            pass
        make_seekable(dictation.audio)
        return dictation.audio

    Thread(target=receive, daemon=True).start()
    received = blocks()
    try:
        pipeline = pipeline_of(dictation)
        if load_settings(dictation.settings).dictation.preload:
            pipeline.preload()
        # `chain` keeps a failure in the transcriber from closing the stream.
        frames = in_blocks(chain(received), _BLOCK_SAMPLES)
        result = pipeline.write(frames, whole_audio, lambda: arrived.qsize() <= _IDLE_BLOCKS)
        pipe.send(result)
        pipe.send(pipeline.improve(result))
    except Exception as error:
        pipe.send(str(explain(error)))
    os._exit(0)


def run(name: str, is_new: bool, started: Callable[[], None]) -> None:
    dictation = Dictation.read(name)
    assert dictation
    settings = load_settings(dictation.settings)
    with dictation.owner.acquire(timeout=5):
        dictation.pid = os.getpid()
        worker = DictationWorker(dictation)
        try:
            if is_new:
                result = _dictate(dictation, worker, settings, started)
            else:
                result = _recover(dictation, started)
            delete_file(dictation.audio)
        except Exception as error:
            if not dictation.audio.exists():
                raise
            kept = f"The audio is kept in {dictation.audio}, and the next dictation tries again."
            result = DictationResult(state="failed", error=f"{explain(error)} {kept}")
        dictation.show(result)
    for text in *result.warnings, result.error or result.summary():
        notify_if_wanted(settings.live, text)
    if is_new and result.state == "written":
        with suppress(ChildProcessError, EchoNotesError):  # the note stands as it is
            for text in worker.next_result().warnings[len(result.warnings) :]:
                notify_if_wanted(settings.live, text)


def _dictate(
    dictation: Dictation, worker: DictationWorker, settings: Settings, started: Callable[[], None]
) -> DictationResult:
    indicator = Indicator(settings.dictation, on_click=lambda: dictation.send("stop"))
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: dictation.send("stop"))
    recorder = Recorder(Devices(settings.live.inputs[:1]), dictation.audio, 1, worker.feed)
    recorder.tail_blocks = 1  # its user is waiting, and the command that stops takes the rest
    recorder.start()
    dictation.show(DictationResult(state="recording"))
    started()
    if settings.dictation.preload:
        worker.start()
    notify_if_wanted(settings.live, "Dictating. Press the key again to stop.")
    _monitor(recorder, settings, indicator, lambda: dictation.command in ("stop", "cancel"))
    indicator.close()
    with suppress(OSError):  # a full disk must not end the process that holds the audio
        dictation.show(DictationResult(state="finishing"))
    if dictation.command == "cancel":
        worker.kill()
        recorder.spool.close()
        return DictationResult(state="cancelled")
    recorder.spool.drain(lambda: time.sleep(1))
    recorder.spool.close()
    try:
        return worker.finish()
    except ChildProcessError:
        make_seekable(dictation.audio)
        ended = EchoNotesError("The recogniser ended, perhaps for lack of memory.")
        return pipeline_of(dictation).keep(dictation.audio, ended)


def _monitor(
    recorder: Recorder, settings: Settings, indicator: Indicator, is_stopped: Callable[[], bool]
) -> None:
    """Show the time and the warnings until the recording ends."""
    limit_s, warned = settings.dictation.time_limit_s, set[str]()
    while recorder.is_alive():
        elapsed_s = recorder.duration_s
        recorder.stopping = is_stopped() or elapsed_s >= (limit_s or MAX_DICTATION_S)
        indicator.show(
            f"−{clock(max(0, limit_s - elapsed_s))}" if limit_s else clock(int(elapsed_s))
        )
        for warning in set(recorder.warnings(home_folder(), 0)) - warned:
            warned.add(warning)
            notify_if_wanted(settings.live, warning)
        recorder.join(_TICK_S)


def _recover(dictation: Dictation, started: Callable[[], None]) -> DictationResult:
    dictation.show(DictationResult(state="finishing"))
    started()
    if not dictation.audio.stat().st_size:
        return DictationResult(state="empty")
    make_seekable(dictation.audio)
    return pipeline_of(dictation).write(Decoding(probe(dictation.audio)), lambda: dictation.audio)
