"""Finds a change of language that comes without a pause, where Whisper alone would miss it."""

from collections.abc import Callable, Mapping
from itertools import pairwise

from echo_notes.audio.chunks import Chunk
from echo_notes.speech.gaps import Span
from echo_notes.speech.languages import split_at_pauses
from echo_notes.speech.parakeet.languages import share_of_parakeet
from echo_notes.speech.whisper.chunk import Heard, in_stretches
from echo_notes.speech.whisper.model import Whisper

_PAUSE_FRAMES = 8
_CLAUSE_S, _LONGEST_S = 1.2, 17
_TRACE, _POSSIBLE, _SURE = 0.05, 0.3, 0.95

Odds = Mapping[str, float]


def with_switches(
    whisper: Whisper,
    heard: Heard,
    unread: Callable[[Chunk], list[Span]],
    second_opinion: Callable[[Chunk], Odds],
) -> Heard:
    """Also cut the stretches where Parakeet begins or ceases to understand."""
    window = heard.window.chunk
    shares = [
        (stretch, _share(stretch, odds, second_opinion))
        for stretch, odds in zip(heard.stretches, heard.odds, strict=True)
        if stretch.speech_s >= _CLAUSE_S
    ]
    if all(share < _POSSIBLE for _, share in shares):
        return heard
    spans: list[Span] = []
    understood: dict[int, bool] = {}
    for start, end in split_at_pauses(window, _PAUSE_FRAMES, _LONGEST_S):
        utterance = window.part(start, end)
        own = [
            share
            for stretch, share in shares
            if stretch.start_s < utterance.end_s - 0.5 and utterance.start_s + 0.5 < stretch.end_s
        ]
        is_plain = (
            utterance.speech_s < 2 * _CLAUSE_S
            or max(own, default=0) < _POSSIBLE
            or (len(own) == 1 and own[0] > _SURE)
        )
        clauses = {} if is_plain else _clauses(utterance, unread(utterance))
        understood |= {len(spans) + place: own for place, own in enumerate(clauses.values())}
        spans += [(start + a, start + b) for a, b in clauses or split_at_pauses(utterance)]
    if not understood:
        return heard
    heard = in_stretches(whisper, heard.window, spans)
    for place, is_understood in understood.items():
        if (
            is_understood
            or share_of_parakeet(odds := whisper.odds_alone(heard.stretches[place])) > 0.5
        ):
            odds = dict.fromkeys(heard.odds[place], 0.0) | {"en": 1.0}  # Parakeet names it later
        heard.odds[place] = odds
    return heard


def _share(stretch: Chunk, odds: Odds, second_opinion: Callable[[Chunk], Odds]) -> float:
    """Plain Chinese often has a trace of English too, and that should not load Parakeet."""
    share = share_of_parakeet(odds)
    is_open = _TRACE <= share < _POSSIBLE and stretch.speech_s >= 2 * _CLAUSE_S
    is_seconded = is_open and share_of_parakeet(second_opinion(stretch)) >= 2 * _TRACE
    return _POSSIBLE if is_seconded else share


def _clauses(utterance: Chunk, unread: list[Span]) -> dict[Span, bool]:
    """Its parts, and whether Parakeet understood each. Empty unless there is much of both kinds."""
    long = [span for span in unread if utterance.part(*span).speech_s >= _CLAUSE_S]
    edges = [0]
    for edge in (edge for span in long for edge in span):
        sides = utterance.part(edges[-1], edge), utterance.part(edge, len(utterance.frames))
        if min(side.speech_s for side in sides) >= _CLAUSE_S:
            edges.append(edge)
    spans = list(pairwise([*edges, len(utterance.frames)])) if len(edges) > 1 else []
    return {(a, b): not any(c <= (a + b) / 2 < d for c, d in long) for a, b in spans}
