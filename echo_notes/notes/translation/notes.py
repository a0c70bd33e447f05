"""A note or transcript in another language: as a copy beside it, or in its place."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from echo_notes.audio.formats import is_recording
from echo_notes.core.checkpoints import Checkpoints
from echo_notes.core.errors import EchoNotesError, UsageError, about
from echo_notes.core.locks import holding, lock
from echo_notes.core.outcome import Work
from echo_notes.core.progress import report
from echo_notes.core.settings import ChatSettings
from echo_notes.core.stored import require_known_format
from echo_notes.core.strings import as_list, fingerprint, splice
from echo_notes.core.transcript import Transcript
from echo_notes.core.writer import as_typed, keep_revision, read_text, update
from echo_notes.models.gate import Gate
from echo_notes.notes.report.writing import recordings_in
from echo_notes.notes.translation.plan import Language, TranslationPlan, Translator
from echo_notes.notes.translation.prose import Span
from echo_notes.notes.wiki.points import MARK, recording_code
from echo_notes.vault.blocks import Block, is_edited, seal, sealed_input
from echo_notes.vault.finding import base_of, find_all_transcripts
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import find_links, format_link, leads_to
from echo_notes.vault.privacy import HOLDS_PRIVATE_KEY, is_any_private
from echo_notes.vault.properties import (
    Bare,
    Value,
    body_start,
    read_properties,
    write_properties,
)
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import is_transcript

FORMAT_KEY, SOURCES_KEY = "echo_translation", "echo_draws_on"
MAX_CHARACTERS = 2_000_000
_FORMAT_VERSION = 1
# With these, the copy would be taken for the note itself.
_IDENTITY: dict[str, Value] = dict.fromkeys(["id", "uid", "aliases", "permalink", "amem"])
_OUR_MARKER = re.compile(r"^<!-- echo-(?:notes|memory)[^\n]*-->\n?", re.MULTILINE)
# With this name it is neither searched, nor taken for a wiki page or for a recording's note.
_DERIVED = Block("echo-memory-translation")
_QUOTING_BLOCK = re.compile(r"<!-- echo-(?:memory[\w:-]*:start|meeting:|notes-atomic-map:)")


@dataclass(frozen=True)
class Original:
    vault: Vault
    path: str
    text: str
    properties: dict[str, Any]
    transcript: Transcript | None

    @classmethod
    def read(cls, vault: Vault, path: str) -> "Original":
        text = read_text(vault.path(path))
        with about(path):
            properties = read_properties(text)
            require_text(text[body_start(text) :])
        is_spoken = is_transcript(path, properties)
        transcript = TranscriptFile(vault, path).read() if is_spoken else None
        return cls(vault, path, text, properties, transcript)

    @property
    def names(self) -> list[str]:
        return list(self.transcript.speakers.values()) if self.transcript else []

    @property
    def is_derived(self) -> bool:
        is_quoting = _QUOTING_BLOCK.search(self.text) or MARK in self.text
        return bool(is_quoting or self.transcript or "echo_recording_id" in self.properties)

    def is_private(self) -> bool:
        if self.transcript:
            return TranscriptFile(self.vault, self.path).is_private()
        return is_any_private(self.vault, self.path)

    def draws_on(self) -> set[str]:
        """Codes of the recordings whose words Echo Notes put in it, for `forget`."""
        if self.transcript:
            return {recording_code(self.transcript.recording_id)}
        named = {str(self.properties.get("echo_recording_id", ""))}
        if _QUOTING_BLOCK.search(self.text):
            links = list({link.target: link for link in find_links(self.text)}.values())
            for path, recording_id in find_all_transcripts(self.vault).items():
                if any(leads_to(self.vault, link, self.path, path) for link in links):
                    named.add(recording_id or path)
        codes = {*map(recording_code, named), *as_list(self.properties.get(SOURCES_KEY))}
        return (codes | recordings_in(self.text)) - {""}

    def translator(self, language: Language, settings: ChatSettings, gate: Gate) -> Translator:
        owner = self.transcript.recording_id if self.transcript else f"{self.vault.id} {self.path}"
        checkpoints = Checkpoints(owner, f"translation-{fingerprint(language.code)}")
        return Translator(language, settings, gate, checkpoints, self.path, self.is_private())

    def lines(self, given: str) -> Span:
        """The offsets of lines such as `12-20`, counted from 1 as an editor does."""
        starts = [0, *(end.end() for end in re.finditer(r"\n|(?<!\n)\Z", self.text))]
        found = re.fullmatch(r"\s*(\d{1,9})(?:\s*[-–:,]\s*(\d{1,9}))?\s*", given)
        first, last = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
        if not 0 < first <= last < len(starts):
            raise UsageError(
                f"{self.path}: It has no lines {given}. Give FIRST-LAST, up to {len(starts) - 1}."
            )
        return starts[first - 1], starts[last]

    def require_replaceable(self) -> None:
        if self.transcript:
            raise UsageError(
                f"{self.path}: Minutes and memory quote a transcript's own words, so it is never "
                "replaced. Leave out --replace, and the translation is written beside it."
            )


def require_text(text: str) -> None:
    if not text.strip():
        raise UsageError("There is no text to translate. Give a note or a selection that has some.")
    if len(text) > MAX_CHARACTERS:
        raise UsageError(
            f"Longer than the limit of {MAX_CHARACTERS:,} characters for a translation. "
            "Split it into smaller notes."
        )


class InPlaceTranslation:
    """A translation in the place of its original, of which a backup is kept."""

    def __init__(self, original: Original, translator: Translator, lines: str | None) -> None:
        original.require_replaceable()
        self._original, self.path = original, original.path
        within = original.lines(lines) if lines else None
        self.passages = TranslationPlan(translator, original.text, within)

    def write(self) -> Work:
        translated, file = self.passages.translated(), self._original.vault.path(self.path)

        def change(current: str) -> str:
            if current != self._original.text:
                raise EchoNotesError(
                    "It was changed during the translation, and is left as it is. Run it again."
                )
            if translated != current:
                report(f"The original is kept as {keep_revision(file).name}.")
            return translated

        is_written = update(file, change, create=False)
        self.passages.checkpoints.clear()
        return "written" if is_written else "reused"


class TranslatedCopy:
    """A translation beside its original. One that is current stays, with its user's corrections."""

    def __init__(self, original: Original, translator: Translator, path: str, force: bool) -> None:
        self._original, self._translator, self.path = original, translator, path
        self._file = original.vault.path(path)
        body = _OUR_MARKER.sub("", as_typed(original.text[body_start(original.text) :]))
        self._made_from = fingerprint(body, translator.language.code)
        with about(path):
            earlier = _own_body(read_text(self._file)) if self._file.exists() else ""
        self.passages = None
        if force or sealed_input(earlier) != self._made_from:
            # The line above keeps a rule at the body's start from being read as frontmatter.
            self.passages = TranslationPlan(translator, f"\n{body}", names=original.names)

    def write(self) -> Work:
        original, file = self._original, self._file
        if not self.passages:
            if self._translator.is_private:
                update(file, lambda text: write_properties(text, {HOLDS_PRIVATE_KEY: Bare("true")}))
            return "reused"
        body = self.passages.translated()[1:].rstrip("\n")
        if original.is_derived or is_recording(body, anywhere=True):
            body = _DERIVED.write("", body).rstrip("\n")
        body += "\n\n"
        head = _head(original, self.path, self._translator)
        text = f"{head}{body}{seal(body, self._made_from)}\n"

        def change(current: str) -> str:
            if not original.vault.path(original.path).exists():
                raise EchoNotesError("Its original was moved or forgotten meanwhile. Name it anew.")
            if current and is_edited(_own_body(current)):
                report(f"Your edits of {self.path} are kept in {keep_revision(file).name}.")
            return splice(current, 0, len(current), text)

        update(file, change)
        self.passages.checkpoints.clear()
        return "written"


@contextmanager
def plan_copy(original: Original, translator: Translator, force: bool) -> Iterator[TranslatedCopy]:
    """Plan the copy, and keep other translations off it meanwhile."""
    path = f"{base_of(original.path)}.{translator.language.code}.md"
    name = f"translation-{fingerprint(original.vault.path(path).as_uri())}"
    with holding(lock(name), "another translation"):
        yield TranslatedCopy(original, translator, path, force)


def recordings_behind(text: str) -> list[str]:
    """Return the codes of the recordings that a translation draws on."""
    with suppress(EchoNotesError):
        return as_list(read_properties(text).get(SOURCES_KEY)) if SOURCES_KEY in text else []
    return []


def _own_body(text: str) -> str:
    version = str(read_properties(text).get(FORMAT_KEY, ""))
    if not version.isdecimal():
        raise EchoNotesError("This note is in the way of the translation. Rename it and try again.")
    require_known_format(int(version), _FORMAT_VERSION)
    return as_typed(text[body_start(text) :])


def _head(original: Original, path: str, translator: Translator) -> str:
    properties: dict[str, Value] = {
        FORMAT_KEY: _FORMAT_VERSION,
        "translation_of": format_link(original.vault, original.path, path),
        "translated_into": translator.language.code,
        SOURCES_KEY: sorted(original.draws_on()) or None,
        HOLDS_PRIVATE_KEY: Bare("true") if translator.is_private else None,
    }
    if transcript := original.transcript:
        return write_properties("", {"date": transcript.recorded_at} | properties)
    head = as_typed(original.text[: body_start(original.text)])
    return write_properties(head, properties | (_IDENTITY if head else {}))
