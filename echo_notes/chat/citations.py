"""The `[n]` in a model's reply: numbered while it streams, and then checked against the sources."""

import re
from collections.abc import Callable, Collection

from echo_notes.search.citations import Citation, NumberedSources
from echo_notes.search.claims import CODE, Claim, check_cited, cited_sentences

_TOKEN = re.compile(r"(?P<ticks>`+)|\n|[\[【](?P<numbers>\d{1,3}(?: ?[,，、] ?\d{1,3}){0,9})[\]】]")
_UNFINISHED = re.compile(r"(?:`{1,9}|[\[【][\d,，、 ]{0,60})\Z")
_MARKER = r" ?\[(\d+|\?)\]"


class Numbering:
    """Renumbers sources in the order of their first citation. An invented one becomes `[?]`."""

    def __init__(self, known: Collection[str], first: int, hear: Callable[[str], None]) -> None:
        self.cited: dict[str, int] = {}
        """The number that the user sees, by the one that the model was given."""
        self._known, self._first, self._hear = known, first, hear
        self._held = self._code_opened_by = ""

    def add(self, piece: str) -> None:
        text = self._held + piece
        end = found.start() if (found := _UNFINISHED.search(text)) else len(text)
        self._held = text[end:]
        self._pass_on(text[:end])

    def finish(self) -> None:
        held, self._held = self._held, ""
        self._pass_on(held)

    def _pass_on(self, text: str) -> None:
        if text:
            self._hear(_TOKEN.sub(self._renumbered, text))

    def _renumbered(self, token: re.Match[str]) -> str:
        opened_by = self._code_opened_by
        if ticks := token["ticks"]:
            self._code_opened_by = "" if ticks == opened_by else opened_by or ticks
        elif token[0] == "\n":
            self._code_opened_by = opened_by if len(opened_by) > 2 else ""
        elif not opened_by:
            return "".join(f"[{self._number(n)}]" for n in re.findall(r"\d+", token["numbers"]))
        return token[0]

    def _number(self, given: str) -> int | str:
        if given not in self._known:
            return "?"
        return self.cited.setdefault(given, self._first + len(self.cited))


def check_citations(
    sources: NumberedSources, text: str, cited: dict[str, int]
) -> tuple[list[Citation], list[Claim]]:
    """Return a citation for each cited source, and the sentences that theirs do not bear out."""
    given = {str(shown): number for number, shown in cited.items()}
    quotes, doubted = list[Citation](), list[Claim]()
    for sentence, markers in cited_sentences(text, _MARKER):
        numbers = [given[marker] for marker in dict.fromkeys(markers) if marker in given]
        claim = check_cited(sources, sentence, numbers) if numbers else None
        claim = claim or Claim(text=sentence, citations=[], doubts=("words",))
        quotes += claim.citations
        if claim.doubts:
            doubted.append(claim)
    return [_covering(sources, number, quotes) for number in cited], doubted


def without_markers(text: str) -> str:
    return re.sub(f"{CODE}|{_MARKER}", lambda found: "" if found[1] else found[0], text)


def _covering(sources: NumberedSources, number: str, quotes: list[Citation]) -> Citation:
    """Cite a source from the first of its words that were used to the last, or else whole."""
    hit, text = sources.hits[number], sources.turns[number].text
    own = [c.quote for c in quotes if (c.path, c.line) == (hit.path, hit.line) and c.quote in text]
    spans = [(text.index(quote), text.index(quote) + len(quote)) for quote in own]
    starts, ends = zip(*(spans or [(0, len(text))]), strict=True)
    return sources.span(number, min(starts), max(ends))
