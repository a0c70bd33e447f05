"""Turns a dictation's audio into its note. Whatever fails, the words and the audio are kept."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from echo_notes.audio.chunks import Chunk, speech_chunks
from echo_notes.audio.decode import Samples
from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.progress import Progress, listening, warn
from echo_notes.core.settings import Settings, TranscriptionSettings
from echo_notes.core.strings import join_lines
from echo_notes.core.transcript import Phrase
from echo_notes.core.wording import wording
from echo_notes.editing.terms import vault_terms
from echo_notes.models.gate import Gate, WithheldError
from echo_notes.models.providers import http
from echo_notes.models.providers.endpoint import open_endpoint
from echo_notes.models.retry import with_retries
from echo_notes.recording.dictation.builtin.prose import title_of
from echo_notes.recording.dictation.cleanup import by_model, by_rules
from echo_notes.recording.dictation.entry import DictationResult, Entry
from echo_notes.recording.dictation.markers import marked_entries, new_block
from echo_notes.recording.dictation.names import Mention, VaultNames
from echo_notes.recording.dictation.page import DictationNote
from echo_notes.recording.dictation.templates import filled, template
from echo_notes.speech.chinese import text_in_script
from echo_notes.speech.glossary.matching import Glossary
from echo_notes.speech.languages import WINDOW_S
from echo_notes.speech.recogniser import Recognised
from echo_notes.speech.remote import RemoteRecogniser
from echo_notes.vault.blocks import bare_words
from echo_notes.vault.folder import Vault
from echo_notes.vault.importing import copy_into
from echo_notes.vault.recording import Recording

if TYPE_CHECKING:
    from echo_notes.models.llm.client import ChatModel

_CERTAIN_SPEECH_S = 10
_LEAST_WINDOW_S = 10
"""Whisper's work grows with its window, and most dictations are far shorter than 30 s."""
_WARM_UP = "Um, call Bo on Monday, no wait, Friday. 嗯，周一，不对，周五给他打电话。"


class Transcriber:
    """A recogniser that is loaded by `load`, or else by the first speech."""

    def __init__(
        self, settings: TranscriptionSettings, gate: Gate, terms: Callable[[], Iterable[str]]
    ) -> None:
        self._settings, self._gate, self._terms = settings, gate, terms
        self._recognise: Callable[[Chunk], Recognised] | None = None

    def load(self) -> Callable[[Chunk], Recognised]:
        if not self._recognise:
            opened = self._local if self._settings.row.is_embedded else self._remote
            self._recognise = opened(Glossary(self._terms()))
        return self._recognise

    def phrases(self, blocks: Iterable[Samples], is_idle: Callable[[], bool]) -> Iterator[Phrase]:
        """Transcribe the blocks. While `is_idle`, a local model starts early at each pause."""
        ahead: dict[str, Recognised] = {}

        def recognise_ahead(chunk: Chunk) -> None:
            # A longer one could still be under way at the stop, with more speech waiting.
            if self._settings.row.is_embedded and chunk.length_s < _LEAST_WINDOW_S and is_idle():
                ahead[chunk.digest()] = self.load()(chunk)

        length_s = min(WINDOW_S, self._settings.chunk_s or WINDOW_S)
        for chunk in speech_chunks(blocks, length_s, recognise_ahead):
            result = ahead.get(chunk.digest()) or with_retries(partial(self.load(), chunk))
            if all(word.is_mark for word in result.words) and chunk.speech_s > _CERTAIN_SPEECH_S:
                raise EchoNotesError(
                    f"{self._settings.provider} gave no words for speech. Try another model."
                )
            yield from result.phrases

    def _local(self, glossary: Glossary) -> Callable[[Chunk], Recognised]:
        from echo_notes.speech.local import LocalRecogniser

        # One chunk at a time, so it gets all the cores.
        settings = self._settings.model_copy(update={"workers": 1})
        (local := LocalRecogniser(settings, glossary, _LEAST_WINDOW_S)).load()
        return local.recognise

    def _remote(self, glossary: Glossary) -> Callable[[Chunk], Recognised]:
        endpoint = open_endpoint("transcription", self._settings)
        self._gate.admit(endpoint, "the dictation", lambda: False)
        if endpoint.provider.startswith("ollama"):
            with suppress(EchoNotesError):  # the request with the audio says what is wrong
                http.preload(endpoint, self._settings.timeout_s)
        return RemoteRecogniser(self._settings, endpoint, glossary).recognise


class DictationPipeline:
    def __init__(
        self, vault: Vault, settings: Settings, agreed: Collection[str], at: datetime
    ) -> None:
        self._vault, self._settings, self._agreed, self._at = vault, settings, agreed, at
        terms = partial(vault_terms, vault, settings)
        self._transcriber = Transcriber(settings.transcription, self._gate("transcription"), terms)

    def preload(self) -> None:
        """Load all that the note will need. What fails here fails again, and is reported then."""
        with suppress(Exception):
            self._transcriber.load()
        with suppress(Exception):
            self._preload_chat()
        with suppress(Exception):
            by_rules(_WARM_UP, "en", self._names)

    def write(
        self,
        blocks: Iterable[Samples],
        audio: Callable[[], Path],
        is_idle: Callable[[], bool] = lambda: False,
    ) -> DictationResult:
        """Transcribe, tidy and write. `audio` waits for the recording's end and gives its file."""
        warnings: list[str] = []

        def collect(progress: Progress) -> None:
            if progress.is_warning:
                warnings.append(progress.text)

        phrases: list[Phrase] = []
        with listening(collect):
            try:
                for phrase in self._transcriber.phrases(blocks, is_idle):
                    phrases.append(phrase)  # one by one, to keep those before a failure
                entry = self._tidied(phrases)
            except Exception as error:
                result = self.keep(audio(), explain(error), self._text(phrases))
            else:
                is_unclear = any(word.is_mark for phrase in phrases for word in phrase.words)
                result = (
                    self._file(entry, audio(), is_unclear)
                    if entry
                    else DictationResult(state="empty")
                )
        return result.model_copy(update={"warnings": list(dict.fromkeys(warnings))})

    def keep(self, audio: Path, error: EchoNotesError, said: str = "") -> DictationResult:
        """Write the raw text with its audio, which `--source` can take up again."""
        recording = self._in_vault(audio)
        unheard = wording("dictation", self._vault.notes.label_language)["not_transcribed"]
        entry = Entry(title_of(said) if said else unheard, said)
        result = self._write(entry, [], recording, is_raw=True)
        advice = f'To try again, run `echo-notes dictate --source "{recording.path}"`.'
        message = f"{error} The dictation is kept with its audio in {result.note}. {advice}"
        return result.model_copy(update={"state": "failed", "error": message})

    def _tidied(self, phrases: list[Phrase]) -> Entry | None:
        if not (said := self._text(phrases)):
            return None
        spoken = max(phrases, key=lambda phrase: len(phrase.words)).language
        if not (plain := by_rules(said, spoken, self._names)).text:
            return None
        wanted, entry = self._settings.dictation.output_language.strip(), plain
        if model := self._chat_model():
            values = {"language": wanted or "the language that was spoken"}
            own = partial(template, self._vault, self._settings.dictation)
            entry = by_model(said, plain, model, lambda key: filled(own(key), values), self._names)
        elif wanted:
            warn("dictation.output_language needs a chat model. Set chat.provider.")
        is_verbatim = bare_words(said.lower()) == bare_words(entry.text.lower())
        return entry if is_verbatim else entry._replace(spoken=said)

    def _text(self, phrases: list[Phrase]) -> str:
        lines = ["".join(word.text for word in phrase.words).strip() for phrase in phrases]
        return text_in_script(join_lines(lines), self._settings.transcription.chinese_script)

    def _file(self, entry: Entry, audio: Path, is_unclear: bool) -> DictationResult:
        own = self._settings.dictation
        links = self._names.notes_in(entry.text, entry.subjects) if own.links else []
        is_kept = own.keep_audio or is_unclear or self._vault.relative(audio)
        return self._write(entry, links, self._in_vault(audio) if is_kept else None)

    def _write(
        self, entry: Entry, links: list[Mention], audio: Recording | None, is_raw: bool = False
    ) -> DictationResult:
        """Write the entry, and only then remove the raw one of an earlier try."""
        settings, vault = self._settings.dictation, self._vault
        marked = marked_entries(vault, {audio.id}) if audio else ()
        earlier = [raw for raw in marked if raw.is_untouched_raw]
        at = earlier[0].at if earlier else self._at
        path, block = (audio.path, new_block(audio.id, at)) if audio else (None, None)
        note = DictationNote(vault, settings, at, entry, links, path, block, is_raw).write()
        for raw in earlier:
            raw.remove_if_untouched()
        return DictationResult(
            state="written",
            note=note,
            audio=path,
            links=[mention.target for mention in links],
            **{key: getattr(entry, key) for key in ("title", "type", "text", "tags")},
        )

    def _in_vault(self, audio: Path) -> Recording:
        path = self._vault.relative(audio) or copy_into(self._vault, audio)
        return Recording.read(self._vault, path)

    @cached_property
    def _names(self) -> VaultNames:
        return VaultNames(self._vault, self._settings)

    def _chat_model(self) -> "ChatModel | None":
        if self._settings.chat.provider == "builtin":
            return None
        from echo_notes.models.llm.client import ChatModel

        try:
            chat = self._settings.chat
            return ChatModel("chat", chat, self._gate("chat"), "the dictation", lambda: False)
        except WithheldError as refusal:
            warn(f"It was tidied without a model, since {refusal}")
            return None

    def _preload_chat(self) -> None:
        if not self._chat_model():
            return
        chat = self._settings.chat
        # The client's library takes over a second to import.
        library = "anthropic" if chat.chat_protocol == "messages" else "openai"
        import_module(f"pydantic_ai.models.{library}")
        if chat.provider == "ollama":
            http.preload(open_endpoint("chat", chat), chat.timeout_s)

    def _gate(self, purpose: str) -> Gate:
        return Gate(self._settings.privacy, confirm=lambda _: purpose in self._agreed)
