"""CSV, JSON, and the JSON in which chat services export conversations. No I/O."""

import csv
import io
from collections.abc import Iterator
from typing import Any

import orjson

from echo_notes.core.errors import EchoNotesError
from echo_notes.notes.atomic.sources.prose import cleaned, read_markdown, row
from echo_notes.notes.atomic.sources.source import Paragraph, SourceDocument

_SPEAKER_KEYS = "role", "sender", "author", "speaker", "from", "user"
_TEXT_KEYS = "parts", "text", "content", "message", "value"
_MESSAGE_LISTS = "chat_messages", "messages", "conversation", "conversations"
_NOT_SAID = "system", "developer", "tool", "function"


def read_csv(text: str) -> SourceDocument:
    """Read each row as a paragraph. The first row names the columns."""
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=delimiter != "\t")
    try:
        rows = [(number, cells) for number, cells in enumerate(reader, 1) if any(cells)]
    except csv.Error:
        raise EchoNotesError(
            f"Not valid CSV near line {reader.line_num}: check its quotation marks."
        ) from None
    found = []
    for number, cells in rows[1:]:
        names = rows[0][1] + [""] * len(cells)
        found += row(list(zip(names, cells, strict=False)), f"row {number}")
    return SourceDocument(type="file", paragraphs=found)


def read_json(text: str) -> SourceDocument:
    data = _parsed(text)
    if talks := list(_conversations(data)):
        found = [paragraph for talk in talks for paragraph in _message_paragraphs(*talk)]
        title = talks[0][0] if len(talks) == 1 else ""
        return SourceDocument(type="conversation", title=title, paragraphs=found)
    return SourceDocument(type="file", paragraphs=list(_records(data)))


def _parsed(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as whole:
        try:
            return [orjson.loads(line) for line in text.split("\n") if line.strip()]
        except orjson.JSONDecodeError:
            raise EchoNotesError(
                f"Not valid JSON near line {whole.lineno}. Mend it, or export it again."
            ) from None


def _conversations(data: Any) -> Iterator[tuple[str, list[Any]]]:
    """Find the lists of messages in an export, each with its title."""
    if isinstance(data, dict):
        title = cleaned(str(data.get("title") or data.get("name") or ""))
        lists = [_shown_branch(data), *(data.get(key) for key in _MESSAGE_LISTS)]
        for own, messages in _conversations(next(filter(None, lists), None)):
            yield own or title, messages
    elif isinstance(data, list):
        if sum(bool(_speaker(item) and _words(item)) for item in data) >= len(data) / 2 > 0:
            yield "", data
        else:
            yield from (talk for item in data for talk in _conversations(item))


def _shown_branch(talk: dict[str, Any]) -> list[Any]:
    """Follow the visible branch of ChatGPT's tree, which also keeps regenerated answers."""
    if not isinstance(mapping := talk.get("mapping"), dict):
        return []
    nodes, messages = dict(mapping), []
    at = talk.get("current_node") or next(reversed(nodes), None)
    while isinstance(node := nodes.pop(str(at), None), dict):
        messages.append(node.get("message"))
        at = node.get("parent")
    return [message for message in reversed(messages) if _words(message)]


def _speaker(message: Any) -> str:
    if isinstance(message, dict):
        return _speaker(next(filter(None, map(message.get, _SPEAKER_KEYS)), ""))
    return cleaned(message) if isinstance(message, str) else ""


def _words(content: Any) -> str:
    if isinstance(content, list):
        return "\n\n".join(filter(None, map(_words, content)))
    if isinstance(content, dict) and not str(content.get("type")).startswith(("tool", "think")):
        return next(filter(None, (_words(content.get(key)) for key in _TEXT_KEYS)), "")
    return content if isinstance(content, str) else ""


def _message_paragraphs(title: str, messages: list[Any]) -> Iterator[Paragraph]:
    spoken = (message for message in messages if _speaker(message) not in _NOT_SAID)
    for number, message in enumerate(spoken, 1):
        speaker, place = _speaker(message), f"message {number}"
        for paragraph in read_markdown(_words(message))[1]:
            yield paragraph._replace(heading=title, speaker=speaker, place=place)


def _records(data: Any) -> Iterator[Paragraph]:
    if isinstance(data, str):
        yield from read_markdown(data)[1]
    elif isinstance(data, dict):
        plain = (pair for pair in data.items() if isinstance(pair[1], str | int | float))
        yield from row([(name, str(value)) for name, value in plain])
        yield from _records([value for value in data.values() if isinstance(value, dict | list)])
    elif isinstance(data, list):
        for item in data:
            yield from _records(item)
