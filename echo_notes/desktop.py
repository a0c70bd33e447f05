"""Reaches a user who pressed a hotkey and sees no terminal."""

import html
import shutil
import subprocess
from contextlib import suppress

_TITLE = "Echo Notes"
_APPLESCRIPT = f'on run argv\ndisplay notification (item 1 of argv) with title "{_TITLE}"\nend run'


def notify(text: str) -> None:
    """Show a desktop notification if this machine can, without waiting for it."""
    if shutil.which("notify-send"):
        command = ["notify-send", "--", _TITLE, html.escape(text, quote=False)]
    elif shutil.which("osascript"):
        command = ["osascript", "-e", _APPLESCRIPT, "--", text]
    else:
        return
    with suppress(OSError):
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
