"""Runs the `echo-notes` command as a user would."""

import asyncio
import io
import json
import os
import subprocess
import sys
import time
from contextlib import chdir, contextmanager
from unittest.mock import patch

import pytest

from echo_notes.cli import main
from tests.support.fork_server import PROGRAM

LIMIT_S = 240


class Command:
    def __init__(self, folder):
        self._folder = folder
        self._started = []

    def start(self, *arguments, env=None):
        """The installed program, in a process of its own."""
        process = subprocess.Popen(
            [PROGRAM, *map(str, arguments)],
            cwd=self._folder,
            env=os.environ | (env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        self._started.append(process)
        return process

    def run(self, *arguments, status=0, env=None, input=""):
        """Run to the end, and check the exit status.

        It runs in this process, unless `env` has a variable that a process reads only at its start.
        """
        if all(name.startswith("ECHO_NOTES_") for name in env or ()):
            returned, stdout, stderr = self._run_here(arguments, env or {}, input)
        else:
            process = self.start(*arguments, env=env)
            stdout, stderr = process.communicate(input, timeout=LIMIT_S)
            returned = process.returncode
        assert "Traceback" not in stderr, stderr
        assert returned == status, stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def end_started(self):
        for process in self._started:
            process.kill()
            process.wait()

    def _run_here(self, arguments, env, input):
        stdin, stdout, stderr = (
            io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="\n", write_through=True)
            for text in (input, "", "")
        )
        argv = ["echo-notes", *map(str, arguments)]
        with (
            chdir(self._folder),
            running_loop(None),
            patch.dict(os.environ, env),
            patch.multiple(sys, argv=argv, stdin=stdin, stdout=stdout, stderr=stderr),
            pytest.raises(SystemExit) as ended,
        ):
            main()
        return ended.value.code or 0, *(own.buffer.getvalue().decode() for own in (stdout, stderr))


def wait_for(condition, limit_s=LIMIT_S):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + limit_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "What the test waited for never happened."
        time.sleep(0.1)
    return value


@contextmanager
def running_loop(loop):
    """Playwright marks its event loop as this thread's, which would stop `asyncio.run`."""
    former = asyncio._get_running_loop()
    asyncio._set_running_loop(loop)
    try:
        yield
    finally:
        asyncio._set_running_loop(former)
