"""Decides which recordings automation takes, and when they are ready."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from echo_notes.automation.inventory import Candidate, Inventory, Signature, signature
from echo_notes.core.errors import EchoNotesError, UsageError, about, explain
from echo_notes.core.files import content_hash
from echo_notes.core.home import home_folder
from echo_notes.core.locks import lock
from echo_notes.core.progress import report
from echo_notes.core.settings import Settings
from echo_notes.core.stored import Stored, read_stored, write_stored
from echo_notes.core.strings import fingerprint
from echo_notes.core.writer import read_text
from echo_notes.models.providers.endpoint import open_endpoint
from echo_notes.recording.capture.session import Session
from echo_notes.vault.finding import ID_LENGTH, transcripts_of
from echo_notes.vault.folder import Vault, as_text
from echo_notes.vault.forgotten import is_forgotten
from echo_notes.vault.importing import copy_into
from echo_notes.vault.links import find_links, leads_to
from echo_notes.vault.live_updates import is_live_draft
from echo_notes.vault.placement import is_finished, locate_transcript
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import TRANSCRIPT_BLOCK


class _Ledger(Stored):
    """What automation has seen, as digests of path, size, time and note, with no names."""

    before_watch: set[str] | None = None
    """What the vault held when `watch` first ran. Only the sweep takes these."""
    settled: set[str] = set()
    tried: set[str] = set()
    """Digests of content and note. A failed run is the user's to retry, also after a rename."""
    begun: set[str] = set()
    """The same digests, of runs that `watch` did not live to see end."""


class ReadyRecording(NamedTuple):
    path: str
    note: str | None
    keys: tuple[str, str]

    def parameters(self, vault: Vault) -> dict[str, Any]:
        return {"source": self.path, "note": self.note, "vault": vault.id, "background": True}


class RecordingFinder:
    def __init__(self, vault: Vault, settings: Settings, only_new: bool) -> None:
        self._vault, self._settings, self._only_new = vault, settings, only_new
        self.inbox = Path(settings.automation.inbox) if settings.automation.inbox else None
        if self.inbox and not self.inbox.is_dir():
            raise UsageError(f"{self.inbox}: No such folder. Make it, or change automation.inbox.")
        if not settings.transcription.row.is_embedded:
            open_endpoint("transcription", settings.transcription)
        self._inventory = Inventory(vault, self.inbox)
        self._file = home_folder("automation") / f"{vault.id}.json"
        self._first_seen: dict[str, float] = {}
        self._skipped: set[str] = set()
        self._reported: set[str] = set()
        self.is_waiting = False
        """Whether a file has yet to prove whole, so that another look is due."""
        if only_new and self._ledger().before_watch is None:
            held = (c for c in self._inventory.candidates() if vault.relative(c.file))
            self._record(before_watch={_key(candidate) for candidate in held})

    def scan(self) -> Iterator[ReadyRecording]:
        """Yield the recordings that are ready. Call `mark_done` on each once it has its run."""
        ledger, automation, now = self._ledger(), self._settings.automation, time.monotonic()
        known = ledger.settled | self._skipped
        if self._only_new:
            known |= ledger.before_watch or set()
        candidates = list(self._inventory.candidates())
        linked = {candidate.file for candidate in candidates if candidate.note and automation.links}
        fresh = {
            _key(candidate): candidate
            for candidate in candidates
            if (automation.links if candidate.note else candidate.file not in linked)
            if candidate.note or automation.files or not self._vault.relative(candidate.file)
            if _key(candidate) not in known
        }
        self._first_seen = {key: self._first_seen.get(key, now) for key in fresh}
        self.is_waiting = False
        for key, candidate in fresh.items():
            name = self._vault.relative(candidate.file) or as_text(candidate.file.name)
            if candidate.is_closed:
                self._report_once(f"{name}: Left alone, since a note that links to it says so.")
            elif now - self._first_seen[key] < automation.settle_s:
                self.is_waiting = True
            else:
                try:
                    with about(name):
                        ready = self._examine(key, candidate)
                except PermissionError as error:  # on Windows, another program may have it open
                    self._report_once(str(explain(error)))
                    continue
                except (EchoNotesError, OSError) as error:
                    self._skipped.add(key)
                    self._report_once(f"{explain(error)} It is looked at again when it changes.")
                    continue
                if ready:
                    yield ready

    def begin(self, ready: ReadyRecording) -> None:
        self._record(begun={ready.keys[1]})

    def mark_done(self, ready: ReadyRecording) -> None:
        self._record(settled={ready.keys[0]}, tried={ready.keys[1]})

    def skip(self, ready: ReadyRecording) -> None:
        """Skip a recording that got no run, until the next `watch` or sweep."""
        self._skipped.add(ready.keys[0])

    def _examine(self, key: str, candidate: Candidate) -> ReadyRecording | None:
        vault, note, inside = self._vault, candidate.note, self._vault.relative(candidate.file)
        if inside and self._is_live(inside):
            return None
        is_upload = not self._settings.transcription.row.is_embedded
        if is_upload and self._settings.privacy.confirm_uploads:
            self._report_once("New recordings are left alone while privacy.confirm_uploads is on.")
            return None
        sha256 = content_hash(candidate.file)
        tried = fingerprint(sha256, note)
        if inside:
            recording = Recording(vault, inside, sha256, candidate.signature[0], 0, note)
            is_needed = _needs_run(recording)
        else:
            is_needed = not transcripts_of(vault, sha256[:ID_LENGTH])
        ledger = self._ledger()
        # A finished transcript does not show that minutes and memory have followed.
        is_needed |= tried in ledger.begun
        if not is_needed or is_forgotten(vault, sha256[:ID_LENGTH]) or tried in ledger.tried:
            self._record(settled={key})
            return None
        _require_whole(candidate.file, candidate.signature)
        return ReadyRecording(inside or copy_into(vault, candidate.file), note, (key, tried))

    def _is_live(self, path: str) -> bool:
        """Whether it is a live recording, here or on a synced machine. Those finish themselves."""
        own = (s for s in Session.read_all() if (s.vault, s.audio) == (self._vault.id, path))
        if any(session.journal.exists() for session in own):
            return True
        place = self._vault.path(Recording(self._vault, path, "", 0, 0).transcript_paths()[0])
        return place.exists() and is_live_draft(TRANSCRIPT_BLOCK.read(read_text(place)) or "")

    def _ledger(self) -> _Ledger:
        next_step = "Remove it. Finished recordings are not done again."
        return read_stored(self._file, _Ledger, next_step) or _Ledger()

    def _record(self, **additions: set[str]) -> None:
        with lock("automation"):
            ledger = self._ledger()
            for name, keys in additions.items():
                setattr(ledger, name, keys | (getattr(ledger, name) or set()))
            ledger.begun -= ledger.tried
            write_stored(self._file, ledger)

    def _report_once(self, text: str) -> None:
        if text not in self._reported:
            self._reported.add(text)
            report(text)


def _key(candidate: Candidate) -> str:
    return fingerprint(as_text(str(candidate.file)), candidate.note, candidate.signature)


def _needs_run(recording: Recording) -> bool:
    """Whether the transcript is unfinished, or the note lacks a link to it."""
    transcript = locate_transcript(recording)
    if transcript.file.exists() and transcript.is_legacy():
        return False
    return not is_finished(transcript, recording) or _lacks_link(recording, transcript)


def _lacks_link(recording: Recording, transcript: TranscriptFile) -> bool:
    vault, note = recording.vault, recording.note
    if not note:
        return False
    links = find_links(read_text(vault.path(note)))
    return not any(leads_to(vault, link, note, transcript.path) for link in links)


def _require_whole(file: Path, before: Signature) -> None:
    from echo_notes.audio.decode import Decoding, probe

    decoding = Decoding(probe(file))
    for _ in decoding:
        pass
    if decoding.damage or signature(file) != before:
        raise EchoNotesError(decoding.damage or "It is still being written.")
