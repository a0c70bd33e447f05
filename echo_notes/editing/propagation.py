"""Lets minutes and voice prints follow a transcript that its user has changed."""

from echo_notes.core.settings import Settings
from echo_notes.minutes.revision import revise_minutes
from echo_notes.speech.corrections import given_names
from echo_notes.speech.speakers.paths import prints_file
from echo_notes.vault.transcript_file import TranscriptFile


def follow_edits(file: TranscriptFile, settings: Settings, learns: bool = False) -> int:
    """Update minutes and voice prints, and count the minutes' lines that rest on corrected words.

    Unless `learns`, the names in a transcript that we did not write teach no voice.
    """
    transcript, raw = file.read(), file.raw()
    flagged = revise_minutes(file)
    is_named = (raw or learns) and given_names(raw, transcript)
    if is_named or prints_file(transcript.recording_id).exists():
        from echo_notes.speech.speakers.enrolment import update_prints

        update_prints(file, transcript, settings.speakers)
    return flagged
