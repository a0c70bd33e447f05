"""Desktop notifications for commands that a hotkey calls, which have no terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from echo_notes.core.errors import EchoNotesError, explain


@contextmanager
def notifying_failure(lead: str = "") -> Iterator[None]:
    try:
        yield
    except (EchoNotesError, OSError) as error:
        tell_the_desktop(f"{lead}{explain(error)}")
        raise


def tell_the_desktop(text: str) -> None:
    from echo_notes.core.settings.loading import load_settings
    from echo_notes.core.system import notify

    is_wanted = True
    with suppress(EchoNotesError):  # broken settings may be the very thing to tell
        is_wanted = load_settings().live.notify
    if is_wanted and not sys.stderr.isatty():
        notify(text)
