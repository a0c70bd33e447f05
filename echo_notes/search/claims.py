"""What the sources bear out of a model's sentence, as code finds it."""

import re
from collections.abc import Iterable, Iterator

from pydantic import BaseModel

from echo_notes.core.evidence import Evidence, Quotes, cite
from echo_notes.core.lines import Doubt
from echo_notes.core.strings import one_line, sentence_spans
from echo_notes.core.transcript import Transcript
from echo_notes.models.llm.answers import OneLine
from echo_notes.search.quoting import Citation, Sources
from echo_notes.search.words import best_span, query_terms
from echo_notes.text.figures import figures
from echo_notes.text.lexicon import is_chinese
from echo_notes.text.support import Support
from echo_notes.vault.dates import MONTH, month_number

CODE = r"(?s:```.*?(?:```|\Z)|`[^`\n]*`)"
_LEAST_COVERAGE = 0.55
_MARKUP = re.compile(r"^\s*(?:[-*+]|\d{1,4}[.)]|#+) +|\*\*")


class Claim(BaseModel):
    text: str
    citations: list[Citation]
    doubts: tuple[Doubt, ...] = ()
    """What its quotes do not bear out."""
    translated: bool = False
    """It is in another language than its quote, so only the quote and the figures are checked."""


class Said(BaseModel):
    """A claim as the model gave it."""

    source: OneLine = ""
    quote: OneLine = ""
    text: OneLine = ""


def check_said(sources: Sources, said: Said) -> Claim | None:
    """The model's number and quote only say where to look."""
    named = [number for number in sources.turns if number == said.source.strip("[] ")]
    quoted = Quotes(sources.transcript(*named)).locate(said.quote)
    quoted = quoted or Quotes(sources.transcript()).locate(said.quote)
    if quoted and is_chinese(said.text) != is_chinese(quoted.quote):
        return _translated(sources, said.text, quoted)
    first = [quoted.utterance_id] if quoted else named
    # One source at a time, since a figure from one meeting proves nothing about another.
    each = map(sources.transcript, dict.fromkeys([*first, *sources.turns]))
    return _supported(sources, said.text, each)


def check_cited(sources: Sources, sentence: str, numbers: list[str]) -> Claim | None:
    """What the sources that a sentence names bear out of it together, if anything."""
    named = sources.transcript(*numbers)
    for turn in named.utterances:
        if is_chinese(sentence) != is_chinese(turn.text):
            span = best_span(turn.text, query_terms(sentence))
            return _translated(sources, sentence, cite(named, turn, *span))
    return _supported(sources, sentence, [named])


def cited_sentences(reply: str, marker: str) -> Iterator[tuple[str, list[str]]]:
    """Each sentence with markers, without them, and what the pattern's one group found in each."""
    prose = re.sub(CODE, lambda code: re.sub(r"[`\[\]]", " ", code[0]), reply)
    # A marker after the full stop belongs to the sentence before it.
    prose = re.sub(rf"([.!?。！？]{{1,3}}[\"”]?)((?:{marker})+)", r"\2\1", prose)
    for line in (_MARKUP.sub("", line) for line in prose.splitlines()):
        for start, end in sentence_spans(line):
            if named := re.findall(marker, sentence := line[start:end]):
                yield one_line(re.sub(marker, "", sentence)), named


def _translated(sources: Sources, text: str, quoted: Evidence) -> Claim:
    turn = sources.turns[quoted.utterance_id]
    numbers = {figure for figure in figures(text) if not isinstance(figure, str)}
    has_other = numbers - figures(turn.text, generous=True) - _months(turn.text)
    doubts: tuple[Doubt, ...] = ("figure",) if has_other else ()
    return Claim(text=text, citations=[sources.citation(quoted)], doubts=doubts, translated=True)


def _supported(sources: Sources, text: str, among: Iterable[Transcript]) -> Claim | None:
    claims = []
    for support in map(Support, among):
        passage = support.passage(text, support.sentences)
        if passage and passage.coverage >= _LEAST_COVERAGE:
            citations = dict.fromkeys(map(sources.citation, support.evidence(passage.cited)))
            claims.append(Claim(text=text, citations=list(citations), doubts=passage.doubts))
    return min(claims, key=lambda claim: len(claim.doubts), default=None)


def _months(text: str) -> set[int]:
    """Chinese has a number where English has a month's name."""
    return {month_number(match["month"]) for match in re.finditer(MONTH, text.lower())}
