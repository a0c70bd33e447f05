"""`models`, against a loopback hub and with caches of its own."""

import json
import shutil

import pytest
from filelock import FileLock

from echo_notes.audio import segmentation
from echo_notes.core.settings.loading import save_setting
from echo_notes.models import hub, store
from echo_notes.setup.model_bundle import MANIFEST
from tests.support.command import Command
from tests.support.hub import only_hub, put_in_hubs_cache
from tests.support.proxy import dead_address

CHAT, SEGMENTER = "maker/chat", segmentation.REPOSITORY


@pytest.fixture
def server(tmp_path, monkeypatch):
    save_setting("analysis.provider", "local")
    save_setting("analysis.model", f"{CHAT}/small.gguf")
    with only_hub(tmp_path, monkeypatch) as server:
        server.files = {f"{CHAT}/small.gguf": b"GGUF", f"{SEGMENTER}/{segmentation.FILE}": b"graph"}
        yield server


@pytest.fixture
def command(tmp_path, server):
    return Command(tmp_path)


def states(command):
    return {model["name"]: model["state"] for model in command.json("models")}


def test_the_list_follows_the_settings_and_asks_no_hub(command, server, home):
    (home / "settings.toml").write_text("")
    lines = command.run("models").stdout.splitlines()
    assert lines[1].split() == [
        "nvidia/parakeet-tdt-0.6b-v3",
        "speech",
        "missing",
        "-",
        "2.5",
        "GB",
    ]
    assert all(model["download_bytes"] for model in command.json("models"))
    save_setting("transcription.language", "zh")
    save_setting("analysis.provider", "builtin")
    uses = {model["name"]: model["use"] for model in command.json("models")}
    assert uses["openai/whisper-small"] == "speech" and "language-model" not in uses.values()
    assert not any("parakeet" in name for name in uses) and not server.requests


def test_one_refused_model_does_not_stop_the_others(command):
    assert "whisper-tiny. The model hub" in command.run("models", "download", status=1).stderr
    assert [name for name, state in states(command).items() if state == "ready"] == [
        SEGMENTER,
        CHAT,
    ]


def test_a_hub_that_is_out_of_reach_is_named_once(command):
    with dead_address() as address:
        env = {"ECHO_NOTES_MODELS__MIRROR": f"http://{address}"}
        failed = command.run("models", "download", status=1, env=env)
    assert failed.stderr.count(f"{address} is out of reach") == 1


def test_a_model_is_downloaded_and_removed_by_a_part_of_its_name(command):
    command.run("models", "download", "chat")
    assert (states(command)[CHAT], states(command)[SEGMENTER]) == ("ready", "missing")
    for unclear in "MiniLM", "nothing", "":
        assert "Choose from" in command.run("models", "remove", unclear, status=2).stderr
    command.run("models", "remove", status=2)
    with FileLock(f"{store.cached_model(CHAT, store.PUBLISHED)}.lock"):
        assert "being prepared" in command.run("models", "remove", "chat", status=1).stderr
    assert [model["disk_bytes"] for model in command.json("models", "remove", "chat")] == [4]
    assert not store.entries()


def test_only_what_is_ours_is_removed(command, tmp_path):
    theirs = put_in_hubs_cache(tmp_path, CHAT, {"small.gguf": b"GGUF"})
    command.run("models", "download", "segmentation")
    for name in "maker--old-int8-v1", "maker--cut-gguf-v1.download", "Holiday":
        (tmp_path / "models" / name).mkdir()
    assert states(command).items() >= {CHAT: "in-hub-cache", "maker/cut": "partial"}.items()
    assert "is not deleted" in command.run("models", "remove", "chat", status=2).stderr
    removed = command.json("models", "remove", "--unused")
    assert [model["name"] for model in removed] == ["maker/cut", "maker/old"]
    assert (theirs / "small.gguf").exists() and (tmp_path / "models/Holiday").exists()
    assert states(command)[SEGMENTER] == "ready"


def test_a_model_that_a_setting_names_by_its_path_in_the_cache_is_in_use(command):
    command.run("models", "download", "chat")
    save_setting("analysis.model", str(file := hub.find(CHAT, "small.gguf")))
    assert command.json("models", "remove", "--unused") == [] and file.exists()
    assert states(command)[str(file)] == "ready"
    command.run("models", "remove", "small.gguf")
    assert not store.entries()


@pytest.fixture
def bundle(command, server, tmp_path):
    """Of a model from each cache. Both caches are then gone."""
    put_in_hubs_cache(tmp_path, SEGMENTER, {segmentation.FILE: b"their graph"})
    command.run("models", "download", "chat")
    exported = command.run("models", "export", "stick")
    assert "whisper-tiny is left out, since it is not downloaded" in exported.stderr
    for cache in "models", "hub":
        shutil.rmtree(tmp_path / cache)
    server.requests.clear()
    return tmp_path / "stick"


def test_models_of_both_caches_are_carried(command, server, bundle):
    for _ in "first", "again":
        assert command.json("models", "import", bundle) == [SEGMENTER, CHAT]
    assert hub.download(SEGMENTER, segmentation.FILE).read_bytes() == b"their graph"
    assert hub.download(CHAT, "small.gguf").read_bytes() == b"GGUF" and not server.requests


def test_a_damaged_copy_is_named_and_not_taken_in(command, bundle):
    next(bundle.glob("*/small.gguf")).write_bytes(b"GGUG")
    assert (
        "small.gguf is missing or damaged"
        in command.run("models", "import", bundle, status=1).stderr
    )
    assert [entry.name for entry in store.entries()] == [SEGMENTER]
    assert "holds no" in command.run("models", "import", bundle / "other", status=2).stderr


@pytest.mark.parametrize(
    ("name", "file"),
    [("../a--b-int8-v1", "x"), ("a--b-int8-v1", "../x"), ("a--b-int8-v1", "C:\\x")],
)
def test_a_bundle_cannot_write_outside_the_cache(command, tmp_path, name, file):
    (tmp_path / MANIFEST).write_text(json.dumps({"folders": [{"name": name, "files": {file: ""}}]}))
    assert "file is damaged" in command.run("models", "import", tmp_path, status=1).stderr
    assert not (tmp_path / "models").exists()
