"""Reads a transcript as tidied sentences that remember where they were said."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from echo_notes.core.evidence import Evidence, cite
from echo_notes.core.lines import Line
from echo_notes.core.transcript import Transcript, Utterance
from echo_notes.text.clauses import LONGEST_WORDS, statement_spans
from echo_notes.text.disfluencies import tidy, without_opener
from echo_notes.text.lexicon import has, is_chinese
from echo_notes.text.terms import is_english, terms, word_count
from echo_notes.text.words import capitalised

SENTENCE_END = re.compile(r"[.!?。！？।؟][\"'”’)」]*$")


class Span(NamedTuple):
    utterance: Utterance
    start: int
    end: int

    @property
    def quote(self) -> str:
        return self.utterance.text[self.start : self.end]


@dataclass(frozen=True, eq=False)
class Sentence:
    position: int
    spans: tuple[Span, ...]
    """More than one where a pause or a listener's "yeah" split the sentence."""
    text: str
    terms: frozenset[str]
    words: int
    english: bool
    """False where English word lists do not apply to the words outside Chinese."""

    @property
    def speaker_id(self) -> str | None:
        return self.spans[0].utterance.speaker_id

    def evidence(self, transcript: Transcript) -> tuple[Evidence, ...]:
        return tuple(cite(transcript, *span) for span in self.spans)


def read_sentences(transcript: Transcript) -> list[Sentence]:
    """Every sentence that has a word left after tidying, in the order they began."""
    mostly_english = is_english(" ".join(utterance.text for utterance in transcript.utterances))
    sentences: list[Sentence] = []
    for spans in _grouped_spans(transcript):
        quote = " ".join(span.quote for span in spans)
        language = spans[0].utterance.language
        english = language.startswith(("en", "zh")) if language else mostly_english
        text = tidy(quote, english=english)
        if words := word_count(text):
            english = english or is_chinese(text)
            said = Sentence(len(sentences), tuple(spans), text, terms(text), words, english)
            sentences.append(said)
    return sentences


def replies(sentences: Sequence[Sentence], sentence: Sentence, count: int = 3) -> list[Sentence]:
    """The sentences that follow one."""
    return list(sentences[sentence.position + 1 : sentence.position + 1 + count])


def line_of(transcript: Transcript, sentence: Sentence) -> Line:
    """A line of minutes in the words of one sentence."""
    text = capitalised(without_opener(sentence.text))
    return Line(text=text, evidence=sentence.evidence(transcript))


def _grouped_spans(transcript: Transcript) -> list[list[Span]]:
    groups: list[list[Span]] = []
    for utterance in transcript.utterances:
        for place, (start, end) in enumerate(statement_spans(utterance.text)):
            span = Span(utterance, start, end)
            if place == 0 and (begun := _continued_group(groups, span)):
                begun.append(span)
            else:
                groups.append([span])
    return groups


def _continued_group(groups: Sequence[list[Span]], span: Span) -> list[Span] | None:
    for group in reversed(groups[-3:]):
        last = group[-1].quote
        if group[-1].utterance.speaker_id == span.utterance.speaker_id:
            runs_on = span.quote[0].islower() and SENTENCE_END.search(span.quote)
            unfinished = last.endswith((",", "，")) or has("dangling", last[-20:]) or runs_on
            fits = sum(word_count(part.quote) for part in [*group, span]) <= LONGEST_WORDS
            goes_on = unfinished and not SENTENCE_END.search(last) and not span.quote[0].isupper()
            return group if goes_on and fits and len(group) < 3 else None
        if word_count(last) > 2:
            break
    return None
