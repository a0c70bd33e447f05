"""The numbers and dates in a text, alike whether written in digits or in words."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise

from echo_notes.text import number_words as names

_SMALL = names.NUMERALS | names.ORDINALS | names.CHINESE_DIGITS
_SCALES = names.SCALES | names.CHINESE_SCALES | {"grand": 1000, "k": 1000}
_WITHIN_GROUP = ("十", "百", "千", "hundred")
_DATE_WORDS = {
    day: day for day in (*names.MONTHS, *names.WEEKDAYS, "today", "tomorrow", "yesterday")
}
_DATE_WORDS |= {month[:3]: month for month in names.MONTHS} | {"sept": "september"}
_CHINESE_DAY = re.compile(f"{names.CHINESE_WEEKDAY}|[今明后昨]天")
_TOKEN = re.compile(r"\d{1,3}(?:,\d{3}){1,6}(?!\d)|\d{1,18}(?:\.\d{1,9})?|[a-z]+|\S")
_NOT_A_COUNT = re.compile("百分之|千(?=字节)|千万(?=[别不要])|万一|十分(?!钟)|(?<=\\d):00")
_TAKES_UNIT = "月号日点年天周个人元块倍次"


def figures(text: str, generous: bool = False) -> set[Decimal | str]:
    """The numbers, months and days in a text. Only `generous` counts idioms such as "no one"."""
    folded = _NOT_A_COUNT.sub(" ", unicodedata.normalize("NFKC", text).lower())
    found: set[Decimal | str] = {
        (day[1] or day[0]).replace("天", "日") for day in _CHINESE_DAY.finditer(folded)
    }
    tokens = _TOKEN.findall(_CHINESE_DAY.sub(" ; ", folded))
    for place, token in enumerate(tokens):
        is_verb = token in ("may", "mar") and not generous and not _has_number_by(tokens, place)
        if token in _DATE_WORDS and not is_verb:
            found.add(_DATE_WORDS[token])
    for run, following in _runs(tokens):
        value = _value(run)
        is_idiom = len(run) == 1 and not run[0][0].isdigit() and (value <= 2 or run[0] in _SCALES)
        if generous or not is_idiom or (value > 1 and following in _TAKES_UNIT):
            found.add(value)
        if generous:
            found |= {_value([token]) for token in run} | _as_year_or_price(run)
    return found


def has_figures_of(quote: str, claim: str) -> bool:
    """Whether each figure of a claim can be read in its quote."""
    return figures(claim) <= figures(quote, generous=True)


def _has_number_by(tokens: list[str], place: int) -> bool:
    return any(token[0].isdigit() for token in tokens[max(0, place - 1) : place + 2])


def _runs(tokens: list[str]) -> Iterator[tuple[list[str], str]]:
    """Each sequence of tokens that makes one number, with the token after it."""
    run: list[str] = []
    for token, following in pairwise([*tokens, "."]):
        is_joint = bool(run) and not following[0].isdigit() and following in _SMALL
        if is_joint and (token in ("-", "point") or (token == "and" and run[-1] in _SCALES)):
            run += ["point"] if token == "point" else []
        elif token in _SMALL or (token in _SCALES and (run or token != "k")):
            run.append(token)
        else:
            if run:
                yield run, token
            run = [token] if token[0] in "0123456789" else []
    if run:
        yield run, "."


def _value(run: list[str]) -> Decimal:
    total = group = digit = Decimal(0)
    place, last_scale = Decimal(0), 0
    for token in run:
        if token == "point":
            place = Decimal("0.1")
        elif token in _SCALES:
            last_scale, place = _SCALES[token], Decimal(0)
            if token in _WITHIN_GROUP:
                group += (digit or 1) * last_scale
            else:
                total, group = total + ((group + digit) or 1) * last_scale, Decimal(0)
            digit = Decimal(0)
        elif place:
            digit, place = digit + place * _SMALL[token], place / 10
        elif token in _SMALL:
            digit = digit * (1 if token.isascii() else 10) + _SMALL[token]
        else:
            digit = Decimal(token.replace(",", ""))
    # 两万五 is 25,000.
    if len(run) > 1 and run[-2] in ("百", "千", "万") and run[-1] in _SMALL:
        digit *= last_scale // 10
    return total + group + digit


def _as_year_or_price(run: list[str]) -> set[Decimal]:
    """The readings of two numbers side by side, as in "twenty twenty-six" or "twelve fifty"."""
    splits = ((_value(run[:place]), _value(run[place:])) for place in range(1, min(len(run), 3)))
    return {
        value
        for left, right in splits
        if right < 100
        for value in (left, right, left * 100 + right, left + right / 100)
    }
