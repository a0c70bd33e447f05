"""Asks a model how each new note changes its older neighbours."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, NamedTuple

import orjson
from pydantic import BaseModel, BeforeValidator

from echo_notes.core.plans import ListPlan
from echo_notes.core.progress import warn
from echo_notes.core.strings import fingerprint
from echo_notes.core.templating import render_prompt
from echo_notes.notes.atomic.catalogue import Atom
from echo_notes.notes.atomic.from_model import NoteModel, Text, Texts, only_objects
from echo_notes.notes.atomic.linking import content_of
from echo_notes.notes.atomic.note import Evolution
from echo_notes.notes.atomic.tags import Tags
from echo_notes.search.store import Index

_LONGEST_CONTEXT, _SHOWN_CHARACTERS = 400, 800


class Update(BaseModel):
    id: Text = ""
    context: Text = ""
    tags: Texts = []


class Updates(BaseModel):
    updates: Annotated[list[Update], BeforeValidator(only_objects)]


class Neighbourhood(NamedTuple):
    """A new note and the older ones nearest to it."""

    new: Atom
    older: Sequence[Atom]
    contents: Mapping[str, str]

    @property
    def label(self) -> str:
        return f"neighbours of note {self.new.id[-6:]}"

    @property
    def size(self) -> int:
        return len(self.older)

    @property
    def text(self) -> str:
        older = [{"id": atom.id, **self._shown(atom)} for atom in self.older]
        return orjson.dumps({"new_note": self._shown(self.new), "older_notes": older}).decode()

    def digest(self) -> str:
        return fingerprint(self.text)

    def halves(self) -> list["Neighbourhood"]:
        middle = len(self.older) // 2
        parts = (self.older[:middle], self.older[middle:]) if middle else ()
        return [self._replace(older=part) for part in parts]

    def _shown(self, atom: Atom) -> dict[str, str]:
        return {"title": atom.title, "content": self.contents[atom.id], "context": atom.context}


class EvolutionPlan(ListPlan[Neighbourhood, Updates]):
    """Asks a model, for each new note, to update its older `neighbours`."""

    name, result_type, title = "evolve-notes", Updates, "Updating neighbours"

    def __init__(
        self, index: Index, neighbours: Mapping[Atom, Sequence[Atom]], writer: NoteModel
    ) -> None:
        shown = {*neighbours, *(atom for older in neighbours.values() for atom in older)}
        contents = {atom.id: content_of(index, atom)[:_SHOWN_CHARACTERS] for atom in shown}
        self._model, self._tags = writer.model, Tags(index, with_private=False)
        offered = self._tags.offered("\n".join(contents.values()))
        self._instructions = render_prompt(__package__, "evolution", tags=offered)
        parts = [Neighbourhood(new, older, contents) for new, older in neighbours.items()]
        super().__init__(parts, writer.model.at_once, writer.checkpoints, writer.inputs)

    def do(self, part: Neighbourhood) -> Updates:
        return self._model.ask(self._instructions, part.text, Updates).value

    def evolutions(self) -> Iterator[Evolution]:
        invented = 0
        for part, answered in self.results:
            older = {atom.id: atom for atom in part.older}
            for update in answered.updates:
                if not (atom := older.get(update.id)):
                    invented += 1
                    continue
                yield Evolution(
                    atom=atom.id,
                    related_note=part.new.id,
                    was=atom.context,
                    context=update.context if len(update.context) <= _LONGEST_CONTEXT else "",
                    tags=self._tags.known(update.tags),
                    also_read=[one.id for one in part.older if one.recording_id and one != atom],
                )
        if invented:
            warn(f"The model named note ids that it was not given. Left out: {invented}.")
