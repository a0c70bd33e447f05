"""What forgetting removes of live sessions: journals, dictations and meeting pages."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from echo_notes.core.files import delete_file
from echo_notes.core.writer import read_text
from echo_notes.forgetting.target import Removal, Target, deletion, edit
from echo_notes.forgetting.transcripts import former_paths
from echo_notes.memory.pages.lines import cites
from echo_notes.recording.capture.session import Session, require_closed
from echo_notes.recording.dictation.control import Dictation
from echo_notes.recording.dictation.markers import marked_entries
from echo_notes.recording.meeting.context import without_meeting
from echo_notes.recording.meeting.control import AssistantState
from echo_notes.recording.meeting.editing import proposals_of
from echo_notes.recording.meeting.pages import BLOCK, chat_entries
from echo_notes.recording.meeting.programs.base import abandoned_folders
from echo_notes.recording.meeting.record import CHAT, RECORD, Meeting, MeetingRecord, MeetingStore
from echo_notes.vault.links import find_links, leads_to
from echo_notes.vault.properties import body_start


def meeting_pages(target: Target) -> Iterator[Removal]:
    store = MeetingStore(target.vault, target.settings.meeting.folder)
    meetings = store.meetings()
    own = [(meeting, record) for meeting, record in meetings if _is_of(target, record)]
    others = [pair for pair in meetings if not _is_of(target, pair[1])]
    cites_former = cites((), former_paths(target) if others else ())
    for meeting, _ in others:
        cleared = partial(_without_citing, target, cites_former, meeting.path(CHAT))
        yield from edit(meeting.file(CHAT), cleared)
    for meeting, record in own:
        # The folder may have been moved since, so each project is looked at.
        for project in store.projects():
            still_met = {n for m, r in others if m.project == project for n in r.people or ()}
            people = set(record.people or ()) - still_met if project == meeting.project else set()
            change = partial(without_meeting, meeting_id=record.id, people=people)
            yield from edit(target.vault.path(store.context(project)), change)
        at_home = (
            AssistantState.folder_of(record.id),
            proposals_of(target.vault),
            *abandoned_folders(),
        )
        for folder in filter(Path.exists, at_home):
            yield Removal("delete", folder, partial(shutil.rmtree, folder, ignore_errors=True))
        yield from _files(meeting)


def pages_with_notes(target: Target) -> Iterator[str]:
    """Yield the meeting's pages on which the user has written."""
    for meeting, record in MeetingStore(target.vault, target.settings.meeting.folder).meetings():
        for file in meeting.file(RECORD).parent.glob("*.md") if _is_of(target, record) else ():
            if _has_users_text(read_text(file)):
                yield meeting.path(file.name)


def _has_users_text(page: str) -> bool:
    return bool(BLOCK.remove(page)[body_start(page) :].strip())


def _is_of(target: Target, record: MeetingRecord) -> bool:
    if record.recording_id:
        return record.recording_id in target.recording_ids
    return record.transcript in target.transcripts or record.recording in target.recordings


def _files(meeting: Meeting) -> Iterator[Removal]:
    """Remove our blocks from a meeting's pages, keeping the user's text. The record goes last."""
    record = meeting.file(RECORD)
    yield from map(deletion, sorted(record.parent.glob("screenshot-*.png")))
    for file in sorted(record.parent.glob("*.md")):
        if BLOCK.span(text := read_text(file)):
            yield from edit(file, BLOCK.remove) if _has_users_text(text) else [deletion(file)]
    yield Removal("delete", record, partial(_delete_with_folder, record))


def _without_citing(
    target: Target, cites_former: Callable[[str], bool], note: str, text: str
) -> str:
    """Drop each whole reply that cites the recording, since it may retell what it quotes."""

    def cites_it(entry: str) -> bool:
        sources = *target.recordings, *target.transcripts
        links = find_links(entry)
        return any(leads_to(target.vault, link, note, own) for link in links for own in sources)

    entries = chat_entries(BLOCK.read(text) or "")
    kept = [entry for entry in entries if not (cites_it(entry) or cites_former(entry))]
    return text if kept == entries else BLOCK.write(text, "".join(kept).rstrip("\n") + "\n")


def _delete_with_folder(record: Path) -> None:
    delete_file(record)
    with suppress(OSError):
        record.parent.rmdir()


def journals(target: Target) -> Iterator[Removal]:
    for recording in target.recordings:
        require_closed(target.vault.id, recording)
    for session in Session.read_all():
        is_named = session.audio in target.recordings or session.transcript in target.transcripts
        if session.vault == target.vault.id and (
            is_named or session.recording_id in target.recording_ids
        ):
            yield Removal("delete", session.folder, session.remove)


def dictated_entries(target: Target) -> Iterator[Removal]:
    for entry in marked_entries(target.vault, target.recording_ids):
        yield Removal("edit", target.vault.path(entry.note), entry.remove)
    for last in Dictation.read_all():
        if last.vault == target.vault.id and last.result.audio in target.recordings:
            yield Removal("delete", last.folder, last.remove)
