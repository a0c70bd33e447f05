"""Atomic notes as the commands and the Python API use them."""

import io
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO

from pydantic import BaseModel

from echo_notes.core.errors import about, explained, relayed_error
from echo_notes.core.outcome import AddedNotes
from echo_notes.core.settings.loading import load_settings
from echo_notes.notes.atomic.catalogue import read_atoms, write_map
from echo_notes.notes.atomic.sources import intake
from echo_notes.notes.atomic.sources.source import SourceDocument
from echo_notes.search.refreshing import with_fresh_index
from echo_notes.search.store import use_counts
from echo_notes.vault.folder import AnyPath, find_vault
from echo_notes.vault.sources import locate

_ADDRESS = re.compile(r"\s*[A-Za-z][\w+.-]+://")


class AtomicNote(BaseModel):
    id: str
    path: str
    title: str
    category: str
    context: str
    source: str | None
    uses: int
    """How often an answer has cited it."""


class SlipBox:
    """A vault's atomic notes. Without `vault`, it is the one around `near`, else the usual one.

    `force` reads all of a source again, `blocks` names saved provider settings, and `consent`
    agrees to uploads where `privacy.confirm_uploads` is on.
    """

    @explained()
    def __init__(
        self,
        vault: AnyPath | None = None,
        near: AnyPath = ".",
        force: bool = False,
        blocks: Sequence[str] = (),
        consent: bool = False,
    ) -> None:
        self._settings = load_settings()
        places = [Path(near).expanduser(), Path()]
        self.vault = find_vault(vault, places, self._settings)
        self._parameters = {"force": force, "blocks": list(blocks) or None, "consent": consent}

    @explained()
    def add(self, source: AnyPath) -> AddedNotes:
        """Make notes from a file, or from the web article at an address."""
        if isinstance(source, str) and _ADDRESS.match(source):
            from echo_notes.notes.atomic.sources.fetching import fetch

            article = fetch(source.strip())
            with about(article.url):
                return self._add_outside(intake.checked(article))
        file = locate(Path(source).expanduser(), self.vault)
        intake.require_file(file)
        inside = self.vault.relative(file)
        return self._run(inside) if inside else self._add_outside(intake.from_file(file))

    @explained()
    def add_text(self, text: str | BinaryIO) -> AddedNotes:
        stream = io.BytesIO(text.encode()) if isinstance(text, str) else text
        return self._add_outside(intake.from_stream(stream))

    @explained()
    def add_clipboard(self) -> AddedNotes:
        return self._add_outside(intake.from_clipboard())

    @explained()
    def notes(self) -> list[AtomicNote]:
        """List the atomic notes, most used first, and then newest first."""
        atoms = with_fresh_index(self.vault, self._settings, read_atoms).values()
        uses = use_counts(self.vault)
        ordered = sorted(atoms, key=lambda atom: (uses.get(atom.path, 0), atom.created))[::-1]
        return [AtomicNote(**atom._asdict(), uses=uses.get(atom.path, 0)) for atom in ordered]

    @explained()
    def update_map(self) -> str | None:
        """Write the map and return its path, or None in a vault without atomic notes."""
        write = partial(write_map, settings=self._settings.zettel)
        return with_fresh_index(self.vault, self._settings, write)

    def _add_outside(self, source: SourceDocument) -> AddedNotes:
        return self._run(intake.stage(self.vault, source))

    def _run(self, path: str) -> AddedNotes:
        from echo_notes.engine.launch import run_once

        parameters = {"source": path, **self._parameters}
        fields = run_once("add_source", f"zettel add {path}", self.vault, parameters)
        if error := fields.get("error"):
            raise relayed_error(error, fields.get("exit_status"))
        return AddedNotes.model_validate(fields)
