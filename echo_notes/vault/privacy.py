"""The plugin's flags that keep a note, its recordings and all made from them out of automation."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.files import fold
from echo_notes.core.writer import MAX_TEXT_BYTES, read_text
from echo_notes.vault.finding import find_all_transcripts, frontmatter_of
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import find_every_link, find_links, find_tags, possible_targets
from echo_notes.vault.properties import is_true, read_properties
from echo_notes.vault.recording import recordings_with, with_same_content

PRIVATE_KEY = "echo_notes_private"
HOLDS_PRIVATE_KEY = "echo_memory_private"
"""On a generated page that quotes something private. What else it links to stays as it is."""
SOURCES_KEY = "echo_sources"
"""On a note that holds a saved answer: links to the files whose words that drew on."""
_PRIVATE_TAGS = {"echo-notes-private"}
_NO_AUTOMATION_KEYS = ("echo_notes_disable_automation", "echo_notes_disable_auto_transcribe")
_NO_AUTOMATION_TAGS = {
    "echo-notes-no-auto",
    "echo-notes-disable-automation",
    "echo-notes-disable-auto-transcribe",
}
_SOURCE = re.compile(r"(?m)^source_(?:audio|note|transcript|chat):.*")
_ANY_FLAG = re.compile(r"echo[-_](?:notes|memory)[-_](?:private|no-auto|disable)", re.IGNORECASE)


def is_private(text: str) -> bool:
    """Whether a note or transcript says that it is private."""
    return _is_flagged(text, (PRIVATE_KEY, HOLDS_PRIVATE_KEY), _PRIVATE_TAGS)


def is_closed_to_automation(text: str) -> bool:
    return is_private(text) or _is_flagged(text, _NO_AUTOMATION_KEYS, _NO_AUTOMATION_TAGS)


def is_any_private(vault: Vault, *paths: str) -> bool:
    """Whether one of these files is private, or a private note links to it. Reads every note."""
    return not set(map(fold, private_files(vault, vault.files))).isdisjoint(map(fold, paths))


def private_files(vault: Vault, among: Iterable[str]) -> set[str]:
    """The notes among these that are private or unreadable, what they link to, and what was made
    from any of that."""
    found, linked, drawing = set[str](), set[str](), dict[str, str]()
    for note in (path for path in among if path.lower().endswith(".md")):
        try:
            text = read_text(vault.path(note))
        except (EchoNotesError, OSError):
            found.add(note)
            text = _legible(vault, note)
        if is_private(text):
            found.add(note)
        elif SOURCES_KEY in text:
            drawing[note] = text
        if _is_flagged(text, (PRIVATE_KEY,), _PRIVATE_TAGS):
            linked |= {note, *_targets(vault, note, text), *_recordings_of(vault, note)}
    found |= _with_transcripts(vault, linked) if linked else set()
    while more := {note for note, text in drawing.items() if _draws_on(vault, note, text, found)}:
        found |= more
        drawing = {note: text for note, text in drawing.items() if note not in more}
    return found


def _with_transcripts(vault: Vault, files: set[str]) -> set[str]:
    """Add each other name of these recordings, and each copy of their transcripts."""
    files = files | with_same_content(vault, files)
    transcripts = find_all_transcripts(vault)
    own = {path for path in transcripts if path in files or _is_made_from(vault, path, files)}
    ids = {transcripts[path] for path in own} - {""}
    return files | own | {path for path, its in transcripts.items() if its in ids}


def _draws_on(vault: Vault, note: str, text: str, private: set[str]) -> bool:
    """Say whether a saved answer has a private source. One that cannot be found counts too."""
    try:
        listed = read_properties(text.replace("\r\n", "\n")).get(SOURCES_KEY) or ""
    except EchoNotesError:
        return True
    links = find_links("\n".join(map(str, listed if isinstance(listed, list) else [listed])))
    sources = (possible_targets(vault, link.target, note) for link in links)
    return any(not own or not private.isdisjoint(own) for own in sources)


def _legible(vault: Vault, note: str) -> str:
    """Decode enough of a note in another encoding to show its flag and its links."""
    with suppress(OSError):
        if (file := vault.path(note)).is_file():
            with file.open("rb") as opened:
                return opened.read(MAX_TEXT_BYTES).replace(b"\0", b"").decode(errors="ignore")
    return ""


def _targets(vault: Vault, note: str, text: str) -> Iterator[str]:
    for link in find_every_link(text):
        with suppress(EchoNotesError):
            yield from possible_targets(vault, link.target, note)


def _recordings_of(vault: Vault, transcript: str) -> list[str]:
    """Find a transcript's recordings by their content. Any other note has none."""
    head = frontmatter_of(vault, transcript).decode(errors="ignore")
    with suppress(EchoNotesError, ValueError, KeyError, TypeError):
        own = read_properties(f"{head}\n")
        return recordings_with(vault, own["echo_recording_id"], int(own["source_audio_size"]))
    return []


def _is_made_from(vault: Vault, transcript: str, files: set[str]) -> bool:
    """Say whether a transcript is of one of these files, even if that was moved since."""
    head = frontmatter_of(vault, transcript).decode(errors="ignore")
    if not files.isdisjoint(_targets(vault, transcript, "\n".join(_SOURCE.findall(head)))):
        return True
    with suppress(EchoNotesError):
        former = str(read_properties(f"{head}\n").get("source_audio_path", ""))
        moved = vault.named(posixpath.basename(former))
        if former not in moved:
            moved = [*moved, *_recordings_of(vault, transcript)]
        return former in files or (former not in moved and not files.isdisjoint(moved))
    return False


def _is_flagged(text: str, keys: tuple[str, ...], tags: set[str]) -> bool:
    if not _ANY_FLAG.search(text):
        return False
    text = re.sub(r"\r\n?", "\n", text).lstrip("\ufeff \n")
    try:
        properties = read_properties(text)
    except EchoNotesError:
        return True  # a flag that cannot be read is obeyed
    return any(is_true(properties.get(key, "")) for key in keys) or bool(
        tags & {tag.partition("/")[0] for tag in find_tags(text)}
    )
