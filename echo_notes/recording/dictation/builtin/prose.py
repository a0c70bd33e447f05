"""Turns dictated speech into written prose, and makes its title."""

import re

from echo_notes.core.strings import one_line, split_sentences
from echo_notes.core.transcript import without_marks
from echo_notes.recording.dictation.builtin.cues import PAUSE, cue, has_cue, with_cues
from echo_notes.recording.dictation.builtin.fillers import (
    without_asides,
    without_hesitations,
    without_stutters,
)
from echo_notes.recording.dictation.builtin.repairs import repaired
from echo_notes.recording.dictation.builtin.units import units
from echo_notes.text.lexicon import fold, is_chinese, word_list
from echo_notes.text.terms import terms, word_count
from echo_notes.text.words import capitalised

TITLE_WORDS = 8
_TITLE_CHARACTERS = 20
"""In Chinese."""
_CLAUSE_END = re.compile(r"[,;:](?= )|[，；：]| [-–—] ")
_ARTICLE = re.compile(r"(?:^(?:The|An?)|(?<!that )\b(?:the|an?)) (?!few|little|lot)")
_PREAMBLE = f"^(?:(?:<preamble>|<opener>){PAUSE}*)+"
_WEAK_ENDS = ("determiner", "preposition", "function", "mark")


def cleaned(said: str) -> str:
    text = without_stutters(without_hesitations(one_line(said)))
    text = without_stutters(without_asides(repaired(without_asides(text))))
    if not any(map(str.isalnum, text)):
        return ""
    text = capitalised(text.rstrip(",，、 "))
    if not text[-1].isalnum():
        return text
    stop, question_mark = ("。", "？") if is_chinese(text) else (".", "?")
    return text + (question_mark if has_cue("inverted", split_sentences(text)[-1]) else stop)


def title_of(text: str) -> str:
    """The start of the first sentence that has a subject, without words such as "I need to"."""
    text = without_marks(text) or text
    sentences = split_sentences(text[:1000]) or [text]
    bare = map(without_preamble, sentences)
    chosen = next((sentence for sentence in bare if terms(sentence)), sentences[0])
    is_asked = chosen in sentences or has_cue("question", chosen) or has_cue("idea", chosen)
    return capitalised(shortened(chosen if is_asked else chosen.rstrip("?？")))


def shortened(sentence: str) -> str:
    """The sentence cut to a title's length, at the end of a clause or phrase if there is one."""
    sentence = re.sub(r"(?<![ap]\.m)[.。!！]+$", "", sentence.strip())
    if _is_short(sentence):
        return sentence
    said = [unit for unit in units(sentence[:300], 0, 300) if _is_short(sentence[: unit.end])]
    if not said:
        return sentence[:_TITLE_CHARACTERS]
    limit = said[-1].end
    cut = _last_cut(sentence, limit, _CLAUSE_END) or _last_cut(sentence, limit, cue("title_break"))
    if not cut and _is_short(terse := _ARTICLE.sub("", sentence)):
        return terse
    if not cut and not is_chinese(sentence):
        cut = _last_cut(sentence, limit, cue("preposition"))
    said = [unit for unit in said if unit.end <= (cut or limit)] or said
    phrase_end = cut and said[-1].end
    while len(said) > 1 and said[-1].kind in _WEAK_ENDS and _is_dangling(said[-1].word):
        said.pop()
    title = sentence[: said[-1].end]
    # Cut in mid-phrase or before its "not", a sentence could be taken to say something else.
    rest = _CLAUSE_END.split(sentence[len(title) :])[0]
    return f"{title}…" if len(title) != phrase_end or has_cue("negation", rest) else title


def _last_cut(sentence: str, limit: int, pattern: re.Pattern[str]) -> int:
    """The last place up to `limit` that leaves enough of a title, or 0."""
    heads = (sentence[: found.start()] for found in pattern.finditer(fold(sentence[: limit + 12])))
    enough = (len(head) for head in heads if word_count(head) >= 4 and len(terms(head)) >= 2)
    return max((length for length in enough if length <= limit + 1), default=0)


def _is_dangling(word: str) -> bool:
    return (
        not has_cue("negation", word)
        and (len(word) == 1 or word.partition("'")[0] in word_list("stop"))
        and word not in ("up", "out", "off", "it", "them")
    )


def _is_short(text: str) -> bool:
    if is_chinese(text):
        return len(re.sub(r"[A-Za-z]+", "ab", text)) <= _TITLE_CHARACTERS
    return len(text.split()) <= TITLE_WORDS and len(text) <= 100


def without_preamble(sentence: str) -> str:
    preamble = with_cues(_PREAMBLE).match(fold(sentence))
    return sentence[preamble.end() :] if preamble else sentence
