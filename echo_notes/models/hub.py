"""Gets a model's files from the hub or its mirror, with progress and a plain error.

The hub's own cache belongs to the user and their other programs. It is read, and never changed.
"""

import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.progress import report
from echo_notes.core.proxies import with_proxy_named
from echo_notes.core.settings.loading import load_settings
from echo_notes.models import store

if TYPE_CHECKING:
    from echo_notes.models.transfer import RemoteFile

_REFUSALS = 401, 403, 404, 410, 451
_ANNOUNCED_BYTES, _SHOWN_BYTES, _SHOWN_EVERY_S = 10**9, 10**7, 0.2


class NotServedError(EchoNotesError):
    """The hub answers, but does not give out this file."""


class OutOfReachError(EchoNotesError):
    """No file can be fetched at present."""


def find(repository: str, name: str, revision: str = "main") -> Path | None:
    """Look for a published file in our cache and then in the hub's, without the network."""
    if (own := store.cached_model(repository, store.PUBLISHED) / name).is_file():
        return own
    found = _library().try_to_load_from_cache(repository, name, revision=revision)
    return Path(found) if isinstance(found, str) else None


def name_in_repository(cached: Path) -> str:
    """Of a file in the hub's cache, where it lies in REPOSITORY/snapshots/COMMIT."""
    return "/".join(cached.relative_to(_library().constants.HF_HUB_CACHE).parts[3:])


def download(repository: str, name: str, revision: str = "main", what: str = "model") -> Path:
    """Return a file that is used as it is published, fetching it if need be."""
    if found := find(repository, name, revision):
        return found
    folder = store.cached_model(repository, store.PUBLISHED)
    with store.preparing(folder, what):
        if not (file := folder / name).is_file():
            fetched = store.beside(folder, store.DOWNLOADING)
            fetch(repository, [name], fetched, what, revision)
            file.parent.mkdir(parents=True, exist_ok=True)
            (fetched / name).replace(file)
            shutil.rmtree(fetched, ignore_errors=True)
    return file


def fetch(
    repository: str,
    names: Sequence[str],
    folder: Path,
    what: str,
    revision: str = "main",
    room_factor: float = 1,
) -> None:
    """Bring files into a folder, whose lock the caller holds. What is there already is kept."""
    from echo_notes.models import transfer

    hub, headers = _hub_in_use()
    files: dict[str, RemoteFile] = {}
    for name in (name for name in names if not (folder / name).is_file()):
        with _explained(repository, name, hub):
            url = f"{hub}/{repository}/resolve/{revision}/{quote(name)}"
            files[name] = transfer.describe(url, headers)
    for former in set(folder.glob("*.part")) - {file.partial(folder) for file in files.values()}:
        former.unlink()
    total, done = sum(file.size for file in files.values()), 0
    held = sum(partial.stat().st_size for partial in folder.glob("*.part"))
    store.require_room(folder.parent, repository, int(total * room_factor) - held)
    if total >= _ANNOUNCED_BYTES:
        report(f"Downloading the {what} {repository}, once: {total / 1e9:.1f} GB.")
    for name, file in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with _explained(repository, name, hub):
            transfer.fetch(file, file.partial(folder), _progress(repository, done, total))
        file.partial(folder).replace(folder / name)
        done += file.size


def hub_address() -> str:
    return load_settings().models.mirror or str(_library().constants.ENDPOINT)


def _hub_in_use() -> tuple[str, dict[str, str]]:
    """Its address, and the user's token unless that is for another host."""
    address, library = hub_address(), _library()
    is_own_hub = address == library.constants.ENDPOINT
    may_send = is_own_hub and not library.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN
    token = library.get_token() if may_send else None
    return address, {"Authorization": f"Bearer {token}"} if token else {}


def _progress(repository: str, before: int, total: int) -> Callable[[int], None]:
    shown_at = 0.0

    def show(done: int) -> None:
        nonlocal shown_at
        is_due = before + done == total or time.monotonic() > shown_at + _SHOWN_EVERY_S
        if is_due and total > _SHOWN_BYTES:
            shown_at = time.monotonic()
            report(f"Downloading {repository} ({total / 10**6:.0f} MB)", before + done, total)

    return show


def _library() -> Any:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import huggingface_hub.constants

    return huggingface_hub


@contextmanager
def _explained(repository: str, name: str, hub: str) -> Iterator[None]:
    from echo_notes.models.transfer import TransferError, WrongContentError

    failed, host = f"Could not download {name} of {repository}.", urlsplit(hub).netloc
    advice = (
        "Check the network and try again, or choose a mirror with "
        "`echo-notes config set models.mirror ADDRESS`."
    )
    if _library().constants.HF_HUB_OFFLINE:
        raise OutOfReachError(f"{failed} HF_HUB_OFFLINE forbids it.")
    try:
        yield
    except OSError as error:
        raise explain(error) from None
    except WrongContentError:
        cause = f"The model hub {host} sent something else, such as a sign-in page or damaged data."
        raise EchoNotesError(f"{failed} {cause} {advice}") from None
    except TransferError as error:
        if not error.status:
            cause = with_proxy_named(error.url, f"The model hub {host} is out of reach. {advice}")
            raise OutOfReachError(f"{failed} {cause}") from None
        cause = f"The model hub {host} answered HTTP {error.status}."
        if error.status in _REFUSALS:
            advice = (
                "If you chose this model, check its name. Or choose a mirror with "
                "`echo-notes config set models.mirror ADDRESS`."
            )
            raise NotServedError(f"{failed} {cause} {advice}") from None
        raise EchoNotesError(f"{failed} {cause} {advice}") from None
