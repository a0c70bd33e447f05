"""Downloads from a loopback hub: progress, resuming, mirrors, and what is kept afterwards."""

import random

import pytest
from huggingface_hub import constants

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.progress import Progress, listening
from echo_notes.models import hub, store
from echo_notes.models.conversion import converted
from tests.support.hub import Hub, only_hub, put_in_hubs_cache
from tests.support.loopback import Response, error

CONTENT = random.Random(0).randbytes(1000)
FILES = {"config.json": b"{}", "weights.bin": CONTENT}


@pytest.fixture
def server(tmp_path, monkeypatch):
    with only_hub(tmp_path, monkeypatch) as server:
        server.files = {f"maker/model/{name}": content for name, content in FILES.items()}
        yield server


def download():
    return hub.download("maker/model", "weights.bin").read_bytes()


def interrupt(server):
    """Leave 400 bytes of a download behind."""
    server.most_bytes = 400
    server.fault = lambda request: request.headers["Range"] and error(503, "Down")
    with pytest.raises(EchoNotesError, match="HTTP 503"):
        download()
    server.most_bytes, server.fault = None, lambda request: None
    server.requests.clear()


def halve(source, target):
    (target / "half").write_bytes((source / "weights.bin").read_bytes()[:500])


def test_a_download_shows_progress_and_is_made_once(server):
    server.files["maker/model/weights.bin"] = large = bytes(11_000_000)
    seen = []
    with listening(seen.append):
        assert download() == large
    assert seen[-1] == Progress("Downloading maker/model (11 MB)", len(large), len(large))
    server.requests.clear()
    assert download() == large and not server.requests


def test_a_connection_that_keeps_breaking_is_taken_up_where_it_broke(server):
    server.most_bytes = 200
    assert download() == CONTENT
    assert server.ranges == [None, *(f"bytes={start}-" for start in (200, 400, 600, 800))]


def test_the_next_try_asks_only_for_the_rest(server):
    interrupt(server)
    assert download() == CONTENT and server.ranges == ["bytes=400-"]


def test_a_mirror_without_ranges_sends_it_all_again(server):
    interrupt(server)
    server.takes_ranges = False
    assert download() == CONTENT


def test_a_file_that_changed_meanwhile_starts_over(server):
    interrupt(server)
    server.files["maker/model/weights.bin"] = CONTENT[::-1]
    assert download() == CONTENT[::-1] and server.ranges == [None]
    assert [entry.size for entry in store.entries()] == [len(CONTENT)]


@pytest.mark.parametrize(
    "reply", [Response(CONTENT[::-1]), Response(b"<p>Sign in", 200, {"Content-Type": "text/html"})]
)
def test_other_bytes_than_the_files_are_not_kept(server, reply):
    server.fault = lambda request: request.path.startswith("/stored") and reply
    with pytest.raises(EchoNotesError, match="sent something else"):
        download()
    server.fault = lambda request: None
    assert download() == CONTENT


@pytest.mark.parametrize("status", [403, 404, 503])
def test_a_refusal_names_the_hub_and_the_mirror_setting(server, status):
    server.fault = lambda request: error(status, "No")
    with pytest.raises(EchoNotesError, match=f"{server.url[7:]} answered HTTP {status}.*mirror"):
        download()
    assert not store.entries()


def test_the_users_token_goes_to_their_hub_and_to_no_other_host(server, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    download()
    assert not any(request.headers["Authorization"] for request in server.requests)
    monkeypatch.delenv("ECHO_NOTES_MODELS__MIRROR")
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    with Hub() as storage:
        storage.files, server.storage = server.files, storage.url
        hub.download("maker/model", "config.json")
    assert server.requests[-1].headers["Authorization"] == "Bearer hf_secret"
    assert [request.headers["Authorization"] for request in storage.requests] == [None]


def test_a_token_that_the_user_withholds_is_not_sent(server, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    download()
    assert {request.headers["Authorization"] for request in server.requests} == {None}


def test_weights_that_were_downloaded_to_convert_are_not_kept(server, tmp_path):
    folder = converted("maker/model", list(FILES), halve, "model")
    assert [(entry.folder, entry.size) for entry in store.entries()] == [(folder, 500)]
    assert not (tmp_path / "hub").exists()


def test_a_conversion_without_memory_keeps_its_download(server):
    def exhaust(source, target):
        raise MemoryError

    with pytest.raises(MemoryError):
        converted("maker/model", list(FILES), exhaust, "model")
    server.requests.clear()
    assert (converted("maker/model", list(FILES), halve, "model") / "half").exists()
    assert not server.requests


def test_weights_in_the_users_hub_cache_are_used_and_stay(server, tmp_path):
    theirs = put_in_hubs_cache(tmp_path, "maker/model", FILES)
    assert (converted("maker/model", list(FILES), halve, "model") / "half").exists()
    assert not server.requests and (theirs / "weights.bin").read_bytes() == CONTENT
