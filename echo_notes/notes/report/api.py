"""`report` as the command and the Python API use it. It starts no engine."""

from pathlib import Path

from echo_notes.core.errors import UsageError, explained
from echo_notes.core.settings.loading import load_settings
from echo_notes.notes.report.writing import Report, write_report
from echo_notes.vault.folder import AnyPath, find_vault


@explained()
def report(
    week: str = "this", vault: AnyPath | None = None, folder: AnyPath | None = None
) -> Report:
    """Write a week's review in Markdown and HTML: this, last, 2026-W10, or that of a day.

    `folder` is inside the vault, and relative to its root.
    """
    settings = load_settings()
    opened = find_vault(vault, [Path()], settings)
    inside = opened.relative(opened.root / Path(folder).expanduser()) if folder else None
    if folder and not inside:
        raise UsageError(f"{folder}: Outside the vault {opened.root}. Give a folder inside it.")
    return write_report(opened, settings, week, inside)
