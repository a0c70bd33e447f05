"""Skips what a test needs and this system lacks. On Linux, nothing is skipped."""

import os
import shutil
import sys

import pytest

IS_WINDOWS = sys.platform == "win32"
windows_only = pytest.mark.skipif(not IS_WINDOWS, reason="It is about Windows.")


def posix_only(needs):
    return pytest.mark.skipif(IS_WINDOWS, reason=f"Windows has no {needs}.")


def linux_only(needs):
    return pytest.mark.skipif(sys.platform != "linux", reason=f"It needs Linux's {needs}.")


def require_program(name):
    if sys.platform != "linux" and not shutil.which(name):
        pytest.skip(f"It needs {name}.")


def symlink(link, target):
    """Windows lets only some users make one, and Wine makes none."""
    try:
        link.symlink_to(target, target_is_directory=os.path.isdir(target))  # noqa: PTH112
    except OSError:
        if not IS_WINDOWS:
            raise
    if not link.is_symlink():
        pytest.skip("It needs symbolic links.")
