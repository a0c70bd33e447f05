"""Finding, downloading and converting a model, against a loopback hub where it must fail."""

import hashlib
import shutil
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from huggingface_hub import constants

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.progress import Progress, listening
from echo_notes.models import conversion, hub
from echo_notes.speech.whisper.convert import SOURCE_FILES
from echo_notes.speech.whisper.files import whisper_folder
from echo_notes.speech.whisper.model import Whisper

CONTENT = bytes(11_000_000)
ETAG = hashlib.sha256(CONTENT).hexdigest()


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(self.server.status)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", ETAG)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(CONTENT[: self.server.sends])

    def log_message(self, *_):
        pass


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(conversion, "model_cache", lambda: tmp_path / "models")
    return tmp_path / "models"


@pytest.fixture
def server(tmp_path, monkeypatch, cache):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.status, server.sends = 200, len(CONTENT)
    Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # the client waits between its tries
    yield server
    server.shutdown()
    server.server_close()


def test_a_download_shows_progress(server):
    seen = []
    with listening(seen.append):
        assert hub.download("maker/model", "weights.bin").read_bytes() == CONTENT
    assert seen[-1] == Progress("Downloading maker/model (11 MB)", len(CONTENT), len(CONTENT))


@pytest.mark.parametrize("status", [403, 404, 503])
def test_a_refused_download_names_the_status_and_leaves_no_model(server, cache, status):
    server.status = status
    with pytest.raises(EchoNotesError, match=f"openai/whisper-base.*HTTP {status}.*try again"):
        whisper_folder("base")
    assert not any(path.is_dir() for path in cache.iterdir())


def test_a_download_that_breaks_off_fails_and_the_next_one_is_whole(server):
    server.sends = 1000
    with pytest.raises(EchoNotesError, match="Could not download"):
        hub.download("maker/model", "weights.bin")
    server.sends = len(CONTENT)
    assert hub.download("maker/model", "weights.bin").read_bytes() == CONTENT


def test_a_file_that_was_fetched_once_needs_no_hub(server):
    first = hub.download("maker/model", "weights.bin")
    server.status = 403
    assert hub.download("maker/model", "weights.bin") == first


def test_a_repository_that_holds_no_whisper_is_named(server):
    with pytest.raises(EchoNotesError, match=r"maker/model.*damaged, or of a kind"):
        whisper_folder("maker/model")


def test_an_unknown_model_lists_the_known_ones():
    with pytest.raises(UsageError, match="tiny, base, small"):
        whisper_folder("smal")


def test_a_folder_of_published_weights_is_converted_once(tmp_path, cache):
    source = [hub.download("openai/whisper-tiny", name) for name in SOURCE_FILES][-1].parent
    converted = whisper_folder(str(source))
    made_at = (converted / "model.bin").stat().st_mtime_ns
    assert converted.parent == cache
    assert (whisper_folder(str(source)) / "model.bin").stat().st_mtime_ns == made_at
    Whisper(str(source), 1).require_language("zh")


@pytest.mark.parametrize("name", ["model.bin", "tokenizer.json"])
def test_a_damaged_model_folder_is_named(tmp_path, name):
    folder = shutil.copytree(whisper_folder("tiny"), tmp_path / "model")
    (folder / name).write_bytes((folder / name).read_bytes()[:100_000])
    with pytest.raises(EchoNotesError, match=f"{folder}.*damaged"):
        Whisper(str(folder), 1)
