"""The names of numbers, months and weekdays, in lower case and Simplified characters."""

import re

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_IRREGULAR = {1: "first", 2: "second", 3: "third", 5: "fifth", 8: "eighth", 9: "ninth"}

MONTHS, WEEKDAYS = _MONTHS.split(), _WEEKDAYS.split()
NUMERALS = {word: value for value, word in enumerate(_UNITS.split())}
NUMERALS |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
ORDINALS = {
    _IRREGULAR.get(value) or re.sub("y$", "ie", word).replace("lve", "lf") + "th": value
    for word, value in NUMERALS.items()
}
SCALES = {"hundred": 100, "thousand": 1000, "million": 10**6, "billion": 10**9}
CHINESE_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2}
CHINESE_SCALES = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "亿": 10**8}

MONTH = "(?<![a-z])(?P<month>{})\\.?".format(
    "|".join(["sept", *(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS)])
)
"""A pattern for a month's name, whole or abbreviated."""
CHINESE_WEEKDAY = "(?:周|星期|礼拜)([一二三四五六日天])"
CHINESE_NUMERAL = f"[{''.join(CHINESE_DIGITS)}十]"

CUES: dict[str, dict[str, str | list[str]]] = {
    "en": {
        "month": MONTHS,
        "weekday": WEEKDAYS,
        "numeral": " ".join(NUMERALS),
        "ordinal_word": " ".join(word for word, value in ORDINALS.items() if 0 < value <= 30),
        "scale": list(SCALES),
    },
    "zh": {"weekday": [CHINESE_WEEKDAY], "numeral": [CHINESE_NUMERAL]},
}
"""The same words in the notation of `lexicon`, for the cue files to refer to."""


def month_number(name: str) -> int:
    """1 to 12, from digits or from a name that `MONTH` matched."""
    abbreviations = [month[:3] for month in MONTHS]
    return int(name) if name.isdigit() else abbreviations.index(name[:3].lower()) + 1
