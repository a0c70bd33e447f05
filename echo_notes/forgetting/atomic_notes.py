"""What forgetting removes of atomic notes: a recording's own, and their traces in the others."""

from collections.abc import Iterator
from functools import partial

from echo_notes.core.errors import about
from echo_notes.forgetting.target import Removal, Target, deletion, edit
from echo_notes.notes.atomic.catalogue import MAP_TITLE, map_without
from echo_notes.notes.atomic.note import context_of, without_notes
from echo_notes.notes.atomic.source_records import read_records, record_file, save_record
from echo_notes.vault.atomic import is_atomic, may_be_atomic
from echo_notes.vault.properties import read_properties

_PLUGIN_INDEXES = ".amem-index.json", "_amem-index.json"
"""They hold the start of each note. The plugin makes a missing one again."""


def removals(target: Target) -> Iterator[Removal]:
    """Remove the recording's notes after the links to them, so a second try finds those again."""
    vault = target.vault
    texts = {path: text for path, text in target.texts(".md") if may_be_atomic(text)}
    own = {path: atom for path, text in texts.items() if (atom := _own_id(target, path, text))}
    known = dict(read_records(vault))
    read = {key for key, reading in known.items() if reading.recording_id in target.recording_ids}
    atoms = {*own.values(), *(atom for key in read for atom in known[key].atoms)}
    contexts = {}
    for path, text in texts.items():
        if path not in own and any(atom in text for atom in atoms):
            with about(path):
                contexts[path] = context_of(read_properties(without_notes(text, atoms)))
    for path in vault.files if atoms else ():
        if path.rpartition("/")[2].startswith(MAP_TITLE):
            yield from edit(vault.path(path), partial(map_without, gone=own, contexts=contexts))
    for path in contexts:
        yield from edit(vault.path(path), partial(without_notes, atoms=atoms))
    for key, reading in known.items():
        if key in read:
            yield deletion(record_file(vault, key))
        elif reading.pending and reading.pending.evolutions and atoms:
            reading.pending.evolutions = None  # they may draw on these notes, and are asked again
            save = partial(save_record, vault, key, reading)
            yield Removal("edit", record_file(vault, key), save)
    for folder in sorted({vault.path(path).parent for path in own}):
        for file in (folder / name for name in _PLUGIN_INDEXES):
            if file.is_file() and any(atom.encode() in file.read_bytes() for atom in atoms):
                yield deletion(file)
    yield from (deletion(vault.path(path)) for path in own)


def _own_id(target: Target, path: str, text: str) -> str | None:
    """Return a note's id if it is from the recording. The plugin's name only the transcript."""
    names = (name.rpartition("/")[2] for name in target.transcripts)
    if not any(clue in text for clue in (*target.recording_ids, *names)):
        return None
    with about(path):
        properties = read_properties(text)
    recording_id = str(properties.get("echo_recording_id", ""))
    source = str(properties.get("source_path", ""))
    is_own = recording_id in target.recording_ids if recording_id else source in target.transcripts
    return str(properties["id"]) if is_own and is_atomic(properties) else None
