"""A dictation's models, in a process of their own, so that loading cannot stall the recording."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import chain
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING

from echo_notes.audio.decode import Samples, in_blocks
from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.settings.loading import load_settings
from echo_notes.engine.spawn import HUGE_PAGES
from echo_notes.recording.capture.webm import make_seekable
from echo_notes.recording.dictation.entry import Dictated
from echo_notes.recording.dictation.session import Dictation
from echo_notes.vault.folder import registered_vault
from live.child import Child

if TYPE_CHECKING:
    from echo_notes.recording.dictation.pipeline import Scribe

_BLOCK_SAMPLES = 2 * 512
"""Whole frames of the voice detector."""
_IDLE_BLOCKS = 2


class Scribing:
    """The recording process's end."""

    def __init__(self, dictation: Dictation) -> None:
        self._child = Child[Samples | None](_scribe, dictation)

    def start(self) -> None:
        os.environ.update(HUGE_PAGES | dict(os.environ))  # for the child
        with suppress(OSError):  # `finish` finds that it is not there
            self._child.start()

    def hear(self, block: Samples | None) -> None:
        if block is not None:
            self._child.unsent.put(block[:, 0])

    def finish(self) -> Dictated:
        """Call it once the audio is whole on disk."""
        if not self._child.was_started:
            self.start()
        self._child.unsent.put(None)
        try:
            result: Dictated | str = self._child.pipe.recv()
        except (EOFError, OSError):
            raise ChildProcessError from None
        if isinstance(result, str):
            raise EchoNotesError(result)
        return result

    def close(self) -> None:
        self._child.kill()


def scribe_of(dictation: Dictation) -> "Scribe":
    from echo_notes.recording.dictation.pipeline import Scribe

    settings = load_settings(dictation.settings)
    at = datetime.fromisoformat(dictation.started_at)
    return Scribe(registered_vault(dictation.vault, settings), settings, dictation.agreed, at)


def _scribe(pipe: Connection, dictation: Dictation) -> None:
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
        for _ in heard:
            pass
        make_seekable(dictation.audio)
        return dictation.audio

    Thread(target=receive, daemon=True).start()
    heard = blocks()
    try:
        scribe = scribe_of(dictation)
        if load_settings(dictation.settings).dictation.preload:
            scribe.preload()
        # `chain` keeps a failure in the hearing from closing the stream.
        frames = in_blocks(chain(heard), _BLOCK_SAMPLES)
        pipe.send(scribe.write(frames, whole_audio, lambda: arrived.qsize() <= _IDLE_BLOCKS))
    except Exception as error:
        pipe.send(str(explain(error)))
    os._exit(0)
