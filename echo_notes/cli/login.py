"""What runs at login: the web app, with no terminal and no browser. Its output goes to a log."""

import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from threading import Thread

from echo_notes.automation.autostart import environment_at_login, vault_at_login
from echo_notes.cli.terminal import notifying_failure, open_vault
from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.home import home_folder
from echo_notes.engine.control import start_engine
from echo_notes.web.server import serve


def main(home: str) -> int:
    os.environ["ECHO_NOTES_HOME"] = home
    if not Path(home).is_dir() or not (vault := vault_at_login()):
        return 0  # the entry has outlived its home folder
    os.environ.update(environment_at_login())
    log = (home_folder() / "autostart.log").open("w", buffering=1, encoding="utf-8")
    starting = Thread(target=_start_engine, daemon=True)
    with log, redirect_stdout(log), redirect_stderr(log):
        try:
            with notifying_failure():
                serve(open_vault(vault), 0, lambda _: starting.start())
        except (EchoNotesError, OSError) as error:
            print(f"Error: {explain(error)}")
            return 1
    return 0


def _start_engine() -> None:
    """For the schedules, which only the engine knows."""
    try:
        start_engine()
    except (EchoNotesError, OSError) as error:
        print(f"Error: {explain(error)}")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
