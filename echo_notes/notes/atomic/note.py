"""The text of an atomic note: a new one, and each change that is made to one. No I/O."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

import yaml
from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.strings import as_list, clock, first_bytes, newline_of, one_line, splice
from echo_notes.notes.atomic.draft import NoteDraft
from echo_notes.notes.atomic.sources.source import SourceDocument
from echo_notes.notes.atomic.tags import MOST_TAGS
from echo_notes.vault.atomic import LINK_LINE, part_span
from echo_notes.vault.blocks import escape, unescape
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import format_link, link_text, second_link
from echo_notes.vault.privacy import HOLDS_PRIVATE_KEY
from echo_notes.vault.properties import (
    Bare,
    Value,
    read_properties,
    timestamp,
    write_properties,
)

HistoryEntry = dict[str, Any]
"""One change in `evolution_history`."""

_SLUG_BYTES = 70
_PLAIN_ENTRIES_KEPT = 30
_NO_LINKS = re.compile(r"- No related A-mem notes[^\n]*\n?")
_EMPTIED_LINKS = re.compile(r"(?m)^(## Links\r?\n\r?\n)\r?\n(?=#)")
_UNSAFE_IN_ADDRESS = re.compile(r"[\s<>\\\[\]`]")


class Evolution(BaseModel):
    """What a new note changes in an older one."""

    atom: str
    related_note: str
    was: str
    """The context that the model was shown."""
    context: str
    tags: list[str]
    also_read: list[str] = []
    """Other notes from recordings that the model was shown, for `forget`."""


def file_name(draft: NoteDraft, now: datetime) -> str:
    words = "-".join(re.findall(r"[^\W_]+", draft.title.lower()))
    slug = first_bytes(words, _SLUG_BYTES).strip("-")
    return f"{now:%Y%m%d-%H%M}-{slug or 'note'}-{draft.id[-6:]}.md"


def new_note(
    vault: Vault, path: str, draft: NoteDraft, source: SourceDocument, tags: list[str]
) -> str:
    paragraph, second, created = draft.paragraph, _second(draft, source), timestamp()
    place = paragraph.place if second is None else clock(second)
    properties: dict[str, Value] = {
        "id": draft.id,
        "amem": Bare("true"),
        "note_type": draft.note_type,
        "category": draft.category,
        "tags": tags,
        "keywords": list(draft.keywords),
        "context": draft.context,
        "source_type": source.type,
        "source_path": source.path,
        "source_url": source.url,
        "source_anchor": ", ".join(filter(None, [paragraph.heading, place])),
        "timestamp": f"{datetime.now():%Y%m%d%H%M}",
        "created": created,
        "last_accessed": created,
        "retrieval_count": 0,
        "links": [],
        "evolution_history": [],
        "echo_recording_id": source.recording_id or None,
        HOLDS_PRIVATE_KEY: Bare("true") if source.private else None,
    }
    cited = [escape(paragraph.speaker), _origin(vault, path, draft, source), escape(place)]
    if second is not None and source.recording:
        cited[-1] = second_link(vault, source.recording, path, second)
    origin = ", ".join(filter(None, cited))
    parts = [
        f"# {escape(draft.title)}",
        "\n".join(_lines(draft.content, is_list=paragraph.kind == "row")),
        "## Context",
        escape(draft.context),
        "## Keywords",
        "\n".join(f"- {escape(keyword)}" for keyword in draft.keywords),
        "## Links",
        "## Source",
        "\n".join(f"> {line}" for line in _lines(draft.quote)) + (origin and f"\n>\n> — {origin}"),
    ]
    return write_properties("\n" + "\n\n".join(filter(None, parts)) + "\n", properties)


def quote_of(text: str) -> str:
    block = text[slice(*part_span(text, "Source") or (0, 0))].partition("> — ")[0]
    return unescape(" ".join(re.findall(r"(?m)^> (.*)", block)))


def with_links(text: str, links: Mapping[str, str], is_new: bool) -> str:
    """Add links to a note. `links` holds Markdown, by the id of the note that each leads to."""
    properties, listed = read_properties(text), set(LINK_LINE.findall(text))
    known = as_list(properties.get("links"))
    added = [atom for atom in links if atom not in known]
    lines = (f"- {links[atom]} <!-- amem-link:{atom} -->\n" for atom in links if atom not in listed)
    text = write_properties(_with_link_lines(text, "".join(lines)), {"links": known + added})
    if is_new or not added:
        return text
    entries = [{"at": timestamp(), "action": "strengthen", "related_note": atom} for atom in added]
    return _with_history(text, _history(properties) + entries)


def evolved(text: str, change: Evolution) -> str:
    """Apply a change. A context that the user has edited, in either of its two places, stays."""
    properties = read_properties(text)
    history, current = _history(properties), context_of(properties)
    if any(e.get("related_note") == change.related_note and _is_ours(e) for e in history):
        return text
    shown, entry = _shown_context(text), HistoryEntry()
    # The plugin replaced contexts in the frontmatter alone.
    is_stale = any("+" in str(e.get("action")) for e in history) and not any(map(_is_ours, history))
    is_untouched = current == change.was and (shown in (current, "") or is_stale)
    if is_untouched and change.context not in ("", current):
        entry = {"previous_context": current, "context": change.context}
        entry |= {} if shown in (current, "") else {"previous_text": shown}
        entry |= {"also_read": change.also_read} if change.also_read else {}
        text = _with_context(text, change.context)
    tags = as_list(properties.get("tags"))
    missing = [tag for tag in change.tags if tag not in map(str.casefold, tags)]
    if added := missing[: max(0, MOST_TAGS - len(tags))]:
        entry["added_tags"] = added
        text = write_properties(text, {"tags": tags + added})
    head = {"at": timestamp(), "action": "update_neighbor", "related_note": change.related_note}
    return _with_history(text, [*history, head | entry]) if entry else text


def without_notes(text: str, atoms: Collection[str]) -> str:
    """Remove the links to these notes, and restore the context from before any of them."""
    properties = read_properties(text)
    history, kept, former, latest = _history(properties), [], None, None
    for entry in history:
        drawn_on = [str(entry.get("related_note")), *as_list(entry.get("also_read"))]
        if "context" in entry and (former is not None or any(a in atoms for a in drawn_on)):
            # Each later context was written from this one.
            former = str(entry.get("previous_context", "")) if former is None else former
            latest = entry["context"]
        elif drawn_on[0] not in atoms:
            kept.append(entry)
    if former is not None and latest == context_of(properties):
        text = _with_context(text, former, in_body=_shown_context(text) == latest)
    text = LINK_LINE.sub(lambda line: "" if line[1] in atoms else line[0], text)
    text = _EMPTIED_LINKS.sub(r"\1", text)
    if any(atom in atoms for atom in as_list(properties.get("links"))):
        links = [atom for atom in as_list(properties["links"]) if atom not in atoms]
        text = write_properties(text, {"links": links})
    return text if kept == history else _with_history(text, kept)


def context_of(properties: Mapping[str, Any]) -> str:
    return one_line(str(properties.get("context", "")))


def _second(draft: NoteDraft, source: SourceDocument) -> float | None:
    if not source.transcript:
        return None
    turn = source.transcript.utterances[draft.position]
    start = turn.text.index(draft.quote)
    return turn.time_span(start, start + len(draft.quote))[0]


def _origin(vault: Vault, note: str, draft: NoteDraft, source: SourceDocument) -> str:
    if source.path:
        place = draft.paragraph.place
        fragment = f"#^{place}" if source.transcript else ""
        fragment = f"#{place.replace(' ', '=')}" if place.startswith("page ") else fragment
        return format_link(vault, source.path, note, link_text(source.title), fragment)
    if source.url:
        address = _UNSAFE_IN_ADDRESS.sub(lambda mark: f"%{ord(mark[0]):02X}", source.url)
        return f"[{link_text(source.title)}](<{address}>)"
    return escape(source.name or source.title)


def _lines(text: str, is_list: bool = False) -> list[str]:
    lines = enumerate(map(escape, text.split("\n")))
    return [f"- {line}" if number or is_list else line for number, line in lines]


def _with_link_lines(text: str, lines: str) -> str:
    if not lines:
        return text
    if not text.endswith("\n"):
        text = splice(text, len(text), len(text), "\n")
    if not (span := part_span(text, "Links")):
        return splice(text, len(text), len(text), f"\n## Links\n\n{lines}")
    start, end = span
    if _NO_LINKS.fullmatch(text, start, end):
        return splice(text, start, end, lines)
    return splice(text, end, end, f"{lines}\n" if start == end < len(text) else lines)


def _shown_context(text: str) -> str:
    return one_line(unescape(text[slice(*part_span(text, "Context") or (0, 0))]))


def _with_context(text: str, context: str, in_body: bool = True) -> str:
    if in_body and (span := part_span(text, "Context")):
        text = splice(text, *span, escape(context) + ("\n\n" if span[0] == span[1] else "\n"))
    return write_properties(text, {"context": context})


def _is_ours(entry: HistoryEntry) -> bool:
    return entry.get("action") == "update_neighbor"


def _history(properties: Mapping[str, Any]) -> list[HistoryEntry]:
    history = properties.get("evolution_history") or []
    if not (isinstance(history, list) and all(isinstance(entry, dict) for entry in history)):
        raise EchoNotesError("Its evolution_history is no list of entries. Mend or remove that.")
    return history


def _with_history(text: str, history: Sequence[HistoryEntry]) -> str:
    """Write the history, dropping only the oldest entries that merely record a link."""
    plain = [number for number, entry in enumerate(history) if entry.get("action") == "strengthen"]
    dropped = set(plain[:-_PLAIN_ENTRIES_KEPT])
    lines = "".join(f"\n  - {_dump(e)}" for n, e in enumerate(history) if n not in dropped)
    return write_properties(
        text, {"evolution_history": Bare(lines.replace("\n", newline_of(text)) or "[]")}
    )


def _dump(entry: HistoryEntry) -> str:
    """Write an entry as one line of YAML, in which no comment marker stays whole."""
    line = yaml.safe_dump(
        entry,
        default_style='"',
        default_flow_style=True,
        allow_unicode=True,
        sort_keys=False,
        width=math.inf,
    )
    return line.strip().replace("<!", "<\\u0021")
