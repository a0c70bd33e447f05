"""Starts the web app, with its watcher and the engine's schedules, when the user logs in."""

import sys
from pathlib import Path

from pydantic import BaseModel

from echo_notes.automation.login_entries import LoginEntry, login_entry
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.home import home_folder
from echo_notes.core.settings.loading import load_settings, save_setting
from echo_notes.core.stored import Stored, read_stored, write_stored
from echo_notes.core.strings import fingerprint
from echo_notes.models.store import cache_environment
from echo_notes.vault.folder import Vault, as_text

LOGIN_MODULE = "echo_notes.cli.login"


class _Record(Stored):
    vault: str
    began_watching: bool = False
    """Whether it switched `automation.in_app` on, and so has to switch that off again."""
    environment: dict[str, str] = {}
    """Where the models are, since a shell's variables are not set at login."""


class Autostart(BaseModel):
    enabled: bool
    vault: str | None
    entry: str
    """The file or registry value that does it."""


def autostart() -> Autostart:
    record = _record() if _is_ours(entry := _entry()) else None
    return Autostart(enabled=bool(record), vault=record and record.vault, entry=entry.place)


def enable_autostart(vault: Vault) -> Autostart:
    if (entry := _entry()).read() is not None and not _is_ours(entry):
        raise EchoNotesError(f"{entry.place} starts another program. Rename it, and try again.")
    former, is_watching = _record(), load_settings().automation.in_app
    began_watching = not is_watching or bool(former and former.began_watching)
    entry.write([sys.executable, "-P", "-X", "utf8", "-m", LOGIN_MODULE, str(home_folder())])
    record = _Record(
        vault=str(vault.root), began_watching=began_watching, environment=cache_environment()
    )
    write_stored(_file(), record)
    if not is_watching:
        save_setting("automation.in_app", "true")
    return autostart()


def disable_autostart() -> Autostart:
    if _is_ours(entry := _entry()):
        entry.remove()
    if (record := _record()) and record.began_watching:
        save_setting("automation.in_app", None)
    _file().unlink(missing_ok=True)
    return autostart()


def vault_at_login() -> Path | None:
    return Path(record.vault) if (record := _record()) else None


def environment_at_login() -> dict[str, str]:
    return record.environment if (record := _record()) else {}


def _entry() -> LoginEntry:
    """Named after the home folder, so that each home has its own."""
    return login_entry(f"echo-notes-{fingerprint(as_text(str(home_folder())))[:8]}")


def _is_ours(entry: LoginEntry) -> bool:
    return LOGIN_MODULE in (entry.read() or "")


def _file() -> Path:
    return home_folder() / "autostart.json"


def _record() -> _Record | None:
    return read_stored(_file(), _Record, "Remove it, and try again.")
