"""Text as the keyword index holds it, and a question as its query. No syntax gets through."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any

from echo_notes.core.resources import packaged_toml
from echo_notes.core.strings import HAN, HAN_CHARACTER, sentence_spans, simplified

_MOST_TERMS = 48
_QUOTE_CHARACTERS = 280
_UNSPACED = f"{HAN}\u3040-\u30ff"
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
_LETTERS = rf"(?:[^\W_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0970-\u0e4e])+"
_TERM = re.compile(rf"[{HAN}]+|[\u3040-\u30ff]+|{_LETTERS}(?:[.'’]{_LETTERS})*")
_CONTRACTION = re.compile(r"['’](?:s|ll|re|ve|d|m)$")


def folded(text: str) -> str:
    """In one case, width and Chinese script."""
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFKC", text).casefold()
    return simplified(text) if HAN_CHARACTER.search(text) else text


def indexed(text: str) -> str:
    """Each Chinese character is a token, so a word of any length is found as a phrase."""
    return text if text.isascii() else _UNSPACED_CHARACTER.sub(r" \g<0> ", folded(text))


def query_terms(text: str, or_all: bool = True) -> list[str]:
    """The words that tell something. With `or_all`, all words if none does."""
    from echo_notes.text.lexicon import word_list

    words = list(dict.fromkeys(_words(folded(text))))
    empty = word_list("stop") | set(vocabulary()["asking"].split())
    telling = [word for word in words if word not in empty and word.replace("’", "'") not in empty]
    longer = [word for word in telling if len(word) > 1 or word.isdigit()]
    return (longer or telling or words * or_all)[:_MOST_TERMS]


def phrase(text: str) -> str:
    return '"' + " ".join(indexed(text).replace('"', " ").split()) + '"'


def any_form(term: str) -> str:
    """A question has "buy" where its answer has "bought", which no stemmer joins."""
    return " OR ".join(map(phrase, _groups("irregular").get(term, [term])))


def kindred(term: str) -> list[str]:
    return _groups("kindred").get(term, [term])


def shared_terms(text: str, terms: list[str]) -> int:
    said = folded(text)
    return sum(any(w[: max(4, len(w) - 3)] in said for w in kindred(term)) for term in terms)


def best_span(text: str, terms: list[str]) -> tuple[int, int]:
    """From the sentence that has most of the words. With none of them, no part is better."""
    spans = list(sentence_spans(text))
    start, end = max(spans, key=lambda span: shared_terms(text[slice(*span)], terms))
    if len(text) <= _QUOTE_CHARACTERS or not shared_terms(text[start:end], terms):
        return 0, len(text)
    return start, max(end, *(last for _, last in spans if last - start <= _QUOTE_CHARACTERS), end)


def vocabulary() -> dict[str, Any]:
    return packaged_toml(__package__, "words.toml")


@cache
def _groups(name: str) -> dict[str, list[str]]:
    groups = (group.split("/") for group in vocabulary()[name].split())
    return {form: group for group in groups for form in group}


def _words(text: str) -> Iterator[str]:
    for word in _TERM.findall(text):
        if HAN_CHARACTER.match(word) and len(word) > 2:
            import rjieba

            parts = rjieba.cut_for_search(word)
            # A name that the segmenter does not know comes apart into single characters.
            pairs = (a + b for a, b in pairwise(parts) if len(a + b) == 2)
            yield from [*parts, *pairs]
        else:
            yield _CONTRACTION.sub("", word)
