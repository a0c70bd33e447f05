"""The words that notes are given, and the cues by which passages are chosen."""

import re

from echo_notes.core.wording import wording
from echo_notes.notes.atomic.sources.source import language_of
from echo_notes.text.lexicon import fold


def has_cue(cue: str, text: str) -> bool:
    return bool(re.search(wording("atomic", language_of(text))["cues"][cue], fold(text)))
