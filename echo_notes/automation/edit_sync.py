"""Lets minutes and memory follow what is edited in transcripts while `watch` runs."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from echo_notes.automation.inventory import Signature, signature
from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.progress import warn
from echo_notes.core.settings import Settings
from echo_notes.memory.session import open_memory
from echo_notes.memory.store.location import find_workspace
from echo_notes.minutes.revision import follow_corrections
from echo_notes.vault.finding import find_all_transcripts
from echo_notes.vault.folder import Vault
from echo_notes.vault.transcript_file import TranscriptFile


class Follower:
    def __init__(self, vault: Vault, settings: Settings) -> None:
        self._vault, self._settings = vault, settings
        self._followed: dict[str, Signature | None] = {}
        self.is_waiting = False
        """Whether someone may still be typing in a transcript, so that another look is due."""

    def follow(self) -> None:
        vault = self._vault
        vault.forget_files()
        found = {path: signature(vault.path(path)) for path in find_all_transcripts(vault)}
        changed = {
            path: own for path, own in found.items() if own and own != self._followed.get(path)
        }
        now, settle_s = time.time(), self._settings.automation.settle_s
        ready = [path for path, own in changed.items() if abs(now - own[1] / 1e9) >= settle_s]
        self.is_waiting = len(ready) < len(changed)
        for path in ready:
            with _warning_of_failure():
                follow_corrections(TranscriptFile(vault, path))
            self._followed[path] = changed[path]
        with _warning_of_failure():
            if ready and (workspace := find_workspace(vault, self._settings.memory.folder)):
                with open_memory(workspace, self._settings.memory, "look"):
                    pass  # opening it takes the edits in


@contextmanager
def _warning_of_failure() -> Iterator[None]:
    try:
        yield
    except (EchoNotesError, OSError) as error:
        warn(explain(error))
