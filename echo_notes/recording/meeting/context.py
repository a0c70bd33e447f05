"""A project's `context.md`: its rolling summary and its people, between Echolect's markers.

Code writes each line, with its citation and its meeting. A model only says which are outdated,
and that is applied to the file as it is by then, so no edit of the user's is lost.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from echo_notes.core.files import fold
from echo_notes.core.strings import fingerprint
from echo_notes.core.writer import write_unless_there
from echo_notes.recording.meeting.pages import WORDS, words
from echo_notes.recording.meeting.record import SUMMARY, MeetingStore
from echo_notes.vault.blocks import Block, appended, escape, unescape
from echo_notes.vault.privacy import private_files

MOST_LINES = {"state": 8, "decisions": 20, "questions": 10, "actions": 15}
"""By section. The oldest make room; they stay in their meeting's summary."""
_OURS = re.compile(r"(?P<line>.*?) <!-- echo-meeting:(?P<id>\w+) (?P<digest>\w+) -->\s*")


class _UpperCaseBlock(Block):
    def marker(self, edge: str) -> str:
        return super().marker(edge.upper())


ROLLING, PEOPLE = _UpperCaseBlock("ROLLING-SUMMARY"), _UpperCaseBlock("PEOPLE")


def create_contexts(store: MeetingStore, project: str | None) -> None:
    """Create the missing context files, so that the user sees where to write."""
    own = words(store.vault)
    texts = {store.personal_context: own["personal_context"]}
    if project:
        texts[store.context(project)] = own["context"].format(project=escape(project))
    for path, text in texts.items():
        write_unless_there(store.vault.path(path), text)


def replaceable_lines(text: str) -> list[str]:
    """The claims of the rolling summary's lines that the user has not edited."""
    rows = (ROLLING.read(text) or "").split("\n")
    return [claim_of(row) for row in rows if _is_unedited(row)]


def claim_of(row: str) -> str:
    """A line without its citation, whose links Obsidian rewrites when a file moves."""
    return row.rpartition(" — ")[0].removeprefix("- ")


def rolled_up(
    text: str,
    meeting_id: str,
    new: Mapping[str, Sequence[str]],
    outdated: Collection[str],
    labels: Mapping[str, str],
) -> str:
    """Add a meeting's lines once, and drop the outdated. `new` lines end in ` — citation`."""
    rows = (ROLLING.read(text) or "").split("\n")
    if not any(new.values()) or any(_meeting_of(row) == meeting_id for row in rows):
        return text
    gone = {*outdated, *(claim_of(line) for lines in new.values() for line in lines)}
    rows = [row for row in rows if not (_is_unedited(row) and claim_of(row) in gone)]
    for section, most in MOST_LINES.items():
        marked = [
            f"- {line} <!-- echo-meeting:{meeting_id} {fingerprint(claim_of(line))[:6]} -->"
            for line in new.get(section, ())
        ]
        rows = _with_lines(rows, section, labels[section], marked, most) if marked else rows
    return _written(text, ROLLING, labels["rolling_summary"], rows)


def with_people(text: str, names: Iterable[str], heading: str) -> str:
    """Add the people who are not listed yet. Existing lines stay as they are."""
    rows = body.split("\n") if (body := PEOPLE.read(text)) else []
    before = len(rows)
    for name in names:
        listed = re.compile(rf"(?<![^\W\d_]){re.escape(fold(name))}(?![a-z])")
        if not any(listed.search(fold(unescape(row))) for row in rows):
            rows.append(f"- {escape(name)}")
    return _written(text, PEOPLE, heading, rows) if len(rows) > before else text


def without_meeting(text: str, meeting_id: str, people: Iterable[str]) -> str:
    bare = {f"- {escape(name)}" for name in people}
    for block in ROLLING, PEOPLE:
        if body := block.read(text):
            rows = body.split("\n")
            kept = (r for r in rows if not (_meeting_of(r) == meeting_id or r in bare))
            text = block.write(text, "\n".join(kept))
    return text


def without_private(store: MeetingStore, text: str, known: Collection[str] = ()) -> str:
    """Remove the lines of meetings whose transcript or summary is flagged or `known` private.

    Only those two files are read, since a turn cannot wait for the whole vault.
    """
    if not (ids := set(map(_meeting_of, text.split("\n"))) - {None}):
        return text
    vault = store.vault
    for meeting, record in store.meetings():
        if record.id in ids:
            own = [p for p in (record.transcript, meeting.path(SUMMARY)) if vault.path(p).exists()]
            if any(path in known for path in own) or private_files(vault, own):
                text = without_meeting(text, record.id, ())
    return text


def _meeting_of(row: str) -> str | None:
    return found["id"] if (found := _OURS.match(row)) else None


def _is_unedited(row: str) -> bool:
    found = _OURS.fullmatch(row)
    return bool(found and found["digest"] == fingerprint(claim_of(row))[:6])


def _with_lines(rows: list[str], section: str, label: str, new: list[str], most: int) -> list[str]:
    headings = {f"### {own[section]}" for own in WORDS.values()}
    if not any(row.strip() in headings for row in rows):
        rows = [*rows, "", f"### {label}"] if rows and rows[-1] else [*rows, f"### {label}"]
    start = next(place for place, row in enumerate(rows) if row.strip() in headings) + 1
    end = next((n for n in range(start, len(rows)) if rows[n].startswith("#")), len(rows))
    while end > start and not rows[end - 1].strip():
        end -= 1
    ours = [place for place in range(start, end) if _is_unedited(rows[place])]
    oldest = set(ours[: max(0, len(ours) + len(new) - most)])
    kept = [row for place, row in enumerate(rows[:end]) if place not in oldest]
    return [*kept, *new, *rows[end:]]


def _written(text: str, block: Block, heading: str, rows: list[str]) -> str:
    if not block.span(text) and f"## {heading}" != text.rstrip().rpartition("\n")[2]:
        text = appended(text, f"## {heading}\n")
    return block.write(text, "\n".join(rows).strip("\n"))
