"""Projects as the commands and the Python API use them. It starts no engine and calls no model."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, get_args

from echo_notes.core.errors import UsageError, explained
from echo_notes.core.progress import report, warn
from echo_notes.core.settings.loading import load_settings
from echo_notes.memory.api import Memory
from echo_notes.memory.session import open_memory
from echo_notes.memory.store.formats import normal_name
from echo_notes.memory.store.location import find_workspace, require_workspace
from echo_notes.memory.store.memory_store import MemoryStore
from echo_notes.memory.store.subjects import checked_name
from echo_notes.projects.suggestions import ProjectSuggestion, suggest_projects
from echo_notes.projects.threads import (
    OpenActions,
    Thread,
    UnknownNameError,
    make_thread,
    open_actions,
)
from echo_notes.projects.updates import ActionUpdate, accept_update, action_updates, dismiss_update
from echo_notes.search.focus import Focus, FocusType, Records, read_records
from echo_notes.search.periods import read_days
from echo_notes.search.refreshing import with_fresh_index
from echo_notes.search.rendering import citing_templates
from echo_notes.search.store import Index
from echo_notes.vault.details import set_project
from echo_notes.vault.folder import AnyPath, find_vault
from echo_notes.vault.sources import open_transcript

T = TypeVar("T")
_NO_PROJECT = "No project is known as {}. `echo-notes projects` lists the projects."


class Projects:
    """Files one vault's meetings under projects, and follows a matter across them."""

    @explained()
    def __init__(self, vault: AnyPath | None = None, include_private: bool = True) -> None:
        self._settings, self._withholds_private = load_settings(), not include_private
        self.vault = find_vault(vault, [Path()], self._settings)

    def counts(self) -> dict[str, int]:
        """Return how many meetings each project has."""

        def count(_: Index, records: Records) -> dict[str, int]:
            names = records.names("project")
            filed = (names[normal_name(own.project)] for own in records.meetings if own.project)
            return dict(sorted(Counter(filed).items()))

        return self._read(count)

    def suggestions(self) -> list[ProjectSuggestion]:
        """Suggest projects for the meetings that have none."""
        return self._read(suggest_projects)

    def accept(self, *chosen: str, name: str | None = None) -> list[ProjectSuggestion]:
        """Accept suggestions by their project or their place from 1, or else all that have a name.

        `name` is used in place of the suggested one.
        """
        suggested = self.suggestions()
        known = {str(place): own for place, own in enumerate(suggested, 1)}
        known |= {normal_name(own.project): own for own in suggested if own.project}
        if unknown := [own for own in chosen if normal_name(own) not in known]:
            raise UsageError(f"No meeting is suggested for the project {unknown[0]}.")
        wanted = [known[normal_name(own)] for own in chosen] or [s for s in suggested if s.project]
        if (name and not chosen) or not all(name or own.project for own in wanted):
            raise UsageError("To name a project, give both its suggestion and the name.")
        accepted = [own.model_copy(update={"project": name or own.project}) for own in wanted]
        self._file(
            {self.vault.path(m.transcript): own.project for own in accepted for m in own.meetings}
        )
        return accepted

    def assign(self, project: str, *transcripts: AnyPath) -> None:
        """Set the project of these meetings. With an empty one, none is suggested for them."""
        self._file(dict.fromkeys(transcripts, project))

    def rename(self, project: str, name: str) -> None:
        """Give a project another name. If that is another project's, the two are merged.

        With memory this makes an alias, which its entries follow too. Without, it sets the
        project of each meeting.
        """

        def find(_: Index, records: Records) -> list[str]:
            if (key := normal_name(project)) not in records.names("project"):
                raise UnknownNameError(_NO_PROJECT.format(project))
            return [m.transcript for m in records.meetings if normal_name(m.project or "") == key]

        transcripts, name = self._read(find), checked_name(name)
        if find_workspace(self.vault, self._settings.memory.folder):
            Memory(self.vault.root, warn).alias(name, project, type="project")
        else:
            self.assign(name, *map(self.vault.path, transcripts))

    def thread(
        self,
        name: str,
        type: FocusType | None = None,
        project: str | None = None,
        since: str | None = None,
        until: str | None = None,
    ) -> Thread:
        """Return the history of a person, project or topic. `project` narrows it to one project."""
        if type not in (None, *get_args(FocusType)):
            raise UsageError(
                f"There is no type {type!r}. Choose from {', '.join(get_args(FocusType))}."
            )

        def make(index: Index, records: Records) -> Thread:
            within = Focus(index, records, project, "project") if project else None
            if within and not any(map(within.has_meeting, records.meetings)):
                _require_known(records, within)
            focus = Focus(index, records, name, type)
            return make_thread(index, records, focus, read_days(since, until), within)

        return self._read(make)

    def actions(
        self,
        project: str | None = None,
        person: str | None = None,
        overdue: bool = False,
        since: str | None = None,
    ) -> OpenActions:
        """List the open actions, those that are due first."""
        wanted: dict[FocusType, str | None] = {"project": project, "person": person}

        def make(index: Index, records: Records) -> OpenActions:
            foci = [Focus(index, records, name, type) for type, name in wanted.items() if name]
            found = open_actions(index, records, foci, read_days(since, None), overdue)
            for focus in () if found.actions else foci:
                _require_known(records, focus)
            listed = {(own.transcript, own.text) for own in found.actions}
            updates = self._updates(records)
            found.updates = [u for u in updates if (u.action.transcript, u.action.text) in listed]
            return found

        return self._read(make)

    @explained()
    def answer(self, id: str, accept: bool = True) -> ActionUpdate:
        """Accept or dismiss the suggestion that an action was done, moved or dropped."""
        workspace = require_workspace(self.vault, self._settings.memory.folder)
        updates = self._read(lambda _, records: self._updates(records))
        if not (update := next((own for own in updates if own.id == id.strip()), None)):
            raise UsageError(f"{id}: No open action has this suggestion.")
        if accept:
            accept_update(workspace, update)
        else:
            dismiss_update(workspace, update.id)
        with open_memory(workspace, self._settings.memory):
            return update

    def markdown(self, result: Thread | OpenActions, note: str = "page.md") -> str:
        """Render a thread or actions. Markdown-style links lead from the path `note`."""
        name = "thread.md" if isinstance(result, Thread) else "actions.md"
        template = citing_templates(__package__, self.vault, note).get_template(name)
        cited = citing_templates("echo_notes.search", self.vault, note).get_template("point.md")
        return template.render(dict(result), points=cited.module).strip() + "\n"

    @explained()
    def _file(self, projects: dict[AnyPath, str]) -> None:
        files = [open_transcript(path, self.vault.root, self._settings) for path in projects]
        for file in files:
            file.read()  # so that nothing is written if one is no transcript
        for file, project in zip(files, projects.values(), strict=True):
            set_project(file, project)
        if workspace := find_workspace(self.vault, self._settings.memory.folder):
            with open_memory(workspace, self._settings.memory) as store:
                can_compare = _spans_meetings(store, {file.path for file in files})
            for problem in store.damage:
                warn(problem)
            if can_compare and (
                self._settings.memory.has_model or self._settings.analysis.has_model
            ):
                report(
                    "To find what changed between its meetings, run `echo-notes memory extract`."
                )

    def _updates(self, records: Records) -> list[ActionUpdate]:
        workspace = find_workspace(self.vault, self._settings.memory.folder)
        return action_updates(workspace, records.meetings) if workspace else []

    def _read(self, make: Callable[[Index, Records], T]) -> T:
        def work(index: Index) -> T:
            return make(index, read_records(index, self._settings, self._withholds_private))

        with explained():
            self.vault.clear_listing()
            return with_fresh_index(self.vault, self._settings, work)


def _require_known(records: Records, focus: Focus) -> None:
    """Tell a mistyped name from a project or person that merely has nothing to list."""
    is_project = focus.type == "project"
    is_named = normal_name(focus.name) in records.names("project" if is_project else "person")
    if is_project:
        if not (is_named or any(map(focus.is_about, records.meetings))):
            raise UnknownNameError(_NO_PROJECT.format(focus.name))
    elif not (is_named or any(map(focus.has_meeting, records.meetings))):
        raise UnknownNameError(f"No meeting or memory names {focus.name}.")


def _spans_meetings(store: MemoryStore, transcripts: set[str]) -> bool:
    """Whether the project of one of these meetings has entries from several meetings."""
    held = {(entry.project, entry.transcript) for entry in store.entries() if entry.project}
    meetings = Counter(project for project, _ in held)
    return any(meetings[project] > 1 for project, path in held if path in transcripts)
