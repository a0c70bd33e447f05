"""`report` as the command and the Python API use it. It starts no engine."""

from datetime import date
from pathlib import Path

from echo_notes.core.errors import UsageError, explained
from echo_notes.core.settings.loading import load_settings
from echo_notes.notes.report.week import find_days
from echo_notes.notes.report.writing import Report, write_report
from echo_notes.vault.folder import AnyPath, find_vault


@explained()
def report(
    week: str = "this",
    vault: AnyPath | None = None,
    folder: AnyPath | None = None,
    period: str | None = None,
    since: str | None = None,
    until: str | None = None,
    project: str | None = None,
) -> Report:
    """Write a week's review in Markdown and HTML: this, last, 2026-W10, or that of a day.

    For other days, give a `period` such as 2026-03 or 2026-Q1, or `since` and `until`. `project`
    keeps to one project. `folder` is inside the vault, and relative to its root.
    """
    settings = load_settings()
    opened = find_vault(vault, [Path()], settings)
    inside = opened.relative(opened.root / Path(folder).expanduser()) if folder else None
    if folder and not inside:
        raise UsageError(f"{folder}: Outside the vault {opened.root}. Give a folder inside it.")
    if sum(map(bool, [week != "this", period, since or until])) > 1:
        raise UsageError("Give a week, a period or two dates, and only one of these.")
    days = find_days(period, since, until, date.today()) if period or since or until else week
    return write_report(opened, settings, days, inside, project)
