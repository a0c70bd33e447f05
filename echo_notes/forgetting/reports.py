"""What forgetting removes of weekly reports and saved briefs: the lines about the meeting."""

import html
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from urllib.parse import unquote

from echo_notes.core.errors import EchoNotesError
from echo_notes.forgetting.target import Removal, Target, edit
from echo_notes.forgetting.transcripts import former_paths
from echo_notes.minutes.parsing import ShownMinutes
from echo_notes.notes.report.writing import BLOCK, recordings_in, without_recordings
from echo_notes.notes.translation.notes import recordings_behind
from echo_notes.notes.wiki.points import recording_code
from echo_notes.vault.blocks import bare_words, resealed
from echo_notes.vault.links import find_links, resolve
from echo_notes.vault.transcript_file import TranscriptFile

_REPORT_PAGE = re.compile(r"(?i)\.html?$")
_BRIEF = re.compile(r"(?m)^echo_memory_type: *[\"']?brief")
_DAY = r"\d{4}-\d\d-\d\d"
# A point and its source, a meeting, and in a report a page.
_OUR_LINE = rf"[-*+] (?:.* — .*{_DAY} · \[.*|{_DAY}(?: [\d:]+)? · \[.*)"
_IN_BRIEF = re.compile(rf"(?m)^{_OUR_LINE}\n?")
_IN_REPORT = re.compile(rf"(?m)^(?:{_OUR_LINE}|[-*+] \[.*[\])]$)\n?")
_PAGE_ITEM = re.compile(r"(?s)<li>.*?</li>\n?")
_LINKED_FILE = re.compile(r'file=([^"&]+)"')


def removals(target: Target) -> Iterator[Removal]:
    """Edit reports and briefs. This runs after `wiki`, which deletes pages and translations."""
    codes = set(map(recording_code, target.recording_ids | target.transcripts))
    lines = _LineFilter(target)
    for path, text in target.texts(".md", ".html", ".htm"):
        file = target.vault.path(path)
        if not codes.isdisjoint(recordings_behind(text)):
            continue
        if not codes.isdisjoint(recordings_in(text)):
            yield from edit(file, partial(_from_report, lines, path, codes))
        elif _BRIEF.search(text):
            yield from edit(file, partial(lines.removed, _IN_BRIEF, path))


class _LineFilter:
    """Recognises the lines that are about the meeting. Make it before anything is removed."""

    def __init__(self, target: Target) -> None:
        self._vault, self._before = target.vault, set(target.vault.files)
        self._own = target.transcripts | target.recordings | former_paths(target)
        self._said = set[str]()
        for file in (TranscriptFile(target.vault, path) for path in target.transcripts):
            with suppress(EchoNotesError, OSError):
                shown = ShownMinutes.read(file)
                lines = [line for own in shown.saved.by_template.values() for line in own.lines]
                lines += [e.line for own in shown.by_template.values() for e in own if e.line]
                self._said.update(bare_words(line.text) for line in lines if len(line.text) > 15)

    def removed(self, pattern: re.Pattern[str], note: str, text: str) -> str:
        def kept(line: re.Match[str]) -> str:
            paths = (self._path(note, link.target) for link in find_links(line[0]))
            return "" if self._is_its(line[0], paths) else line[0]

        return pattern.sub(kept, text)

    def removed_from_page(self, text: str) -> str:
        def kept(item: re.Match[str]) -> str:
            paths = map(unquote, _LINKED_FILE.findall(item[0]))
            return "" if self._is_its(html.unescape(item[0]), paths) else item[0]

        return _PAGE_ITEM.sub(kept, text)

    def _path(self, note: str, target: str) -> str:
        """Resolve a link. For a dead one, return the path that it spells."""
        with suppress(EchoNotesError):
            return resolve(self._vault, target, note)
        spelled = unquote(target)
        relative = posixpath.normpath(posixpath.join(posixpath.dirname(note), spelled))
        return next(
            (p for p in (f"{spelled}.md", relative) if p in self._own | self._before), spelled
        )

    def _is_its(self, line: str, paths: Iterable[str]) -> bool:
        """Say whether a line cites the meeting. A dead link needs its minutes' words too."""
        for path in paths:
            is_gone = not posixpath.isfile(posixpath.join(self._vault.root, path))
            if path in self._own or (is_gone and path in self._before):
                return True
            if is_gone and any(said in bare_words(line) for said in self._said):
                return True
        return False


def _from_report(lines: _LineFilter, path: str, codes: set[str], text: str) -> str:
    if _REPORT_PAGE.search(path):
        text = lines.removed_from_page(text)
    elif body := BLOCK.read(text):
        text = BLOCK.write(text, resealed(body, lines.removed(_IN_REPORT, path, body)))
    return without_recordings(text, codes)
