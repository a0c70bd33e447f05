"""A template's sections as the `builtin` provider fills them."""

import re

from echo_notes.analysis.builtin import select_lines
from echo_notes.analysis.builtin.acts import is_chatter, is_question, is_small_talk
from echo_notes.analysis.builtin.lexicon import fold
from echo_notes.analysis.builtin.sentences import Sentence, line_of, read_sentences
from echo_notes.analysis.minutes import Line, Section
from echo_notes.analysis.template import Template
from echo_notes.transcript import Transcript

_LINES_BY_CUE = 6
_FULL_TERMS = 8


def select_sections(transcript: Transcript, template: Template) -> tuple[Section, ...]:
    """Those with a kind or with cues. The others need a language model."""
    by_kind = select_lines(transcript)
    sentences = read_sentences(transcript) if any(s.cues for s in template.sections) else []
    return tuple(
        Section(
            heading=section.heading,
            kind=section.kind,
            lines=tuple(
                by_kind[section.kind]
                if section.kind
                else _cued(transcript, sentences, section.cues)
            ),
        )
        for section in template.sections
        if section.kind or section.cues
    )


def _cued(transcript: Transcript, sentences: list[Sentence], cues: tuple[str, ...]) -> list[Line]:
    """The fullest statements that hold a cue, in the order they were said."""
    cue = re.compile(rf"(?<![a-z])(?:{'|'.join(re.escape(fold(cue)) for cue in cues)})")
    scores = {
        sentence: len(set(found)) + min(1, len(sentence.terms) / _FULL_TERMS)
        for sentence in sentences
        if len(sentence.terms) > 1
        and (found := cue.findall(fold(sentence.text)))
        and not any(test(sentence.text) for test in (is_question, is_chatter, is_small_talk))
    }
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:_LINES_BY_CUE]
    return [line_of(transcript, [s]) for s in sorted(best, key=lambda s: s.position)]
