"""A dictation as Markdown, in its day's note or in a note of its own."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import count

from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.files import fold
from echo_notes.core.locks import lock
from echo_notes.core.progress import warn
from echo_notes.core.settings.features import DictationSettings
from echo_notes.core.strings import as_list, splice
from echo_notes.core.wording import wording
from echo_notes.core.writer import update
from echo_notes.recording.dictation.entry import Entry, NoteType
from echo_notes.recording.dictation.names import Mention
from echo_notes.recording.dictation.templates import PAGES, filled, template
from echo_notes.vault.blocks import Block, appended, escape, seal
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import format_link, link_text
from echo_notes.vault.properties import body_start, read_properties, write_properties

TAG = "dictation"
_CALLOUTS: dict[NoteType, str] = {
    "task": "todo",
    "idea": "tip",
    "reminder": "warning",
    "question": "question",
    "decision": "important",
}
_SUBFOLDERS = {"none": "", "month": "%Y-%m", "week": "%G-W%V", "month-week": "%Y-%m/W%V"}
_LIST_MARK = re.compile(r" *(?:[-*•]|(\d{1,3})[.)]) +(\[ \] )?")
# Private-use characters hold the links' places while the text around them is escaped.
_HELD = "\ue000"
_SPOKEN_PROPERTY = re.compile(r"(?im)^([^\n:]+: *)(.*\{(?:title|text)\}.*?) *$")


@dataclass(frozen=True)
class DictationNote:
    vault: Vault
    settings: DictationSettings
    at: datetime
    entry: Entry
    links: list[Mention]
    audio: str | None = None
    block: Block | None = None
    """Marks an entry whose audio is in the vault, so that it can be found again."""
    is_raw: bool = False
    """It is sealed, and a later try replaces it unless it has been edited."""

    def write(self) -> str:
        """Write to the daily note or, if that fails or is off, a new note. Returns its path."""
        if self.settings.daily_notes:
            note = self._path(f"{self.at:%Y-%m-%d}")
            try:
                update(self.vault.path(note), lambda text: self._added(text, note, "daily_new"))
                return note
            except (EchoNotesError, OSError) as error:
                warn(f"The dictation has a note of its own. {explain(error)}")
        with lock("writer"):
            note = next(path for path in self._own_paths() if not self.vault.path(path).exists())
            update(self.vault.path(note), lambda text: self._added(text, note, "standalone"))
        return note

    def replace(self, earlier: "DictationNote", note: str) -> bool:
        """Take the place of an `earlier` form of this entry, unless that was edited or moved."""
        pages = [template(self.vault, self.settings, name) for name in PAGES]
        forms = [
            [own._body(page[body_start(page) :], note, False)[1].strip() for own in (earlier, self)]
            for page in pages
        ]

        def change(text: str) -> str:
            for old, new in forms:
                whole_lines = r"\r?\n".join(map(re.escape, old.split("\n")))
                if found := re.search(rf"(?m)^{whole_lines}(?=\r?$)", text):
                    return splice(text, *found.span(), new)
            return text

        return update(self.vault.path(note), change, create=False)

    def _own_paths(self) -> Iterator[str]:
        name = f"Dictation-{self.at:%Y-%m-%d-%H%M%S}"
        return (self._path(f"{name}_{number}" if number else name) for number in count())

    def _path(self, name: str) -> str:
        subfolder = self.at.strftime(_SUBFOLDERS[self.settings.subfolders])
        return posixpath.join(self.settings.folder, subfolder, f"{name}.md")

    def _added(self, text: str, note: str, if_new: str) -> str:
        is_new = not text.strip("\ufeff \r\n")
        page = template(self.vault, self.settings, if_new if is_new else "daily_append")
        head, body = page[: body_start(page)], page[body_start(page) :]
        added = "".join(self._body(body, note, is_new))
        if is_new:
            text = splice(text, int(text.startswith("\ufeff")), len(text), self._head(head) + added)
        else:
            text = appended(text, added)
        had = as_list(read_properties(text).get("tags"))
        known = {fold(tag.lstrip("#")) for tag in had}
        new = [tag for tag in (TAG, *self.entry.tags) if tag not in known]
        return write_properties(text, {"tags": had + new}) if new else text

    def _head(self, head: str) -> str:
        """Fill in the frontmatter. Spoken values are quoted, or a colon would break the YAML."""
        values = self._values() | {"title": self.entry.title, "text": self.entry.text}
        listed = "\n".join(f"  - {json.dumps(tag, ensure_ascii=False)}" for tag in self.entry.tags)
        lines = []
        for line in head.splitlines(keepends=True):
            if spoken := _SPOKEN_PROPERTY.match(line):
                value = json.dumps(filled(spoken[2].strip("\"'"), values), ensure_ascii=False)
                lines.append(f"{spoken[1]}{value}\n".replace("<", "\\u003c"))
            elif line.strip() == "{tags}":
                lines.append(listed and f"{listed}\n")
            else:
                lines.append(filled(line, self._values()))
        return "".join(lines)

    def _body(self, body: str, note: str, is_new: bool) -> tuple[str, str]:
        """What stands above the entry, and the entry."""
        body = (body if is_new else body.lstrip("\n")).rstrip()
        # What stands above the entry's first line, such as the day's heading, is not the entry's.
        own = re.search(r"(?im)^.*\{(?:time|title|text)\}", body)
        values = self._values() | {"title": escape(self.entry.title), "text": self._text(note)}
        cut = own.start() if own else 0
        above, entry = filled(body[:cut], values), filled(body[cut:], values)
        entry += f"\n\n{seal(entry, 'raw')}" if self.is_raw else "\n"
        return above, self.block.write("", entry) if self.block else entry

    def _values(self) -> dict[str, str]:
        moment = {"date": f"{self.at:%Y-%m-%d}", "time": f"{self.at:%H:%M:%S}"}
        return moment | {"type": self.entry.type, "tags": ", ".join(self.entry.tags)}

    def _text(self, note: str) -> str:
        entry, text = self.entry, self._linked(note)
        if callout := _CALLOUTS.get(entry.type):
            text = "\n".join(f"> {line}".rstrip() for line in [f"[!{callout}]", *text.split("\n")])
        heading = wording("dictation", self.vault.notes.label_language)["as_spoken"]
        spoken = entry.spoken and f"> [!quote]- {heading}\n> {escape(entry.spoken)}"
        audio = self.audio and f"!{format_link(self.vault, self.audio, note)}"
        return "\n\n".join(filter(None, [text, spoken, audio]))

    def _linked(self, note: str) -> str:
        text = self.entry.text.replace(_HELD, " ")
        links = iter([self._link(mention, note) for mention in self.links])
        for start, end, _ in reversed(self.links):
            text = text[:start] + _HELD + text[end:]
        lines = []
        for line in text.splitlines():
            mark = _LIST_MARK.match(line)
            kept = "" if not mark else f"{mark[1]}. " if mark[1] else f"- {mark[2] or ''}"
            lines.append(kept + escape(line[mark.end() if mark else 0 :]))
        # After an exclamation mark, a link would embed the note.
        return re.sub(
            _HELD, lambda _: next(links), "\n".join(lines).replace(f"!{_HELD}", f"! {_HELD}")
        )

    def _link(self, mention: Mention, note: str) -> str:
        said, file = link_text(self.entry.text[mention.start : mention.end]), mention.target
        link = format_link(self.vault, file, note, said)
        name = posixpath.basename(file)
        if not link.startswith("[[") or len(self.vault.named(name)) > 1:
            return link
        return format_link(self.vault, name, note, "" if name == f"{said}.md" else said)
