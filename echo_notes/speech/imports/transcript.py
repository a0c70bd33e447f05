"""Puts a platform's words, speakers and chat into a meeting's transcript."""

from collections.abc import Iterable

from echo_notes.audio.formats import extension_of
from echo_notes.core.progress import report
from echo_notes.core.transcript import Change, Phrase, assemble
from echo_notes.core.wording import LABELS
from echo_notes.core.writer import keep_revision, update
from echo_notes.speech.imports.alignment import with_speakers_of
from echo_notes.speech.imports.chat import Chat, from_start
from echo_notes.speech.imports.reading import read_export, read_imported
from echo_notes.vault.blocks import is_edited, sealed_input
from echo_notes.vault.chat import CHAT_BLOCK, render_chat
from echo_notes.vault.companions import note_companion
from echo_notes.vault.dates import find_date, recorded_at
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import IMPORT_PROVIDER, RawTranscript


def imported(recording: Recording, text: Recording, terms: Iterable[str]) -> RawTranscript:
    """Make a transcript of the words in `text`. The `recording` is its audio, or else itself."""
    read = read_imported(text.file)
    phrases, replacements = _mended(read.phrases, list(terms))
    duration_s, tags = max(phrase.words[-1].end_s for phrase in phrases), {}
    if recording != text:
        from echo_notes.audio.decode import probe

        media = probe(recording.file)
        duration_s, tags = max(duration_s, media.duration_s or 0), media.tags
    stated = find_date(text.base) or find_date(read.heading) or ""
    date = recorded_at(recording.file, tags, recording.note_file, stated)
    labels = LABELS[recording.vault.notes.label_language]
    return RawTranscript(
        audio_sha256=recording.sha256,
        text_sha256=text.sha256 if recording != text else "",
        provider=IMPORT_PROVIDER,
        model=extension_of(text.path),
        warnings=() if read.is_timed else (labels["untimed"],),
        replacements=replacements,
        transcript=assemble(recording.id, phrases, duration_s, date),
    )


def with_names_from(text: Recording, heard: RawTranscript) -> RawTranscript:
    like = heard.transcript
    phrases = with_speakers_of(like, read_imported(text.file))
    named = assemble(like.recording_id, phrases, like.duration_s, like.recorded_at)
    return heard.model_copy(update={"transcript": named, "text_sha256": text.sha256})


def add_chat(file: TranscriptFile, chat: Recording) -> None:
    """Write the chat below the transcript, unless it is there already."""
    if chat.id in file.recording_ids() or not isinstance(read := read_export(chat.file), Chat):
        return
    transcript, heading = file.read(), LABELS[file.vault.notes.label_language]["chat"]
    messages = from_start(read.messages, transcript.recorded_at, transcript.duration_s)

    def change(text: str) -> str:
        former = CHAT_BLOCK.read(text)
        if former and sealed_input(former) == chat.id:
            return text
        if former and is_edited(former):
            report(f"The earlier {file.path} is kept as {keep_revision(file.file).name}.")
        return CHAT_BLOCK.write(text, render_chat(messages, heading, chat.id))

    update(file.file, change, create=False)
    note_companion(file, "chat", chat)
    if read.direct:
        report(f"{chat.name}: Private messages that were left out: {read.direct}.")


def _mended(phrases: list[Phrase], terms: list[str]) -> tuple[Iterable[Phrase], tuple[Change, ...]]:
    if not terms:
        return phrases, ()
    from echo_notes.speech.glossary.matching import Glossary, with_plain_terms

    names = {word for phrase in phrases for word in (phrase.speaker or "").split()}
    return with_plain_terms(phrases, Glossary(terms), spelled_right=names)
