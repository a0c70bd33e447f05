"""The copies that sync tools leave beside a file that two devices changed."""

import re
from collections.abc import Container

# Syncthing, Dropbox, Nextcloud, Obsidian Sync and Nutstore say what the copy is.
_LABELLED = re.compile(
    r"\.sync-conflict-\d{8}[\w-]*"
    r"| ?[(（][^()（）]*(?:conflicted copy|SFConflict|冲突副本|冲突版本)[^()（）]*[)）]"
    r"|[-_]conflict-\d{8}[\w-]*|-冲突-[^.]*",
    re.IGNORECASE,
)
# iCloud and Google Drive only number it.
_NUMBERED = re.compile(r" (?:\d{1,2}|\(\d{1,2}\)|copy)(?=\.\w+$)")


def original_of(path: str, others: Container[str] = ()) -> str | None:
    """The file of which this is a copy. A numbered name counts only if that is among `others`."""
    folder, slash, name = path.rpartition("/")
    if _LABELLED.search(name):
        return folder + slash + _LABELLED.sub("", name)
    plain = folder + slash + _NUMBERED.sub("", name)
    return plain if plain != path and plain in others else None
