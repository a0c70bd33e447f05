"""What commands share: common options, data on stdout, and everything else on stderr."""

import glob
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.progress import Pace, Progress, answering, listening

if TYPE_CHECKING:
    from rich.progress import Progress as Bars
    from rich.progress import TaskID

    from echo_notes.vault.folder import Vault

VaultOption = Annotated[
    Path | None,
    typer.Option(
        "--vault", help="The vault. Default: the one around the path, else the configured one."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Words = Annotated[list[str] | None, typer.Argument(metavar="TEXT", show_default=False)]
Purpose = Annotated[str, typer.Argument(help="Such as transcription or analysis.")]

_Listing = Callable[[Path | None, bool], None]
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def use_utf8_streams() -> None:
    """Pipes and files carry UTF-8 on every system. A terminal shows `?` for what it lacks."""
    for stream in sys.stdin, sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper) and stream.encoding.lower() != "utf-8":
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")


def typed_arguments() -> list[str]:
    """Expand `~/` and `*.m4a` on Windows, whose shells do not. Typer would also expand `%NAME%`."""
    if os.name != "nt":
        return sys.argv[1:]
    words = (os.path.expanduser(w) if w[:2] in ("~/", "~\\") else w for w in sys.argv[1:])  # noqa: PTH111
    return [own for word in words for own in ("*" in word and sorted(glob.glob(word))) or [word]]  # noqa: PTH207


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


def defer_to_subcommand(context: typer.Context) -> bool:
    """Pass the options typed so far to the subcommand. Returns whether there is one."""
    if name := context.invoked_subcommand:
        context.default_map = {name: {key: v for key, v in context.params.items() if v}}
    return bool(name)


def default_of(group: typer.Typer) -> Callable[[_Listing], _Listing]:
    """Mark the command that a group runs when it is given none."""

    def register(command: _Listing) -> _Listing:
        @group.callback(invoke_without_command=True)
        def run(ctx: typer.Context, vault: VaultOption = None, as_json: JsonOption = False) -> None:
            if not defer_to_subcommand(ctx):
                command(vault, as_json)

        return command

    return register


def show(as_json: bool, data: object, text: str) -> None:
    if as_json or text:
        _display.close()
        print(json.dumps(data, ensure_ascii=False, indent=2) if as_json else _printable(text))


def show_piece(text: str) -> None:
    """Print the next piece of a text that is still being written."""
    _display.close()
    print(_printable(text.replace("\t", "    ").replace("\r", "")), end="", flush=True)


def show_notice(text: str) -> None:
    print(_printable(text), file=sys.stderr)


def table(rows: Sequence[Mapping[str, object]], *columns: str) -> str:
    """Lay rows out in columns under a header. Without rows, the text is empty."""
    from rich.cells import cell_len, set_cell_size

    lines = [[name.upper() for name in columns]] if rows else []
    lines += [[_cell(row.get(name)) for name in columns] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(set_cell_size, line, widths)).rstrip() for line in lines)


def open_vault(given: Path | None) -> "Vault":
    """Open the vault for a command that names no file, looking from the current folder."""
    from echo_notes.core.settings.loading import load_settings
    from echo_notes.vault.folder import find_vault

    return find_vault(given, [Path()], load_settings())


@contextmanager
def reporting_to_terminal() -> Iterator[None]:
    """Show the library's progress, and put its questions to the user."""
    try:
        with listening(_display.update), answering(_confirm):
            yield
    finally:
        _display.close()


def _confirm(question: str) -> bool:
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    _display.close()
    return typer.confirm(_printable(question), err=True)


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:g}" if isinstance(value, float) else str(value or "-")


def _printable(text: str) -> str:
    """Replace control characters, so that a file's name cannot drive the terminal."""
    return _CONTROL.sub("\ufffd", text)


class _Display:
    """Shows progress: bars on a terminal, and elsewhere a line for each tenth of the work."""

    def __init__(self) -> None:
        self._bars: Bars | None = None
        self._rows: dict[str, TaskID] = {}
        self._tenths: dict[str, int] = {}
        self._pace = Pace()

    def update(self, progress: Progress) -> None:
        text, done, total, _ = progress
        minutes = self._pace.minutes_left(progress)
        left = f"about {minutes} min left" if minutes else ""
        if done is None:
            show_notice(progress.message)
        elif sys.stderr.isatty():
            self._update_bar(_printable(text), done, total, left)
        else:
            tenths = min(10, int(10 * done / total)) if total else 0
            if tenths != self._tenths.get(text) and total != 1:
                share = f"{tenths * 10}%, {left}" if left else f"{tenths * 10}%"
                show_notice(f"{text}: {share}" if total else f"{text}...")
            self._tenths[text] = tenths

    def close(self) -> None:
        if self._bars:
            self._bars.stop()
        self._bars, self._rows = None, {}

    def _update_bar(self, text: str, done: float, total: float | None, left: str) -> None:
        from rich import progress
        from rich.console import Console

        if not self._bars:
            self._bars = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TimeElapsedColumn(),
                progress.TextColumn("{task.fields[left]}"),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
                refresh_per_second=4,
            )
            self._bars.start()
        if text not in self._rows:
            self._rows[text] = self._bars.add_task(text, total=total, left=left)
        self._bars.update(self._rows[text], completed=done, total=total, left=left)
        if total is not None and done >= total:
            self._bars.remove_task(self._rows.pop(text))


_display = _Display()
