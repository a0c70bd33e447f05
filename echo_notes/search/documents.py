"""Reads one file of the vault for the index. Whatever is wrong with it, nothing is raised."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import Any

from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.strings import as_list, one_line, parse_clock, tokens
from echo_notes.core.transcript import Transcript, without_marks
from echo_notes.core.wording import LABELS
from echo_notes.core.writer import read_text
from echo_notes.minutes.rendering import without_fields, without_possible
from echo_notes.search.library import State
from echo_notes.search.passages import Document, Passage, paragraphs, plain_text, split_long
from echo_notes.vault.atomic import content_of, is_atomic, is_map
from echo_notes.vault.blocks import Block, unescape
from echo_notes.vault.chat import CHAT_BLOCK, read_messages
from echo_notes.vault.citations import cited_start
from echo_notes.vault.dates import find_date
from echo_notes.vault.details import attendees_in, project_of
from echo_notes.vault.finding import title_of
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import find_links, find_tags, resolve
from echo_notes.vault.privacy import SOURCES_KEY, is_private
from echo_notes.vault.properties import body_start, read_properties
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import (
    ANALYSIS_BLOCK,
    TRANSCRIPT_BLOCK,
    is_transcript,
    shown_title,
)
from echo_notes.vault.turns import first_lines

MAX_NOTE_BYTES = 10_000_000
# Memory is indexed from its store. Its pages also hold what is pending, rejected or outdated.
_MEMORY_RECORD = re.compile(r"(?m)^echo_memory_type: *[\"']?(?:candidate|review|context|brief)")
_MEMORY_MARKER = re.compile(r"<!-- (echo-(?:memory|meeting)[\w:-]*):start")
# Such a line is found in its meeting's transcript, which may have become private since.
_ROLLED_UP = re.compile(r"(?m)^.*<!-- echo-meeting:\w+ \w+ -->.*$")
_COMMENT = re.compile(r"<!--[^\n]{0,500}?-->")
_OPEN_FRONTMATTER = re.compile(r"\ufeff?---[ \t]*\n(?:[\w-]+:.*\n|[ \t]+\S.*\n|- .*\n)*")
_FIRST_HEADING = re.compile(r"\s*#+ (.*)")
_CITATION = re.compile(
    r" — (?P<speaker>[^—\[\n]*?) ?\[(?=[^\n]*?#(?:t=|\^(?P<turn>[\w-]+)))"
    r"(?:\[[^\[\]|\n]*\|)?(?P<time>\d+(?::\d\d){1,2})\]"
)
_BYLINE = "|".join(labels[name] for labels in LABELS.values() for name in ("date", "people"))
_BOILERPLATE = re.compile(rf"([_*])[^_*].*\1$|> \[!|[*_]{{2}}(?:{_BYLINE})[*_]{{2}}[:：](?!.* — )")
_UNVERIFIED = [labels["unverified"] for labels in LABELS.values()]
_NOTHING = {"未明确提及", *(labels["nothing"] for labels in LABELS.values())}


def read_document(vault: Vault, path: str) -> Document:
    try:
        file = vault.path(path)
        if vault.leads_out(path):
            raise EchoNotesError("It is a link that leads out of the vault.")
        if (status := file.stat()).st_size > MAX_NOTE_BYTES:
            raise EchoNotesError(f"It is larger than {MAX_NOTE_BYTES // 10**6} MB. Split it.")
        if not file.is_file() or "\0" in (text := read_text(file)):
            raise EchoNotesError("It is not UTF-8 text. If it is a note, save it as UTF-8.")
    except RuntimeError:
        return Document(problem="It is a link that leads in a circle.", is_flagged=True)
    except (EchoNotesError, OSError) as error:
        return Document(problem=str(explain(error)).removeprefix(f"{file}: "), is_flagged=True)
    text = re.sub(r"\r\n?", "\n", text)
    properties, body = _split(text)
    title = title_of(path)
    heading = _FIRST_HEADING.match(body)
    clues = *map(properties.get, ("recorded_at", "date")), title, properties.get("created")
    dates = (find_date(str(clue)) for clue in (*clues, heading and heading[1]) if clue)
    moment = next(filter(None, dates), date.fromtimestamp(status.st_mtime).isoformat())
    day, time, tags = moment[:10], moment[11:16], _tags(text, body)
    may_be_private = is_private(text) or SOURCES_KEY in properties
    document = Document(title=title, date=day, time=time, tags=tags, is_flagged=may_be_private)
    if _MEMORY_RECORD.search(text) or is_map(properties):
        return document
    if is_transcript(path, properties):
        document = _with_speech(document, TranscriptFile(vault, path), properties, body)
    elif is_atomic(properties):
        document = _read_atomic_note(document, properties, body)
    else:
        own = paragraphs(_own_words(body), "note", day)
        document = document._replace(passages=own, source=_original(vault, path, properties))
    passages = list(document.passages)
    if not (passages or "echo-memory" in body or _MEMORY_MARKER.search(body)):
        passages = [Passage("note", 1, title, title, day)]
    elif passages:
        names = [
            *dict.fromkeys([document.title, title]),
            *as_list(properties.get("aliases")),
            passages[0].context,
        ]
        passages[0] = passages[0]._replace(context=" ".join(names))
    return document._replace(passages=passages)


def _split(text: str) -> tuple[dict[str, Any], str]:
    """Separate the properties from the body, keeping line numbers. Broken ones count as none."""
    properties: dict[str, Any] = {}
    start = match.end() if (match := _OPEN_FRONTMATTER.match(text)) else 0
    with suppress(EchoNotesError, RecursionError):
        start = body_start(text)
        properties = read_properties(text)
    return properties, _blanked(text, 0, start)


def _tags(text: str, body: str) -> str:
    for readable in text, f"\n{body}":
        with suppress(EchoNotesError, RecursionError):
            return f" {' '.join(sorted(find_tags(readable)))} "
    return ""


def _blanked(text: str, start: int, end: int) -> str:
    return text[:start] + "\n" * text.count("\n", start, end) + text[end:]


def _own_words(body: str) -> str:
    """Blank out the blocks of memory and of the assistant, and all after an unclosed one."""
    for name in dict.fromkeys(_MEMORY_MARKER.findall(body)):
        start, end = body.find(f"<!-- {name}:start"), body.rfind(f"<!-- {name}:end")
        body = _blanked(body, start, end if end > start else len(body)) if start >= 0 else body
    has_marker = "<!-- echo-memory" in body
    body = _ROLLED_UP.sub("", body)
    body = _COMMENT.sub("", body)
    return re.sub(r"(?m)^#+ .*", "", body) if has_marker else body


def _original(vault: Vault, path: str, properties: dict[str, Any]) -> str | None:
    """Find the original of a translation, which is as private as that has become."""
    if original := properties.get("translation_of"):
        with suppress(EchoNotesError):
            return next((resolve(vault, to.target, path) for to in find_links(str(original))), None)
    return None


def _read_atomic_note(document: Document, properties: dict[str, Any], body: str) -> Document:
    """Read an atomic note without its links and source, which would match for other notes."""

    def value(key: str) -> str:
        return one_line(str(properties.get(key, "")))

    passages = paragraphs(_own_words(content_of(body)), "note", document.date)
    if passages:
        leading = passages[0].context, value("context"), *as_list(properties.get("keywords"))
        passages[0] = passages[0]._replace(context=" ".join(leading))
    heading, uses = _FIRST_HEADING.match(body), value("retrieval_count")
    return document._replace(
        passages=passages,
        atom=value("id"),
        heading=plain_text(heading[1]) if heading else document.title,
        category=value("category"),
        summary=value("context"),
        created=value("created"),
        source=value("source_path") or value("source_url") or None,
        recording_id=value("echo_recording_id") or None,
        earlier_uses=int(uses[:9]) if uses.isdecimal() else 0,
    )


def _with_speech(
    document: Document, file: TranscriptFile, properties: dict[str, Any], body: str
) -> Document:
    body = without_possible(without_fields(body))
    document = document._replace(
        kind="transcript",
        title=shown_title(file.path, properties),
        people="\n".join(attendees_in(properties)),
        project=project_of(file, properties),
        transcript=file.path,
        recording=str(properties.get("source_audio_path", "")) or None,
        recording_id=str(properties.get("echo_recording_id", "")) or None,
        state=_state(properties),
    )
    try:
        minutes, rest = _cut(body, ANALYSIS_BLOCK)
        speech, rest = _cut(rest, TRANSCRIPT_BLOCK) if TRANSCRIPT_BLOCK.span(rest) else (rest, "")
        chat, rest = _cut(rest, CHAT_BLOCK)
        transcript = file.read()
    except (EchoNotesError, OSError):  # unfinished or damaged, and still worth finding
        passages = paragraphs(_COMMENT.sub("", body), "transcript", document.date)
        is_known = document.state == "transcribing"
        return document._replace(passages=passages, state=document.state if is_known else "failed")
    passages = [
        *_turns(transcript, speech, document.date),
        *_chat(chat, document.date),
        *_minutes(transcript, _COMMENT.sub("", minutes), document.date),
        *paragraphs(_COMMENT.sub("", rest), "note", document.date),
    ]
    speakers = "\n".join(transcript.speakers.values())
    return document._replace(passages=passages, duration_s=transcript.duration_s, speakers=speakers)


def _state(properties: dict[str, Any]) -> State:
    speech = str(properties.get("status", "done")).lower()
    minutes = str(properties.get("analysis_status", ""))
    if speech != "done":
        return "failed" if speech == "failed" else "transcribing"
    return "failed" if "failed" in minutes else "done" if "done" in minutes else "transcribed"


def _cut(text: str, block: Block) -> tuple[str, str]:
    """Separate a block from the rest of the text, keeping the line numbers of both."""
    start, end = block.span(text) or (0, 0)
    return _blanked(text[:end], 0, start), _blanked(text, start, end)


def _turns(transcript: Transcript, markdown: str, day: str) -> Iterator[Passage]:
    lines = [one_line(unescape(line)) for line in markdown.split("\n")]
    labels = first_lines(markdown)
    at = -1
    for turn in transcript.utterances:
        text, below = turn.text, labels.get(turn.id, at)
        # The plugin's turns have no ids, so each is looked for below the one before.
        near = range(below + 1, min(len(lines), below + 200 if below >= 0 else len(lines)))
        own = (n for n in near if lines[n] and (text[:40] in lines[n] or text.startswith(lines[n])))
        at, offset = next(own, max(below, 0)), 0
        for _, part in split_long(text):
            offset = text.index(part, offset)
            if not (spoken := without_marks(part)):
                continue
            yield Passage(
                *("transcript", at + 1, part, spoken, day),
                speaker=transcript.speaker_name(turn.speaker_id),
                start_s=turn.time_span(offset, offset + len(part))[0],
                utterance=turn.id,
            )


def _chat(markdown: str, day: str) -> Iterator[Passage]:
    for name, start_s, text, block_id, line in read_messages(markdown):
        if len(tokens(text)) > 2:
            yield Passage(
                "transcript",
                line + 1,
                text,
                text,
                day,
                speaker=name,
                start_s=start_s,
                utterance=block_id,
            )


def _minutes(transcript: Transcript, markdown: str, day: str) -> Iterator[Passage]:
    turns = {turn.id: turn for turn in transcript.utterances}
    for passage in paragraphs(markdown, "minutes", day):
        if _BOILERPLATE.match(passage.text) or passage.text in _NOTHING or passage.text[0] == "#":
            continue
        if any(mark in passage.text for mark in _UNVERIFIED):
            continue  # a model made it up, or its words have been corrected since
        if cited := _CITATION.search(passage.text):
            passage = passage._replace(
                plain=plain_text(passage.text[: cited.start()]),
                speaker=unescape(cited["speaker"]) or None,
                start_s=cited_start(turns.get(cited["turn"]), parse_clock(cited["time"])),
                utterance=cited["turn"],
            )
        yield passage._replace(context=passage.context if len(passage.context) < 40 else "")
