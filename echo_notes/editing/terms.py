"""A vault's terms from all their sources, the terms that corrections suggest, and undoing one."""

import re
import string
from collections.abc import Iterable

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.files import fold
from echo_notes.core.progress import warn
from echo_notes.core.settings import Settings
from echo_notes.core.strings import one_line
from echo_notes.core.transcript import Change, Transcript, Utterance
from echo_notes.editing.turns import correct
from echo_notes.memory.session import reading
from echo_notes.memory.store.location import find_workspace
from echo_notes.memory.store.workspace import Workspace
from echo_notes.speech.glossary.terms import is_name, note_names, read_glossary, wanted
from echo_notes.vault.folder import Vault
from echo_notes.vault.transcript_file import TranscriptFile

_PLUGIN_GLOSSARIES = (
    "07 Transcription Enhancement/Terms and Context.md",
    "07 转写增强/术语与上下文.md",
)
_MARKS = string.punctuation.replace("+", "").replace("#", "") + "，。？！：；、“”‘’「」 "


def vault_terms(vault: Vault, settings: Settings) -> dict[str, str]:
    """Return each term with its source: `glossary`, `note`, `memory` or `voice`."""
    from echo_notes.speech.speakers.prints import readable_prints

    if not settings.glossary.enabled:
        return {}
    glossary = read_glossary(vault, settings.glossary.file)
    others = dict.fromkeys((own.name for own in readable_prints()), "voice")
    skipped = [settings.glossary.file, f"{vault.notes.templates_folder}/"]
    try:
        if workspace := find_workspace(vault, settings.memory.folder):
            skipped.append(f"{workspace.root}/")
            for path in _PLUGIN_GLOSSARIES:
                glossary = read_glossary(vault, f"{workspace.root}/{path}") | glossary
            others |= dict.fromkeys(filter(is_name, _approved_names(workspace)), "memory")
    except EchoNotesError as error:
        warn(f"The names in memory do not guide recognition. {error}")
    if settings.glossary.from_notes:
        others |= dict.fromkeys(note_names(vault, tuple(skipped)), "note")
    return wanted(glossary, others)


def _approved_names(workspace: Workspace) -> list[str]:
    with reading(workspace) as store:
        approved = (row.id for row in store.rows.values() if row.status == "approved")
        entries = [entry for entry in map(store.stored, approved) if not entry.private]
    names = [entry.subject for entry in entries if not entry.filed_by_meeting]
    # An unnamed speaker's subject has the recording's name in brackets.
    return [workspace.manifest.user.display_name, *(n for n in names if n[-1] not in ")）")]


def offered_term(correction: Change, transcript: Transcript) -> str | None:
    """Offer the corrected words as a term, if they look like a name and sound like the original."""
    from echo_notes.speech.glossary.sounds import is_chinese, likeness

    heard, term = correction.heard.strip(_MARKS), correction.text.strip(_MARKS)
    term = term.removesuffix("'s").removesuffix("’s")
    if is_chinese(term):
        heard, term = _whole_word(correction, transcript)
    elif term.islower() and term.replace(" ", "").isalpha():
        return None
    is_new = term[1:] != heard[1:] or fold(term) != fold(heard)
    if not (is_new and len(term) > 1 and is_name(term) and likeness(heard, term) >= 0.5):
        return None
    return re.sub(r"^(?:[a-z]+ )+|(?: [a-z]+)+$", "", term)  # without the words beside it


def current_replacements(file: TranscriptFile) -> list[Change]:
    """List the glossary's replacements that the user has not edited away."""
    transcript, raw = file.read(), file.raw()
    return [own for own in (raw.replacements if raw else ()) if _place(transcript, own)]


def undo_replacements(file: TranscriptFile, terms: Iterable[str]) -> list[Change]:
    """Put back what was heard: for these terms, or without any for all. That is a correction."""
    chosen = {fold(one_line(term)) for term in terms}
    undone = [own for own in current_replacements(file) if not chosen or fold(own.text) in chosen]
    if chosen - {fold(own.text) for own in undone}:
        raise UsageError(
            "That term replaced nothing here. `glossary changes` lists those that did."
        )
    for change in reversed(undone):
        if place := _place(file.read(), change):
            turn, at = place
            text = turn.text[:at] + change.heard + turn.text[at + len(change.text) :]
            correct(file, turn.id, text, was=turn.text)
    return undone


def _place(transcript: Transcript, change: Change) -> tuple[Utterance, int] | None:
    """Find the turn and the offset at which a change's text is now."""
    for turn in transcript.utterances:
        if turn.start_s <= change.end_s and change.start_s <= turn.end_s:
            at = turn.text.find(change.text)
            while at >= 0:
                start_s, end_s = turn.time_span(at, at + len(change.text))
                if start_s < change.end_s and change.start_s < end_s:
                    return turn, at
                at = turn.text.find(change.text, at + 1)
    return None


def _whole_word(correction: Change, transcript: Transcript) -> tuple[str, str]:
    """Widen a Chinese correction to its whole word, as it is often one character of a name."""
    import rjieba

    heard, term = correction.heard.strip(_MARKS), correction.text.strip(_MARKS)
    if not (place := _place(transcript, correction._replace(text=term))):
        return heard, term
    text, start, end = place[0].text, place[1], place[1] + len(term)
    spans = [(a, b) for _, a, b in rjieba.tokenize(text) if a < end and start < b]
    before, after = text[spans[0][0] : start], text[end : spans[-1][1]]
    return before + heard + after, before + term + after
