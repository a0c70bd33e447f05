"""Rough sound spellings, so that texts that are said alike compare alike."""

import re
import unicodedata
from functools import lru_cache

from echo_notes.core.strings import HAN, HAN_CHARACTER, simplified

_DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
# In order. Capitals stand for sounds that have no letter: S as in ship, T as in thin.
_ENGLISH = [
    (re.compile(pattern), sound)
    for pattern, sound in [
        (r"^[kgp]n", "n"),
        (r"^wr", "r"),
        (r"^ps|^x(?=[aeouy])", "s"),
        (r"ph", "f"),
        (r"(?<=[aeiou])gh", ""),
        (r"ch(?=[lr])|ck|kh|^qu(?=ay)", "k"),
        (r"t?s?ch|sh|zh|[ts]i(?=on)|^x", "S"),
        (r"th", "T"),
        (r"dg(?=[eiy])", "j"),
        (r"s?c(?=[eiy])|z", "s"),
        (r"qu", "ku"),
        (r"[cq]", "k"),
        (r"x", "ks"),
        (r"(?<=.)h(?![aeiouy])|(?<=[^aeiou])h", ""),
        (r"(?<=[aeiouy][^aeiouy])e(?=s?$)", ""),
        (r"(?<=[^aeiouyl])le$", "el"),
        (r"ee|ea|ie|ey$|y", "i"),
        (r"oo|ou|ew|w", "u"),
        (r"(.)\1+", r"\1"),
    ]
]
_BROAD = str.maketrans("eioubdgvTSjm", "aaaaptkftsSn")
# Mandarin sounds that many speakers, and recognisers, do not tell apart.
_MANDARIN = re.compile(r"(?<=^[zcs])h|(?<=n)g$")


def is_chinese(text: str) -> bool:
    return bool(HAN_CHARACTER.search(text))


def sound(text: str) -> str:
    """Spell text by its sound, ignoring spaces, case, accents, and Chinese tones and scripts."""
    pieces = re.findall(rf"[{HAN}]+|\d|[^\W\d_{HAN}]+", re.sub(r"['’]", "", text))
    return re.sub(r"(.)\1+", r"\1", "".join(map(_piece_sound, pieces)))


def broad(sound: str) -> str:
    """Blur a sound spelling: all vowels become one, and so do voiced and unvoiced pairs."""
    return re.sub(r"(.)\1+", r"\1", sound.translate(_BROAD))


def likeness(one: str, other: str) -> float:
    """Rate from 0 to 1 how alike two texts sound."""
    from rapidfuzz.distance.Levenshtein import normalized_similarity

    sounds = sound(one), sound(other)
    return (normalized_similarity(*sounds) + normalized_similarity(*map(broad, sounds))) / 2


@lru_cache(maxsize=20_000)
def _piece_sound(piece: str) -> str:
    if is_chinese(piece):
        from pypinyin import lazy_pinyin

        syllables = (_MANDARIN.sub("", name) for name in lazy_pinyin(simplified(piece)))
        return "".join(re.sub("^n", "l", syllable) + "." for syllable in syllables)
    if piece.isdecimal():
        piece = _DIGITS[int(piece)]
    letters = unicodedata.normalize("NFKD", piece.casefold())
    spelled = "".join(letter for letter in letters if not unicodedata.combining(letter))
    for pattern, replacement in _ENGLISH:
        spelled = pattern.sub(replacement, spelled)
    return spelled
