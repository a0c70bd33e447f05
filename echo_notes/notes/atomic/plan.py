"""The steps of `zettel add`: read, write, link, evolve and map."""

import posixpath
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import lru_cache

from echo_notes.core.checkpoints import Checkpoints
from echo_notes.core.errors import EchoNotesError, NoModelError
from echo_notes.core.locks import holding, lock
from echo_notes.core.outcome import AddedNotes
from echo_notes.core.progress import report, warn
from echo_notes.core.settings import Settings
from echo_notes.core.writer import read_text
from echo_notes.models.gate import Gate
from echo_notes.notes.atomic import linking
from echo_notes.notes.atomic.catalogue import notes_folder, read_atoms, write_map
from echo_notes.notes.atomic.draft import NoteDraft, spread
from echo_notes.notes.atomic.evolution import EvolutionPlan
from echo_notes.notes.atomic.from_model import NoteModel, NotesPlan
from echo_notes.notes.atomic.from_passages import select_notes
from echo_notes.notes.atomic.note import file_name, new_note, quote_of
from echo_notes.notes.atomic.source_records import (
    NewNote,
    Pending,
    SourceRecord,
    read_records,
    save_record,
)
from echo_notes.notes.atomic.sources.intake import from_vault, require_file, unstage
from echo_notes.notes.atomic.sources.source import SourceDocument, digests
from echo_notes.notes.atomic.tags import Tags
from echo_notes.notes.atomic.titles import TitlesPlan
from echo_notes.search.refreshing import refresh
from echo_notes.search.store import Index, open_index, with_index
from echo_notes.text.figures import figures
from echo_notes.text.lexicon import has
from echo_notes.text.terms import terms, word_count
from echo_notes.vault.folder import Vault
from echo_notes.vault.privacy import private_files

DraftingPlan = NotesPlan | TitlesPlan
_SAME_TERMS = 0.85
_CATEGORIES_OFFERED = 30
_terms = lru_cache(maxsize=4096)(terms)  # each new quote is compared with every older one


@contextmanager
def open_addition(vault: Vault, path: str, settings: Settings, gate: Gate) -> Iterator["Addition"]:
    """Read a source, and keep other commands off the atomic notes meanwhile."""
    source = from_vault(vault, path)

    def prepare(index: Index) -> None:
        index.require_sound()
        refresh(index, settings)

    with ExitStack() as held:
        if source.recording_id.isalnum():  # so that `forget` waits
            held.enter_context(holding(lock(f"recording-{source.recording_id}"), "its recording"))
            require_file(vault.path(path))  # unless that came first
        held.enter_context(holding(lock(f"zettel-{vault.id}"), "another source to be added"))
        with_index(vault, prepare)
        yield Addition(held.enter_context(open_index(vault)), source, settings, gate)
        unstage(vault, path)


class Addition:
    """Adds one source. Each step is noted in its record, so the next run goes on from there."""

    def __init__(
        self, index: Index, source: SourceDocument, settings: Settings, gate: Gate
    ) -> None:
        self._index, self._vault, self._settings, self._gate = index, index.vault, settings, gate
        self._source, self._known = source, dict(read_records(index.vault))
        self.added = AddedNotes(source=source.path or source.url or source.name or source.type)

    def unfinished(self) -> list[str]:
        """The keys of the sources whose notes have yet to be linked, or to update others."""
        return [key for key, record in self._known.items() if record.pending]

    def plan_notes(self, again: bool) -> DraftingPlan | None:
        """Find the new paragraphs, or `again` all, and plan them if a model may see them."""
        source, self._atoms = self._source, read_atoms(self._index)
        # Once all its notes are deleted, a source counts as new.
        live = {k: r for k, r in self._known.items() if any(a in self._atoms for a in r.atoms)}
        self._record = live.get(source.key) or SourceRecord(recording_id=source.recording_id)
        own = digests(source.paragraphs)
        read = set() if again else {digest for one in live.values() for digest in one.paragraphs}
        self._unread = {number for number, digest in enumerate(own) if digest not in read}
        # The plugin's notes name their source, but not what of it was read.
        named = {atom.source for atom in self._atoms.values()}
        if not again and source.key not in self._known and (source.path or source.url) in named:
            self._unread = set()
        self.added.paragraphs, self.added.read = len(own), len(self._unread)
        if not self._unread:
            return None
        flagged = self._index.column("SELECT path FROM files WHERE is_flagged")
        is_private = source.private or source.path in private_files(self._vault, flagged)
        self._source = source = source.model_copy(update={"private": is_private})
        self._tags = Tags(self._index, is_private)
        if not self._may_ask(is_private):
            if self._may_ask(False):
                report("The source is private, so no provider gets it. Passages are selected.")
            return None
        try:
            writer = self._writer(source.key, source.recording_id, source.path or "the source")
        except NoModelError as error:
            warn(f"The notes are made without the language model. {error}")
            return None
        if self._settings.chat.row.is_embedded:
            most = self._settings.zettel.max_notes
            return TitlesPlan(select_notes(source, self._unread, most), writer)
        used = Counter(atom.category for atom in self._atoms.values() if not atom.private)
        # A longer one is the title of a source, under which its selected passages stand.
        categories = [n for n, _ in used.most_common(_CATEGORIES_OFFERED) if 0 < word_count(n) < 4]
        tags = self._tags.offered("\n".join(source.paragraphs[n].text for n in self._unread))
        return NotesPlan(source, self._unread, writer, tags, categories)

    def choose_notes(self, plan: DraftingPlan | None) -> int:
        """Record the new notes, from the model's drafts or else from passages. Returns how many."""
        if not self._unread:
            return 0
        source, record, most = self._source, self._record, self._settings.zettel.max_notes
        drafts = self._checked(plan) if plan else select_notes(source, self._unread, most)
        if notes := self._new_notes(drafts):
            record.pending = Pending(unwritten=notes, atoms=[note.id for note in notes])
            record.atoms += record.pending.atoms
        record.paragraphs = list(dict.fromkeys([*record.paragraphs, *digests(source.paragraphs)]))
        if record.atoms:
            self._known[source.key] = record
            save_record(self._vault, source.key, record)
        _checkpoints(source.key, source.recording_id).clear()
        return len(notes)

    def link_notes(self, key: str) -> None:
        """Write the recorded notes of an unfinished source, and link them to their neighbours."""
        index, vault, record = self._index, self._vault, self._known[key]
        pending = record.pending
        assert pending
        if pending.unwritten:
            linking.write_notes(index, pending)
            refresh(index, self._settings)
            pending.unwritten = []
            save_record(vault, key, record)
        if pending.neighbours is None:
            pending.neighbours = linking.choose_neighbours(
                index, pending, self._settings, self._gate
            )
            save_record(vault, key, record)
        if not pending.is_linked:
            self.added.links += linking.link(vault, read_atoms(index), pending.neighbours)
            self.write_map()
            pending.is_linked = True
            save_record(vault, key, record)

    @contextmanager
    def plan_evolution(self, key: str) -> Iterator[EvolutionPlan | None]:
        """Plan how the new notes change their older neighbours, if a model is to be asked."""
        record = self._known[key]
        assert record.pending
        nearest, atoms = record.pending.neighbours or {}, read_atoms(self._index)
        shown = {id: atom for id, atom in atoms.items() if self._may_ask(atom.private)}
        older = {
            shown[new]: found
            for new in nearest
            if new in shown
            if (found := [shown[id] for id in nearest[new] if id in shown and id not in nearest])
        }
        evolves = self._settings.zettel.evolve and not self._settings.chat.row.is_embedded
        if not (older and evolves and record.pending.evolutions is None):
            yield None
            return
        try:
            writer = self._writer(key, record.recording_id, "the new notes and their neighbours")
            yield EvolutionPlan(self._index, older, writer)
        except EchoNotesError as error:
            error.args = (
                f"The notes are written and linked, but no neighbour evolved. {error} The next "
                "`zettel add` goes on with that, unless zettel.evolve is false.",
            )
            raise

    def evolve_neighbours(self, key: str, plan: EvolutionPlan | None) -> None:
        """Write what the model changed in the older notes. This finishes the source."""
        vault, record, atoms = self._vault, self._known[key], read_atoms(self._index)
        pending = record.pending
        assert pending
        if pending.evolutions is None:
            pending.evolutions = list(plan.evolutions()) if plan else []
            save_record(vault, key, record)
        self.added.evolved += linking.evolve(vault, atoms, pending.evolutions)
        self.added.notes += [atoms[atom].path for atom in pending.atoms if atom in atoms]
        refresh(self._index, self._settings)
        _checkpoints(key, record.recording_id).clear()
        record.pending = None
        save_record(vault, key, record)

    def write_map(self) -> None:
        self.added.map = write_map(self._index, self._settings.zettel)

    def _checked(self, plan: DraftingPlan) -> list[NoteDraft]:
        (drafts, rejected), most = plan.drafts(), self._settings.zettel.max_notes
        self.added.model, self.added.rejected = self._settings.chat.model_name, rejected
        if rejected and not drafts:
            plan.checkpoints.clear()
            raise EchoNotesError(
                f"The source bears out none of the model's {rejected} notes, so none was written. "
                "Try again, or another model."
            )
        if len(drafts) > most:
            report(f"Of {len(drafts):,} notes, {most:,} are kept: that is zettel.max_notes.")
        return spread(drafts, most)

    def _new_notes(self, drafts: list[NoteDraft]) -> list[NewNote]:
        vault, source, atoms = self._vault, self._source, self._atoms
        earlier = (atoms[atom].path for atom in self._record.atoms if atom in atoms)
        quotes = [quote_of(read_text(vault.path(path))) for path in earlier]
        folder, now = notes_folder(self._index, self._settings.zettel), datetime.now()
        notes: dict[str, NewNote] = {}
        for draft in drafts:
            if not (draft.id in atoms or any(_repeats(draft.quote, quote) for quote in quotes)):
                path = posixpath.join(folder, file_name(draft, now))
                text = new_note(vault, path, draft, source, self._tags.of(draft, source.type))
                notes.setdefault(draft.id, NewNote(id=draft.id, path=path, text=text))
        return list(notes.values())

    def _may_ask(self, is_private: bool) -> bool:
        chat = self._settings.chat
        return chat.provider != "builtin" and (not is_private or chat.row.is_embedded)

    def _writer(self, key: str, recording_id: str, subject: str) -> NoteModel:
        from echo_notes.models.llm.client import ChatModel

        chat = self._settings.chat
        model = ChatModel("chat", chat, self._gate, subject, lambda: False)  # see `_may_ask`
        checkpoints, inputs = _checkpoints(key, recording_id), self._gate.answer_inputs(chat)
        return NoteModel(model, checkpoints, inputs, chat.chunk_characters)


def _checkpoints(key: str, recording_id: str) -> Checkpoints:
    return Checkpoints(recording_id or f"source {key}", "atomic-notes")


def _repeats(new: str, old: str) -> bool:
    """Whether a quote repeats an older one. Another figure or an added "not" makes it new."""
    own = _terms(new)
    is_alike = len(own & _terms(old)) >= _SAME_TERMS * len(own) > 0
    return is_alike and figures(new) <= figures(old) and has("denial", new) == has("denial", old)
