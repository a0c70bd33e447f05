"""Puts placeholders for sensitive values in text that leaves the machine, and undoes that."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from threading import Lock

from echo_notes.core.strings import HAN
from echo_notes.text.number_words import CHINESE_NUMERAL, NUMERALS, SCALES

_NUMBER = r"\d+(?:[,.]\d+)*"
_SCALE = r"(?: ?(?:thousand|million|billion|bn|[km])(?![a-z])| ?[万亿千])?"
_SPOKEN = "|".join(NUMERALS | SCALES)
_LABELS = (
    "客户名称?|客户|联系人|姓名|公司名称?|公司|企业|地址"
    r"|\b(?:(?:customer|client|company|contact)(?: name)?|name|address)"
)
_KINDS = {
    "FIELD": rf"(?:{_LABELS}) ?[:：] ?(?P<value>[^\n,，。；;\[.]{{1,80}})",
    "EMAIL": r"(?<![a-z0-9._%+-])[a-z0-9._%+-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)+",
    "ID": r"(?<!\d)(?:\d{6}(?:19|20)\d{9}[\dx]|\d{3}-\d\d-\d{4})(?!\d)",
    "NUMBER": r"(?<![\d+])(?:\d{12,19}|\d{4}(?:[ -]\d{4}){3})(?!\d)",
    "PHONE": (
        r"(?<!\d)(?:\+\d[\d ()-]{6,18}\d|1[3-9]\d[ -]?\d{4}[ -]?\d{4}|0\d{2,4}[ -]?\d{3,4} ?\d{3,4}"
        r"|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4})(?!\d)"
    ),
    "AMOUNT": (
        rf"(?:[$€£¥￥]|人民币|\b(?:rmb|usd|eur|gbp|cny)) ?{_NUMBER}{_SCALE}元?"
        rf"|(?<![\d,._]){_NUMBER}{_SCALE} ?(?:美元|欧元|元|块钱?|dollars?|euros?|pounds|yuan)"
        rf"|(?<![\d,._]){_NUMBER} ?[万亿]"
        rf"|\b(?:(?:{_SPOKEN})(?: and |[ -])){{1,12}}(?:dollars?|euros?|pounds|yuan)"
        rf"|{CHINESE_NUMERAL}(?:{CHINESE_NUMERAL}|[百千万亿点]){{0,15}}(?:美元|欧元|元|块钱)"
    ),
    "ADDRESS": (
        rf"[{HAN}]{{2,6}}[省市区县][{HAN}\d]{{2,20}}[路街巷弄](?:\d+号)?(?:\d+室)?"
        r"|\b\d{1,5} (?-i:(?:[A-Z][a-z]+ ){1,3})(?:street|road|avenue|lane|drive|boulevard)\b"
    ),
}
_PATTERNS = {kind: re.compile(pattern, re.IGNORECASE) for kind, pattern in _KINDS.items()}
# Models drop the brackets now and then.
_PLACEHOLDER = re.compile(r"\[?(REDACTED_[A-Z]+_\d+)\]?")
_UNFINISHED_PLACEHOLDER = re.compile(r"\[?(?:R[A-Z_\d]{0,30})?\Z")


class Redactor:
    """Hides and restores values. One that it has seen gets the same placeholder everywhere."""

    def __init__(self, terms: Iterable[str] = ()) -> None:
        self._placeholders: dict[str, str] = {}
        self._values: dict[str, str] = {}
        self._lock = Lock()
        for term in terms:
            self._add("TERM", term)

    def learn(self, text: str) -> None:
        with self._lock:
            for kind, pattern in _PATTERNS.items():
                for match in pattern.finditer(text):
                    self._add(kind, match[match.lastgroup or 0].strip())

    def hide(self, text: str) -> str:
        self.learn(text)
        with self._lock:
            lowered = text.lower()
            values = sorted((v for v in self._placeholders if v in lowered), key=len, reverse=True)
        if not values:
            return text
        known = re.compile("|".join(map(_whole, values)), re.IGNORECASE)
        return known.sub(lambda found: f"[{self._placeholders.get(found[0].lower(), '…')}]", text)

    def restore(self, text: str) -> str:
        return _PLACEHOLDER.sub(lambda match: self._values.get(match[1], match[0]), text)

    @contextmanager
    def restoring(self, hear: Callable[[str], None]) -> Iterator[Callable[[str], None]]:
        """Yield a function that restores streamed text, whose pieces may divide a placeholder."""
        held = ""

        def restore(piece: str) -> None:
            nonlocal held
            text = held + piece
            cut = next(_UNFINISHED_PLACEHOLDER.finditer(text)).start()
            held = text[cut:]
            if cut:
                hear(self.restore(text[:cut]))

        yield restore
        if held:
            hear(self.restore(held))

    def _add(self, kind: str, value: str) -> None:
        if value and value.lower() not in self._placeholders:
            placeholder = f"REDACTED_{kind}_{len(self._values) + 1}"
            self._placeholders[value.lower()], self._values[placeholder] = placeholder, value


def _whole(value: str) -> str:
    """A pattern for `value` that does not match inside a longer word or number."""

    def kin(character: str) -> str:
        return r"\d" if character.isdigit() else "[a-z]" if "a" <= character <= "z" else "(?!)"

    return f"(?<!{kin(value[0])}){re.escape(value)}(?!{kin(value[-1])})"
