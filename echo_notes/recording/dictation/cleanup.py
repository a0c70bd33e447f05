"""Cleans up, titles and classifies a dictation, by rules or with the chat model."""

import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Annotated

from pydantic import BaseModel, StringConstraints

from echo_notes.core.resources import packaged_toml
from echo_notes.core.settings.fields import any_case
from echo_notes.core.strings import first_bytes, one_line, sentence_spans, separator
from echo_notes.models.retry import with_retries
from echo_notes.recording.dictation.builtin.cues import has_cue
from echo_notes.recording.dictation.builtin.filing import topics_of, type_of
from echo_notes.recording.dictation.builtin.prose import cleaned, shortened, title_of
from echo_notes.recording.dictation.entry import Entry, NoteType
from echo_notes.recording.dictation.names import VaultNames
from echo_notes.text.grounding import is_heading_of
from echo_notes.text.lexicon import is_chinese

if TYPE_CHECKING:
    from echo_notes.models.llm.client import ChatModel

MOST_TAGS = 5
_PART_BYTES, _TITLED_BYTES = 6000, 1500
_MODELS_MARKUP = re.compile(r"\[\[(?:[^\[\]|]*\|)?([^\[\]]*)\]\]|\*\*(?!\d)|(?m:^#+ )")

_Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class _Cleaned(BaseModel):
    title: str
    content: _Words


class _Filed(BaseModel):
    type: Annotated[NoteType, any_case]
    wikilinks: list[str]
    tags: list[str]


def by_rules(said: str, language: str | None, names: VaultNames) -> Entry:
    """Tidy by rules. Outside English and Chinese, "um" and "er" may be words, so all stay."""
    is_known = language in ("en", "zh") if language else not has_cue("foreign", said)
    text = cleaned(said) if is_known else one_line(said)
    notes = (text[mention.start : mention.end] for mention in names.notes_in(text))
    tags = as_tags(topics_of(text, [*names.tags_in(text), *notes]))
    return Entry(title_of(text), text, type_of(text), tags)


def by_model(
    said: str, plain: Entry, model: "ChatModel", prompt: Callable[[str], str], names: VaultNames
) -> Entry:
    """Tidy with the model. `plain`, the rules' result, gives the title if the model has none."""
    cleaning, filing = prompt("clean"), prompt("classify")
    model.protect(said)
    # The answer is as long as the material, and has a third of the context.
    size = min(_PART_BYTES, model.room(cleaning) // 2, model.room(filing))

    def clean(part: str) -> _Cleaned:
        return with_retries(lambda: model.ask(cleaning, part, _Cleaned).value)

    parts = [clean(part) for part in _parts(said, size)]
    text = "\n\n".join(_unmarked(part.content) for part in parts)
    filed = with_retries(lambda: model.ask(filing, _parts(text, size)[0], _Filed).value)
    return Entry(
        title=shortened(one_line(_unmarked(parts[0].title)).strip("# ")) or plain.title,
        text=text,
        type=filed.type,
        tags=as_tags([*filed.tags, *names.tags_in(text)]),
        subjects=tuple(map(_unmarked, filed.wikilinks)),
    )


def needs_title(entry: Entry) -> bool:
    """Whether the rules' title, the start of the first sentence, is cut or names too little."""
    return entry.title.endswith("…") or len(list(sentence_spans(entry.text))) > 2


def retitled(entry: Entry, model: "ChatModel") -> Entry:
    """Have the embedded model give only a title. Its text and tags are worse than the rules'."""
    own = packaged_toml(__package__, "prompts/title.toml")["zh" if is_chinese(entry.text) else "en"]
    with model.interview(own["instructions"], first_bytes(entry.text, _TITLED_BYTES)) as interview:
        title = shortened(_unmarked(interview.phrase(own["question"], own["label"])))
    is_sound = is_heading_of(title, entry.text) and not title.endswith("…")
    return entry._replace(title=title) if is_sound else entry


def as_tags(topics: Iterable[str]) -> tuple[str, ...]:
    """Make valid Obsidian tags. Ours are left out, since they steer privacy and automation."""
    tags = (re.sub(r"[^\w/]+", "-", topic.lower()).strip("-/")[:40] for topic in topics)
    usable = (
        tag
        for tag in tags
        if any(map(str.isalpha, tag)) and not re.match("echo.(notes|memory).|dictation$", tag)
    )
    return tuple(dict.fromkeys(usable))[:MOST_TAGS]


def _unmarked(text: str) -> str:
    return _MODELS_MARKUP.sub(lambda found: found[1] or "", text)


def _parts(text: str, size: int) -> list[str]:
    """Split a text into parts of at most `size` bytes, between sentences where possible."""
    parts, step = [""], size // 4
    for start, end in sentence_spans(text):
        is_long = len(text[start:end].encode()) > size
        pieces = re.findall(rf"(?s).{{1,{step}}}(?:\s|$)|.{{{step}}}", text[start:end])
        for piece in map(str.strip, pieces if is_long else [text[start:end]]):
            longer = parts[-1] + separator(parts[-1], piece) + piece
            parts[-1:] = [longer] if len(longer.encode()) <= size else [parts[-1], piece]
    return parts
