"""When the engine exits by itself, and what keeps it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from echo_notes.core.locks import is_held, lock
from echo_notes.core.settings.loading import save_setting
from echo_notes.engine.client import EngineClient
from echo_notes.engine.control import (
    ALIVE_LOCK,
    CONTROL_LOCK,
    running_engine,
    start_engine,
    stop_engine,
)
from echo_notes.engine.deployments import switch_schedule
from echo_notes.engine.idleness import has_work, once_idle
from echo_notes.engine.presence import keeping_engine, note_use, was_used
from tests.support.command import wait_for


def looks_until_idle(monkeypatch, before_look, is_needed=lambda: False):
    """How many looks it takes, when `before_look(number)` stands for what happens between them."""
    looks = []
    with monkeypatch.context() as patched:
        patched.setattr(
            "echo_notes.engine.idleness.sleep", lambda _: looks.append(before_look(len(looks) + 1))
        )
        with once_idle(1, is_needed), ThreadPoolExecutor(1) as command:
            assert command.submit(is_held, lock(CONTROL_LOCK)).result()
    return len(looks)


def test_a_use_just_before_the_last_look_starts_the_idle_time_again(monkeypatch):
    assert looks_until_idle(monkeypatch, lambda _: None) == 6
    assert looks_until_idle(monkeypatch, lambda look: look == 6 and note_use()) == 12


def test_it_does_not_exit_while_a_command_is_being_given_the_engine(monkeypatch):
    control = lock(CONTROL_LOCK)
    with ThreadPoolExecutor(1) as command:
        steps = {6: control.acquire, 7: control.release}
        looks = looks_until_idle(monkeypatch, lambda n: command.submit(steps.get(n, int)).result())
    assert looks == 12


def test_whoever_keeps_the_engine_does_so_until_they_end(monkeypatch, home):
    with ExitStack() as kept:
        kept.enter_context(keeping_engine())
        assert looks_until_idle(monkeypatch, lambda look: look == 20 and kept.close()) == 26
    (home / "engine" / "users" / "of-a-killed-process").touch()
    assert was_used() and not was_used()


def test_schedules_open_runs_and_open_pages_keep_the_engine_and_then_it_exits():
    save_setting("engine.idle_s", "1")
    try:
        with keeping_engine():
            client = EngineClient(state := start_engine())
            assert not has_work(client)
            switch_schedule("report", True)
            assert has_work(client)
            switch_schedule("report", False)
            run_id = client.create_run(state.deployments["index"], "index", {}, "PENDING")
            assert has_work(client)
            client.end_run(run_id, "CANCELLED", "")
            address = f"ws://127.0.0.1:{state.port}/echo-notes/open-page"
            assert "/echo-notes/open-page" in httpx.get(f"{state.url}/v2/", trust_env=False).text
            with pytest.raises(InvalidStatus):
                connect(address, origin="http://127.0.0.1:1", proxy=None)
            page = connect(address, origin=state.url, proxy=None)
        with page:
            with pytest.raises(TimeoutError):
                page.recv(timeout=2)  # which an exit would end sooner, with another error
            assert running_engine()
        wait_for(lambda: not is_held(lock(ALIVE_LOCK)))
        assert not running_engine() and not stop_engine()
    finally:
        stop_engine()
