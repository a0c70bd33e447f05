"""What is asked of a meeting, of which model, and in which words."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

from echo_notes.core.resources import packaged_toml
from echo_notes.core.settings import ChatSettings
from echo_notes.core.strings import fingerprint
from echo_notes.minutes.template import Template, TemplateSection
from echo_notes.models.gate import Gate
from echo_notes.text.lexicon import is_chinese
from echo_notes.text.sentences import Sentence

NoteKind = Literal["topics", "decisions", "actions", "risks", "questions", "facts", "own", "point"]
"""`own` is a template's section, and `point` one of the user's notes."""


class Query(NamedTuple):
    """One thing that is asked of every stretch."""

    kind: NoteKind
    heading: str = ""
    guidance: str = ""
    task: str = ""

    @property
    def key(self) -> str:
        """The key under which the digest holds its answers."""
        return f"own-{fingerprint(*self)}" if self.heading else self.kind


STANDARD = tuple(Query(kind) for kind in get_args(NoteKind) if kind not in ("own", "point"))


class Reader(NamedTuple):
    """The model that reads a meeting, and the section of the settings that names it."""

    purpose: str
    settings: ChatSettings
    language: str
    """Of the minutes, or `auto`."""
    gate: Gate

    @property
    def id(self) -> str:
        return fingerprint(self.gate.answer_inputs(self.settings), prompts("en"), prompts("zh"))


def own_query(template: Template, section: TemplateSection) -> Query:
    return Query("own", section.heading, section.guidance, template.task)


def own_queries(template: Template) -> list[Query]:
    return [own_query(template, section) for section in template.sections if not section.kind]


def prompts(language: str) -> dict[str, Any]:
    return packaged_toml(__package__, f"prompts/{'zh' if language == 'zh' else 'en'}.toml")


def point_question(language: str) -> str:
    """Apart from `prompts`, since a change of those has every meeting read again."""
    return str(packaged_toml(__package__, "prompts/point.toml")["zh" if language == "zh" else "en"])


def spoken_language(sentences: Sequence[Sentence]) -> str:
    """The language of most words: `en`, `zh`, or else `other`, for which there are no cues."""
    words = Counter[str]()
    for said in sentences:
        words["zh" if is_chinese(said.text) else "en" if said.english else "other"] += said.words
    return max(words, key=words.__getitem__, default="en")
