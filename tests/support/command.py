"""Runs the installed `echo-notes` command as a user would."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

PROGRAM = str(Path(sys.executable).with_name("echo-notes"))
LIMIT_S = 90


class Command:
    def __init__(self, folder):
        self._folder = folder
        self._started = []

    def start(self, *arguments, env=None):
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
        """Run to the end, and check the exit status."""
        process = self.start(*arguments, env=env)
        stdout, stderr = process.communicate(input, timeout=LIMIT_S)
        assert "Traceback" not in stderr, stderr
        assert process.returncode == status, stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def end_started(self):
        for process in self._started:
            process.kill()
            process.wait()


def wait_for(condition, limit_s=LIMIT_S):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + limit_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "What the test waited for never happened."
        time.sleep(0.1)
    return value
