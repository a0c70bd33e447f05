"""Turns a batch of files into one run for each meeting. A run finds its meeting's other files."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from echo_notes.audio.formats import is_document, is_text
from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.progress import report, warn
from echo_notes.speech.imports.chat import Chat
from echo_notes.speech.imports.reading import read_export, read_imported
from echo_notes.vault.companions import meeting_with, meetings_with, namesakes, several_meetings
from echo_notes.vault.folder import Vault
from echo_notes.vault.platform_names import meeting_key
from echo_notes.vault.recording import Recording
from echo_notes.vault.sources import InputFile


def as_meetings(vault: Vault, sources: list[InputFile], together: bool) -> list[InputFile]:
    failed = [own for own in sources if own.error]
    chats = [own for own in sources if not own.error and _is_chat(vault, own.path)]
    kept = [own for own in sources if own not in chats]
    if together:
        return failed or _as_one(kept, chats)
    copies = set(_other_exports(vault, [own.path for own in kept if not own.error]))
    kept = [own for own in kept if own.path not in copies]
    for chat in chats:
        others = namesakes(vault, chat.path)
        if not any(own.path in others for own in kept):
            kept += _meeting_of(vault, chat, others)
        elif not any(own.path in others for own in chats):
            kept = [_with_chat(own, chat) if own.path in others else own for own in kept]
    return kept


def _with_chat(source: InputFile, chat: InputFile) -> InputFile:
    return source._replace(companions=(chat.path,))


def _as_one(sources: list[InputFile], chats: list[InputFile]) -> list[InputFile]:
    media = {own.path for own in sources if not is_text(own.path)}
    if len(media) > 1 or not sources or (not media and len(sources) > 1):
        raise UsageError(
            "A meeting has one recording, one transcript and one chat. Choose fewer files."
        )
    first = min(sources, key=lambda own: is_text(own.path))
    others = (own.path for own in [*sources, *chats] if own.path != first.path)
    return [first._replace(companions=tuple(others))]


def _is_chat(vault: Vault, path: str) -> bool:
    return is_document(path) and isinstance(read_export(vault.path(path)), Chat)


def _meeting_of(vault: Vault, chat: InputFile, others: list[str]) -> list[InputFile]:
    """Return the processed meeting that a chat is named after, if there is just one."""
    meetings = meetings_with(vault, [chat.path]) or meetings_with(vault, others)
    if len(meetings) > 1:
        meetings = [own for own in meetings if not own.linked("source_chat")] or meetings
    if len(meetings) == 1 and (path := meetings[0].find_recording()):
        return [_with_chat(chat._replace(path=path), chat)]
    if meetings:
        warn(several_meetings(chat.path))
    else:
        report(f"{chat.path} is a chat. It joins its meeting when that is processed.")
    return []


def _other_exports(vault: Vault, paths: list[str]) -> Iterator[str]:
    """Of a transcript that was exported in several formats, yield all but the best."""
    by_meeting = defaultdict[str, list[str]](list)
    for path in dict.fromkeys(filter(is_text, paths)):
        by_meeting[meeting_key(path)].append(path)
    for alike in (own for own in by_meeting.values() if len(own) > 1):
        from echo_notes.speech.imports.alignment import are_alike
        from echo_notes.speech.imports.pairing import ranking

        with suppress(EchoNotesError, OSError):  # its own run reports that
            best, *others = sorted((Recording.read(vault, own) for own in alike), key=ranking)
            for other in others:
                is_same = are_alike(read_imported(best.file), read_imported(other.file))
                if is_same and not meeting_with(vault, other.id):
                    report(f"{other.name} is not needed, since {best.name} has the same words.")
                    yield other.path
