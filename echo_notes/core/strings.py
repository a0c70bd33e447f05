"""String helpers for every tier: sentences, spacing, Chinese scripts, clock times and digests."""

import hashlib
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import orjson

HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f"
HAN_CHARACTER = re.compile(f"[{HAN}]")
_UNSPACED = f"{HAN}\u3000-\u30ff\uff00-\uffef"
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
_TOKEN = re.compile(rf"\s*(?:[{_UNSPACED}]|[^\s{_UNSPACED}]+)")
_SENTENCE_END = re.compile(r"[。！？][。！？”’」』）]*|(?<![.!?])[.!?]+[\"'”’)]*(?=\s|$)")
_ABBREVIATION = re.compile(r"(?i:\b(?:mr|mrs|ms|dr|prof|st|vs|approx|e\.g|i\.e))\.$")
_MERIDIEM = re.compile(r"(?i:\b[ap]\.m)\. [a-z]")
_KANA = re.compile("[\u3040-\u30ff]")
# People do repeat a word; a model in a loop repeats a phrase eight times and more.
_LOOP = re.compile(r"(.{2,300}?)(?:\s?\1){7,}", re.DOTALL)
_MIN_LOOP_BYTES = 120
_CONTROLS = re.compile(
    "\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\u200b\u200e\u200f\u202a-\u202e\ufeff\ufffe\uffff]"
)


def tokens(text: str) -> list[str]:
    """Split into words and single Chinese characters, each with the space before it."""
    return _TOKEN.findall(text.rstrip())


def separator(before: str, after: str) -> str:
    """The space that belongs between two pieces of text; Chinese takes none."""
    unspaced = _UNSPACED_CHARACTER.match(before[-1:]) and _UNSPACED_CHARACTER.match(after[:1])
    return "" if unspaced or not before else " "


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Start and end offsets of each sentence, without the space around it."""
    ends = [
        end.end()
        for end in _SENTENCE_END.finditer(text)
        if not _ABBREVIATION.search(text, max(0, end.end() - 8), end.end())
        and not _MERIDIEM.match(text, max(0, end.end() - 4))
    ]
    return spans_between(text, [0, *ends, len(text)])


def split_sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def spans_between(text: str, cuts: Iterable[int]) -> Iterator[tuple[int, int]]:
    """The offsets of the text from each cut to the next, without the space around it."""
    for start, end in pairwise(cuts):
        if (piece := text[start:end]).strip():
            yield end - len(piece.lstrip()), start + len(piece.rstrip())


def one_line(text: str) -> str:
    return " ".join(text.split())


def without_controls(text: str) -> str:
    """Drop control characters and terminals' colour codes. Tabs and line breaks stay."""
    return _CONTROLS.sub("", text)


def well_formed(text: str) -> str:
    """With `?` for each lone surrogate, which is how bytes that are not UTF-8 arrive."""
    return text.encode(errors="replace").decode()


def first_bytes(text: str, most: int) -> str:
    """The whole characters that fit in that many bytes of UTF-8."""
    return text.encode()[:most].decode(errors="ignore")


def join_lines(lines: Sequence[str]) -> str:
    pairs = zip(["", *lines], lines, strict=False)
    return one_line("".join(separator(above, line) + line for above, line in pairs))


def without_loops(text: str) -> str:
    """`text` with each run of one endlessly repeated phrase cut to a single one."""
    return _LOOP.sub(lambda run: run[1 if len(run[0].encode()) >= _MIN_LOOP_BYTES else 0], text)


def simplified(text: str) -> str:
    """Chinese in Simplified characters. Japanese is left alone."""
    return _converted(text, "t2s")


def traditional(text: str) -> str:
    """Simplified Chinese in the Traditional characters of Taiwan, word for word."""
    return _converted(text, "s2tw")


def _converted(text: str, rules: str) -> str:
    return text if text.isascii() or _KANA.search(text) else str(_converter(rules).convert(text))


@cache
def _converter(rules: str) -> Any:
    import opencc

    return opencc.OpenCC(rules)


def nearest_second(seconds: float) -> int:
    """Round half up, as the Obsidian plugin does."""
    return math.floor(seconds + 0.5)


def earliest_rounded_to(second: float) -> float:
    """Where to play from, so as not to miss a word whose time is shown as this second."""
    return max(0, second - 0.5)


def clock(seconds: float) -> str:
    """`MM:SS`, or `HH:MM:SS` from one hour on, to the nearest second."""
    minutes, second = divmod(nearest_second(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours:02}:{minute:02}:{second:02}" if hours else f"{minute:02}:{second:02}"


def byte_size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 10**9 else f"{math.ceil(count / 1e6)} MB"


def parse_clock(text: str) -> float:
    """Seconds from `MM:SS` or `HH:MM:SS`, with or without a fraction."""
    parts = reversed(text.replace(",", ".").split(":"))
    return round(math.fsum(float(part) * 60**place for place, part in enumerate(parts)), 3)


def fingerprint(*parts: object) -> str:
    """A short, stable digest of JSON-like values."""
    return hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]


def newline_of(text: str) -> str:
    return "\r\n" if text[: text.find("\n") + 1].endswith("\r\n") else "\n"


def splice(text: str, start: int, end: int, new: str) -> str:
    """Replace `text[start:end]`, with the line endings that the note already uses."""
    return text[:start] + new.replace("\r\n", "\n").replace("\n", newline_of(text)) + text[end:]


def as_list(value: object) -> list[str]:
    """A property or a setting that may be typed as a list, or as one text with commas."""
    items = value if isinstance(value, list) else [value or ""]
    parts = (part.strip() for item in items for part in re.split("[,，、]", str(item)))
    return [part for part in parts if part]
