"""Asks Whisper whether the audio bears a term out. It never gets to write a term by itself."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from echo_notes.speech.glossary.matching import Match
from echo_notes.speech.whisper import Reading, Whisper, Window
from echo_notes.text import tokens

_SURE = 0.9
_MAX_MATCHES = 12
DEBUG = []


def confirmed_matches(
    whisper: Whisper, window: Window, reading: Reading, matches: Sequence[Match]
) -> list[Match]:
    """Those that, with the terms as its prompt, the model finds about as likely as what it wrote."""
    text = "".join(word.text for word in reading.words)
    matches = [match for match in matches if _is_open(match, reading, text)][:_MAX_MATCHES]
    hint = " " + ", ".join(dict.fromkeys(match.term for match in matches)) + "."
    gains: dict[Match, float] = {}
    for group in _without_overlaps(matches):
        versions = [_pieces(text, group, replaced) for replaced in (False, True)]
        before, after = whisper.likelihoods(window, hint, versions)
        for number, match in enumerate(group):
            gains[match] = after[2 * number + 1] - before[2 * number + 1]
            DEBUG.append(
                (match, before[2 * number + 1], after[2 * number + 1], _certainty(match, reading))
            )
    confirmed: list[Match] = []
    for match in sorted(gains, key=gains.__getitem__, reverse=True):
        if gains[match] > 0 and not any(map(match.overlaps, confirmed)):
            confirmed.append(match)
    return sorted(confirmed)


def _certainty(match: Match, reading: Reading) -> float:
    ends = accumulate(len(word.text) for word in reading.words)
    return min(
        reading.certainty.get(word.text, 0)
        for word, end in zip(reading.words, ends, strict=True)
        if match.start < end and end - len(word.text) < match.end
    )


def _is_open(match: Match, reading: Reading, text: str) -> bool:
    return match.likeness == 1 or _certainty(match, reading) < _SURE


def _without_overlaps(matches: Sequence[Match]) -> Iterator[list[Match]]:
    """Groups that can each be tried in one pass."""
    while matches:
        group: list[Match] = []
        for match in matches:
            if not any(match.start <= other.end and other.start <= match.end for other in group):
                group.append(match)
        matches = [match for match in matches if match not in group]
        yield sorted(group)


def _pieces(text: str, group: Sequence[Match], replaced: bool) -> list[str]:
    """Text before a match, the match with the word after it, and so on in turns.

    The word after it shows whether the term took up as much of the audio as it should.
    """
    pieces, position = [], 0
    for match, limit in zip(group, [*(m.start for m in group[1:]), len(text)], strict=True):
        before = text[position : match.start]
        following = "".join(tokens(text[match.end : limit])[:1])
        lead = before.rstrip()
        said = match.term if replaced else text[match.start : match.end]
        pieces += [lead, before[len(lead) :] + said + following]
        position = match.end + len(following)
    return pieces
