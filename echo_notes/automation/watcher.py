"""`watch`: looks again whenever something changes, and runs what is found, one after another."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

import watchfiles

from echo_notes.audio.formats import is_recording
from echo_notes.automation.discovery import ReadyRecording, RecordingFinder
from echo_notes.automation.inventory import Signature, signature
from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.locks import is_held, lock
from echo_notes.core.outcome import Outcome
from echo_notes.core.progress import report, warn
from echo_notes.core.settings import Settings
from echo_notes.core.settings.loading import environment_overrides, load_settings
from echo_notes.engine.launch import Launcher
from echo_notes.engine.presence import keeping_engine
from echo_notes.memory.session import open_memory
from echo_notes.memory.store.location import find_workspace
from echo_notes.minutes.revision import follow_corrections
from echo_notes.vault.finding import find_all_transcripts
from echo_notes.vault.folder import Vault, find_vault
from echo_notes.vault.transcript_file import TranscriptFile

_SOON_S = 1
_AT_LEAST_EVERY_S = 30
"""Network and cloud folders do not always tell of changes."""


class EditSync:
    """Updates minutes and memory after the user edits a transcript."""

    def __init__(self, vault: Vault, settings: Settings) -> None:
        self._vault, self._settings = vault, settings
        self._followed: dict[str, Signature | None] = {}
        self.is_waiting = False
        """Whether someone may still be typing in a transcript, so that another look is due."""

    def follow(self) -> None:
        vault = self._vault
        vault.clear_listing()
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


def watch_vault(given: Path | None, leaving: Event | None = None) -> Iterator[Outcome]:
    """Process recordings as they appear and yield each outcome, until `leaving` is set."""
    settings = load_settings()
    vault = find_vault(given, [Path()], settings)
    if is_held(alone := lock(f"watch-{vault.id}")):
        raise EchoNotesError(f"{vault.root} is being watched already. One `watch` is enough.")
    with alone, keeping_engine():
        vault.register()
        finder, edits = RecordingFinder(vault, settings, only_new=True), EditSync(vault, settings)
        folders = [vault.root, *filter(None, [finder.inbox])]
        changed, leaving = Event(), leaving or Event()
        listener = Thread(target=_listen, args=(folders, changed, leaving), daemon=True)
        listener.start()
        report(f"Watching {' and '.join(map(str, folders))}. Ctrl-C ends it.")
        try:
            while not leaving.is_set():
                changed.clear()
                edits.follow()
                # One launcher a backlog: an idle watcher should not hold a speech model's memory.
                with Launcher() as launcher:
                    # It looks anew after each run, during which a note may have been flagged.
                    while not leaving.is_set() and (ready := next(finder.scan(), None)):
                        yield _process(launcher, finder, vault, ready)
                # In short waits, since on Windows Ctrl-C does not interrupt one.
                for _ in range(_AT_LEAST_EVERY_S // _SOON_S):
                    is_due = finder.is_waiting or edits.is_waiting
                    if leaving.wait(_SOON_S) or is_due or changed.is_set():
                        break
        finally:
            leaving.set()
            listener.join()


def _process(
    launcher: Launcher, finder: RecordingFinder, vault: Vault, ready: ReadyRecording
) -> Outcome:
    parameters = ready.parameters(vault) | {"settings": environment_overrides()}
    try:
        finder.begin(ready)
        fields = launcher.run("process", f"process {ready.path}", parameters)
        finder.mark_done(ready)
    except (EchoNotesError, OSError) as error:
        fields = {"error": str(explain(error)), "exit_status": 1}
        finder.skip(ready)
    return Outcome.model_validate({"source": ready.path, "note": ready.note} | fields)


def _listen(folders: list[Path], changed: Event, leaving: Event) -> None:
    def matters(_: watchfiles.Change, path: str) -> bool:
        name = Path(path).name
        return name.lower().endswith(".md") or is_recording(name) or Path(path).is_dir()

    try:
        for _ in watchfiles.watch(
            *folders, watch_filter=matters, stop_event=leaving, ignore_permission_denied=True
        ):
            changed.set()
        changed.set()
    except (OSError, RuntimeError):
        report(f"Changes are not being reported, so it looks every {_AT_LEAST_EVERY_S} s.")
