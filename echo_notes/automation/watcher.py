"""`watch`: looks again whenever something changes, and runs what is found, one after another."""

from collections.abc import Iterator
from pathlib import Path
from threading import Event, Thread

import watchfiles

from echo_notes.audio.formats import is_recording
from echo_notes.automation.discovery import ReadyRecording, Scout
from echo_notes.automation.edit_sync import Follower
from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.locks import is_held, lock
from echo_notes.core.outcome import Outcome
from echo_notes.core.progress import report
from echo_notes.core.settings.loading import environment_overrides, load_settings
from echo_notes.engine.launch import Launcher
from echo_notes.vault.folder import Vault, find_vault

_SOON_S = 1
_AT_LEAST_EVERY_S = 30
"""Network and cloud folders do not always tell of changes."""


def watch_vault(given: Path | None, leaving: Event | None = None) -> Iterator[Outcome]:
    """Process recordings as they appear and yield each outcome, until `leaving` is set."""
    settings = load_settings()
    vault = find_vault(given, [Path()], settings)
    if is_held(alone := lock(f"watch-{vault.id}")):
        raise EchoNotesError(f"{vault.root} is being watched already. One `watch` is enough.")
    with alone:
        vault.register()
        scout, follower = Scout(vault, settings, only_new=True), Follower(vault, settings)
        folders = [vault.root, *filter(None, [scout.inbox])]
        changed, leaving = Event(), leaving or Event()
        listener = Thread(target=_listen, args=(folders, changed, leaving), daemon=True)
        listener.start()
        report(f"Watching {' and '.join(map(str, folders))}. Ctrl-C ends it.")
        try:
            while not leaving.is_set():
                changed.clear()
                follower.follow()
                # One launcher a backlog: an idle watcher should not hold a speech model's memory.
                with Launcher() as launcher:
                    # It looks anew after each run, during which a note may have been flagged.
                    while not leaving.is_set() and (find := next(scout.look(), None)):
                        yield _process(launcher, scout, vault, find)
                leaving.wait(_SOON_S)
                if not (scout.is_waiting or follower.is_waiting or leaving.is_set()):
                    changed.wait(_AT_LEAST_EVERY_S)
        finally:
            leaving.set()
            listener.join()


def _process(launcher: Launcher, scout: Scout, vault: Vault, find: ReadyRecording) -> Outcome:
    parameters = find.parameters(vault) | {"settings": environment_overrides()}
    try:
        scout.begin(find)
        fields = launcher.run("process", f"process {find.path}", parameters)
        scout.settle(find)
    except (EchoNotesError, OSError) as error:
        fields = {"error": str(explain(error)), "exit_status": 1}
        scout.skip(find)
    return Outcome.model_validate({"source": find.path, "note": find.note} | fields)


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
