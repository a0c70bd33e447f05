"""Several machines: a home folder each, with a vault and a shared folder in common."""

import json
import shutil
import socket
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Lock
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

import echo_notes
from echo_notes.api import submit
from echo_notes.automation.worker import Worker, require_runnable
from echo_notes.core.checkpoints import checkpoint_root
from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.home import home_folder
from echo_notes.core.locks import lock
from echo_notes.core.settings import TranscriptionSettings
from echo_notes.core.settings.loading import load_settings
from echo_notes.core.stored import write_stored
from echo_notes.engine.client import EngineClient, UnreachableError
from echo_notes.engine.configuration import host_in, join, leave, use_postgres
from echo_notes.engine.control import running_engine, start_engine, stop_engine
from echo_notes.engine.database import stop_database
from echo_notes.engine.liveness import MOST_INTERRUPTIONS, owning, workers_runs
from echo_notes.engine.pool import Pool
from echo_notes.engine.sharing import announcement_path, host_lock, pool_engine
from echo_notes.engine.slots import limited_by, provider_slot
from echo_notes.engine.state import RELEASE, EngineState, results_folder, state_path
from echo_notes.engine.submission import REDACTS, carried_settings, redaction_mark
from echo_notes.vault.folder import IDENTITY, Vault, registered_vault
from tests.support.command import LIMIT_S, Command, wait_for
from tests.support.engine import await_state
from tests.support.in_process import InProcessSupervisor
from tests.support.loopback import KEY
from tests.support.meeting import SIX_CHUNKS, six_sentences
from tests.support.notes import files_holding, snapshot, vtt, write
from tests.support.speech import speak, write_audio
from tests.support.speech_server import SpeechServer
from tests.support.systems import linux_only, symlink
from tests.support.tunnel import tunnel

KEY_VARIABLE = "ECHO_NOTES_TRANSCRIPTION__API_KEY"


@pytest.fixture
def command(tmp_path, home):
    own = Command(tmp_path)
    yield own
    own.end_started()
    stop_engine()


@pytest.fixture
def move_to(monkeypatch, tmp_path):
    """Go on as another machine."""
    return lambda name: monkeypatch.setenv("ECHO_NOTES_HOME", str(tmp_path / name))


def engine_state(**changes):
    return EngineState(port=1, password="echo:far", pid=1, release=RELEASE).model_copy(
        update=changes
    )


def announce(shared, **changes):
    write_stored(announcement_path(shared), engine_state(**changes))


@linux_only("PostgreSQL")
def test_workers_on_postgresql_do_each_recording_once_though_one_dies(command, vault, tmp_path):
    shared = tmp_path / "shared"
    engine = command.json("engine", "start", "--postgres", "--shared", shared)
    assert engine["database"] == "postgres"
    assert not (home_folder("engine") / "prefect.db").exists()
    six_sentences(vault)
    write_audio(vault.path("memo.flac"), speak("The budget is ready."))
    write(vault, "notes.vtt", vtt("Ana: We decided to leave."))
    with SpeechServer() as speech, tunnel(engine["port"]) as near_port:
        keyless = speech.environment(**SIX_CHUNKS) | {KEY_VARIABLE: ""}
        queued = command.json("process", vault.root, "--submit", env=keyless)
        assert command.json("process", vault.root, "--submit", env=keyless) == queued
        mount = vault.root.rename(tmp_path / "mounted elsewhere")

        def worker(name, key):
            env = {"ECHO_NOTES_HOME": str(tmp_path / name), KEY_VARIABLE: key}
            env["ECHO_NOTES_ENGINE__TUNNEL_PORT"] = str(near_port)
            options = "--shared", shared, "--vault", mount, "--until-empty", "--json"
            return command.start("engine", "worker", *options, env=env)

        done, refusal = (without_key := worker("first", "")).communicate(timeout=LIMIT_S)
        assert json.loads(done)["source"] == "notes.vtt" and without_key.returncode == 1
        assert "no transcription key" in refusal and "stay queued" in refusal
        refusal = worker("first", "sk-revoked").communicate(timeout=LIMIT_S)[1]
        assert "refused this worker's key" in refusal and speech.requests.pop().status == 401
        assert not speech.requests and command.json("engine", "queue")["waiting"] == 2

        speech.fault = lambda request: request.number == 3 and speech.stall()
        doomed = worker("first", KEY)
        wait_for(lambda: len(speech.requests) == 3)
        survivor = worker("second", KEY)
        pool = Pool(start_engine())
        wait_for(lambda: pool.client.run(queued[1]["run_id"])["state_type"] == "RUNNING")
        assert len(speech.requests) == 3  # the provider's only slot is taken
        doomed.kill()
        done, said = survivor.communicate(timeout=LIMIT_S)
        assert survivor.returncode == 0, said

    assert [json.loads(line)["source"] for line in done.splitlines()] == ["memo.flac", "call.flac"]
    assert list(Counter(speech.finished()).values()) == [1] * 7
    text = "".join(path.read_text() for path in mount.glob("*/*.transcript.md"))
    assert text.count("\nstatus: done") == 3 and all(name in text for name in speech.finished())
    runs = command.json("tasks")
    assert [(run["state"], run["flow"]) for run in runs] == [("completed", "process")] * 3
    for folder in home_folder(), shared, tmp_path / "first", tmp_path / "second":
        assert not files_holding(folder, "quokka") and not files_holding(folder, KEY)

    write(Vault(mount, vault.notes), "late.vtt", vtt("Ana: Hello."))
    [late] = submit(mount / "late.vtt")
    stop_database()
    with pytest.raises(UnreachableError, match="cannot reach its database"):
        pool.counts()
    stop_engine()
    assert EngineClient(start_engine()).run(late.run_id)["state_type"] == "SCHEDULED"


def test_a_run_that_ends_every_worker_is_given_up_and_a_waiting_one_can_be_cancelled(cli, vault):
    for name in "a", "b":
        write(vault, f"{name}.vtt", vtt("Ana: Hello."))
    fatal, unwanted = (outcome.run_id for outcome in submit(vault.root))
    client = EngineClient(start_engine())
    client.call("PATCH", f"/flow_runs/{fatal}/labels", {"interruptions": MOST_INTERRUPTIONS - 2})
    for verdict in "SCHEDULED", "CRASHED":
        with owning(workers_runs(), fatal):
            assert client.propose(fatal, "PENDING", "") and not client.propose(fatal, "PENDING", "")
        await_state(fatal, verdict)
    assert cli.json("tasks", "cancel", unwanted)["state"] == "cancelled"
    assert client.call("GET", "/collections/views/aggregate-worker-metadata") == {}

    vault.path("a.vtt").unlink()
    assert "No such file" in cli.run("tasks", "retry", fatal, status=1).stderr
    assert not list(results_folder().glob("*"))


def test_an_idle_worker_ends_the_process_that_holds_its_models(cli, vault, monkeypatch):
    write(vault, "a.vtt", vtt("Ana: Hello."))
    submit(vault.root)
    monkeypatch.setattr("echo_notes.automation.worker.IDLE_S", 0)
    interrupted = SimpleNamespace(
        monotonic=time.monotonic, sleep=Mock(side_effect=InterruptedError)
    )
    monkeypatch.setattr("echo_notes.automation.worker.time", interrupted)
    monkeypatch.setattr("echo_notes.automation.worker.Supervisor", InProcessSupervisor)
    closing = partial(InProcessSupervisor.close, None)
    monkeypatch.setattr(InProcessSupervisor, "close", close := Mock(wraps=closing))
    with Worker(vault.root) as worker:
        work = worker.work(until_empty=False)
        assert not next(work).error and not close.called
        with pytest.raises(InterruptedError):
            list(work)
        assert close.call_count == 1


def test_a_shared_vault_keeps_its_id_when_moved_and_a_copy_gets_its_own(vault, tmp_path):
    before = vault.id
    vault.share()
    copy = Vault(shutil.copytree(vault.root, tmp_path / "copy"), vault.notes)
    assert vault.id == before != copy.id
    with pytest.raises(UsageError, match="is a copy of"):
        copy.share()
    moved = Vault(vault.root.rename(tmp_path / "moved"), vault.notes)
    moved.register()
    assert registered_vault(before, load_settings()).root == moved.root


@pytest.mark.parametrize(
    ("content", "cause"), [('{"version": 2, "id": "a"}', "newer"), ('{"id": "../a"}', "damaged")]
)
def test_an_identity_that_cannot_be_read_is_not_overwritten(vault, content, cause):
    file = write(vault, IDENTITY, content)
    with pytest.raises(EchoNotesError, match=cause):
        vault.share()
    assert file.read_text() == content


def test_a_worker_refuses_a_run_whose_vault_or_redaction_it_lacks(vault, move_to):
    vault.share()
    echo_notes.config("privacy.redact", "true")
    echo_notes.config("privacy.redact_terms", "Quokka Ltd")
    settings = load_settings()
    run = {
        "parameters": {
            "vault": vault.id,
            "source": "a.vtt",
            "settings": carried_settings(settings),
        },
        "labels": {"flow": "process", REDACTS: redaction_mark(settings)},
    }
    assert "Quokka" not in json.dumps(run)
    move_to("worker")
    with pytest.raises(UsageError, match="does not have the vault"):
        require_runnable(run, None)
    vault.register()
    with pytest.raises(UsageError, match="redact_terms differ"):
        require_runnable(run, None)
    echo_notes.config("privacy.redact_terms", "Quokka Ltd")
    require_runnable(run, None)
    vault.path(IDENTITY).unlink()
    with pytest.raises(UsageError, match="does not have the vault"):
        require_runnable(run, None)


def test_a_run_carries_its_providers_but_not_this_machines_model_or_looser_privacy(move_to):
    echo_notes.config("transcription.model", "")
    echo_notes.config("notes.output_folder", "Heard")
    carried = carried_settings(load_settings())
    move_to("worker")
    own = {"analysis.provider": "deepseek", "transcription.preset": "best", "privacy.redact": "yes"}
    for name, value in own.items():
        echo_notes.config(name, value)
    there = load_settings(carried)
    assert (there.analysis.provider, there.notes.output_folder) == ("builtin", "Heard")
    assert there.transcription.model == "parakeet+large-v3-turbo" and there.privacy.redact


def test_a_guest_refuses_an_engine_that_is_absent_unreachable_or_of_another_release(tmp_path):
    shared = tmp_path / "shared"
    with pytest.raises(UsageError, match="No engine shares"):
        join(shared)
    announce(shared, release="99.0")
    before = snapshot(shared)
    with pytest.raises(EchoNotesError, match=r"is Echo Notes 99\.0"):
        join(shared)
    assert snapshot(shared) == before
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        announce(shared, port=closed.getsockname()[1])
        join(shared)
        with pytest.raises(UnreachableError, match="No engine holds its lock"):
            pool_engine()
        with host_lock(shared), pytest.raises(UnreachableError, match="check the tunnel"):
            Pool(pool_engine()).counts()
    with host_lock(shared), pytest.raises(UsageError, match="Another engine is running"):
        host_in(shared)
    announce(shared, release="99.0")
    with pytest.raises(EchoNotesError, match="Install the same version"):
        pool_engine()


def test_the_engine_starts_on_no_newer_data_and_no_unreachable_database():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"postgresql://me@127.0.0.1:{closed.getsockname()[1]}/runs"
        echo_notes.config("engine.database", address)
        with pytest.raises(EchoNotesError, match="cannot be reached"):
            start_engine()
    with pytest.raises(UsageError, match="no password"):
        echo_notes.config("engine.database", address.replace("me@", "me:secret@"))
    write_stored(state_path(), engine_state(release="99.0"))
    before = snapshot(home_folder("engine"))
    with pytest.raises(EchoNotesError, match=r"data is from Echo Notes 99\.0"):
        start_engine()
    assert not running_engine() and snapshot(home_folder("engine")) == before


def test_checkpoints_voices_and_the_vaults_locks_move_to_the_shared_folder_and_back(home, tmp_path):
    (home_folder("voices") / "prints.json").write_text("{}")
    host_in(shared := tmp_path / "shared")
    assert checkpoint_root().parent == shared and not (home / "voices").exists()
    assert lock("writer").lock_file.startswith(str(shared))
    assert lock("microphone").lock_file.startswith(str(home))
    unmounted = shared.rename(tmp_path / "unmounted")
    with pytest.raises(EchoNotesError, match="is not there"):
        checkpoint_root()
    unmounted.rename(shared)
    assert leave() and (home / "voices" / "prints.json").exists()
    announce(shared)
    with pytest.raises(UsageError, match="voice prints or checkpoints of its own"):
        join(shared)


def test_the_link_by_which_an_earlier_release_shared_a_folder_becomes_a_record(home, tmp_path):
    ((shared := tmp_path / "共享") / "pool").mkdir(parents=True)
    symlink((home / "shared"), shared)
    assert checkpoint_root().parent == shared and not (home / "shared").is_symlink()
    assert checkpoint_root().parent == shared
    (home / "shared.json").write_text('{"version": 2}')
    with pytest.raises(EchoNotesError, match="from a newer Echo Notes"):
        checkpoint_root()


def test_windows_is_told_to_use_another_database_than_the_private_postgres(monkeypatch):
    monkeypatch.setattr("echo_notes.engine.database.sys", SimpleNamespace(platform="win32"))
    with pytest.raises(UsageError, match="needs Linux or macOS"):
        use_postgres()
    assert load_settings().engine.database == "sqlite"


def test_no_more_requests_are_under_way_than_a_providers_limit():
    provider, counting = TranscriptionSettings(provider="siliconflow", workers=2), Lock()
    under_way, seen = set(), []

    def request(number):
        with limited_by(provider), provider_slot(), provider_slot():
            with counting:
                under_way.add(number)
                seen.append(len(under_way))
            wait_for(lambda: 2 in seen)
            time.sleep(0.02)
            under_way.remove(number)

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(request, range(12)))
    assert max(seen) == 2
