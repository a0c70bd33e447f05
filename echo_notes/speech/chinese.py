"""Chinese in one script, with full-width punctuation also where Whisper wrote none."""

import re
from collections.abc import Sequence
from itertools import accumulate, zip_longest

from echo_notes.core.settings import Script
from echo_notes.core.strings import HAN, HAN_CHARACTER, simplified, traditional
from echo_notes.core.transcript import Change, Phrase, Word

_WIDE = dict(zip(",.?!:;﹐﹔﹖﹗", "，。？！：；，；？！", strict=True))
_NARROW_MARK = re.compile(
    rf"(?<=[{HAN}])(?:[,?!:;﹐﹔﹖﹗]|\.(?!\.))|(?<!\.)[,.?!:;﹐﹔﹖﹗](?=\s*[{HAN}])"
)
_SENTENCE_PAUSE_S, _CLAUSE_PAUSE_S = 0.9, 0.4
_MIN_CLAUSE = 6


def in_script(words: Sequence[Word], script: Script) -> tuple[Word, ...]:
    """Convert words to a script as one text, since a character can depend on its neighbours."""
    return _respelled(words, text_in_script("".join(word.text for word in words), script))


def phrase_in_script(phrase: Phrase, script: Script) -> Phrase:
    if phrase.language not in (None, "zh", "yue") or not phrase.words:
        return phrase
    return phrase.model_copy(update={"words": in_script(phrase.words, script)})


def change_in_script(change: Change, script: Script) -> Change:
    heard, text = text_in_script(change.heard, script), text_in_script(change.text, script)
    return change._replace(heard=heard, text=text)


def text_in_script(text: str, script: Script) -> str:
    return traditional(simplified(text)) if script == "traditional" else simplified(text)


def punctuated(words: Sequence[Word]) -> tuple[Word, ...]:
    """Add full-width marks, since Whisper often ends a clause with only a space or a segment."""
    text = "".join(word.text for word in words)
    widened = _respelled(words, _NARROW_MARK.sub(lambda mark: _WIDE[mark[0]], text))
    done: list[Word] = []
    clause = 0
    for word, following in zip_longest(widened, widened[1:]):
        text = word.text
        if done and done[-1].text[-1] in _WIDE.values():
            text = text.lstrip()
        clause = clause + len(text) if text[-1].isalnum() else 0
        if HAN_CHARACTER.match(text[-1]):
            text += _mark(word, following, clause)
            clause = clause if text[-1].isalnum() else 0
        done.append(word._replace(text=text))
    return tuple(done)


def _mark(word: Word, following: Word | None, clause: int) -> str:
    ending = "？" if word.text[-1] in "吗嗎" else "。"
    if not following:
        return ending
    pause_s = following.start_s - word.end_s
    if following.text[0].isspace():
        if pause_s >= _SENTENCE_PAUSE_S:
            return ending
        if HAN_CHARACTER.match(following.text.lstrip()):
            return ending.replace("。", "，")
    is_long = pause_s >= _CLAUSE_PAUSE_S and clause >= _MIN_CLAUSE
    return "，" if is_long and following.text.lstrip()[0].isalnum() else ""


def _respelled(words: Sequence[Word], text: str) -> tuple[Word, ...]:
    """Share `text` out among the words. It has one character for each of theirs."""
    edges = [0, *accumulate(len(word.text) for word in words[:-1]), len(text)]
    return tuple(word._replace(text=text[edges[n] : edges[n + 1]]) for n, word in enumerate(words))
