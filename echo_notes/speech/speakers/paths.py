"""Where a recording's voice prints and clips are kept. Light to import: every run looks here."""

from pathlib import Path

from echo_notes.core.home import home_folder
from echo_notes.core.strings import fingerprint


def voices_folder(recording_id: str) -> Path:
    return home_folder("voices") / fingerprint(recording_id)


def prints_file(recording_id: str) -> Path:
    return voices_folder(recording_id) / "prints.json"


def print_files() -> list[Path]:
    return sorted(home_folder("voices").glob("*/prints.json"))
