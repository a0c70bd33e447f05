"""Recognises speech on this machine, with Whisper."""

from collections.abc import Iterable, Iterator

from echo_notes.audio.chunks import Chunk, bundled, speech_chunks
from echo_notes.audio.decode import Samples
from echo_notes.core.checkpoints import Checkpoints
from echo_notes.core.settings import TranscriptionSettings
from echo_notes.core.system import core_count
from echo_notes.speech.glossary.matching import Glossary
from echo_notes.speech.languages import WINDOW_S
from echo_notes.speech.recogniser import Recognised


class LocalRecogniser:
    _WINDOWS_A_CHUNK = 4
    _MAX_DEFAULT_WORKERS = 4  # each takes most of a GB; further cores become its threads

    def __init__(self, settings: TranscriptionSettings, glossary: Glossary | None = None) -> None:
        self._settings, self._glossary = settings, glossary
        self.at_once = settings.workers or min(core_count(), self._MAX_DEFAULT_WORKERS)

    def chunks(self, blocks: Iterable[Samples], checkpoints: Checkpoints) -> Iterator[Chunk]:
        workers = checkpoints.first_choice("workers", self.at_once)
        return bundled(speech_chunks(blocks, WINDOW_S), self._WINDOWS_A_CHUNK, workers)

    def recognise(self, chunk: Chunk) -> Recognised:
        # Loaded by the first chunk that needs it: silence and checkpoints need no model.
        from echo_notes.speech.whisper import load_whisper
        from echo_notes.speech.whisper_chunk import transcribe_chunk

        whisper = load_whisper(self._settings.model, self.at_once, self._settings.device)
        whisper.require_language(self._settings.language)
        return transcribe_chunk(whisper, chunk, self._settings.language, self._glossary)
