"""What a user has corrected in a quoted sentence, and the same correction in a line. No I/O."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from echo_notes.core.strings import HAN, sentence_spans
from echo_notes.text.figures import figures
from echo_notes.text.lexicon import has
from echo_notes.text.terms import terms
from echo_notes.text.words import word_pattern
from echo_notes.vault.blocks import escape

# Chinese is compared character by character.
_TOKEN = re.compile(rf"\d[\d.,]*\d|[{HAN}]|" + word_pattern("'’_").pattern)
_LEAST_LIKENESS = 0.5


class Replacement(NamedTuple):
    old: str
    new: str
    before: str
    after: str
    """With `before`, the words beside it and the space between."""

    @property
    def changes_meaning(self) -> bool:
        return any(terms(own) or figures(own) or has("negation", own) for own in self[:2])

    @property
    def in_markdown(self) -> "Replacement":
        return self._replace(new=re.sub(r"\S(?:.*\S)?", lambda words: escape(words[0]), self.new))

    def applied(self, text: str) -> str:
        """Replace the words between the same neighbours or, if they are content words, anywhere."""
        sides = [(self.before, self.after)]
        if terms(self.old) or figures(self.old):
            sides += [(self.before, ""), ("", self.after), ("", "")]
        for before, after in sides:
            phrase = re.escape(before + self.old + after)
            found = re.search(rf"(?ai)(?<!\w)(?<!\d[.,]){phrase}(?!\w|[.,]\d)", text)
            if found and phrase:
                start, end = found.start() + len(before), found.end() - len(after)
                return text[:start] + self.new + text[end:]
        return text


def corrected_span(quote: str, turn: str) -> tuple[int, int] | None:
    """The sentences of a turn that a quote has become, if enough of it is left."""
    spans, count = list(sentence_spans(turn)), len(list(sentence_spans(quote)))
    runs = [
        (spans[at][0], spans[min(at + more, len(spans) - 1)][1])
        for at in range(len(spans))
        for more in range(count + 1)
    ]
    words = _TOKEN.findall(quote.casefold())

    def likeness(span: tuple[int, int]) -> float:
        said = _TOKEN.findall(turn[slice(*span)].casefold())
        return SequenceMatcher(None, words, said, autojunk=False).ratio()

    best = max(runs, key=likeness, default=None)
    return best if best and likeness(best) >= _LEAST_LIKENESS else None


def sentences_around(quote: str, turn: str) -> str | None:
    if (start := turn.find(quote)) < 0:
        return None
    spans = [own for own in sentence_spans(turn) if own[0] < start + len(quote) and start < own[1]]
    return turn[spans[0][0] : spans[-1][1]] if spans else None


def replacements(old: str, new: str) -> Iterator[Replacement]:
    """The words that differ between two texts, apart from a capital at the start."""
    was, now = (list(_TOKEN.finditer(text)) for text in (old, new))
    a, b = ([own[0] if at else own[0].casefold() for at, own in enumerate(t)] for t in (was, now))
    for tag, i, j, k, m in SequenceMatcher(None, a, b, autojunk=False).get_opcodes():
        if tag == "equal":
            continue
        # Unless it replaces words, a change takes in the gaps up to both neighbours.
        start, end = _edges(was, i, j, len(old), tag)
        left = was[i - 1].start() if i else start
        right = was[j].end() if j < len(was) else end
        given = new[slice(*_edges(now, k, m, len(new), tag))]
        yield Replacement(old[start:end], given, old[left:start], old[end:right])


def _edges(
    tokens: list[re.Match[str]], first: int, last: int, length: int, tag: str
) -> tuple[int, int]:
    if tag == "replace":
        return tokens[first].start(), tokens[last - 1].end()
    start = tokens[first - 1].end() if first else 0
    if last < len(tokens):
        return start, tokens[last].start()
    return start, tokens[-1].end() if tokens else length
