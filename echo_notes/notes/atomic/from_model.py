"""Has a model write atomic notes, window by window. Code checks each against the source."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Annotated, NamedTuple, cast, get_args

from pydantic import BaseModel, BeforeValidator, Field

from echo_notes.core.checkpoints import Checkpoints
from echo_notes.core.plans import ListPlan
from echo_notes.core.templating import render_prompt
from echo_notes.core.wording import wording
from echo_notes.models.llm.windows import Row, TextWindow, pack
from echo_notes.notes.atomic.draft import NoteDraft, NoteType
from echo_notes.notes.atomic.from_passages import WORDS_A_NOTE
from echo_notes.notes.atomic.sources.prose import cleaned
from echo_notes.notes.atomic.sources.source import SourceDocument, language_of
from echo_notes.search.passages import split_long
from echo_notes.text.grounding import Excerpt

if TYPE_CHECKING:
    from echo_notes.models.llm.client import ChatModel

MOST_CHARACTERS_A_WINDOW = 12_000
"""The notes of a longer one would not fit in a reply."""
_MIN_SHARED_TERMS = 0.35
_LONGEST_CONTENT, _LONGEST_LINE, _LONGEST_NAME = 2_000, 400, 120


def _text(value: object) -> str:
    return "" if value is None else cleaned(str(value))


def _texts(value: object) -> list[str]:
    items = value if isinstance(value, list) else _text(value).split(",")
    return list(filter(None, map(_text, items)))


def only_objects(value: object) -> object:
    """Empty each item that is no object, so that it does not invalidate the whole list."""
    if not isinstance(value, list):
        return value
    return [item if isinstance(item, dict | BaseModel) else {} for item in value]


Text = Annotated[str, BeforeValidator(_text)]
Texts = Annotated[list[str], BeforeValidator(_texts)]
_Rank = Annotated[int, BeforeValidator(lambda n: int(n) if str(n) in list("12345") else 3)]


class ModelNote(BaseModel):
    """A note as the model wrote it. Nothing in it is believed yet."""

    quote: Text = ""
    title: Text = ""
    content: Text = ""
    context: Text = ""
    keywords: Texts = []
    tags: Texts = []
    category: Text = ""
    note_type: Text = Field("", json_schema_extra={"enum": [*get_args(NoteType)]})
    importance: _Rank = 3


class Notes(BaseModel):
    notes: Annotated[list[ModelNote], BeforeValidator(only_objects)]


class NoteModel(NamedTuple):
    """The model that writes or updates notes, and where its answers are kept."""

    model: "ChatModel"
    checkpoints: Checkpoints
    inputs: object
    """The settings that decide an answer."""
    max_characters: int


class NotesPlan(ListPlan[TextWindow, Notes]):
    """Asks a model for notes on the `unread` paragraphs of a source."""

    name, result_type, title = "write-notes", Notes, "Writing notes"

    def __init__(
        self,
        source: SourceDocument,
        unread: Collection[int],
        writer: NoteModel,
        tags: list[str],
        categories: list[str],
    ) -> None:
        self._source, self._model = source, writer.model
        values = {"tags": tags, "categories": categories, "types": get_args(NoteType)}
        self._instructions = render_prompt(__package__, "notes", words=WORDS_A_NOTE, **values)
        self._model.protect("\n".join(paragraph.text for paragraph in source.paragraphs))
        self._heading = f"# {source.title[:_LONGEST_NAME]}\n" if source.title else ""
        room = self._model.room(self._instructions + self._heading)
        characters = min(writer.max_characters, MOST_CHARACTERS_A_WINDOW)
        windows = pack(_rows(source, unread), "paragraphs", room, characters)
        # The tags are no input: a new one between two tries must not discard what is paid for.
        super().__init__(windows, self._model.at_once, writer.checkpoints, writer.inputs)

    def do(self, part: TextWindow) -> Notes:
        return self._model.ask(self._instructions, self._heading + part.text, Notes).value

    def drafts(self) -> tuple[list[NoteDraft], int]:
        """The notes that the source bears out, and how many others there were."""
        checked = [
            draft
            for window, written in self.results
            for draft in _checked(written.notes, self._source, window)
        ]
        return [draft for draft in checked if draft], checked.count(None)


def _rows(source: SourceDocument, unread: Collection[int]) -> Iterator[Row]:
    heading = source.title
    for number in sorted(unread):
        paragraph, place = source.paragraphs[number], str(number + 1)
        if paragraph.heading and paragraph.heading != heading:
            yield Row(f"## {(heading := paragraph.heading)[:_LONGEST_NAME]}", place)
        for _, part in split_long(paragraph.text.replace("\n", " · ")):
            yield Row(f"{paragraph.speaker}: {part}" if paragraph.speaker else part, place)


def _checked(
    notes: list[ModelNote], source: SourceDocument, window: TextWindow
) -> Iterator[NoteDraft | None]:
    numbers = sorted({int(row.place) - 1 for row in window.rows})
    own, shown = [source.paragraphs[n] for n in numbers], f"{source.title}\n{window.text}"
    excerpt = Excerpt([p.text for p in own], (p.speaker for p in own), shown)
    for note in notes:
        place, quote = excerpt.ground(f"{note.title}; {note.content}", note.quote) or (0, "")
        language = language_of(note.content)
        if (
            not (quote and note.title and len(note.content) <= _LONGEST_CONTENT)
            or excerpt.term_share(note.content) < _MIN_SHARED_TERMS
            or language not in (language_of(quote), language_of(shown))
        ):
            yield None
            continue
        note_type = note.note_type.lower()
        yield NoteDraft(
            title=note.title[:_LONGEST_NAME],
            content=note.content,
            quote=quote,
            paragraph=own[place],
            position=numbers[place],
            worth=note.importance,
            note_type=cast("NoteType", note_type if note_type in get_args(NoteType) else "insight"),
            category=note.category[:_LONGEST_NAME] or wording("atomic", language)["general"],
            context=note.context[:_LONGEST_LINE],
            keywords=[keyword[:_LONGEST_NAME] for keyword in note.keywords[:8]],
            tags=note.tags,
        )
