"""Compares a platform's transcript with recognised speech: whether it fits, and who spoke."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

import numpy as np

from echo_notes.core.strings import simplified, tokens
from echo_notes.core.transcript import Phrase, Transcript, Word
from echo_notes.speech.imports.reading import ImportedText
from echo_notes.speech.smoothing import best_labels
from echo_notes.vault.turns import is_numbered

Fit = Literal["times", "words"]
"""With `words` it is the same meeting, but its times are missing, shifted or cover only a part."""

_RUN = 3
_LEAST_SHARE = 0.12
"""Of a sample's runs of words. The roughest recogniser gets more right, and chance far fewer."""
_FEWEST_TOKENS, _DRIFT_TOKENS, _TOLERANCE_S = 5, 25, 3
_PRICE_AT_BREAK, _PRICE_IN_FLOW = 0.4, 2.5
"""Of a change of speaker, in words that are given to the wrong one."""
_OF_OTHER_WORD, _OF_SAME_VOICE, _LEAST_NAMED_SHARE = 0.3, 0.15, 0.2


class _Token(NamedTuple):
    letters: str
    place: int
    """Of the word or the phrase that it belongs to."""


def fit_of(text: ImportedText, samples: Sequence[Sequence[Word]]) -> Fit | None:
    """Look for a few samples of a recording's words in a text. None means another meeting."""
    written = _phrase_tokens(text.phrases)
    places = defaultdict[tuple[str, ...], list[int]](list)
    for at, run in enumerate(_runs(written)):
        places[run].append(at)

    def is_on_time(sample: Sequence[Word]) -> bool | None:
        """None if the text does not hold the sample at all."""
        heard = _tokens(word.text for word in sample)
        pairs = [(n, at) for n, run in enumerate(_runs(heard)) for at in places.get(run, ())]
        needed = max(2, _LEAST_SHARE * len(heard))
        shifts = Counter((at - n) // _DRIFT_TOKENS + side for n, at in pairs for side in (0, 1))
        if max(shifts.values(), default=0) < needed:
            return None
        spans = [(sample[heard[n].place], text.phrases[written[at].place].words) for n, at in pairs]
        return needed <= sum(
            own[0].start_s - _TOLERANCE_S <= word.start_s <= own[-1].end_s + _TOLERANCE_S
            for word, own in spans
        )

    found = [
        is_on_time(own) for own in samples if len(_tokens(w.text for w in own)) >= _FEWEST_TOKENS
    ]
    if len(found) - found.count(None) < max(1, 0.4 * len(found)):
        return None
    return "times" if text.is_timed and found.count(True) >= 0.75 * len(found) else "words"


def are_alike(first: ImportedText, second: ImportedText) -> bool:
    """Whether two exports hold the same speech."""
    one, other = (set(_runs(_phrase_tokens(own.phrases))) for own in (first, second))
    return len(one & other) > max(len(one), len(other)) / 2


def with_speakers_of(heard: Transcript, text: ImportedText) -> list[Phrase]:
    """Give recognised words the text's speakers. A voice that the text lacks keeps its label."""
    entries = [(word, turn) for turn in heard.utterances for word in turn.words]
    labels = [heard.speaker_name(turn.speaker_id) for _, turn in entries]
    names = list(dict.fromkeys(own.speaker for own in text.phrases if own.speaker))
    if entries and names and not (any(labels) and all(map(is_numbered, names))):
        labels = _named([word for word, _ in entries], labels, text.phrases, names)
    runs = groupby(zip(entries, labels, strict=True), lambda pair: (pair[0][1].id, pair[1]))
    return [
        Phrase(
            words=tuple(word for (word, _), _ in run), speaker=name, language=run[0][0][1].language
        )
        for (_, name), grouped in runs
        for run in [list(grouped)]
    ]


def _named(
    words: list[Word], voices: list[str | None], phrases: list[Phrase], names: list[str]
) -> list[str | None]:
    from rapidfuzz.distance import Levenshtein

    heard, written = _tokens(word.text for word in words), _phrase_tokens(phrases)
    fits, columns = np.zeros((len(words), len(names))), {name: at for at, name in enumerate(names)}
    steps = Levenshtein.opcodes([own.letters for own in heard], [own.letters for own in written])
    for step in (own for own in steps if own.tag in ("equal", "replace")):
        pairs = zip(
            heard[step.src_start : step.src_end],
            written[step.dest_start : step.dest_end],
            strict=True,
        )
        is_sure = step.tag == "equal" and step.src_end - step.src_start > 1
        for said, shown in pairs:
            if name := phrases[shown.place].speaker:
                fits[said.place, columns[name]] = 1 if is_sure else _OF_OTHER_WORD
    usual: dict[str | None, str | None] = {}
    for voice in set(voices) - {None}:
        is_own = np.array(voices) == voice
        sure = (fits[is_own] == 1).sum(axis=0)
        usual[voice] = (
            names[sure.argmax()] if sure.sum() >= _LEAST_NAMED_SHARE * is_own.sum() else voice
        )
        fits[is_own, sure.argmax()] += _OF_SAME_VOICE
    breaks = (Word.breaks_before(*pair) for pair in pairwise(words))
    chosen = best_labels(fits, [0, *(_PRICE_AT_BREAK if own else _PRICE_IN_FLOW for own in breaks)])
    return [
        usual[voice] if voice and (usual[voice] == voice or word.is_mark) else names[column]
        for word, voice, column in zip(words, voices, chosen, strict=True)
    ]


def _phrase_tokens(phrases: Iterable[Phrase]) -> list[_Token]:
    return _tokens("".join(word.text for word in phrase.words) for phrase in phrases)


def _tokens(texts: Iterable[str]) -> list[_Token]:
    return [
        _Token(letters, place)
        for place, text in enumerate(texts)
        for token in tokens(simplified(text))
        if (letters := "".join(filter(str.isalnum, token)).casefold())
    ]


def _runs(found: Sequence[_Token]) -> list[tuple[str, ...]]:
    letters = [token.letters for token in found]
    return list(zip(*(letters[shift:] for shift in range(_RUN)), strict=False))
