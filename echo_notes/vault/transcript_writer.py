"""Writes a transcript into its note, keeping the user's text and a backup of their edits."""

import orjson

from echo_notes.core.progress import report
from echo_notes.core.strings import one_line
from echo_notes.core.wording import LABELS
from echo_notes.core.writer import keep_revision, update
from echo_notes.vault.blocks import escape, is_edited, seal
from echo_notes.vault.finding import ID_LENGTH
from echo_notes.vault.links import format_link, second_link
from echo_notes.vault.live_updates import LiveUpdate, is_live_draft
from echo_notes.vault.playable import in_obsidian
from echo_notes.vault.properties import (
    Bare,
    Value,
    body_start,
    read_properties,
    timestamp,
    write_properties,
)
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_format import (
    FORMER_IDS,
    TRANSCRIPT_BLOCK,
    RawTranscript,
    is_edited_transcript,
    is_legacy,
    recording_ids_in,
    without_sources,
)
from echo_notes.vault.turns import render_turns


def write_note(
    path: str,
    recording: Recording,
    raw: RawTranscript,
    status: str,
    notices: list[str],
    error: str = "",
    live: LiveUpdate | None = None,
) -> None:
    vault = recording.vault
    language, played = vault.notes.label_language, in_obsidian(vault, recording.path)

    def play_link(second: float) -> str:
        return second_link(vault, played, path, second, "▶")

    title = f"# {LABELS[language]['transcript_title']} {escape(recording.base)}"
    has_text = status == "done" or raw.transcript.utterances
    turns = [render_turns(raw.transcript, language, play_link)] if has_text else []
    provisional = [live.provisional] if live and live.provisional else []
    sealed = "\n\n".join([*notices, title, *turns, *provisional])
    source = source_properties(recording, path)
    lines = [f"{LABELS[language]['recording']}!{format_link(vault, played, path)}"]
    if recording.note:
        lines.append(f"{LABELS[language]['source_note']}{source['source_note']}")
    # The seal is of our own text, so an edit that is carried along still shows as one.
    made_from = live.mark if live and status != "done" else recording.id
    header = "\n".join([*lines, "", seal(sealed, made_from)])
    properties: dict[str, Value] = {
        "type": Bare("audio-transcript"),
        **source,
        "provider": raw.provider,
        "model": raw.model,
        "transcribed_at": Bare(timestamp()),
        "status": Bare(status),
        "error": one_line(error) or None,
        "trace_id": ", ".join(raw.trace_ids[:20]),
        "echo_recording_id": raw.audio_sha256[:ID_LENGTH],
    }

    def change(text: str) -> str:
        before = read_properties(text)
        legacy = bool(text.strip()) and is_legacy(text)
        shown = "" if legacy else without_sources(TRANSCRIPT_BLOCK.read(text) or "")
        grows, body = live is not None and is_live_draft(shown), f"{header}\n\n{sealed}"
        if live and grows and is_edited(shown):
            edited = live.apply(shown, raw.transcript, language, play_link)
            body = "\n\n".join([header, *notices, edited, *provisional])
        elif legacy or is_edited_transcript(text):
            report(f"The earlier {path} is kept as {keep_revision(vault.path(path)).name}.")
        # A date that the user has corrected stays, as long as it is the same recording.
        is_same = grows or before.get("echo_recording_id") == recording.id
        if not is_same or "recorded_at" not in before:
            properties["recorded_at"] = Bare(raw.transcript.recorded_at or "")
        if not is_same and before.get("status") == "done" and (was := recording_ids_in(before)):
            properties[FORMER_IDS] = was
        if not recording.note and before.get("source_note"):
            properties.pop("source_note", None)
        kept = text[: body_start(text)] if legacy else text
        return TRANSCRIPT_BLOCK.write(write_properties(kept, properties), body)

    update(vault.path(path), change)


def source_properties(recording: Recording, transcript_path: str) -> dict[str, Value]:
    vault, note = recording.vault, recording.note
    return {
        "source_audio": format_link(vault, recording.path, transcript_path),
        "source_audio_path": recording.path,
        "source_audio_size": recording.size,
        "source_audio_mtime": recording.mtime_ms,
        "source_note": format_link(vault, note, transcript_path) if note else "",
    }


def raw_json(raw: RawTranscript) -> str:
    data = raw.model_dump(mode="json")
    for utterance in data["transcript"]["utterances"]:
        # One line of words a paragraph: indented, each word would take five.
        utterance["words"] = orjson.Fragment(orjson.dumps(utterance["words"]))
    return orjson.dumps(data, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode()
