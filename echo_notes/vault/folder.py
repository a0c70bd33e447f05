"""A vault: its root, its id, and the relative paths by which everything else names its files."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from pathlib import Path, PurePath

from pydantic import Field

from echo_notes.audio.formats import is_recording, may_be_source
from echo_notes.core.errors import UsageError
from echo_notes.core.files import as_spelled, fold, is_link, is_reserved
from echo_notes.core.home import home_folder
from echo_notes.core.settings import NoteSettings, Settings
from echo_notes.core.stored import Stored, read_stored, write_stored
from echo_notes.core.strings import fingerprint
from echo_notes.core.writer import read_text

AnyPath = str | os.PathLike[str]

IDENTITY = ".echo-notes/vault.json"

# Python gives the bytes of a name that is not UTF-8 as lone surrogates, which no JSON or note
# can hold. In vault paths, private-use characters stand in for them.
_TO_TEXT = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}
_TO_NAME = {text: name for name, text in _TO_TEXT.items()}
_IS_WINDOWS = os.name == "nt"
_LEADS_OUT = re.compile(r"(?:^|[/\\])(?:\.\.[. ]*(?:[/\\]|$)|[A-Za-z]:)")
"""On Windows: a drive anywhere, or `..` with the dots and spaces that it drops."""
_ALIAS = re.compile(r"[\\:]|(?:^|/)[^/~]{1,6}~\d+(?:\.[^/.]{1,3})?(?:/|$)")
"""A backslash, a data stream or a short name such as `OBSIDI~1`."""


class _Registration(Stored):
    path: str


class _Identity(Stored):
    id: str = Field(pattern=r"^[\w-]{1,60}$")


@dataclass(frozen=True)
class Vault:
    root: Path
    notes: NoteSettings

    def path(self, relative: str) -> Path:
        inside = PurePath(relative.translate(_TO_NAME))
        if inside.anchor or ".." in inside.parts or (_IS_WINDOWS and _LEADS_OUT.search(relative)):
            raise UsageError(f"{relative}: Not inside the vault. Give a path relative to its root.")
        return self.root / inside

    def confined(self, relative: str) -> Path:
        """Resolve a path from a page or a model, refusing hidden files and links that lead out."""
        path = self.path(relative)
        is_hidden = "\0" in relative or any(part[:1] == "." for part in relative.split("/"))
        # Windows opens a file under further names, which would get past its privacy flags.
        is_alias = _IS_WINDOWS and (_ALIAS.search(relative) or is_reserved(relative))
        if is_hidden or (is_alias and relative not in self.files) or self.leads_out(relative):
            raise UsageError(f"{relative}: Hidden, or a link that leads out of the vault.")
        return path

    def leads_out(self, relative: str) -> bool:
        """Whether a symbolic link takes it elsewhere. A linked folder may hold meetings."""
        path = self.path(relative)
        if Path(os.path.realpath(path)).is_relative_to(self.root):
            return False
        is_meeting = is_recording(relative) or relative.endswith(".transcript.md")
        return not (is_meeting and not path.is_symlink() and relative in self.files)

    def relative(self, path: Path) -> str | None:
        """The vault path of a file, or None if it lies outside."""
        # A linked folder inside the vault counts as inside, so links are followed only if need be.
        for candidate in Path(os.path.normpath(path.absolute())), path.parent.resolve() / path.name:
            if not candidate.is_relative_to(self.root):
                candidate = _spelled(candidate)
            if candidate.is_relative_to(self.root):
                return as_text(as_spelled(self.root, candidate.relative_to(self.root)).as_posix())
        return "." if path.resolve() == self.root else None

    @cached_property
    def files(self) -> list[str]:
        """Every visible file, as of the first look."""
        return list(_paths(self.root))

    def files_in(self, folder: str) -> set[str]:
        """List the files under a folder, bypassing the cached listing."""
        return set(_paths(self.path(folder), f"{folder}/"))

    def clear_listing(self) -> None:
        """Drop the cached listing, since another command may have added files."""
        for cached in "files", "_by_name", "_by_size":
            self.__dict__.pop(cached, None)

    def named(self, name: str) -> list[str]:
        """The files with this name in any folder, compared as Obsidian compares."""
        return self._by_name.get(fold(name), [])

    def as_on_disk(self, path: str) -> str:
        """Return a path as the disk spells it. macOS and Windows accept other spellings too."""
        if path in (namesakes := self.named(path.rpartition("/")[2])):
            return path
        return next((own for own in namesakes if fold(own) == fold(path)), path)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for file in self.files:
            found[fold(file.rpartition("/")[2])].append(file)
        return found

    def recordings_of_size(self, size: int) -> list[str]:
        return self._by_size.get(size, [])

    @cached_property
    def _by_size(self) -> dict[int, list[str]]:
        found = defaultdict(list)
        for file in filter(may_be_source, self.files):
            with suppress(OSError):
                found[self.path(file).stat().st_size].append(file)
        return found

    @cached_property
    def uses_markdown_links(self) -> bool:
        if self.notes.link_style != "auto":
            return self.notes.link_style == "markdown"
        path = self.root / ".obsidian" / "app.json"
        return path.exists() and bool(re.search(r'"useMarkdownLinks"\s*:\s*true', read_text(path)))

    @property
    def id(self) -> str:
        """The name by which runs know this vault. Each machine maps it to a path of its own."""
        if (shared_id := self.shared_id) and not self._original():
            return shared_id
        name = re.sub(r"\W+", "-", as_text(self.root.name)).strip("-")[:40]
        return f"{name or 'vault'}-{fingerprint(as_text(str(self.root)))[:8]}"

    def register(self) -> None:
        write_stored(_registration(self.id), _Registration(path=as_text(str(self.root))))

    @property
    def shared_id(self) -> str | None:
        """The id that the vault carries with it, once it has been shared."""
        identity = read_stored(self.root / IDENTITY, _Identity, "Remove it, and submit again.")
        return identity.id if identity else None

    def share(self) -> None:
        """Write the id into the vault, so that it is the same wherever that is mounted."""
        if original := self._original():
            raise UsageError(
                f"{self.root} is a copy of {original}, and workers could not tell them apart. "
                f"Remove {IDENTITY} from the copy."
            )
        write_stored(self.root / IDENTITY, _Identity(id=self.id))
        self.register()

    def _original(self) -> Path | None:
        """The other folder on this machine that has the id, if this vault is a copy of it."""
        if not (shared_id := self.shared_id) or not (root := _registered_root(shared_id)):
            return None
        is_other = root != self.root and Vault(root, self.notes).shared_id == shared_id
        return root if is_other and not root.samefile(self.root) else None


def registered_vault(vault_id: str, settings: Settings) -> Vault:
    """The vault of a run. An empty id means the configured one."""
    if not vault_id:
        return find_vault(None, (), settings)
    if not (root := _registered_root(vault_id)):
        raise UsageError(
            f"This machine knows no vault {vault_id!r}. `echo-notes init FOLDER` prints the id."
        )
    return find_vault(root, (), settings)


class NoVaultError(UsageError):
    """None was given, and none has been chosen yet."""


def find_vault(given: AnyPath | None, paths: Iterable[Path], settings: Settings) -> Vault:
    """The given vault, else the environment's, else the one around a path, else the configured."""
    configured = Path(settings.vault.translate(_TO_NAME)).expanduser() if settings.vault else None
    around = (
        folder
        for path in paths
        for folder in (path.resolve(), *Path(os.path.normpath(path.absolute())).parents)
        if os.path.isdir(folder / ".obsidian")  # noqa: PTH112 - pathlib raises on overlong names
    )
    chosen = given or os.environ.get("ECHO_NOTES_VAULT") or next(around, None) or configured
    if not chosen:
        raise NoVaultError(
            "No vault is known. Add `--vault FOLDER`, or run `echo-notes init FOLDER`."
        )
    root = _spelled(Path(chosen).expanduser().resolve())
    if not root.is_dir():
        raise UsageError(
            f"{root}: There is no such vault folder. Check the path, or make it with "
            "`echo-notes init FOLDER`."
        )
    return Vault(root, settings.notes)


def walk(folder: Path) -> Iterator[Path]:
    """The files under a folder, in a stable order. Like Obsidian, it skips hidden ones."""
    return (folder / path.translate(_TO_NAME) for path in _paths(folder))


def visible_entries(
    folder: str, prefix: str = "", on_error: Callable[[str, OSError], None] | None = None
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield each file and link with its path as text, since pathlib is slow for thousands.

    Like Obsidian, it follows a link to a folder unless that overlaps a folder which it lists.
    """
    listed = [Path(os.path.realpath(folder))]

    def is_apart(link: str) -> bool:
        target = Path(os.path.realpath(link))
        if any(target.is_relative_to(own) or own.is_relative_to(target) for own in listed):
            return False
        listed.append(target)
        return os.path.isdir(target)  # noqa: PTH112 - pathlib raises without permission

    def entries_of(folder: str, prefix: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
        try:
            with os.scandir(folder) as found:
                entries = sorted((e for e in found if e.name[0] != "."), key=attrgetter("name"))
        except OSError as error:
            if on_error:
                on_error(prefix, error)
            return
        folders = []
        for entry in entries:
            path = prefix + (entry.name if entry.name.isascii() else as_text(entry.name))
            if entry.is_dir(follow_symlinks=False) and not is_link(entry):
                folders.append((entry.path, f"{path}/"))
                continue
            yield path, entry
            if is_link(entry) and is_apart(entry.path):
                folders.append((entry.path, f"{path}/"))
        for inner in folders:
            yield from entries_of(*inner)

    return entries_of(folder, prefix)


def _paths(folder: Path, prefix: str = "") -> Iterator[str]:
    for path, entry in visible_entries(str(folder), prefix):
        if not (is_link(entry) and os.path.isdir(entry.path)):  # noqa: PTH112
            yield path


def _spelled(path: Path) -> Path:
    """An absolute path as the disk lists it, so that a vault has one id and a file one name."""
    return path.anchor / as_spelled(Path(path.anchor), path.relative_to(path.anchor))


def as_text(name: str) -> str:
    return name.translate(_TO_TEXT)


def slug(name: str) -> str:
    """Letters and digits of any script, folded, with a hyphen for whatever stands between."""
    return re.sub(r"[\W_]+", "-", fold(name)).strip("-")


def _registered_root(vault_id: str) -> Path | None:
    known = re.fullmatch(r"[\w-]+", vault_id) and read_stored(
        _registration(vault_id), _Registration, "Run any command on that vault to renew it."
    )
    return Path(known.path.translate(_TO_NAME)) if known else None


def _registration(vault_id: str) -> Path:
    return home_folder("vaults") / f"{vault_id}.json"
