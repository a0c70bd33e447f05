"""A meeting as plain paragraphs, without anything that only makes sense inside the vault."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple
from urllib.parse import unquote

from markdown_it.token import Token

from echo_notes.core.progress import warn
from echo_notes.core.strings import HAN_CHARACTER, clock, parse_clock, without_controls
from echo_notes.core.transcript import Transcript
from echo_notes.core.wording import LABELS
from echo_notes.minutes.action_status import closes
from echo_notes.minutes.line_parsing import Citation, split_row
from echo_notes.minutes.page import chosen_minutes, shown_minutes
from echo_notes.minutes.parsing import ShownMinutes, boilerplate_of, is_nothing
from echo_notes.minutes.rendering import long_day, without_fields
from echo_notes.vault.chat import is_message_id
from echo_notes.vault.details import read_details
from echo_notes.vault.markdown import CALLOUT_MARK, TASK_BOX, note_parser, without_comments
from echo_notes.vault.transcript_file import TranscriptFile

Part = Literal["minutes", "transcript", "all"]
Style = Literal["section", "topic", "text", "bullet", "speaker"]

_PARSER = note_parser()
_PARSER.validateLink = lambda url: True  # type: ignore[method-assign]  # so that `_runs` sees it
_POSSIBLE = re.compile(r"> ?\[!possible\]")
_MOMENT = re.compile(r"#(?:\^(?P<turn>[\w-]+)|t=[\d.:]+)$")
_CLOCK = re.compile(r"\d+(?::\d\d){1,2}")
_WEB = re.compile(r"(?i)https?://|mailto:")


class Run(NamedTuple):
    text: str
    is_bold: bool = False
    is_italic: bool = False
    is_struck: bool = False
    is_muted: bool = False
    address: str | None = None
    """On the web."""
    cited: Citation | None = None


class Paragraph(NamedTuple):
    style: Style
    runs: Sequence[Run]
    depth: int = 0
    """Of a bullet, from 0."""
    is_done: bool | None = None
    """None unless it has a checkbox."""

    @property
    def text(self) -> str:
        return "".join(run.text for run in self.runs)


class Document(NamedTuple):
    title: str
    facts: list[tuple[str, str]]
    """The date, the people and the project, each after its label."""
    paragraphs: list[Paragraph]

    @property
    def text(self) -> str:
        facts = (text for fact in self.facts for text in fact)
        return "".join([self.title, *facts, *(paragraph.text for paragraph in self.paragraphs)])

    @property
    def is_chinese(self) -> bool:
        return len(HAN_CHARACTER.findall(text := self.text)) > len(text) / 5


def make_document(file: TranscriptFile, part: Part, template: str | None = None) -> Document:
    language = file.vault.notes.label_language
    details, labels = read_details(file), LABELS[language]
    day = details.date and f"{long_day(details.date, language)} {details.date[11:16]}".strip()
    between_people = "; " if any("," in name for name in details.people) else labels["comma"]
    facts = {
        "date": day,
        "people": between_people.join(details.people),
        "project": details.project,
    }
    paragraphs: list[Paragraph] = []
    if part == "minutes" or (part == "all" and shown_minutes(file)):
        paragraphs += _minutes(file, chosen_minutes(file, template), labels)
        if not paragraphs:
            warn("These minutes have no lines. Add some before you send them.")
    if part != "minutes":
        paragraphs += [_heading(labels["transcript"]), *_speech(file.read())]
        if messages := file.chat():
            paragraphs.append(_heading(labels["chat"]))
            paragraphs += [own for m in messages for own in _turn(m.name, m.start_s, m.text)]
    return Document(
        without_controls(details.title),
        [
            (labels[key] + labels["colon"], without_controls(own))
            for key, own in facts.items()
            if own
        ],
        paragraphs,
    )


def _heading(text: str) -> Paragraph:
    return Paragraph("section", [Run(text)])


def _speech(transcript: Transcript) -> Iterator[Paragraph]:
    for turn in transcript.utterances:
        yield from _turn(transcript.speaker_name(turn.speaker_id), turn.start_s, turn.text)


def _turn(name: str | None, start_s: float, text: str) -> list[Paragraph]:
    named = [Run(without_controls(name), is_bold=True), Run(" ")] if name else []
    label = Paragraph("speaker", [*named, Run(clock(start_s), is_muted=True)])
    return [label, Paragraph("text", [Run(without_controls(text))])]


def _minutes(file: TranscriptFile, key: str, labels: dict[str, str]) -> list[Paragraph]:
    """The minutes as the user has edited them, without possible lines and empty sections."""
    body = without_comments(without_fields(shown_minutes(file)[key]))
    kept = [
        entry.item.text
        for entry in ShownMinutes.read(file).entries(key, body, ())
        if not (boilerplate_of(entry) or is_nothing(entry.item) or _POSSIBLE.match(entry.item.text))
    ]
    found = list(_paragraphs(_PARSER.parse(without_controls("\n\n".join(kept))), labels))
    following = [*(own.style for own in found[1:]), "section"]
    return [
        p for p, after in zip(found, following, strict=False) if not p.style == after == "section"
    ]


def _paragraphs(tokens: Sequence[Token], labels: dict[str, str]) -> Iterator[Paragraph]:
    depth, cells = -1, list[Run]()
    for at, token in enumerate(tokens):
        opening = tokens[at - 1]
        if token.type.endswith(("_list_open", "_list_close")):
            depth += token.nesting
        elif token.type in ("fence", "code_block"):
            yield from (Paragraph("text", [Run(line)]) for line in token.content.splitlines())
        elif token.type == "tr_close":
            yield Paragraph("text", cells[1:])
            cells = []
        elif token.type != "inline":
            continue
        elif opening.type in ("th_open", "td_open"):
            cells += [Run(" | ", is_muted=True), *_runs(token.content, labels)]
        elif opening.type == "heading_open":
            style: Style = "section" if opening.tag <= "h3" else "topic"
            yield Paragraph(style, list(_runs(token.content, labels)))
        else:
            is_bullet = tokens[at - 2].type == "list_item_open"
            box = TASK_BOX.match(token.content) if is_bullet else None
            runs = _line(CALLOUT_MARK.sub("", token.content[box.end() if box else 0 :]), labels)
            if runs:
                style = "bullet" if is_bullet else "text"
                yield Paragraph(style, runs, max(0, depth), closes(box[1]) if box else None)


def _line(markdown: str, labels: dict[str, str]) -> list[Run]:
    row = split_row(markdown)
    if not row.citations.startswith(" "):  # links in the user's own sentence
        return list(_runs(markdown, labels))
    start = len(markdown) - len(row.citations + row.rest)
    cited = (run._replace(is_muted=True) for run in _runs(row.citations, labels))
    return [*_runs(markdown[:start], labels), *cited, *_runs(row.rest, labels)]


def _runs(markdown: str, labels: dict[str, str]) -> Iterator[Run]:
    """A link into the vault or to a file becomes its text, and an embed is left out."""
    marks, link = set[str](), None
    for token in _PARSER.parseInline(markdown)[0].children or ():
        if token.tag == "a":
            link = token if token.nesting > 0 else None
        elif token.nesting:
            marks ^= {token.tag}
        elif token.type != "image" and not (link and link.markup == "!"):
            text = " " if token.type.endswith("break") else token.content
            run = Run(text, "strong" in marks, "em" in marks, "s" in marks)
            if text:
                yield _linked(run, str(link.attrs["href"]), labels) if link else run


def _linked(run: Run, address: str, labels: dict[str, str]) -> Run:
    if _WEB.match(address):
        return run._replace(address=address)
    if not ((moment := _MOMENT.search(unquote(address))) and _CLOCK.fullmatch(run.text)):
        is_path = run.text == unquote(address)
        return run._replace(text=re.split(r"[/\\]", run.text)[-1]) if is_path else run
    if is_message_id(moment["turn"]):
        return run._replace(text=run.text + labels["details"].format(details=labels["in_chat"]))
    return run._replace(cited=Citation(moment["turn"], parse_clock(run.text)))
