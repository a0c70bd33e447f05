"""Has a model draft wiki points from the parts of a raw note. Code checks every one."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson
from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError, TransientError
from echo_notes.core.plans import ListPlan
from echo_notes.core.settings import ChatSettings
from echo_notes.core.strings import one_line, sentence_spans
from echo_notes.core.templating import render_prompt
from echo_notes.models.gate import Gate
from echo_notes.models.llm.client import ChatModel
from echo_notes.models.llm.windows import Row, TextWindow, pack
from echo_notes.notes.wiki.pages import Pages
from echo_notes.notes.wiki.points import headings, shown
from echo_notes.notes.wiki.raw import RawNote, RawParagraph
from echo_notes.notes.wiki.short_drafting import WINDOW_BYTES, ShortDrafter
from echo_notes.search.keywords import folded, phrase, query_terms
from echo_notes.search.passages import plain_text
from echo_notes.search.store import with_index
from echo_notes.text.grounding import Excerpt
from echo_notes.vault.finding import title_of
from echo_notes.vault.properties import body_start

_MOST_BYTES, _MOST_PAGES, _MOST_TERMS = 12_000, 12, 40
_EXCERPT_CHARACTERS, _MOST_SECTIONS, _LONGEST_SECTION = 600, 12, 80
_RELATED = """SELECT f.path FROM words JOIN passages p ON p.id = words.rowid
    JOIN files f ON f.id = p.file WHERE words MATCH ? AND (instr(f.path, ?) = 1 OR
    instr(f.path, ?) = 1) ORDER BY bm25(words) LIMIT 100"""


class NoteError(EchoNotesError):
    """One note cannot be refined now. The others can."""


class DraftError(NoteError, TransientError):
    """The model's reply is of no use. It is asked once more."""

    def __init__(self, cause: str) -> None:
        message = f"{cause}, so nothing was written. Try again, or another model."
        super().__init__(message, attempts=2)


class _Drafted(BaseModel):
    quote: str
    text: str
    page: str
    section: str


class _Reply(BaseModel):
    points: list[_Drafted]


class PointDraft(NamedTuple):
    page: str
    section: str
    text: str
    quote: str
    paragraph: RawParagraph


@dataclass
class PageFinder:
    """Chooses the existing pages that the model is shown beside a part of a note."""

    pages: Pages
    withheld: Collection[str]
    """Pages that the model is not shown."""
    recent: list[str] = field(default_factory=list)
    """Pages of this run, which the index does not know yet."""

    def offer(self, text: str, room: int) -> list[dict[str, object]]:
        offered: list[dict[str, object]] = []
        for path in self._related(text):
            page = self.pages.texts[path]
            sections = [own.text for own in headings(page) if own.level > 1][:_MOST_SECTIONS]
            lines = (
                shown(line).partition(" — “")[0] for line in page[body_start(page) :].split("\n")
            )
            says = plain_text("\n".join(line for line in lines if line[:1] != "#"))
            own: dict[str, object] = {"page": path, "sections": sections}
            for entry in own | {"says": says[:_EXCERPT_CHARACTERS]}, own:
                if (size := len(orjson.dumps(entry))) < room:
                    offered.append(entry)
                    room -= size
                    break
        return offered

    def _related(self, text: str) -> list[str]:
        """Find pages that the text names, that share its words, or that this run has written."""
        lowered = folded(text)
        named = [path for path in self.pages.texts if folded(title_of(path)) in lowered]
        named.sort(key=lambda path: -len(title_of(path)))
        counts = Counter(
            term for span in sentence_spans(text) for term in query_terms(text[slice(*span)], False)
        )
        query = " OR ".join(phrase(term) for term, _ in counts.most_common(_MOST_TERMS))
        folders = [f"{folder}/" for folder in self.pages.folders]
        alike = with_index(
            self.pages.vault, lambda index: index.column(_RELATED, query, *folders) if query else []
        )
        third = _MOST_PAGES // 3
        found = [*named[:third], *self.recent[: -third - 1 : -1], *alike, *self.recent[::-1]]
        shown_pages = (p for p in found if p in self.pages.texts and p not in self.withheld)
        return list(dict.fromkeys(shown_pages))[:_MOST_PAGES]


class DraftPlan(ListPlan[TextWindow, _Reply]):
    """Drafts points from the paragraphs that are not `seen`, with their neighbours as context."""

    name, result_type, title = "refine", _Reply, ""

    def __init__(
        self,
        note: RawNote,
        seen: Collection[str],
        finder: PageFinder,
        settings: ChatSettings,
        gate: Gate,
    ) -> None:
        self.note, self._seen, self._finder = note, seen, finder
        subject = "the raw notes to refine, and of pages that are related to them,"
        self._model = ChatModel("chat", settings, gate, subject, lambda: False)
        self._model.protect("\n".join(paragraph.text for paragraph in note.paragraphs))
        wiki, projects = finder.pages.folders
        self._instructions = render_prompt(__package__, "refine", wiki=wiki, projects=projects)
        self._room = min(_MOST_BYTES, self._model.room(self._instructions) // 2)
        self._short, at_once = None, self._model.at_once
        if settings.row.is_embedded:
            # One part at a time, since the first names the page for all.
            self._short, at_once = ShortDrafter(self._model, finder.pages, title_of(note.path)), 1
            self._room = min(self._room, WINDOW_BYTES)
        windows = pack(_rows(note, seen), "paragraphs", self._room, settings.chunk_characters)
        # The pages are no input, so that what a preview showed is what gets written.
        inputs = gate.answer_inputs(settings), self._instructions
        super().__init__(windows, at_once, note.checkpoints, inputs)

    def do(self, part: TextWindow) -> _Reply:
        reply = self._ask(part)
        if any(not self._finder.pages.aimed_at(point.page) for point in reply.points):
            raise DraftError("The model aimed a draft outside the wiki and project pages")
        if reply.points and not any(self._checked(part, reply)):
            raise DraftError(
                "None of the model's points has a quote and figures that are in the note"
            )
        return reply

    def drafts(self) -> tuple[list[PointDraft], int]:
        """The points that the note bears out, and how many others there were."""
        drafts = [draft for pair in self.results for draft in self._checked(*pair)]
        kept = [draft for draft in drafts if draft and draft.paragraph.code not in self._seen]
        return kept, drafts.count(None)

    def _ask(self, part: TextWindow) -> _Reply:
        if self._short:
            own = self._paragraphs(part)
            is_speech = bool(self.note.recording)
            points = self._short.points(part.text, [one.text for one in own], is_speech)
            return _Reply(points=[_Drafted(text=one.quote, **one._asdict()) for one in points])
        pages = self._finder.offer(part.text, self._room)
        material = {"note": title_of(self.note.path), "pages": pages, "text": part.text}
        return self._model.ask(self._instructions, orjson.dumps(material).decode(), _Reply).value

    def _paragraphs(self, window: TextWindow) -> list[RawParagraph]:
        return [self.note.paragraphs[int(row.place) - 1] for row in window.rows]

    def _checked(self, window: TextWindow, reply: _Reply) -> Iterator[PointDraft | None]:
        own = self._paragraphs(window)
        material = f"{title_of(self.note.path)}\n{window.text}"
        excerpt = Excerpt([p.text for p in own], (p.lead for p in own), material)
        for point in reply.points:
            text, page = one_line(point.text), self._finder.pages.aimed_at(point.page)
            number, quote = excerpt.ground(text, point.quote) or (0, "")
            if quote and page:
                section = one_line(point.section).strip("# ")[:_LONGEST_SECTION] or title_of(page)
                yield PointDraft(page, section, text or quote, quote, own[number])
            else:
                yield None


def _rows(note: RawNote, seen: Collection[str]) -> Iterator[Row]:
    is_new = [code not in seen for code in note.codes]
    for number, paragraph in enumerate(note.paragraphs):
        if any(is_new[max(0, number - 1) : number + 3]):
            lead = f"{paragraph.lead}: " if paragraph.lead else ""
            yield Row(lead + paragraph.text, str(number + 1))
