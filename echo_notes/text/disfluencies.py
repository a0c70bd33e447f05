"""Makes speech readable by deleting fillers, stutters and markers. No word is ever added."""

import re

from echo_notes.core.strings import HAN, one_line
from echo_notes.core.transcript import without_marks
from echo_notes.text.lexicon import expression, fold, has, is_chinese, word_list
from echo_notes.text.terms import terms
from echo_notes.text.words import without_spans

_MARKER = re.compile(
    r"\{[a-z]{2,20}\}|[\[(](?:inaudible|laugh\w*|music|applause|noise|silence|crosstalk|"
    r"blank_audio|coughs?|笑声?|掌声|音乐)[\])]",
    re.IGNORECASE,
)
_SPACE_BEFORE = re.compile(r" (?=[,.?!;:](?!\w)|['’](?:s|re|ll|ve|m|d|t)\b|n['’]t\b)")
_SPACE_IN_CHINESE = re.compile(f"(?<=[，。！？、]) | (?=[，。！？、])|(?<=[{HAN}],) (?=[{HAN}])")
_SPELLED_LETTERS = re.compile(r"\b(?:[A-Z]_)+")
_FILLER = re.compile(rf"(?:, )?(?<![\w'-]){expression('en', 'filler')}(?![\w'-]),?")
_ASIDE = re.compile(rf"(?:^|,) ?{expression('en', 'aside')}(?:,|(?=\.$))")
_OPENER = re.compile(
    rf"(?:{expression('en', 'opener')}(?:,? (?!far|much|many|that |long|on\b))|"
    rf"{expression('zh', 'opener')}[，,]?(?![多大少]))+"
)
_REPEAT = re.compile(r"(?<![\w'-])((?:[a-z']{1,20} ){0,3}[a-z']{1,20})(?:,? (?:- )?\1(?![\w'-]))+")
_BROKEN_WORD = re.compile(r"(?<![\w'.-])(\w{1,20} )?([a-z]{1,2})(?: -|-)? (?=\2[a-z'])")
_BREAK_OFF = "{disfmarker}"
_STRAY_LETTER = re.compile(r"(?<![\w'.-])(\w{1,20} )?([b-hj-mo-w]|[stwc]h) (?!-)")
_CHINESE_FILLER = re.compile(f"{expression('zh', 'filler')}[，,]?")
_CHINESE_REPEAT = re.compile(rf"({expression('zh', 'stutter')})(?:[，, ]?\1)+")
_STRAY_PUNCTUATION = re.compile(r"^[ ,.，。、;-]+(?!\d)|[,，] ?(?=[,.?!，。？！])|[ ,，、;-]+$")


def tidy(text: str, *, english: bool = True) -> str:
    """The text without disfluencies. `english=False` keeps "um", "er" and doubled words."""
    if english and _BREAK_OFF in text:
        text = _STRAY_LETTER.sub(_without_fragment, _without_false_starts(text))
    text = _close_up(_MARKER.sub(" ", without_marks(text)))
    if is_chinese(text):
        text = _delete(_CHINESE_FILLER, text)
        text = _keep_once(_CHINESE_REPEAT, text)
    if english:
        text = _SPELLED_LETTERS.sub(lambda letters: letters[0].replace("_", ""), text)
        text = _delete(_ASIDE, _delete(_FILLER, text, " "), " ")
        text = _keep_once(_REPEAT, _BROKEN_WORD.sub(_without_fragment, text))
    return _STRAY_PUNCTUATION.sub("", text).strip()


def without_opener(text: str) -> str:
    """The sentence without a leading "So," or "Okay,"."""
    opener = _OPENER.match(fold(text))
    return text[opener.end() if opener else 0 :].lstrip(" ,，") or text


def _without_false_starts(text: str) -> str:
    """Drops "we could" from "we could {disfmarker} we should", but never a negation."""
    kept: list[str] = []
    for piece in text.split(_BREAK_OFF):
        words = piece.split()
        recent = [word.lower() for word in kept[-4:]]
        if words and words[0].isalpha() and words[0].lower() in recent:
            length = recent[::-1].index(words[0].lower()) + 1
            abandoned = " ".join(kept[-length:])
            if not has("negation", abandoned) and terms(abandoned) <= terms(piece):
                del kept[-length:]
        kept += words
    return " ".join(kept)


def _close_up(text: str) -> str:
    return _SPACE_IN_CHINESE.sub("", _SPACE_BEFORE.sub("", one_line(text)))


def _delete(pattern: re.Pattern[str], text: str, gap: str = "") -> str:
    found = (match.span() for match in pattern.finditer(fold(text)))
    spans = [span for span in found if not text[slice(*span)].isupper()]  # "ER" is a name
    return _close_up(without_spans(text, spans, gap)) if spans else text


def _keep_once(pattern: re.Pattern[str], text: str) -> str:
    repeats = pattern.finditer(fold(text))
    stutters = (own for own in repeats if not word_list("repeatable").issuperset(own[1].split()))
    return without_spans(text, ((own.end(1), own.end()) for own in stutters))


def _without_fragment(match: re.Match[str]) -> str:
    before, fragment = match[1] or "", match[2]
    is_word = fragment in word_list("stop") or fragment in word_list("short_words")
    is_label = before.strip().lower() in word_list("labels") or before.strip().isdigit()
    return match[0] if is_word or is_label else before
