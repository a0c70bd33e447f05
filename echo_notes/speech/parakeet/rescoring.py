"""Checks glossary matches against the audio, by how likely Parakeet finds each spelling."""

from collections.abc import Sequence

from echo_notes.core.transcript import Word
from echo_notes.speech.glossary.matching import Match, best_apart, is_taken_for_a_name, replaced
from echo_notes.speech.glossary.sounds import is_chinese
from echo_notes.speech.parakeet.model import STEP_S, Floats, Parakeet

_MAX_MATCHES = 12
_CONTEXT_WORDS = 3
_ALLOWANCE_A_TOKEN = 3.5
"""In log probability. The model finds a spelling that it has not met unlikely, token by token."""
_EVERYDAY_TOKENS = 3


def confirmed_matches(
    parakeet: Parakeet, encoded: Floats, words: Sequence[Word], matches: Sequence[Match]
) -> list[Match]:
    """Keep the matches whose term fits the audio nearly as well as what the model wrote."""
    text, margins = "".join(word.text for word in words), dict[Match, float]()
    for match in matches:
        # A short term would have been written if it had been said, unless it is a name.
        is_name = is_taken_for_a_name(match, text[: match.start])
        rare_tokens = len(parakeet.tokenize(match.term)) - (0 if is_name else _EVERYDAY_TOKENS)
        if rare_tokens > 0 and not is_chinese(match.term) and len(margins) < _MAX_MATCHES:
            margins[match] = rare_tokens * _ALLOWANCE_A_TOKEN - _loss(
                parakeet, encoded, words, match
            )
    return best_apart(margins)


def _loss(parakeet: Parakeet, encoded: Floats, words: Sequence[Word], match: Match) -> float:
    """How much less likely the audio becomes with the term, in log probability."""
    changed, (change,) = replaced(words, [match])
    place = sum(word.start_s < change.start_s for word in words)
    # A word on each side shows whether the term takes up as much of the audio as it should.
    start, beyond = max(0, place - 1), max(0, len(changed) - place - 2)
    heard, with_term = (own[start : len(own) - beyond] for own in (words, changed))
    first = min(round(heard[0].start_s / STEP_S), len(encoded) - 1)
    steps = encoded[first : max(first + 1, round(heard[-1].end_s / STEP_S))]
    before = _tokens(parakeet, words[max(0, start - _CONTEXT_WORDS) : start])
    old, new = (
        parakeet.likelihood(steps, before, _tokens(parakeet, w)) for w in (heard, with_term)
    )
    return old - new


def _tokens(parakeet: Parakeet, words: Sequence[Word]) -> list[int]:
    return parakeet.tokenize("".join(word.text for word in words).strip())
