"""The time left in a stage, as the terminal and the web app get it."""

from types import SimpleNamespace

import pytest

from echo_notes.cli.terminal import reporting_to_terminal
from echo_notes.core import progress
from echo_notes.core.progress import Pace, Progress, report
from echo_notes.web.jobs import Job


@pytest.fixture
def at(monkeypatch):
    def set_clock(second):
        monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: second))

    return set_clock


def test_work_from_checkpoints_does_not_count_towards_the_pace(at):
    pace, left = Pace(), []
    for second, done in (
        (0, 0),
        (0.2, 10),
        (2, 10),
        (60, 11),
        (120, 12),
        (130, 0),
        (190, 10),
        (250, 20),
    ):
        at(second)
        left.append(pace.minutes_left(Progress("Reading", done, 20)))
    assert left == [None, None, None, 9, 8, None, 1, None]


def test_the_terminal_and_a_job_of_the_web_app_show_it(at, capsys):
    job = Job("analyze", "call", list)
    with reporting_to_terminal():
        for done in 0, 1:
            at(90 * done)
            report("Reading a call", done, 5)
            job.hear(Progress("Reading a call", done, 5))
    assert "Reading a call: 20%, about 6 min left\n" in capsys.readouterr().err
    assert job.minutes_left == 6
