"""Asks a model how each new note changes its older neighbours, a cached task a note."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, NamedTuple

import orjson
from pydantic import BaseModel, BeforeValidator

from echo_notes.checkpoints import Piecework
from echo_notes.knowledge.zettel.box import Atom
from echo_notes.knowledge.zettel.neighbours import content_of
from echo_notes.knowledge.zettel.note import Evolution
from echo_notes.knowledge.zettel.rewriting import Asking, Text, Texts, only_objects
from echo_notes.knowledge.zettel.tags import Tags
from echo_notes.llm.prompts import render_prompt
from echo_notes.progress import report
from echo_notes.search.store import Index
from echo_notes.text import fingerprint

_LONGEST_CONTEXT, _SHOWN_CHARACTERS = 400, 800


class Update(BaseModel):
    id: Text = ""
    context: Text = ""
    tags: Texts = []


class Updates(BaseModel):
    updates: Annotated[list[Update], BeforeValidator(only_objects)]


class _Neighbourhood(NamedTuple):
    """A piece for `Piecework`."""

    new: Atom
    older: Sequence[Atom]
    contents: Mapping[str, str]

    @property
    def label(self) -> str:
        return f"neighbours of note {self.new.id[-6:]}"

    @property
    def text(self) -> str:
        older = [{"id": atom.id, **self._shown(atom)} for atom in self.older]
        return orjson.dumps({"new_note": self._shown(self.new), "older_notes": older}).decode()

    def digest(self) -> str:
        return fingerprint(self.text)

    def halves(self) -> list["_Neighbourhood"]:
        middle = len(self.older) // 2
        parts = (self.older[:middle], self.older[middle:]) if middle else ()
        return [self._replace(older=part) for part in parts]

    def _shown(self, atom: Atom) -> dict[str, str]:
        return {"title": atom.title, "content": self.contents[atom.id], "context": atom.context}


def ask_evolutions(
    index: Index, neighbours: Mapping[Atom, Sequence[Atom]], asking: Asking, tags: Tags
) -> Iterator[Evolution]:
    """`neighbours` are the older notes, by new note."""
    shown = {*neighbours, *(atom for older in neighbours.values() for atom in older)}
    contents = {atom.id: content_of(index, atom)[:_SHOWN_CHARACTERS] for atom in shown}
    offered = tags.offered("\n".join(contents.values()))
    instructions = render_prompt("echo_notes.knowledge.zettel", "evolution", tags=offered)

    def answer(piece: _Neighbourhood) -> Updates:
        return asking.model.ask(instructions, piece.text, Updates).value

    pieces = [_Neighbourhood(new, older, contents) for new, older in neighbours.items()]
    work = Piecework(
        "evolve-notes", asking.task, asking.checkpoints, asking.inputs, Updates, answer
    )
    invented, total = 0, sum(map(len, neighbours.values()))
    report("Updating neighbours", done := 0, total)
    for piece, answered in work.results(pieces, asking.model.at_once):
        report("Updating neighbours", done := done + len(piece.older), total)
        older = {atom.id: atom for atom in piece.older}
        for update in answered.updates:
            if not (atom := older.get(update.id)):
                invented += 1
                continue
            yield Evolution(
                atom=atom.id,
                related_note=piece.new.id,
                was=atom.context,
                context=update.context if len(update.context) <= _LONGEST_CONTEXT else "",
                tags=tags.known(update.tags),
                also_read=[one.id for one in piece.older if one.recording_id and one != atom],
            )
    if invented:
        report(f"Warning: The model named note ids that it was not given. Left out: {invented}.")
