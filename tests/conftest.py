"""Every test gets a home folder of its own. Those that use `cli` share one with a warm engine."""

import gc
import os
import shutil
import sys
from contextlib import nullcontext
from functools import partialmethod
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings

from echo_notes.core.files import retrying
from echo_notes.core.locks import is_held
from echo_notes.core.settings import NoteSettings
from echo_notes.core.system import end_tree
from echo_notes.recording.capture.session import Session
from echo_notes.vault.folder import Vault
from tests.support.command import Command
from tests.support.fork_server import forking
from tests.support.in_process import InProcessSupervisor, load_prefect
from tests.support.systems import IS_WINDOWS

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")
_ABOUT_MODELS = "ECHO_NOTES_MODEL_CACHE", "ECHO_NOTES_MODELS__MIRROR"
gc.set_threshold(50_000)  # a test process imports everything, and each collection walks all of it
if IS_WINDOWS:  # a test's file has the line endings that the test gives it
    Path.write_text = partialmethod(Path.write_text, newline="")


@pytest.fixture(autouse=True)
def home(request, tmp_path_factory, monkeypatch):
    uses_engine = "cli" in request.fixturenames
    folder = request.getfixturevalue("engine_home") if uses_engine else tmp_path_factory.mktemp("h")
    for name in os.environ:
        if name.startswith(("ECHO_NOTES_", "LC_", "LANG")) and name not in _ABOUT_MODELS:
            monkeypatch.delenv(name)
    monkeypatch.setenv("ECHO_NOTES_HOME", str(folder))
    monkeypatch.setenv("LANG", "C.UTF-8")
    # The developer's own keyring is never read or written.
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    # Nor are their microphone and desktop reached.
    monkeypatch.setenv("PULSE_SERVER", f"unix:{folder}/no-sound-server")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / "desktop"))
    (folder / "settings.toml").write_text(
        '[transcription]\nmodel = "tiny"\n[speakers]\nenabled = false\n'
        '[live]\nprovider = "local"\nmodel = "tiny"\nnotify = false\n'
        '[analysis]\nprovider = "builtin"\n[chat]\nprovider = "builtin"\n'
        # Prefect, once imported, keeps the shared engine's address.
        + ("[engine]\nidle_s = 0\n" if uses_engine else "")
    )
    for of_earlier_tests in "checkpoints", "index", "memory":
        shutil.rmtree(folder / of_earlier_tests, ignore_errors=True)
    return folder


@pytest.fixture(scope="session", autouse=True)
def fork_server():
    with forking() if sys.platform == "linux" else nullcontext():
        yield


@pytest.fixture(scope="session")
def engine_home(tmp_path_factory, fork_server):
    folder = tmp_path_factory.mktemp("engine-home")
    yield folder
    Command(folder).run("engine", "stop", env={"ECHO_NOTES_HOME": str(folder)})


@pytest.fixture
def vault(tmp_path):
    root = Path(tmp_path, "vault").resolve()
    (root / ".obsidian").mkdir(parents=True)
    return Vault(root, NoteSettings(language="en"))


@pytest.fixture
def cli(vault, home, monkeypatch):
    """The command, run inside `vault`, with the shared engine and flows in this process."""
    if "tasks.kinds" not in sys.modules:
        load_prefect()
    monkeypatch.setattr("echo_notes.engine.launch.Supervisor", InProcessSupervisor)
    monkeypatch.setattr("echo_notes.engine.spawn._spawn", lambda: None)
    command = Command(vault.root)
    yield command
    command.end_started()


@pytest.fixture
def no_recording_outlives_its_test(home):
    yield
    for session in Session.read_all():
        if is_held(session.owner):
            end_tree(session.status().pid)
    retrying(lambda: shutil.rmtree(home / "live"))


@pytest.fixture(scope="session")
def whisper_weights():
    """The folder of the smallest Whisper as it is published."""
    return _download_whisper_weights()


def _download_whisper_weights():
    from echo_notes.models import hub
    from echo_notes.speech.whisper.convert import SOURCE_FILES

    return [hub.download("openai/whisper-tiny", name) for name in SOURCE_FILES][-1].parent


def pytest_collection_finish(session):
    """Or the first test to need that model would download it too, convert it and delete it."""
    if any("whisper_weights" in item.fixturenames for item in session.items):
        with TemporaryDirectory() as home, patch.dict(os.environ, ECHO_NOTES_HOME=home):
            _download_whisper_weights()


def pytest_sessionfinish():
    if browser := sys.modules.get("tests.support.browser"):
        browser.close_browser()
