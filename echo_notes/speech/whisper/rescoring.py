"""Checks glossary matches against the audio, by rescoring. Whisper never writes a term itself."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from echo_notes.core.strings import tokens
from echo_notes.speech.glossary.matching import Match, best_apart
from echo_notes.speech.glossary.sounds import is_chinese
from echo_notes.speech.whisper.model import AudioWindow, Hypothesis, Whisper

_SURE = 0.9
_CLEAR_GAIN = 2.5
"""In log probability. The prompt favours a term, so against ordinary words it must win by this."""
_MAX_MATCHES = 12


def confirmed_matches(
    whisper: Whisper, window: AudioWindow, hypothesis: Hypothesis, matches: Sequence[Match]
) -> list[Match]:
    """Keep the matches that the model, prompted with the terms, finds likelier than its text."""
    text = "".join(word.text for word in hypothesis.words)
    needs: dict[Match, float] = {}
    for match in matches:
        is_ordinary = _is_ordinary(whisper, match.heard)
        is_open = _certainty(match, hypothesis) < _SURE or (match.likeness == 1 and not is_ordinary)
        # A term that is an everyday word would have been written if it had been heard.
        if is_open and not whisper.has_word(match.term.lower()) and len(needs) < _MAX_MATCHES:
            needs[match] = _CLEAR_GAIN if is_ordinary else 0
    hint = " " + ", ".join(dict.fromkeys(match.term for match in needs)) + "."
    gains: dict[Match, float] = {}
    for group in _without_overlaps(list(needs)):
        versions = [_pieces(text, group, replaced) for replaced in (False, True)]
        before, after = whisper.likelihoods(window, hint, versions)
        gains |= {match: after[2 * n + 1] - before[2 * n + 1] for n, match in enumerate(group)}
    return best_apart({match: gain - needs[match] for match, gain in gains.items()})


def _is_ordinary(whisper: Whisper, heard: str) -> bool:
    """Tell whether text is an everyday word, and not a name that was spelled by ear."""
    if is_chinese(heard):
        import rjieba

        return len(rjieba.cut(heard, hmm=False)) == 1
    return heard.islower() or whisper.has_word(heard)


def _certainty(match: Match, hypothesis: Hypothesis) -> float:
    ends = accumulate(len(word.text) for word in hypothesis.words)
    return min(
        word.probability
        for word, end in zip(hypothesis.words, ends, strict=True)
        if match.start < end and end - len(word.text) < match.end
    )


def _without_overlaps(matches: Sequence[Match]) -> Iterator[list[Match]]:
    """Divide matches into groups that can each be scored in one pass."""
    while matches:
        group: list[Match] = []
        for match in matches:
            if not any(match.start <= other.end and other.start <= match.end for other in group):
                group.append(match)
        matches = [match for match in matches if match not in group]
        yield sorted(group)


def _pieces(text: str, group: Sequence[Match], replaced: bool) -> list[str]:
    """Cut text into alternate pieces: what precedes a match, and the match with its next word.

    The word after it shows whether the term took up as much of the audio as it should.
    """
    pieces, position = [], 0
    for match, limit in zip(group, [*(m.start for m in group[1:]), len(text)], strict=True):
        before = text[position : match.start]
        following = "".join(tokens(text[match.end : limit])[:1])
        lead = before.rstrip()
        written = match.term if replaced else text[match.start : match.end]
        pieces += [lead, before[len(lead) :] + written + following]
        position = match.end + len(following)
    return pieces
