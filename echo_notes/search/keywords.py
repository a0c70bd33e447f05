"""Prepares text for the keyword index, and turns a question into an FTS5 query, quoted safely."""

import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any

from echo_notes.core.resources import packaged_toml
from echo_notes.core.strings import HAN_CHARACTER, sentence_spans, simplified
from echo_notes.text.lexicon import word_list
from echo_notes.text.words import UNSPACED, split_words, without_contraction

_MOST_TERMS = 48
_QUOTE_CHARACTERS = 280


def folded(text: str) -> str:
    """Fold case, character width and Chinese script."""
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFKC", text).casefold()
    return simplified(text) if HAN_CHARACTER.search(text) else text


def indexed(text: str) -> str:
    """Space out Chinese characters, so that a word of any length is found as a phrase."""
    return text if text.isascii() else UNSPACED.sub(r" \g<0> ", folded(text))


def query_terms(text: str, or_all: bool = True) -> list[str]:
    """Return the content words. With `or_all`, return all words if there is none."""
    words = list(dict.fromkeys(_words(folded(text))))
    empty = word_list("stop") | set(vocabulary()["asking"].split())
    content = [word for word in words if word not in empty and word.replace("’", "'") not in empty]
    longer = [word for word in content if len(word) > 1 or word.isdigit()]
    return (longer or content or (words if or_all else []))[:_MOST_TERMS]


def phrase(text: str) -> str:
    return '"' + " ".join(indexed(text).replace('"', " ").split()) + '"'


def any_form(term: str) -> str:
    """Match a term in its irregular forms too: no stemmer joins "buy" and "bought"."""
    return " OR ".join(map(phrase, _groups("irregular").get(term, [term])))


def shared_terms(text: str, terms: list[str]) -> int:
    """Count the terms that the text holds, in any inflection or as a synonym."""
    said, forms = folded(text), (_groups("synonyms").get(term, [term]) for term in terms)
    return sum(any(word[: max(4, len(word) - 3)] in said for word in own) for own in forms)


def best_span(text: str, terms: list[str]) -> tuple[int, int]:
    """Choose what to quote: from the sentence with most of the terms, or else the whole text."""
    spans = list(sentence_spans(text))
    start, end = max(spans, key=lambda span: shared_terms(text[slice(*span)], terms))
    if len(text) <= _QUOTE_CHARACTERS or not shared_terms(text[start:end], terms):
        return 0, len(text)
    return start, max(end, *(last for _, last in spans if last - start <= _QUOTE_CHARACTERS), end)


def vocabulary() -> dict[str, Any]:
    return packaged_toml(__package__, "keywords.toml")


@cache
def _groups(name: str) -> dict[str, list[str]]:
    groups = (group.split("/") for group in vocabulary()[name].split())
    return {form: group for group in groups for form in group}


def _words(text: str) -> Iterator[str]:
    for word in split_words(text, ".'’"):
        if HAN_CHARACTER.match(word) and len(word) > 2:
            import rjieba

            parts = rjieba.cut_for_search(word)
            # A name that the segmenter does not know comes apart into single characters.
            pairs = (a + b for a, b in pairwise(parts) if len(a + b) == 2)
            yield from [*parts, *pairs]
        else:
            yield without_contraction(word)
