"""Starting at login: each system's entry, and the app that it starts."""

import plistlib
import re
import sys
from pathlib import Path
from threading import Event

import pytest

from echo_notes.automation.autostart import autostart, disable_autostart, enable_autostart
from echo_notes.automation.login_entries import DesktopEntry, LaunchAgent
from echo_notes.cli import login
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.settings.loading import load_settings, save_setting
from echo_notes.models.store import CACHE_VARIABLE, model_cache
from tests.support.command import LIMIT_S, Command


@pytest.fixture(autouse=True)
def own_entries(tmp_path, monkeypatch):
    """The developer's own login is never changed."""
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.setattr("platformdirs.user_config_path", lambda name: tmp_path / name)
    monkeypatch.setattr("echo_notes.automation.autostart.login_entry", DesktopEntry)


def desktop_command(text):
    """The arguments, read as the Desktop Entry Specification says."""
    value = re.search(r"(?m)^Exec=(.*)$", text)[1]
    line = re.sub(r"\\(.)", lambda found: {"n": "\n", "\\": "\\"}[found[1]], value)
    quoted = re.findall(r'"((?:[^"`$\\]|\\["`$\\])*)"(?: |$)', line)
    return [re.sub(r"\\(.)", r"\1", own).replace("%%", "%") for own in quoted]


def agent_command(text):
    agent = plistlib.loads(text.encode())
    assert agent["RunAtLoad"]
    return agent["ProgramArguments"]


@pytest.mark.parametrize(
    ("kind", "command_of"), [(DesktopEntry, desktop_command), (LaunchAgent, agent_command)]
)
def test_an_entry_gives_back_its_command_whatever_the_paths(kind, command_of):
    command = [sys.executable, "-m", '/笔记 & <a>/100% "$HOME" `id`\\\nExec=x']
    (entry := kind("echo-notes-1")).write(command)
    assert command_of(entry.read()) == command
    entry.remove()
    assert entry.read() is None


def test_off_undoes_what_on_did_and_nothing_else(vault):
    def run(*words):
        return Command(vault.root).json("autostart", *words)

    assert not run()["enabled"]
    assert run("on") == run("on") == run("status") and run()["vault"] == str(vault.root)
    assert load_settings().automation.in_app
    assert not run("off")["enabled"] and not Path(run("off")["entry"]).exists()
    assert not load_settings().automation.in_app
    save_setting("automation.in_app", "true")
    run("on"), run("off")
    assert load_settings().automation.in_app


def test_an_entry_that_starts_another_program_is_left_alone(vault):
    (entry := Path(enable_autostart(vault).entry)).write_text("Exec=mine")
    assert not autostart().enabled and not disable_autostart().enabled
    with pytest.raises(EchoNotesError, match="starts another program"):
        enable_autostart(vault)
    assert entry.read_text() == "Exec=mine"


def test_login_serves_the_chosen_vault_and_starts_the_engine(vault, home, monkeypatch):
    served, started = [], Event()
    monkeypatch.setattr(login, "start_engine", started.set)
    monkeypatch.setattr(login, "serve", lambda own, _, announce: announce(served.append(own.root)))
    assert login.main(str(home)) == 0 and not served
    enable_autostart(vault)
    assert login.main(str(home)) == 0 and served == [vault.root] and started.wait(LIMIT_S)
    vault.root.rename(vault.root.with_name("unmounted"))
    assert login.main(str(home)) == 1
    assert str(vault.root) in (home / "autostart.log").read_text("utf-8")


def test_login_uses_the_model_cache_that_the_shell_had(vault, home, tmp_path, monkeypatch):
    caches = []
    monkeypatch.setattr(login, "serve", lambda *_: caches.append(model_cache()))
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path / "disk"))
    enable_autostart(vault)
    monkeypatch.delenv(CACHE_VARIABLE)
    assert login.main(str(home)) == 0 and caches == [tmp_path / "disk"]
