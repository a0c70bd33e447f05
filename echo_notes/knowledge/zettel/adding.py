"""The whole job of `zettel add`: read, write, link, evolve and map."""

import posixpath
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime

from echo_notes.analysis.builtin.lexicon import has
from echo_notes.analysis.builtin.terms import terms, word_count
from echo_notes.analysis.figures import figures
from echo_notes.checkpoints import CachedTask, Checkpoints
from echo_notes.errors import EchoNotesError
from echo_notes.home import lock
from echo_notes.knowledge.zettel import linking
from echo_notes.knowledge.zettel.added import Added
from echo_notes.knowledge.zettel.box import Atom, notes_folder, read_atoms, write_map
from echo_notes.knowledge.zettel.draft import Draft, spread
from echo_notes.knowledge.zettel.evolving import ask_evolutions
from echo_notes.knowledge.zettel.note import Evolution, file_name, new_note, quote_of
from echo_notes.knowledge.zettel.readings import NewNote, Pending, Reading, readings, save_reading
from echo_notes.knowledge.zettel.rewriting import Asking, rewrite
from echo_notes.knowledge.zettel.selecting import select_notes
from echo_notes.knowledge.zettel.sources.intake import from_vault, require_file, unstage
from echo_notes.knowledge.zettel.sources.source import Source, digests
from echo_notes.knowledge.zettel.tags import Tags
from echo_notes.outbound import Gate
from echo_notes.progress import holding, report
from echo_notes.search.refreshing import refresh
from echo_notes.search.store import Index, with_index
from echo_notes.settings import Settings
from echo_notes.vault.folder import Vault
from echo_notes.vault.privacy import private_files
from echo_notes.vault.writer import read_text

_SAME_TERMS = 0.85
_CATEGORIES_OFFERED = 30


def add_source(
    vault: Vault, path: str, settings: Settings, gate: Gate, task: CachedTask, again: bool = False
) -> Added:
    """`again` reads the paragraphs that were read before, too."""
    source = from_vault(vault, path)
    added = Added(source=source.path or source.url or source.name or source.type)
    with ExitStack() as held:
        if source.recording_id.isalnum():  # so that `forget` waits
            held.enter_context(holding(lock(f"recording-{source.recording_id}"), "its recording"))
            require_file(vault.path(path))  # unless that came first
        held.enter_context(holding(lock(f"zettel-{vault.id}"), "another source to be added"))
        with_index(vault, lambda index: _Run(index, settings, gate, task, added).add(source, again))
        unstage(vault, path)
    return added


@dataclass
class _Run:
    index: Index
    settings: Settings
    gate: Gate
    task: CachedTask
    added: Added

    def add(self, source: Source, again: bool) -> None:
        vault = self.index.vault
        refresh(self.index, self.settings)
        known = dict(readings(vault))
        for key, reading in known.items():
            self._finish(key, reading)
        atoms = read_atoms(self.index)
        # Once all its notes are deleted, a source counts as new.
        live = {key: own for key, own in known.items() if any(a in atoms for a in own.atoms)}
        reading = live.get(source.key) or Reading(recording_id=source.recording_id)
        own = digests(source.paragraphs)
        read = set() if again else {digest for one in live.values() for digest in one.paragraphs}
        unread = {number for number, digest in enumerate(own) if digest not in read}
        if not again and source.key not in known and _has_notes(source, atoms):
            unread = set()
        self.added.paragraphs, self.added.read = len(own), len(unread)
        if unread:
            notes = self._new_notes(self._with_privacy(source), unread, atoms, reading)
            if notes:
                reading.pending = Pending(unwritten=notes, atoms=[note.id for note in notes])
                reading.atoms += reading.pending.atoms
            reading.paragraphs = list(dict.fromkeys([*reading.paragraphs, *own]))
            if reading.atoms:
                save_reading(vault, source.key, reading)
            _checkpoints(source.key, source.recording_id).clear()
            self._finish(source.key, reading)
        self.added.map = write_map(self.index, self.settings.zettel)

    def _with_privacy(self, source: Source) -> Source:
        flagged = self.index.column("SELECT path FROM files WHERE is_flagged")
        is_private = source.private or source.path in private_files(self.index.vault, flagged)
        return source.model_copy(update={"private": is_private})

    def _new_notes(
        self, source: Source, unread: set[int], atoms: Mapping[str, Atom], reading: Reading
    ) -> list[NewNote]:
        vault, tags = self.index.vault, Tags(self.index, source.private)
        earlier = (atoms[atom].path for atom in reading.atoms if atom in atoms)
        quotes = [_gist(quote_of(read_text(vault.path(path)))) for path in earlier]
        folder, now = notes_folder(self.index, self.settings.zettel), datetime.now()
        notes: dict[str, NewNote] = {}
        for draft in self._drafts(source, unread, atoms, tags):
            gist = _gist(draft.quote)
            if not (draft.id in atoms or any(_repeats(gist, quote) for quote in quotes)):
                path = posixpath.join(folder, file_name(draft, now))
                text = new_note(vault, path, draft, source, tags.of(draft, source.type))
                notes.setdefault(draft.id, NewNote(id=draft.id, path=path, text=text))
        return list(notes.values())

    def _drafts(
        self, source: Source, unread: set[int], atoms: Mapping[str, Atom], tags: Tags
    ) -> list[Draft]:
        most = self.settings.zettel.max_notes
        if not self._may_ask(source.private):
            if self._may_ask(False):
                report("The source is private, so no provider gets it. Passages are selected.")
            return select_notes(source, unread, most)
        asking = self._asking(source.key, source.recording_id, source.path or "the source")
        used = Counter(atom.category for atom in atoms.values() if not atom.private)
        # A longer one is the title of a source, under which its selected passages stand.
        categories = [n for n, _ in used.most_common(_CATEGORIES_OFFERED) if 0 < word_count(n) < 4]
        offered = tags.offered("\n".join(source.paragraphs[number].text for number in unread))
        drafts, rejected = rewrite(source, unread, asking, offered, categories)
        self.added.model, self.added.rejected = self.settings.chat.model_name, rejected
        if rejected and not drafts:
            asking.checkpoints.clear()
            raise EchoNotesError(
                f"The source bears out none of the model's {rejected} notes, so none was written. "
                "Try again, or another model."
            )
        if len(drafts) > most:
            report(f"Of {len(drafts):,} notes, {most:,} are kept: that is zettel.max_notes.")
        return spread(drafts, most)

    def _finish(self, key: str, reading: Reading) -> None:
        if not (pending := reading.pending):
            return
        index, vault = self.index, self.index.vault
        if pending.unwritten:
            linking.write_notes(index, pending)
            refresh(index, self.settings)
            pending.unwritten = []
            save_reading(vault, key, reading)
        if pending.neighbours is None:
            pending.neighbours = linking.choose_neighbours(index, pending, self.settings, self.gate)
            save_reading(vault, key, reading)
        atoms = read_atoms(index)
        if not pending.is_linked:
            self.added.links += linking.link(vault, atoms, pending.neighbours)
            write_map(index, self.settings.zettel)
            pending.is_linked = True
            save_reading(vault, key, reading)
        if pending.evolutions is None:
            pending.evolutions = self._evolutions(key, reading, pending.neighbours, atoms)
            save_reading(vault, key, reading)
        self.added.evolved += linking.evolve(vault, atoms, pending.evolutions)
        self.added.notes += [atoms[atom].path for atom in pending.atoms if atom in atoms]
        refresh(index, self.settings)
        _checkpoints(key, reading.recording_id).clear()
        reading.pending = None
        save_reading(vault, key, reading)

    def _evolutions(
        self, key: str, reading: Reading, nearest: dict[str, list[str]], atoms: Mapping[str, Atom]
    ) -> list[Evolution]:
        shown = {id: atom for id, atom in atoms.items() if self._may_ask(atom.private)}
        older = {
            shown[new]: found
            for new in nearest
            if new in shown
            if (found := [shown[id] for id in nearest[new] if id in shown and id not in nearest])
        }
        if not (older and self.settings.zettel.evolve):
            return []
        try:
            asking = self._asking(key, reading.recording_id, "the new notes and their neighbours")
            return list(ask_evolutions(self.index, older, asking, Tags(self.index, False)))
        except EchoNotesError as error:
            error.args = (
                f"The notes are written and linked, but no neighbour evolved. {error} The next "
                "`zettel add` goes on with that, unless zettel.evolve is false.",
            )
            raise

    def _may_ask(self, is_private: bool) -> bool:
        chat = self.settings.chat
        return chat.provider != "builtin" and (not is_private or chat.row.is_embedded)

    def _asking(self, key: str, recording_id: str, subject: str) -> Asking:
        from echo_notes.llm.client import ChatModel

        chat = self.settings.chat
        model = ChatModel("chat", chat, self.gate, subject, lambda: False)  # see `_may_ask`
        checkpoints, inputs = _checkpoints(key, recording_id), self.gate.answer_inputs(chat)
        return Asking(model, self.task, checkpoints, inputs, chat.chunk_characters)


def _checkpoints(key: str, recording_id: str) -> Checkpoints:
    return Checkpoints(recording_id or f"source {key}", "atomic-notes")


def _has_notes(source: Source, atoms: Mapping[str, Atom]) -> bool:
    """The plugin's notes name their source, but not what of it was read."""
    return any(atom.source == (source.path or source.url) for atom in atoms.values())


_Gist = tuple[frozenset[str], set[object], bool]


def _gist(quote: str) -> _Gist:
    return terms(quote), set(figures(quote)), has("denial", quote)


def _repeats(new: _Gist, old: _Gist) -> bool:
    """A mended typo makes no second note. Another figure or an added "not" does."""
    return (
        len(new[0] & old[0]) >= _SAME_TERMS * len(new[0]) > 0
        and new[1] <= old[1]
        and new[2] == old[2]
    )
