"""Drafts wiki points with the embedded model, which cannot copy a quote or write a path."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from echo_notes.core.resources import packaged_toml
from echo_notes.models.llm.client import ChatModel
from echo_notes.models.llm.interview import Interview
from echo_notes.notes.wiki.pages import Pages
from echo_notes.search.keywords import folded
from echo_notes.text.grounding import ground_in_passages, is_heading_of
from echo_notes.text.lexicon import is_chinese
from echo_notes.text.speech_acts import is_decision, is_idle
from echo_notes.text.terms import terms
from echo_notes.vault.finding import title_of

WINDOW_BYTES = 1_600
_MOST_POINTS, _LONGEST_NAME = 5, 40


class ShortPoint(NamedTuple):
    quote: str
    text: str
    page: str
    section: str


class ShortDrafter:
    """The model picks the points and names the note's subject. Code finds the quotes and pages."""

    def __init__(self, model: ChatModel, pages: Pages, title: str) -> None:
        self._model, self._pages, self._title, self._page = model, pages, title, ""

    def points(self, shown: str, passages: Sequence[str]) -> list[ShortPoint]:
        own = packaged_toml(__package__, "prompts/short.toml")["zh" if is_chinese(shown) else "en"]
        material = f"# {self._title}\n{shown}"
        with self._model.interview(own["instructions"], material) as interview:
            lines = interview.lines(own["points"], _MOST_POINTS, or_none=False)
            found = dict(_quoted(lines, passages))
            if found and not self._page:
                self._page = self._named(self._title) or self._chosen(interview, own, material)
        return [
            ShortPoint(quote, text, self._named(quote) or self._page, own[section])
            for quote, text in found.items()
            for section in ["decisions" if is_decision(quote) else "facts"]
        ]

    def _named(self, text: str) -> str:
        """The page with the longest title that the text names."""
        own, lowered = terms(text), folded(text)
        named = (
            path
            for path in self._pages.texts
            if folded(title := title_of(path)) in lowered and frozenset() < terms(title) <= own
        )
        return max(named, key=lambda path: len(title_of(path)), default="")

    def _chosen(self, interview: Interview, own: dict[str, str], material: str) -> str:
        name = interview.phrase(own["subject"], own["label"]).replace("/", " ")
        if len(name) > _LONGEST_NAME or not is_heading_of(name, material):
            name = self._title
        if page := self._named(name):
            return page
        wiki, projects = self._pages.folders
        return f"{projects if interview.is_yes(own['is_project']) else wiki}/{name}.md"


def _quoted(lines: Sequence[str], passages: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each line's quote, and the line. Where that strays from the note, the quote stands alone."""
    for line in lines:
        if found := ground_in_passages(line, passages):
            for evidence in found.evidence:
                if not is_idle(evidence.quote):
                    is_sound = len(found.evidence) == 1 and not found.doubts
                    yield evidence.quote, line if is_sound else evidence.quote
