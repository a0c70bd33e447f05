"""Finds the files that still quote the recording, and are not ours to change."""

import re
from collections import defaultdict
from collections.abc import Container, Mapping
from contextlib import suppress

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.strings import sentence_spans
from echo_notes.core.writer import read_text
from echo_notes.forgetting.target import Target
from echo_notes.vault.finding import JSON_SUFFIXES, base_of, find_all_transcripts
from echo_notes.vault.folder import Vault

Phrase = tuple[str, ...]

_TEXT = (".md", ".txt", ".vtt", ".srt", ".html", ".htm", ".json", ".csv", ".canvas")
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]+")
# So many words in a row are no chance, nor is a whole sentence of the smaller number.
_RUN, _SHORTEST = 8, 5


def files_quoting(target: Target, but: Container[str]) -> list[str]:
    """List the files that quote it. Words that were said in another meeting too do not count."""
    vault, phrases = target.vault, _phrases(target)
    others = find_all_transcripts(vault, with_copies=True).keys() - target.transcripts
    texts = (path for path in vault.files if path.lower().endswith(_TEXT) and path not in but)
    own = others | {base_of(path) + suffix for path in others for suffix in JSON_SUFFIXES}
    held = {path: _held(vault, path, phrases) for path in texts if phrases and path not in own}
    found = set[Phrase]().union(*held.values())
    for path in others if found else ():
        found -= _held(vault, path, phrases)
    return [path for path, its in held.items() if its & found]


def _held(vault: Vault, path: str, phrases: Mapping[Phrase, set[Phrase]]) -> set[Phrase]:
    words: Phrase = ()
    with suppress(EchoNotesError, OSError):
        words = tuple(_WORD.findall(read_text(vault.path(path)).casefold()))
    starts = zip(*(words[at:] for at in range(_SHORTEST)), strict=False)
    return {
        phrase
        for at, start in enumerate(starts)
        for phrase in phrases.get(start, ())
        if words[at : at + len(phrase)] == phrase
    }


def _phrases(target: Target) -> dict[Phrase, set[Phrase]]:
    """Index the recording's phrases by their first words."""
    found = defaultdict(set)
    for text in {turn.text for transcript in target.speech for turn in transcript.utterances}:
        for start, end in sentence_spans(text):
            words = tuple(_WORD.findall(text[start:end].casefold()))
            if len(words) < _SHORTEST:
                continue
            for at in range(max(1, len(words) - _RUN + 1)):
                found[words[at : at + _SHORTEST]].add(words[at : at + _RUN])
    return found
