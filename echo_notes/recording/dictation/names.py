"""The vault's notes and tags, and where a text names them. No name is sent to a model."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.settings import Settings
from echo_notes.core.strings import HAN, as_list
from echo_notes.core.writer import is_revision, read_text
from echo_notes.text.lexicon import fold, is_chinese, word_list
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import find_tags
from echo_notes.vault.properties import read_properties

_TOKEN = re.compile(rf"[{HAN}\u3040-\u30ff]|[^\W_{HAN}\u3040-\u30ff]+[+#]*")
_WITHIN_A_NAME = re.compile(r" ?[&/·-]? ?|[_.'’]")
_NEEDS_READING = re.compile(r"(?im)^(?:tags?|alias(?:es)?) *:|#[^\s#]")
_BEFORE_A_VERB = re.compile(r"\b(?:to|i|we|you|they|will|should|can|must|please|n't|'ll) $")
_MOST_TOKENS = 24
_LONGEST_VERB = 5

_Key = tuple[str, ...]


class Mention(NamedTuple):
    start: int
    end: int
    target: str
    """A note's path, or a tag."""


class VaultNames:
    def __init__(self, vault: Vault, settings: Settings) -> None:
        titles: dict[_Key, set[str]] = defaultdict(set)
        aliases: dict[_Key, set[str]] = defaultdict(set)
        self._tags: dict[_Key, set[str]] = defaultdict(set)
        for path in _subject_notes(vault, settings):
            titles[_key(posixpath.basename(path)[: -len(".md")])].add(path)
            with suppress(EchoNotesError, OSError):  # its title can still be linked
                if _NEEDS_READING.search(text := read_text(vault.path(path))):
                    properties = read_properties(text)
                    for alias in as_list(properties.get("aliases") or properties.get("alias")):
                        aliases[_key(alias)].add(path)
                    for tag in find_tags(text):
                        self._tags[_key(tag.rpartition("/")[2])].add(tag)
        self._notes = dict(aliases) | titles

    def notes_in(self, text: str, subjects: Iterable[str] = ()) -> list[Mention]:
        """The first mention of each note. An everyday word counts only if among `subjects`."""
        first: dict[str, Mention] = {}
        for mention in _mentions(text, self._notes, set(map(_key, subjects))):
            first.setdefault(mention.target, mention)
        return list(first.values())

    def tags_in(self, text: str) -> list[str]:
        return [mention.target for mention in _mentions(text, self._tags, set())]


def _subject_notes(vault: Vault, settings: Settings) -> Iterator[str]:
    templates = settings.dictation.templates_folder, vault.notes.templates_folder
    skipped = tuple(f"{folder}/" for folder in templates)
    for path in vault.files:
        is_ours = path.startswith(skipped) or path == settings.glossary.file or is_revision(path)
        if path.lower().endswith(".md") and not is_ours:
            yield path


def _key(name: str) -> _Key:
    return tuple(_TOKEN.findall(fold(unicodedata.normalize("NFC", name))))


def _mentions(text: str, known: Mapping[_Key, set[str]], wanted: set[_Key]) -> Iterator[Mention]:
    """Find known names in a text. The longest wins, and one that two notes share is skipped."""
    folded = fold(text)
    tokens, edges, done = list(_TOKEN.finditer(folded)), _word_edges(folded), 0
    for first, token in enumerate(tokens):
        if token.start() < done:
            continue
        for run in _runs(folded, tokens[first : first + _MOST_TOKENS]):
            key, start, end = tuple(part[0] for part in run), token.start(), run[-1].end()
            singular = (*key[:-1], key[-1].removesuffix("s")) if len(key[-1]) > 4 else key
            targets = known.get(key) or known.get(singular)
            if targets and (key in wanted or _is_meant(text, start, end, edges)):
                done = end
                if len(targets) == 1:
                    yield Mention(start, end, min(targets))
                break


def _runs(text: str, tokens: Sequence[re.Match[str]]) -> Iterator[Sequence[re.Match[str]]]:
    """The leading runs of tokens that could be one name, longest first."""
    length = 1
    while length < len(tokens):
        gap = text[tokens[length - 1].end() : tokens[length].start()]
        is_title = gap == ". " and tokens[length - 1][0] in ("dr", "mr", "mrs", "ms", "st", "prof")
        if not (is_title or _WITHIN_A_NAME.fullmatch(gap)):
            break
        length += 1
    return (tokens[:count] for count in range(length, 0, -1))


def _is_meant(text: str, start: int, end: int, edges: set[tuple[int, int]]) -> bool:
    said, before = text[start:end], text[max(0, start - 12) : start]
    word = fold(said)
    if not any(map(str.isalpha, said)) or re.match("['’]t", text[end : end + 2]):
        return False
    if is_chinese(said):
        is_everyday = word in word_list("stop") or word in word_list("vague") or len(word) < 2
        return not is_everyday and (len(word) > 3 or _are_edges(edges, start, end))
    is_capitalised = said[0].isupper() and bool(re.search(rf"[\w,] $|[{HAN}]$", before))
    if all(part in word_list("stop") or part in word_list("vague") for part in word.split()):
        return is_capitalised and len(word) > 1 and word[:2] != "i'"
    may_be_verb = len(word) <= _LONGEST_VERB and _BEFORE_A_VERB.search(before.lower())
    return is_capitalised or (len(word) > 1 and not may_be_verb)


def _word_edges(folded: str) -> set[tuple[int, int]]:
    """The spans of Chinese words, and of the words inside longer ones."""
    if not is_chinese(folded):
        return set()
    import rjieba

    ends = list(accumulate(map(len, rjieba.cut(folded, hmm=False))))
    whole = set(zip([0, *ends], ends, strict=False))
    inner = rjieba.tokenize(folded, "search", False)
    return whole | {(start, end) for _, start, end in inner}


def _are_edges(words: set[tuple[int, int]], start: int, end: int) -> bool:
    """Whether a span is whole words: "预算" in "预算表" is, but not "和服" in "产品和服务"."""
    return start == end or any(
        (start, middle) in words and _are_edges(words, middle, end)
        for middle in range(start + 1, end + 1)
    )
