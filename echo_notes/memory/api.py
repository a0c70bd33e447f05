"""Echo Memory as the commands and the Python API use it. It starts no engine and calls no model."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any, get_args

from echo_notes.core.errors import ConflictError, UsageError, explained
from echo_notes.core.progress import report, warn
from echo_notes.core.settings.loading import environment_overrides, load_settings, save_setting
from echo_notes.core.stored import DamagedError
from echo_notes.core.strings import one_line
from echo_notes.memory.pages.actions import ActionsPage
from echo_notes.memory.pages.context import (
    DEFAULT_BUDGET,
    ContextPackage,
    Scope,
    known_on,
    make_context,
    subject_keys,
)
from echo_notes.memory.pages.views import AGGREGATIONS
from echo_notes.memory.review import decisions, pairs, queue
from echo_notes.memory.review.decisions import Verdict
from echo_notes.memory.review.names import Name, add_aliases, keep_apart, list_names, remove_aliases
from echo_notes.memory.session import Purpose, open_memory, reading
from echo_notes.memory.store.claim import SubjectType
from echo_notes.memory.store.entry import Entry, EntryStatus
from echo_notes.memory.store.location import find_workspace, require_workspace
from echo_notes.memory.store.memory_store import MemoryStore
from echo_notes.memory.store.relations import RelationType
from echo_notes.memory.store.reviews import Status
from echo_notes.memory.store.status import ends_of, is_in_force
from echo_notes.memory.store.subjects import Subject
from echo_notes.memory.store.system_files import User
from echo_notes.memory.store.workspace import create_workspace
from echo_notes.vault.folder import AnyPath, find_vault
from echo_notes.vault.sources import open_transcript

_REVIEWED_OR_DUE = ("pending", "approved", "rejected")
_MAIN_PAGES = ("home", "inbox", "actions")
_PAGES = {name: name for name in _MAIN_PAGES} | {name: key for key, name in AGGREGATIONS.items()}


class Memory:
    """The memory of one vault. Each call first applies the ticks that were made in its pages.

    A damaged file stops none of the other work. Once that is done the call raises, unless
    `on_damage` is given, which is then told of each such file.
    """

    @explained()
    def __init__(
        self, vault: AnyPath | None = None, on_damage: Callable[[str], None] | None = None
    ) -> None:
        settings = load_settings()
        self.vault = find_vault(vault, [Path()], settings)
        self._settings, self._on_damage = settings.memory, on_damage or _raise_damage

    @explained()
    def init(
        self, name: str = "", role: str = "", goal: str = "", language: str = "", folder: str = ""
    ) -> dict[str, Any]:
        """Make a workspace, or adopt the one that is there. Returns where its main pages are."""
        chosen = environment_overrides()
        for section, key, value in ("notes", "language", language), ("memory", "folder", folder):
            chosen.setdefault(section, {}).update({key: value} if value else {})
        settings = load_settings(chosen)
        language, place = settings.notes.label_language, settings.memory.folder
        if found := find_workspace(self.vault, place):
            workspace, user = found, found.manifest.user
            if name and (name, role, goal) != (user.display_name, user.role, user.recent_goal):
                report(f"This workspace keeps its user. To change it, edit {found.manifest_path}.")
        else:
            user = User(display_name=one_line(name), role=role, recent_goal=goal)
            workspace = create_workspace(self.vault, place, language, user)
        if folder and workspace.root != self._settings.folder:
            save_setting("memory.folder", workspace.root)
            self._settings = self._settings.model_copy(update={"folder": workspace.root})
        self.vault.register()
        self.rebuild()
        return {
            "folder": workspace.root,
            "language": workspace.manifest.language,
            "adopted": found is not None,
            **{page: workspace.path(page) for page in _MAIN_PAGES},
        }

    @explained()
    def page(self, name: str = "home") -> Path:
        """Return the file of one of the main pages, such as `inbox` or `timeline`."""
        if not (key := _PAGES.get(name.strip().lower())):
            raise UsageError(f"There is no page {name!r}. Choose from {', '.join(_PAGES)}.")
        with self._open("look") as store:
            return self.vault.path(store.workspace.path(key))

    def entries(
        self,
        status: str | None = None,
        projects: Sequence[str] = (),
        people: Sequence[str] = (),
        meeting: AnyPath | None = None,
    ) -> list[Entry]:
        """List candidates in the order they were said. Repeats are listed only if `status` asks."""
        choices = (*get_args(EntryStatus), "all")
        if status and (status := status.strip().lower()) not in choices:
            raise UsageError(f"There is no status {status!r}. Choose from {', '.join(choices)}.")
        wanted = choices if status == "all" else [status] if status else _REVIEWED_OR_DUE
        with self._open("look") as store:
            keys = subject_keys(store, projects, people)
            path = meeting and open_transcript(meeting, self.vault.root, load_settings()).path
            found = (entry for entry in store.entries() if entry.status in wanted)
            found = (entry for entry in found if not path or entry.transcript == path)
            about = (entry for entry in found if not keys or entry.subject_key in keys)
            return sorted(about, key=lambda entry: entry.order)

    def up_next(self, id: str | None = None, after: str | None = None) -> queue.ReviewQueue:
        """Return one pending candidate: this one, the one `after` that, or the first."""
        with self._open("look") as store:
            return queue.review_queue(store, id, after)

    def entry(self, id: str) -> Entry:
        with self._open("look") as store:
            return store.entry(store.find(id).id)

    def pending_meetings(self) -> list[queue.PendingMeeting]:
        """List the meetings that have pending candidates, oldest first."""
        with self._open("look") as store:
            return queue.pending_meetings(store)

    def meeting_review(self, transcript: str) -> queue.MeetingReview:
        """Return one meeting's candidates. The path is relative to the vault."""
        with self._open("look") as store:
            return queue.meeting_review(store, transcript)

    def replaceable(self, id: str, words: str = "") -> list[Entry]:
        """List current memories that hold these words, those most like this entry first."""
        with self._open("look") as store:
            return queue.replaceable(store, store.find(id), words)

    def kinds(self) -> list[str]:
        """List the usual kinds of entry, in the workspace's language."""
        from echo_notes.memory.extract.by_hand import kinds

        with explained():
            return kinds(require_workspace(self.vault, self._settings.folder).manifest.language)

    def add(
        self,
        text: str,
        subject: str = "",
        type: SubjectType = "project",
        kind: str = "",
        date: str = "",
        replaces: str = "",
    ) -> Entry:
        """Store what the user knows as approved memory. Without a subject, it is about them."""
        from echo_notes.memory.extract.by_hand import add_entry

        with self._open() as store:
            about = Subject(type, subject) if subject.strip() or type == "user" else None
            return add_entry(
                store, text, about, kind, date, store.find(replaces) if replaces else None
            )

    def edit(
        self,
        id: str,
        subject: str | None = None,
        type: SubjectType | None = None,
        kind: str | None = None,
    ) -> Entry:
        """Change an entry's subject, its subject's type or its kind. Its status stays."""
        from echo_notes.memory.extract.by_hand import refile

        with self._open() as store:
            return refile(store, store.find(id), subject, type, kind)

    def known_on(self, day: str | None = None) -> list[Entry]:
        """List the approved entries that had been said by that day, superseded or not."""
        with self._open("look") as store:
            return known_on(store, day)

    def decide(
        self, id: str, status: Status, was: str | None = None, value: str | None = None
    ) -> Entry:
        """Set a status. With `was`, raise unless the candidate is still pending with that value."""
        with self._open() as store:
            entry = store.find(id)
            now = entry.status, entry.value
            if was is not None and now not in (("pending", was), (status, value or was)):
                raise ConflictError(f"{store.workspace.words['statuses'][now[0]]} · {now[1]}")
            decisions.decide(store, [Verdict(entry, status, value)])
            return store.entry(entry.id)

    def dismiss(self, later: str, earlier: str) -> None:
        """Never suggest a relation between these two again."""
        with self._open() as store:
            decisions.dismiss(store.workspace, store.find(later).id, store.find(earlier).id)

    def undismiss(self, first: str, second: str) -> None:
        """Let a relation between these two be suggested again."""
        with self._open() as store:
            decisions.undismiss(store.workspace, store.find(first).id, store.find(second).id)

    def answered_pairs(self) -> list[pairs.AnsweredPair]:
        """List the confirmed relations and the unrelated pairs, with their entries."""
        with self._open("look") as store:
            return pairs.answered_pairs(store)

    def approve(self, *ids: str, note: str | None = None) -> list[Entry]:
        """Approve candidates. An id may be cut short, as long as it fits only one."""
        return self._decide(ids, "approved", None, note)

    def reject(self, *ids: str, note: str | None = None) -> list[Entry]:
        return self._decide(ids, "rejected", None, note)

    def correct(self, id: str, value: str, note: str | None = None) -> Entry:
        """Approve with another value."""
        return self._decide([id], "approved", value, note)[0]

    def reset(self, *ids: str) -> list[Entry]:
        """Make candidates pending again. Their history stays."""
        return self._decide(ids, "pending", None, None)

    def relate(self, source: str, type: RelationType, target: str, note: str = "") -> str:
        """Confirm that `source` supersedes (or whichever) `target`. Returns the relation's id."""
        with self._open() as store:
            return decisions.relate(store, store.find(source), type, store.find(target), note)

    def revoke(self, relation: str, note: str = "") -> str:
        with self._open() as store:
            return decisions.revoke(store, relation, note)

    def relations(self) -> list[dict[str, Any]]:
        """List pairs as active, inactive (an end has changed), revoked, dismissed or suggested."""
        found: list[tuple[str | None, ...]] = []
        with self._open("look") as store:
            for relation, source, target in ends_of(store.rows.values(), store.relations):
                status = "active" if is_in_force(relation, source, target) else "inactive"
                found.append(
                    (
                        relation.id,
                        status if relation.active else "revoked",
                        source.id,
                        relation.type,
                        target.id,
                    )
                )
            found += [
                (None, "dismissed", a, "unrelated", b) for a, b in pairs.unrelated_pairs(store)
            ]
            found += [(None, "suggested", *pair) for pair in pairs.open_pairs(store)]
            keys = "id", "status", "source", "type", "target"
            rows: list[dict[str, Any]] = [dict(zip(keys, row, strict=True)) for row in found]
            for row, end in product(rows, ("source", "target")):
                entry = store.stored(row[end])
                row[f"{end}_text"] = f"{entry.day}  {entry.subject}: {entry.value}"
            return rows

    def names(self) -> list[Name]:
        """List the people, organisations and projects, each with the names that may be its own."""
        with self._open("look") as store:
            return _names(store)

    def alias(self, name: str, *spellings: str, type: SubjectType | None = None) -> None:
        """File all that is about the other spellings under `name`. This merges, or renames."""
        with self._open() as store:
            add_aliases(store, _names(store), name, spellings, type)

    def unalias(self, *spellings: str, type: SubjectType | None = None) -> None:
        with self._open() as store:
            remove_aliases(store, spellings, type)

    def keep_apart(self, first: str, second: str) -> None:
        """Stop suggesting that these two names are one."""
        with self._open() as store:
            keep_apart(store, _names(store), first, second)

    def aliases(self) -> dict[str, str]:
        """Return the preferred names by `type:spelling`."""
        with self._open("look") as store:
            return store.aliases.names

    def rebuild(self) -> dict[str, int]:
        """Write every view anew from the packages, reviews and relations. Returns counts."""
        with self._open("rebuild") as store:
            statuses = [store.status_of(row) for row in store.rows.values()]
            return {status: statuses.count(status) for status in get_args(EntryStatus)}

    def context(
        self,
        projects: Sequence[str] = (),
        people: Sequence[str] = (),
        since: str | None = None,
        until: str | None = None,
        budget: int = DEFAULT_BUDGET,
        include_private: bool = False,
        preview: bool = False,
    ) -> ContextPackage:
        """Write approved memory as a package. A preview writes nothing and takes no ticks."""
        scope = Scope(projects, people, since, until, budget, include_private)
        with self._open(None if preview else "look") as store:
            return make_context(store, scope, preview)

    def _decide(
        self, ids: Sequence[str], status: Status, value: str | None, note: str | None
    ) -> list[Entry]:
        with self._open() as store:
            entries = {entry.id: entry for entry in map(store.find, ids)}
            decisions.decide(store, [Verdict(e, status, value, note) for e in entries.values()])
            return list(map(store.entry, entries))

    @contextmanager
    def _open(self, purpose: Purpose | None = "change") -> Iterator[MemoryStore]:
        with explained():
            workspace = require_workspace(self.vault, self._settings.folder)
            opened = open_memory(workspace, self._settings, purpose) if purpose else None
            with opened or reading(workspace) as store:
                yield store
        for copy in store.conflicts:
            warn(copy)
        for problem in store.damage:
            self._on_damage(problem)


def _names(store: MemoryStore) -> list[Name]:
    return list_names(store, ActionsPage(store).owners())


def _raise_damage(problem: str) -> None:
    raise DamagedError(problem)
