"""Seeded rounds: plans the faults, and plays each story in a new vault. See docs/benchmarks.md."""

import shutil
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from random import Random

from echo_notes.core.home import home_folder
from echo_notes.core.settings import NoteSettings
from echo_notes.vault.folder import Vault
from tests.support.faults import stories
from tests.support.faults.providers import Providers
from tests.support.faults.saboteur import FULL_DISK, VICTIMS, WITH_ENGINE, Fault
from tests.support.faults.trial import Trial

FLOW_STAGES = ("transcription", "analysis", "extraction")
VAULT_STAGES = (*FLOW_STAGES, "review", "rebuild", "indexing")
STAGES = (*VAULT_STAGES, "capture")
# These two have no undisturbed run in which their steps could be counted.
_STEPS = {"indexing": 18, "capture": 80}
_RECOVERY_STEPS = 14
_REDONE_STEPS = 3


class Rounds(ExitStack):
    """It uses the home folder in `ECHO_NOTES_HOME`, and makes its vaults in `folder`."""

    def __init__(self, folder, disk, engine_share=0.0):
        """`engine_share` of the kills take the engine too, if the harness has started it."""
        super().__init__()
        self._folder, self._disk, self._engine_share = folder, disk, engine_share
        self._providers, self._engines = self.enter_context(Providers()), []
        self._expected, self.steps = {}, dict(_STEPS)

    def play_vault(self, seed, kills, fills):
        """`kills` and `fills` name a stage for each fault."""
        if not self._expected:
            stories.furnish(self._vault("furnished"))
            with self._trial("undisturbed", [], seed, "furnished") as trial:
                stories.from_recording_to_memory(trial, self._expected)
            assert not trial.problems, trial.problems
            self.steps |= trial.saboteur.steps
        plan = self._plan(Random(f"vault {seed}"), kills, fills)
        with self._trial(f"vault {seed}", plan, seed, "furnished") as trial:
            stories.from_recording_to_memory(trial, self._expected)
            stories.index(trial)
        return trial

    def play_capture(self, seed, kills, fills):
        random = Random(f"capture {seed}")
        plan = self._plan(random, ["capture"] * kills, ["capture"] * fills)
        plan[0].after_steps = int(random.random() * self.steps["capture"])
        for fault in plan[1:]:
            fault.after_steps = random.randrange(_RECOVERY_STEPS)
        with self._trial(f"capture {seed}", plan, seed) as trial:
            stories.capture(trial)
        return trial

    def _plan(self, random, kills, fills):
        plan = []
        for stage in STAGES:
            kinds = [self._victim(random) for _ in range(kills.count(stage))]
            kinds += [FULL_DISK] * fills.count(stage)
            random.shuffle(kinds)
            steps = self.steps.get(stage, 0) + _REDONE_STEPS * (len(kinds) - 1)
            moments = sorted(int(random.random() * steps) for _ in kinds)
            for kind, (before, moment) in zip(kinds, pairwise([-1, *moments]), strict=True):
                delay_s = random.choice([0, 10 ** random.uniform(-4, -1.5)])
                plan.append(Fault(stage, max(0, moment - before - 1), kind, delay_s))
        return plan

    def _victim(self, random):
        return WITH_ENGINE if random.random() < self._engine_share else random.choice(VICTIMS)

    def _vault(self, name):
        (self._folder / name / ".obsidian").mkdir(parents=True, exist_ok=True)
        return Vault((self._folder / name).resolve(), NoteSettings(language="en"))

    @contextmanager
    def _trial(self, name, plan, seed, copy_of=None):
        if copy_of:
            shutil.copytree(self._folder / copy_of, self._folder / name)
        for kept in "checkpoints", "live":
            shutil.rmtree(home_folder(kept))
        trial = Trial(self._vault(name), self._providers, self._disk, plan, seed)
        trial.saboteur.engines = self._engines
        with trial.saboteur:
            try:
                yield trial
            except AssertionError as error:
                trial.problems.append(str(error))
