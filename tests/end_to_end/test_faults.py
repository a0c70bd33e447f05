"""A few rounds of the fault harness. `benchmarks/faults.py` plays many."""

import pytest

from tests.support.faults.disks import SizeLimit
from tests.support.faults.rounds import VAULT_STAGES, Rounds
from tests.support.faults.saboteur import FULL_DISK
from tests.support.systems import linux_only

pytestmark = linux_only("fork server and limits on a file's size")


@pytest.fixture
def rounds(cli, tmp_path):
    cli.run("engine", "start")
    with Rounds(tmp_path, SizeLimit()) as rounds:
        yield rounds


def stages(trial, is_kill):
    return [fault.stage for fault in trial.saboteur.landed if is_kill != (fault.kind == FULL_DISK)]


def test_a_kill_in_each_stage_and_a_full_disk_leave_the_vault_as_if_undisturbed(rounds):
    trial = rounds.play_vault(seed=1, kills=VAULT_STAGES, fills=["review"])
    assert trial.problems == []
    assert stages(trial, True) == list(VAULT_STAGES) and stages(trial, False) == ["review"]
    assert trial.editor.typed and trial.providers.saved_chunks


def test_a_killed_recording_keeps_its_audio_its_text_and_the_users_edits(rounds):
    trial = rounds.play_capture(seed=1, kills=1, fills=0)
    assert trial.problems == []
    assert stages(trial, True) == ["capture"]
