"""Downloads from the model hub, with progress and a plain error."""

import logging
import os
from io import StringIO
from pathlib import Path
from typing import Any

from tqdm import tqdm

from echo_notes.errors import EchoNotesError, explain
from echo_notes.progress import report


def download(repository: str, name: str) -> Path:
    """The file's path in the hub's cache, fetched first if need be."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)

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

    try:
        return Path(hf_hub_download(repository, name, tqdm_class=Bar))
    except Exception as error:
        if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
            raise explain(error) from None
        # The client wraps a refusal in an error about its cache.
        response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        status = getattr(response, "status_code", None)
        cause = (
            f"the model hub answered HTTP {status}" if status else "the model hub is out of reach"
        )
        raise EchoNotesError(
            f"Could not download {name} of {repository}: {cause}. Check the model's name and the "
            "network and try again, or set the model to a local path."
        ) from None
