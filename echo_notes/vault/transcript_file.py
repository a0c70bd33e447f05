"""A `.transcript.md` file, and the `.transcript.json` beside it that keeps what was heard."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import orjson

from echo_notes.core.errors import EchoNotesError, UsageError, about
from echo_notes.core.progress import report
from echo_notes.core.stored import DamagedError, Stored, read_stored
from echo_notes.core.strings import fingerprint, one_line
from echo_notes.core.transcript import Change, Transcript
from echo_notes.core.wording import LABELS
from echo_notes.core.writer import keep_revision, read_text, update, write_text
from echo_notes.vault.blocks import Block, escape, is_edited, resealed, seal, unescape
from echo_notes.vault.dates import find_date
from echo_notes.vault.finding import (
    ANALYSIS_SUFFIX,
    DIGEST_SUFFIX,
    EMPTIED_TYPE,
    HEARD_SUFFIX,
    ID_LENGTH,
    TRANSCRIPT_SUFFIX,
    base_of,
    title_of,
)
from echo_notes.vault.folder import Vault
from echo_notes.vault.growth import Growth, is_growing
from echo_notes.vault.links import find_links, format_link, resolve, second_link
from echo_notes.vault.playable import in_obsidian
from echo_notes.vault.privacy import PRIVATE_KEY, is_any_private
from echo_notes.vault.properties import (
    Bare,
    Value,
    as_list,
    body_start,
    read_properties,
    timestamp,
    write_properties,
)
from echo_notes.vault.recording import Recording, hash_of_start, recordings_with
from echo_notes.vault.turns import TITLE, parse_turns, render_turns, with_ids_last

TRANSCRIPT_BLOCK = Block("echo-notes-transcript")
ANALYSIS_BLOCK = Block("echo-notes-analysis")
_PROOFREAD_BLOCK = Block("echo-notes-proofreading-reading")
_FORMER_IDS = "echo_former_recording_ids"
_OUR_PROPERTY = re.compile(
    r"type|provider|model|status|error|trace_id|title|attendees|(?:recorded|transcribed)_at"
    r"|(?:source|analysis)_\w+|echo_(?!notes_(?:private|disable))\w+"
)
_NOT_SPEECH = [
    ANALYSIS_BLOCK,
    Block("echo-notes-analysis-links"),
    Block("echo-notes-transcript-technical"),
]


class Heard(Stored):
    """The transcript as it was written into the note, before any edit there."""

    audio_sha256: str
    provider: str
    model: str
    language: str = "auto"
    trace_ids: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    damage: str | None = None
    """Why part of the recording is missing from the transcript."""
    replacements: tuple[Change, ...] = ()
    """Glossary terms that stand in `transcript`."""
    corrections: tuple[Change, ...] = ()
    """The user's words, carried over into `transcript` from an earlier one."""
    given_names: tuple[str, ...] = ()
    """The speakers' names in `transcript` that the user gave."""
    moved_turns: tuple[tuple[float, float], ...] = ()
    """The times of turns that the user gave to another speaker."""
    transcript: Transcript


@dataclass(frozen=True)
class TranscriptFile:
    vault: Vault
    path: str

    @property
    def file(self) -> Path:
        return self.vault.path(self.path)

    @property
    def title(self) -> str:
        return title_of(self.path)

    @property
    def heard_file(self) -> Path:
        return self.vault.path(base_of(self.path) + HEARD_SUFFIX)

    @property
    def analysis_file(self) -> Path:
        return self.vault.path(base_of(self.path) + ANALYSIS_SUFFIX)

    @property
    def digest_file(self) -> Path:
        return self.vault.path(base_of(self.path) + DIGEST_SUFFIX)

    def properties(self) -> dict[str, Any]:
        with about(self.file):
            return _properties(self.file) if self.file.exists() else {}

    def recording_path(self) -> str:
        """Where the recording is now, or else where it was."""
        return self.find_recording() or self.former_recording_path()

    def former_recording_path(self) -> str:
        """Where it was at the last `process`."""
        return str(self.properties().get("source_audio_path", ""))

    def recording_ids(self) -> list[str]:
        """Its recording's, then those that the recording had while it was cut off."""
        own = self.properties()
        return [*as_list(own.get("echo_recording_id")), *as_list(own.get(_FORMER_IDS))]

    def source_note(self) -> str | None:
        """The note that it was made from, if that can still be found."""
        return self._linked("source_note")

    def find_recording(self) -> str | None:
        """When Obsidian moves it, only the link follows. When another program does, nothing."""
        own = self.properties()
        size, there = str(own.get("source_audio_size", "")), []
        for place in self.former_recording_path, self._linked_recording:
            with suppress(EchoNotesError, OSError):
                if (file := self.vault.path(path := place())).is_file():
                    if str(file.stat().st_size) == size:
                        return path
                    there.append(path)
        recording_id = str(own.get("echo_recording_id", ""))
        moved = recordings_with(self.vault, recording_id, int(size)) if size.isdecimal() else []
        return next(iter([*moved, *there]), None)

    def _linked_recording(self) -> str:
        return self._linked("source_audio") or ""

    def shown_speech(self, notices: bool = True) -> str:
        """The Markdown of the turns without their title, also while they are unfinished."""
        with about(self.file):
            above, *below = TITLE.split(_without_sources(_spoken_part(read_text(self.file))), 1)
        return "".join([above if notices or not below else "", *below])

    def warnings(self) -> list[str]:
        """Those that the note still shows."""
        above = TITLE.split(_spoken_part(read_text(self.file)), 1)[0]
        return [unescape(text) for text in re.findall(r"(?m)^> \[!warning\] (.+)", above)]

    def _linked(self, key: str) -> str | None:
        for link in find_links(str(self.properties().get(key, ""))):
            with suppress(EchoNotesError):
                return resolve(self.vault, link.target, self.path)
        return None

    def is_private(self) -> bool:
        """Whether it, or a note that it or its recording belongs to, is flagged private."""
        paths = self.path, self.recording_path(), self.source_note() or ""
        return is_any_private(self.vault, *paths)

    def is_cut_off(self, heard: Heard) -> bool:
        """Whether this was heard in the first bytes of what is now a longer recording."""
        size, path = str(self.properties().get("source_audio_size", "")), self.find_recording()
        if not (path and size.isdecimal()):
            return False
        return hash_of_start(self.vault.path(path), int(size)) == heard.audio_sha256

    def is_legacy(self) -> bool:
        with about(self.file):
            return _is_legacy(read_text(self.file))

    def heard(self) -> Heard | None:
        return read_stored(
            self.heard_file,
            Heard,
            "Restore it, or remove it to go on with times rounded to the second.",
        )

    def read(self) -> Transcript:
        """The transcript as the user has edited it."""
        with about(self.file):
            text = read_text(self.file)
            properties, body = read_properties(text), _spoken_part(text)
            if not is_transcript(self.path, properties):
                raise UsageError(
                    f"Not a transcript. Give a {TRANSCRIPT_SUFFIX} file, or run "
                    "`echo-notes process` on the recording first."
                )
            if str(properties.get("status", "done")).lower() != "done":
                raise EchoNotesError(
                    "This transcript is unfinished. Run `echo-notes process` on its recording."
                )
            if not body.strip():
                raise EchoNotesError(
                    "It holds no transcript. Restore it, or run `echo-notes process --force` on "
                    "its recording."
                )
        recording_id = str(properties.get("echo_recording_id", ""))
        heard = self.heard()
        if heard and heard.transcript.recording_id == recording_id:
            transcript = heard.transcript
        else:
            transcript = Transcript(recording_id=recording_id or fingerprint(self.path))
        clues = (properties.get("recorded_at"), self.title, properties.get("transcribed_at"))
        dates = (find_date(str(clue)) for clue in clues if clue)
        recorded_at = next(filter(None, dates), transcript.recorded_at)
        return parse_turns(body, transcript).model_copy(update={"recorded_at": recorded_at})

    def save(self, recording: Recording, heard: Heard, growth: Growth | None = None) -> None:
        """Write the finished transcript. Its times go first, so that `done` implies both."""
        self.require_replaceable()
        write_text(self.heard_file, _dump(heard))
        warnings = filter(None, [heard.damage, *heard.warnings])
        notices = [f"> [!warning] {warning}" for warning in warnings]
        self._write(recording, heard, "done", notices, growth=growth)

    def save_draft(
        self,
        recording: Recording,
        heard: Heard,
        notice: str,
        error: str = "",
        growth: Growth | None = None,
    ) -> None:
        labels = LABELS[self.vault.notes.label_language]
        notices = [f"> {notice}", *([labels["error"], escape(error)] if error else [])]
        self._write(recording, heard, "failed" if error else "transcribing", notices, error, growth)

    def edit_turns(self, change: Callable[[str], str]) -> None:
        """Change the turns' Markdown as the user could by hand."""

        def edited(text: str) -> str:
            for block in _PROOFREAD_BLOCK, TRANSCRIPT_BLOCK:
                if (body := block.read(text)) is not None:
                    return block.write(text, change(body))
            raise EchoNotesError("It is in an old format. Run `echo-notes process` on its audio.")

        update(self.file, edited, create=False)

    def require_replaceable(self) -> None:
        """Refuse broken markers and newer formats, and set damaged times aside."""
        if self.file.exists():
            self.is_legacy()
        try:
            self.heard()
        except DamagedError:
            report(f"{self.heard_file} was damaged; kept as {keep_revision(self.heard_file).name}.")
            self.heard_file.unlink()

    def _write(
        self,
        recording: Recording,
        heard: Heard,
        status: str,
        notices: list[str],
        error: str = "",
        growth: Growth | None = None,
    ) -> None:
        language, played = self.vault.notes.label_language, in_obsidian(self.vault, recording.path)

        def play_link(second: float) -> str:
            return second_link(self.vault, played, self.path, second, "▶")

        title = f"# {LABELS[language]['transcript_title']} {escape(recording.base)}"
        has_text = status == "done" or heard.transcript.utterances
        turns = [render_turns(heard.transcript, language, play_link)] if has_text else []
        provisional = [growth.provisional] if growth and growth.provisional else []
        sealed = "\n\n".join([*notices, title, *turns, *provisional])
        source = source_properties(recording, self.path)
        lines = [f"{LABELS[language]['recording']}!{format_link(self.vault, played, self.path)}"]
        if recording.note:
            lines.append(f"{LABELS[language]['source_note']}{source['source_note']}")
        # The seal is of our own text, so an edit that is carried along still shows as one.
        made_from = growth.mark if growth and status != "done" else recording.id
        header = "\n".join([*lines, "", seal(sealed, made_from)])
        properties: dict[str, Value] = {
            "type": Bare("audio-transcript"),
            **source,
            "provider": heard.provider,
            "model": heard.model,
            "transcribed_at": Bare(timestamp()),
            "status": Bare(status),
            "error": one_line(error) or None,
            "trace_id": ", ".join(heard.trace_ids[:20]),
            "echo_recording_id": heard.audio_sha256[:ID_LENGTH],
        }

        def change(text: str) -> str:
            before = read_properties(text)
            legacy = bool(text.strip()) and _is_legacy(text)
            shown = "" if legacy else _without_sources(TRANSCRIPT_BLOCK.read(text) or "")
            grows, body = growth is not None and is_growing(shown), f"{header}\n\n{sealed}"
            if growth and grows and is_edited(shown):
                edited = growth.apply(shown, heard.transcript, language, play_link)
                body = "\n\n".join([header, *notices, edited, *provisional])
            elif legacy or is_edited_transcript(text):
                report(f"The earlier {self.path} is kept as {keep_revision(self.file).name}.")
            # A date that the user has corrected stays, as long as it is the same recording.
            is_same = grows or before.get("echo_recording_id") == recording.id
            if not is_same or "recorded_at" not in before:
                properties["recorded_at"] = Bare(heard.transcript.recorded_at or "")
            if not is_same and before.get("status") == "done" and (was := self.recording_ids()):
                properties[_FORMER_IDS] = was
            if not recording.note and before.get("source_note"):
                properties.pop("source_note", None)
            kept = text[: body_start(text)] if legacy else text
            return TRANSCRIPT_BLOCK.write(write_properties(kept, properties), body)

        update(self.file, change)


def _properties(file: Path) -> dict[str, Any]:
    text = read_text(file)
    return dict(_parsed(text[: body_start(text)]))


_parsed = lru_cache(maxsize=16)(read_properties)


def source_properties(recording: Recording, transcript_path: str) -> dict[str, Value]:
    vault, note = recording.vault, recording.note
    return {
        "source_audio": format_link(vault, recording.path, transcript_path),
        "source_audio_path": recording.path,
        "source_audio_size": recording.size,
        "source_audio_mtime": recording.mtime_ms,
        "source_note": format_link(vault, note, transcript_path) if note else "",
    }


def is_edited_transcript(text: str) -> bool:
    body = TRANSCRIPT_BLOCK.read(text)
    return body is not None and is_edited(_without_sources(body))


def with_quotable_turns(text: str) -> str:
    """The note, in which a link to a turn's id shows its words. That is no edit."""
    if not (span := TRANSCRIPT_BLOCK.span(text)):
        return text
    moved = text[: span[0]] + with_ids_last(text[slice(*span)]) + text[span[1] :]
    body = TRANSCRIPT_BLOCK.read(moved) or ""
    before, after = _without_sources(TRANSCRIPT_BLOCK.read(text) or ""), _without_sources(body)
    return TRANSCRIPT_BLOCK.write(moved, body.replace(after, resealed(before, after)))


def _without_sources(body: str) -> str:
    """The block without its two link lines, which change whenever a file moves."""
    openings = tuple(
        f"{labels[name]}{link}"
        for labels in LABELS.values()
        for name, link in (("recording", "!["), ("source_note", "["))
    )
    lines = body.split("\n")
    head = [line for line in lines[:2] if not (line.startswith(openings) and line[-1] in "])")]
    return "\n".join(head + lines[2:])


def is_transcript(path: str, properties: dict[str, Any]) -> bool:
    is_named = path.lower().endswith(TRANSCRIPT_SUFFIX) and properties.get("type") != EMPTIED_TYPE
    return is_named or properties.get("type") == "audio-transcript"


def users_part(text: str) -> str:
    """A transcript's note without all that we or the plugin wrote. Empty if that leaves nothing."""
    properties = read_properties(text)
    if not TRANSCRIPT_BLOCK.span(text):
        return text if properties.get("type") == EMPTIED_TYPE else ""
    for block in *_NOT_SPEECH, _PROOFREAD_BLOCK, TRANSCRIPT_BLOCK:
        if span := block.span(text):
            text = text[: span[0]] + text[span[1] :].lstrip("\r\n")
    text = write_properties(text, dict.fromkeys(filter(_OUR_PROPERTY.fullmatch, properties)))
    if not (text[body_start(text) :].strip() or read_properties(text).keys() - {PRIVATE_KEY}):
        return ""
    return write_properties(text, {"type": Bare(EMPTIED_TYPE)})


def _is_legacy(text: str) -> bool:
    ANALYSIS_BLOCK.span(text)
    properties = read_properties(text)
    return (
        not (TRANSCRIPT_BLOCK.span(text) and properties) and properties.get("type") != EMPTIED_TYPE
    )


def _spoken_part(text: str) -> str:
    for block in _PROOFREAD_BLOCK, TRANSCRIPT_BLOCK:
        if (body := block.read(text)) is not None:
            return body
    for block in _NOT_SPEECH:
        if span := block.span(text):
            text = text[: span[0]] + text[span[1] :]
    return text[body_start(text) :].replace("\r\n", "\n")


def _dump(heard: Heard) -> str:
    data = heard.model_dump(mode="json")
    for utterance in data["transcript"]["utterances"]:
        # One line of words a paragraph: indented, each word would take five.
        utterance["words"] = orjson.Fragment(orjson.dumps(utterance["words"]))
    return orjson.dumps(data, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode()
