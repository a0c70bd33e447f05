"""One vault under faults: runs commands as a user would, and gathers what went wrong."""

import json
import re
import time
from random import Random

from echo_notes.core.home import home_folder
from tests.support.command import Command, wait_for
from tests.support.faults.editor import Editor
from tests.support.faults.saboteur import FULL_DISK, Saboteur

LIMIT_S = 1800
EDIT_CHANCE = 0.15
_FULL_FOR_S = 2
_NAMES_THE_CAUSE = re.compile("disk|File too large")


class Trial:
    def __init__(self, vault, providers, disk, plan, seed):
        self.vault, self.providers, self.problems = vault, providers, []
        self.editor = Editor(vault.root, Random(seed))
        kept = [vault.root, *map(home_folder, ["checkpoints", "index", "memory", "live"])]
        self.saboteur = Saboteur(kept, disk, self.editor, Random(seed), plan)
        self.environment = providers.environment | self.saboteur.environment
        self._has_faults, self._command = bool(plan), Command(vault.root)
        providers.begin_round(self.saboteur)

    def begin(self, stage, edit_chance=EDIT_CHANCE):
        self.saboteur.stage, self.saboteur.edit_chance = stage, edit_chance * self._has_faults

    def attempt(self, *arguments):
        """Run a command, and return without waiting for what it leaves running."""
        process = self._command.start(*arguments, "--json", env=self.environment)
        self.output, self.errors = process.communicate(timeout=LIMIT_S)
        if "Traceback" in self.errors:
            self.problems.append(f"{arguments} crashed: {self.errors}")
        return process.returncode

    def settle(self):
        """Wait for every process to end. Returns the fault that came meanwhile."""
        saboteur, faults = self.saboteur, []

        def is_full():
            return saboteur.struck and saboteur.struck.kind == FULL_DISK

        while wait_for(lambda: not saboteur.alive() or is_full(), LIMIT_S) and saboteur.alive():
            time.sleep(_FULL_FOR_S)  # a recording waits for room, and does not end without it
            faults.append(saboteur.relent())
        return saboteur.relent() or next(iter(faults), None)

    def persist(self, *arguments):
        """Run a command again and again, until no fault comes in its way. Returns its JSON."""
        while True:
            status = self.attempt(*arguments)
            if not (fault := self.settle()):
                assert status == 0, f"{arguments} failed without a fault: {self.errors}"
                return json.loads(self.output)
            self.providers.note_saved(home_folder("checkpoints"))
            if fault.kind == FULL_DISK and status and not _NAMES_THE_CAUSE.search(self.errors):
                self.problems.append(f"{arguments} did not name the full disk: {self.errors}")

    def check(self, stage, problems=()):
        """What must hold after every recovery, and the stage's own `problems`."""
        files = [*home_folder("checkpoints").rglob("*.json"), *home_folder("staged").iterdir()]
        left = [f"{path} is left over." for path in files]
        found = [*problems, *self.editor.losses(), *left]
        self.problems += [f"After {stage}: {problem}" for problem in found]
