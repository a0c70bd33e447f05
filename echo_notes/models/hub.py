"""Downloads from the model hub, with progress and a plain error."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from typing import Any

from tqdm import tqdm

from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.progress import report

_REFUSALS = 401, 403, 404, 410, 451


class NotServedError(EchoNotesError):
    """The hub answers, but does not give out this file."""


def download(
    repository: str, name: str, revision: str | None = None, setting: str = "the model"
) -> Path:
    """Fetch a file into the hub's cache if need be, and return its path there."""

    class Bar(tqdm):  # type: ignore[type-arg]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(
                file=StringIO(),
                total=options.get("total"),
                initial=options.get("initial", 0),
                mininterval=0.2,
            )

        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            if self.total and self.total > 10**7:
                report(
                    f"Downloading {repository} ({self.total / 10**6:.0f} MB)", self.n, self.total
                )

    with _explained(repository, name, setting):
        return Path(_hub().hf_hub_download(repository, name, revision=revision, tqdm_class=Bar))


def cached(repository: str, name: str) -> Path | None:
    """Look a file up in the hub's cache, without using the network."""
    found = _hub().try_to_load_from_cache(repository, name)
    return Path(found) if isinstance(found, str) else None


def cache_folder() -> Path:
    return Path(_hub().constants.HF_HUB_CACHE)


def bytes_to_download(repository: str, names: Sequence[str], setting: str) -> int:
    total = 0
    for name in names:
        if not cached(repository, name):
            with _explained(repository, name, setting):
                total += _hub().hf_hub_download(repository, name, dry_run=True).file_size
    return total


def _hub() -> Any:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import huggingface_hub.constants

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    return huggingface_hub


@contextmanager
def _explained(repository: str, name: str, setting: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
            raise explain(error) from None
        # The client wraps a refusal in an error about its cache.
        response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        status = getattr(response, "status_code", None)
        cause = (
            f"the model hub answered HTTP {status}" if status else "the model hub is out of reach"
        )
        raise (NotServedError if status in _REFUSALS else EchoNotesError)(
            f"Could not download {name} of {repository}: {cause}. Check the model's name and the "
            f"network and try again, or set {setting} to a local path."
        ) from None
