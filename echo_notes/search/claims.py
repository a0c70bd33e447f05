"""Checks the sentences of a model's answer against the numbered sources that it was given."""

import re
from collections.abc import Iterator

from pydantic import BaseModel

from echo_notes.core.evidence import Evidence, Quotes, cite
from echo_notes.core.lines import Doubt
from echo_notes.core.strings import one_line, sentence_spans
from echo_notes.models.llm.answers import OneLine
from echo_notes.search.citations import Citation, NumberedSources
from echo_notes.search.keywords import best_span, query_terms
from echo_notes.text.grounding import Grounding, ground, ground_answer, translation_doubts
from echo_notes.text.lexicon import is_chinese

CODE = r"(?s:```.*?(?:```|\Z)|`[^`\n]*`)"
_MARKUP = re.compile(r"^\s*(?:[-*+]|\d{1,4}[.)]|#+) +|\*\*")


class Claim(BaseModel):
    text: str
    citations: list[Citation]
    doubts: tuple[Doubt, ...] = ()
    """What its quotes do not bear out."""
    translated: bool = False
    """It is in another language than its quote, so only the quote and the figures are checked."""
    is_earlier: bool = False
    """It is what an earlier meeting said, before the claims above it."""


class DraftClaim(BaseModel):
    """A claim as the model gave it."""

    source: OneLine = ""
    quote: OneLine = ""
    text: OneLine = ""


def check_draft(sources: NumberedSources, draft: DraftClaim) -> Claim | None:
    """Check a claim of `ask`. The model's source number and quote only say where to look."""
    named = [number for number in sources.turns if number == draft.source.strip("[] ")]
    quoted = Quotes(sources.transcript(*named)).locate(draft.quote)
    quoted = quoted or Quotes(sources.transcript()).locate(draft.quote)
    if quoted and is_chinese(draft.text) != is_chinese(quoted.quote):
        return _translated(sources, draft.text, quoted)
    first = [quoted.utterance_id] if quoted else named
    # One source at a time, since a figure from one meeting proves nothing about another.
    each = map(sources.transcript, dict.fromkeys([*first, *sources.turns]))
    return _claim(sources, draft.text, ground(draft.text, each))


def check_cited(sources: NumberedSources, sentence: str, numbers: list[str]) -> Claim | None:
    """Check a sentence against the sources that it cites. None if they do not support it."""
    named = sources.transcript(*numbers)
    for turn in named.utterances:
        if is_chinese(sentence) != is_chinese(turn.text):
            span = best_span(turn.text, query_terms(sentence))
            return _translated(sources, sentence, cite(named, turn, *span))
    return _claim(sources, sentence, ground(sentence, [named]))


def check_answer(sources: NumberedSources, question: str, sentence: str) -> Claim | None:
    """Check a sentence that repeats its question. What it adds to that must have been said."""
    grounding = ground_answer(sentence, question, sources.transcript())
    return _claim(sources, sentence, grounding)


def cited_sentences(reply: str, marker: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each sentence that has markers, without them, and the group that each one captured."""
    prose = re.sub(CODE, lambda code: re.sub(r"[`\[\]]", " ", code[0]), reply)
    # A marker after the full stop belongs to the sentence before it.
    prose = re.sub(rf"([.!?。！？]{{1,3}}[\"”]?)((?:{marker})+)", r"\2\1", prose)
    for line in (_MARKUP.sub("", line) for line in prose.splitlines()):
        for start, end in sentence_spans(line):
            if named := re.findall(marker, sentence := line[start:end]):
                yield one_line(re.sub(marker, "", sentence)), named


def _translated(sources: NumberedSources, text: str, quote: Evidence) -> Claim:
    doubts = translation_doubts(text, sources.turns[quote.utterance_id].text)
    return Claim(text=text, citations=[sources.citation(quote)], doubts=doubts, translated=True)


def _claim(sources: NumberedSources, text: str, grounding: Grounding | None) -> Claim | None:
    if not grounding:
        return None
    citations = dict.fromkeys(map(sources.citation, grounding.evidence))
    return Claim(text=text, citations=list(citations), doubts=grounding.doubts)
