"""The second phase: what was said, as it would have been written, and its title."""

import re
from functools import cache

from echo_notes.analysis.builtin.lexicon import fold, is_chinese, word_list
from echo_notes.analysis.builtin.terms import terms, word_count
from echo_notes.dictation.builtin.cues import PAUSE, cue, holds, source
from echo_notes.dictation.builtin.fillers import (
    capitalised,
    without_asides,
    without_hesitations,
    without_stutters,
)
from echo_notes.dictation.builtin.repairs import repaired
from echo_notes.dictation.builtin.units import units
from echo_notes.text import one_line, sentence_spans

TITLE_WORDS = 8
_TITLE_CHARACTERS = 20
"""In Chinese."""
_CLAUSE_END = re.compile(r"[,;:](?= )|[，；：]| [-–—] ")
_WEAK_ENDS = ("determiner", "preposition", "function", "mark")


def cleaned(said: str) -> str:
    text = without_stutters(without_hesitations(one_line(said)))
    text = without_stutters(without_asides(repaired(without_asides(text))))
    if not any(map(str.isalnum, text)):
        return ""
    text = capitalised(text.rstrip(",，、 "))
    return text + ("。" if is_chinese(text) else ".") * text[-1].isalnum()


def title_of(text: str) -> str:
    """The start of the first sentence that has a subject, without words such as "I need to"."""
    sentences = [text[start:end] for start, end in sentence_spans(text[:1000])] or [text]
    bare = (sentence[_preamble_end(sentence) :] for sentence in sentences)
    chosen = next((sentence for sentence in bare if terms(sentence)), sentences[0])
    return capitalised(shortened(chosen))


def shortened(sentence: str) -> str:
    """To a title's length, at the end of a clause or phrase if there is one."""
    sentence = re.sub(r"(?<![ap]\.m)[.。!！]+$", "", sentence.strip())
    if _is_short(sentence):
        return sentence
    said = [
        unit
        for unit in units(sentence, 0, min(300, len(sentence)))
        if _is_short(sentence[: unit.end])
    ]
    if not said:
        return sentence[:_TITLE_CHARACTERS]
    limit = said[-1].end
    for pattern in _CLAUSE_END, cue("title_break"), cue("preposition"):
        cuts = [
            m.start()
            for m in pattern.finditer(fold(sentence[: limit + 12]))
            if m.start() <= limit + 1
        ]
        for cut in reversed(cuts):
            is_whole = pattern is _CLAUSE_END or not is_chinese(sentence)
            if is_whole and word_count(sentence[:cut]) >= 4 and len(terms(sentence[:cut])) >= 2:
                said = [unit for unit in said if unit.end <= cut]
                break
        else:
            continue
        break
    while len(said) > 1 and said[-1].kind in _WEAK_ENDS and _is_dangling(said[-1].word):
        said.pop()
    title = sentence[: said[-1].end]
    # Cut before its "not", a sentence could be read as its opposite.
    rest = _CLAUSE_END.split(sentence[len(title) :])[0]
    return title + "…" * holds("negation", rest)


def _is_dangling(word: str) -> bool:
    return (
        not holds("negation", word)
        and (len(word) == 1 or word.partition("'")[0] in word_list("stop"))
        and word not in ("up", "out", "off", "it", "them")
    )


def _is_short(text: str) -> bool:
    if is_chinese(text):
        return len(re.sub(r"[A-Za-z]+", "ab", text)) <= _TITLE_CHARACTERS
    return len(text.split()) <= TITLE_WORDS and len(text) <= 100


def _preamble_end(sentence: str) -> int:
    found = _preamble().match(fold(sentence))
    return found.end() if found else 0


@cache
def _preamble() -> re.Pattern[str]:
    return re.compile(f"(?:(?:{source('preamble')}|{source('opener')}){PAUSE}*)+")
