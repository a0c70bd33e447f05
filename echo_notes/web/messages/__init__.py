"""The library's notices and errors in the app's words.

A message arrives as finished English text. `en.toml` and `zh.toml` are keyed by its sentences, with
`{}` for each value. `zh.toml` has all of them, and `en.toml` those that differ in the app. An empty
entry drops its sentence. In an entry, `{}` is the next value as it is, `{1}` is the second, and:

    {:message}  is a message or a phrase, and is worded too;
    {:term}     must be a key itself, which keeps a very short sentence from fitting other text;
    {:name}     is a setting, a purpose, a state or a relation, and gets the label that pages show.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import count
from typing import NamedTuple

from echo_notes.core.resources import packaged_tables, packaged_toml
from echo_notes.core.wording import LABELS

_NOTE_WARNINGS = "looped", "wordless", "guessed", "untimed"
_NAME_TABLES = "relations", "states", "purposes", "setting"
# These bound the work for each sentence, so that the whole is linear.
_LONGEST_SENTENCE, _MOST_STOPS, _MOST_PREFIXES, _DEEPEST = 4000, 6, 4, 3

_BREAK = re.compile(r"((?<=[.?])(?<! \?)\s+|\n\s*)")
_PLACEHOLDER = re.compile(r"( ?)\{(\d?)(?::(message|term|name))?\}( ?)")
_FILE_NAME = re.compile(r"\.[a-z]\w{1,4}$", re.IGNORECASE)
_CHINESE = re.compile("[\u4e00-\u9fff（）]")


class _Template(NamedTuple):
    key: str
    literals: list[str]
    weight: int
    """The length of its own words. Of two templates that fit, the heavier is meant."""
    kinds: dict[int, str]

    def values(self, text: str) -> list[str] | None:
        """Searches from the right, since a sentence's first value is the likeliest to be prose."""
        head, *between, tail = self.literals
        if not (text.startswith(head) and text.endswith(tail) and len(text) > self.weight):
            return None
        rest, values = text[len(head) : len(text) - len(tail)], list[str]()
        touching: list[str] = []
        for literal in [*reversed(between), None]:
            if literal in ("", " "):
                touching.insert(0, literal or "")
                continue
            if literal is None:
                value = rest
            else:
                rest, found, value = rest.rpartition(literal)
                if not found:
                    return None
            if value.count(" ") < touching.count(" "):
                return None
            values[:0], touching = _apart(value, touching), []
        return values


def _apart(text: str, gaps: list[str]) -> Iterator[str]:
    """Values with no word between them: each but the last is one word."""
    for gap in gaps:
        word = re.split("[ ,]", text, maxsplit=1)[0]
        yield word
        text = text[len(word) :].removeprefix(gap)
    yield text


class _Worded(NamedTuple):
    key: str
    text: str


class _Catalogue:
    def __init__(self, language: str) -> None:
        self._entries, self._known = _entries(language), _entries("zh")
        self._stop, self._colon = ("。", "：") if language == "zh" else (".", ": ")
        words = packaged_tables("echo_notes.web", f"words/{language}")
        self._names = {name: own for table in _NAME_TABLES for name, own in words[table].items()}
        self._prefixes = {name: own for name, own in words["setting"].items() if "." in name}
        self._prefixes |= packaged_toml(__name__, f"{language}.toml").get("prefixes", {})
        templates = (
            _Template(key, key.split("{}"), len(key.replace("{}", "")), _kinds(entry))
            for key, entry in self._known.items()
            if "{}" in key
        )
        self._templates = [
            (max(template.literals, key=len), template)
            for template in sorted(templates, key=lambda template: -template.weight)
        ]

    def message(self, message: str) -> str:
        pieces = _BREAK.split(message)
        worded: list[str] = []
        for start, end, sentence in self._sentences(pieces):
            text = sentence.text if sentence else "".join(pieces[start:end])
            if sentence and not text:
                continue
            gap = pieces[start - 1] if worded else ""
            is_tight = gap == " " and worded and worded[-1].endswith(("。", "？"))
            worded.append(text if is_tight else gap + text)
        return "".join(worded) or message

    def _sentences(self, pieces: list[str]) -> list[tuple[int, int, _Worded | None]]:
        """Groups the pieces, since a full stop may also lie inside a value, as in "Dr. Li"."""
        groups: list[tuple[int, int, _Worded | None]] = []
        for index in range(0, len(pieces), 2):
            unknown = len(groups)
            while unknown > max(0, len(groups) - _MOST_STOPS) and not groups[unknown - 1][2]:
                unknown -= 1
            best = index, len(groups), self._sentence(pieces[index])
            for first in reversed(range(unknown, len(groups))):
                longer = self._sentence("".join(pieces[groups[first][0] : index + 1]))
                if longer and len(longer.key) > (len(best[2].key) if best[2] else 0):
                    best = groups[first][0], first, longer
            if not best[2] and unknown and _may_end_a_value(pieces[index]):
                start, _, before = groups[unknown - 1]
                if before and index - start <= 2 * _MOST_STOPS:
                    longer = self._sentence("".join(pieces[start : index + 1]))
                    if longer and longer.key == before.key:
                        best = start, unknown - 1, longer
            groups[best[1] :] = [(best[0], index + 1, best[2])]
        return groups

    def _sentence(self, text: str, depth: int = 0) -> _Worded | None:
        """A sentence or a phrase, after any paths and stage names."""
        if len(text) > _LONGEST_SENTENCE or depth > _DEEPEST:
            return None
        parts = text.split(": ", _MOST_PREFIXES)
        best = None
        for skipped in reversed(range(len(parts))):
            own = self._fit(": ".join(parts[skipped:]), depth)
            if own and (not best or _outranks(own.key, best.key)):
                prefix = "".join(map(self._prefix, parts[:skipped]))
                best = own._replace(text=own.text and prefix + own.text)
        if not best and len(parts) > 1 and parts[0] in self._prefixes:
            return _Worded("", self._prefix(parts[0]) + ": ".join(parts[1:]))
        return best

    def _prefix(self, prefix: str) -> str:
        return self._prefixes[prefix] + self._colon if prefix in self._prefixes else f"{prefix}: "

    def _fit(self, text: str, depth: int) -> _Worded | None:
        if text in self._known:
            return _Worded(text, self._entries.get(text, text))
        for anchor, template in self._templates:
            values = template.values(text) if anchor in text else None
            if values is not None and self._allows(template, values):
                entry = self._entries.get(template.key)
                entry = _unchanged(template) if entry is None else entry
                return _Worded(template.key, self._filled(entry, values, depth))
        if text.endswith(".") and (phrase := text[:-1]) in self._known:
            return _Worded(phrase, self._entries.get(phrase, phrase) + self._stop)
        return None

    def _allows(self, template: _Template, values: list[str]) -> bool:
        terms = (values[index] for index, kind in template.kinds.items() if kind == "term")
        is_open = not template.literals[-1] and len(values) - 1 not in template.kinds
        return all(term in self._known for term in terms) and not (
            is_open and values[-1].endswith((".", "?"))
        )

    def _filled(self, entry: str, values: list[str], depth: int) -> str:
        places = count()

        def fill(found: re.Match[str]) -> str:
            before, index, kind, after = found.groups()
            given = values[int(index) if index else next(places)]
            value = self._value(given, kind, depth + 1)
            if value != given:
                # Chinese has a space beside a Latin word, but none between its own.
                before = "" if _CHINESE.match(value) and entry[: found.start()] else before
                after = "" if _CHINESE.match(value[-1:]) else after
            return before + value + after

        return _PLACEHOLDER.sub(fill, entry)

    def _value(self, value: str, kind: str | None, depth: int) -> str:
        if kind == "name":
            purpose, _, key = value.partition(".")
            if value not in self._names and purpose in self._names and key in self._names:
                return f"{self._names[purpose]} → {self._names[key]}"
            return str(self._names.get(value, value))
        # A file may be named like a progress text, as in "Waiting for Godot.m4a".
        if not kind or (value[:1].isupper() and _FILE_NAME.search(value)):
            return value
        worded = self._sentence(value.strip(), depth)
        return worded.text if worded and worded.text != value.strip() else value


def _outranks(longer: str, shorter: str) -> bool:
    """Whether a key that takes in a prefix is meant, and not one that fits what follows it."""
    return longer != shorter and (": " in longer or len(longer) > len(shorter))


def _may_end_a_value(piece: str) -> bool:
    return bool(piece) and (piece.count(" ") < 2 or bool(_FILE_NAME.search(piece.rstrip(".?"))))


def _kinds(entry: str) -> dict[int, str]:
    places = count()
    found = [
        (int(index) if index else next(places), kind)
        for _, index, kind, _ in _PLACEHOLDER.findall(entry)
    ]
    return {index: kind for index, kind in found if kind}


def _unchanged(template: _Template) -> str:
    """The entry of a sentence that stays as it is, apart from the messages inside it."""
    first, *rest = template.literals
    return first + "".join(
        ("{:message}" if template.kinds.get(index) == "message" else "{}") + literal
        for index, literal in enumerate(rest)
    )


@cache
def _entries(language: str) -> dict[str, str]:
    tables = packaged_toml(__name__, f"{language}.toml")
    labels = {
        LABELS["en"][name].replace("{range}", "{}"): LABELS[language][name].replace("{range}", "{}")
        for name in _NOTE_WARNINGS
    }
    return labels | dict(tables["source"]) | dict(tables.get("composed", {}))


_catalogue = cache(_Catalogue)


@lru_cache(maxsize=512)
def in_app_words(message: str, language: str) -> str:
    """The message in the app's language, naming buttons in place of commands."""
    return _catalogue(language).message(message)
