"""Turns a dictation's audio into its note. Whatever fails, the words and the audio are kept."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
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
from echo_notes.models.llm.model_files import require_downloaded
from echo_notes.models.providers import http
from echo_notes.models.providers.endpoint import open_endpoint
from echo_notes.models.retry import with_retries
from echo_notes.recording.dictation.builtin.prose import title_of
from echo_notes.recording.dictation.builtin.tasks import with_checkboxes
from echo_notes.recording.dictation.cleanup import by_model, by_rules, needs_title, retitled
from echo_notes.recording.dictation.entry import DictationResult, Entry
from echo_notes.recording.dictation.markers import marked_entries, new_block
from echo_notes.recording.dictation.names import Mention, VaultNames
from echo_notes.recording.dictation.page import DictationNote
from echo_notes.recording.dictation.templates import filled, has_own_cleaning, template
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
        self._written: tuple[Entry, DictationNote] | None = None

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
        phrases: list[Phrase] = []
        with _collecting_warnings() as warnings:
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

    def improve(self, result: DictationResult) -> DictationResult:
        """Have the embedded model better the written note. It is too slow to come before that."""
        if not (self._settings.chat.provider == "local" and self._written and result.note):
            return result
        (plain, earlier), note = self._written, result.note
        with _collecting_warnings() as warnings:
            try:
                if (entry := self._improved(plain)) != plain:
                    shown, links = self._shown(entry)
                    if replace(earlier, entry=shown, links=links).replace(earlier, note):
                        result = _result(entry, links, note, result.audio, result.warnings)
            except Exception as error:
                warn(f"The note was written without the language model. {explain(error)}")
        return result.model_copy(update={"warnings": [*result.warnings, *warnings]})

    def keep(self, audio: Path, error: EchoNotesError, said: str = "") -> DictationResult:
        """Write the raw text with its audio, which `--source` can take up again."""
        recording = self._in_vault(audio)
        unheard = wording("dictation", self._vault.notes.label_language)["not_transcribed"]
        entry = Entry(title_of(said) if said else unheard, said)
        result = self._write(entry, recording, is_raw=True)
        advice = f'To try again, run `echo-notes dictate --source "{recording.path}"`.'
        message = f"{error} The dictation is kept with its audio in {result.note}. {advice}"
        return result.model_copy(update={"state": "failed", "error": message})

    def _tidied(self, phrases: list[Phrase]) -> Entry | None:
        if not (said := self._text(phrases)):
            return None
        spoken = max(phrases, key=lambda phrase: len(phrase.words)).language
        if not (plain := by_rules(said, spoken, self._names)).text:
            return None
        entry, chat = plain, self._settings.chat
        if not chat.row.is_embedded and (model := self._chat_model()):
            entry = self._rewritten(said, plain, model)
        elif self._settings.dictation.output_language.strip() and chat.provider != "local":
            warn("dictation.output_language needs a chat model. Set chat.provider.")
        return _beside(said, entry)

    def _rewritten(self, said: str, plain: Entry, model: "ChatModel") -> Entry:
        settings = self._settings.dictation
        values = {"language": settings.output_language.strip() or "the language that was spoken"}
        own = partial(template, self._vault, settings)
        return by_model(said, plain, model, lambda key: filled(own(key), values), self._names)

    def _improved(self, plain: Entry) -> Entry:
        """The embedded model changes the user's words only if they have asked for that."""
        settings, said = self._settings.dictation, plain.spoken or plain.text
        rewrites = settings.output_language.strip() or has_own_cleaning(self._vault, settings)
        if not (rewrites or needs_title(plain)):
            return plain
        require_downloaded(self._settings.chat.model)
        model = self._chat_model()
        assert model
        if not rewrites:
            return retitled(plain, model)
        return _beside(said, self._rewritten(said, plain, model)._replace(tags=plain.tags))

    def _text(self, phrases: list[Phrase]) -> str:
        lines = ["".join(word.text for word in phrase.words).strip() for phrase in phrases]
        return text_in_script(join_lines(lines), self._settings.transcription.chinese_script)

    def _file(self, entry: Entry, audio: Path, is_unclear: bool) -> DictationResult:
        is_kept = self._settings.dictation.keep_audio or is_unclear or self._vault.relative(audio)
        return self._write(entry, self._in_vault(audio) if is_kept else None)

    def _shown(self, entry: Entry) -> tuple[Entry, list[Mention]]:
        """The entry with its checkboxes, and the links in that text."""
        text, wants_links = with_checkboxes(entry.text), self._settings.dictation.links
        links = self._names.notes_in(text, entry.subjects) if wants_links else []
        return entry._replace(text=text), links

    def _write(
        self, entry: Entry, audio: Recording | None, is_raw: bool = False
    ) -> DictationResult:
        """Write the entry, and only then remove the raw one of an earlier try."""
        settings, vault = self._settings.dictation, self._vault
        marked = marked_entries(vault, {audio.id}) if audio else ()
        earlier = [raw for raw in marked if raw.is_untouched_raw]
        at = earlier[0].at if earlier else self._at
        path, block = (audio.path, new_block(audio.id, at)) if audio else (None, None)
        shown, links = (entry, []) if is_raw else self._shown(entry)
        page = DictationNote(vault, settings, at, shown, links, path, block, is_raw)
        note, self._written = page.write(), None if is_raw else (entry, page)
        for raw in earlier:
            raw.remove_if_untouched()
        return _result(entry, links, note, path, [])

    def _in_vault(self, audio: Path) -> Recording:
        path = self._vault.relative(audio) or copy_into(self._vault, audio)
        return Recording.read(self._vault, path)

    @cached_property
    def _names(self) -> VaultNames:
        return VaultNames(self._vault, self._settings)

    def _chat_model(self) -> "ChatModel | None":
        from echo_notes.models.llm.client import ChatModel

        try:
            chat = self._settings.chat
            return ChatModel("chat", chat, self._gate("chat"), "the dictation", lambda: False)
        except WithheldError as refusal:
            warn(f"It was tidied without a model, since {refusal}")
            return None

    def _preload_chat(self) -> None:
        if (chat := self._settings.chat).row.is_embedded or not self._chat_model():
            return
        # The client's library takes over a second to import.
        library = "anthropic" if chat.chat_protocol == "messages" else "openai"
        import_module(f"pydantic_ai.models.{library}")
        if chat.provider == "ollama":
            http.preload(open_endpoint("chat", chat), chat.timeout_s)

    def _gate(self, purpose: str) -> Gate:
        return Gate(self._settings.privacy, confirm=lambda _: purpose in self._agreed)


def _beside(said: str, entry: Entry) -> Entry:
    """Keep the spoken words with an entry that has other ones."""
    is_verbatim = bare_words(said.lower()) == bare_words(entry.text.lower())
    return entry if is_verbatim else entry._replace(spoken=said)


def _result(
    entry: Entry, links: list[Mention], note: str, audio: str | None, warnings: list[str]
) -> DictationResult:
    return DictationResult(
        state="written",
        note=note,
        audio=audio,
        links=[mention.target for mention in links],
        warnings=warnings,
        **{key: getattr(entry, key) for key in ("title", "type", "text", "tags")},
    )


@contextmanager
def _collecting_warnings() -> Iterator[list[str]]:
    warnings: list[str] = []

    def collect(progress: Progress) -> None:
        if progress.is_warning:
            warnings.append(progress.text)

    with listening(collect):
        yield warnings
