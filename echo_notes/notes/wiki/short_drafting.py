"""Drafts wiki points with the embedded model, which cannot copy a quote or write a path."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from echo_notes.core.resources import packaged_toml
from echo_notes.core.strings import sentence_spans
from echo_notes.models.llm.client import ChatModel
from echo_notes.models.llm.interview import Interview
from echo_notes.notes.atomic.from_passages import leans_back
from echo_notes.notes.wiki.pages import Pages
from echo_notes.search.keywords import folded
from echo_notes.text.grounding import is_heading_of
from echo_notes.text.lexicon import expression, fold, is_chinese
from echo_notes.text.speech_acts import is_decision, is_idle, is_question, is_report
from echo_notes.text.terms import terms
from echo_notes.vault.finding import title_of

WINDOW_BYTES = 1_600
_FEWEST_TERMS, _LONGEST_NAME = 4, 40


class ShortPoint(NamedTuple):
    quote: str
    page: str
    section: str


class ShortDrafter:
    """Rules find the statements, and the model says which to keep and names their subject.

    Asked to list a note's points, it copies the first sentences, small talk included.
    """

    def __init__(self, model: ChatModel, pages: Pages, title: str) -> None:
        self._model, self._pages, self._title, self._page = model, pages, title, ""

    def points(self, shown: str, passages: Sequence[str], is_speech: bool) -> list[ShortPoint]:
        own = packaged_toml(__package__, "prompts/short.toml")["zh" if is_chinese(shown) else "en"]
        material = f"# {self._title}\n{shown}"
        with self._model.interview(own["instructions"], material) as interview:
            kept = [
                quote
                for passage in passages
                for quote in _statements(passage, is_speech)
                if is_decision(quote) or interview.is_yes(own["is_worth"].format(quote=quote))
            ]
            if kept and not self._page:
                self._page = self._named(self._title) or self._chosen(interview, own, material)
        return [
            ShortPoint(quote, self._named(quote) or self._page, own[section])
            for quote in kept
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


def _statements(passage: str, is_speech: bool) -> Iterator[str]:
    """The sentences that say enough, each with those after it that lean on it."""
    spans: list[tuple[int, int]] = []
    for start, end in sentence_spans(passage):
        leans = spans and not is_speech and leans_back(passage[start:end])
        spans.append((spans.pop()[0] if leans else start, end))
    for text in (passage[slice(*span)] for span in spans):
        if is_decision(text) or (_is_telling(text) and (not is_speech or is_report(text))):
            yield text


def _is_telling(text: str) -> bool:
    """Whether it is a firm statement about a subject. The model says yes to nearly any sentence."""
    if len(terms(text)) < _FEWEST_TERMS or is_idle(text) or is_question(text):
        return False
    language = "zh" if is_chinese(text) else "en"
    return not re.search(expression(language, "aside", __package__), fold(text))
