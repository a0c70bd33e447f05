"""The provider `local`, with a real model that is too small to write good minutes."""

import os
import shutil
from types import SimpleNamespace

import psutil
import pytest

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.progress import listening
from echo_notes.core.settings import AnalysisSettings, PrivacySettings
from echo_notes.core.strings import split_sentences
from echo_notes.minutes.digest.stored import read_digests
from echo_notes.models.conversion import GGUF_FILE, converted
from echo_notes.models.gate import Gate
from echo_notes.models.llm import local, model_files
from echo_notes.models.llm.client import ChatModel
from echo_notes.models.llm.convert import convert
from echo_notes.models.llm.lending import borrow, loan_name, seconds_unasked
from echo_notes.models.llm.messages import Message
from tests.support.command import wait_for
from tests.support.embedded import lent_model
from tests.support.engine import runs_of, tasks_of
from tests.support.hub import only_hub
from tests.support.loopback import error
from tests.support.notes import saved_transcript, vtt, write
from tests.support.stages import OPEN_GATE, analysed
from tests.support.systems import posix_only, symlink

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = "config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"
TALK = (
    "Ana: We decided to move the launch to September.",
    "Ben: I will fix the login bug by Friday.",
)


@pytest.fixture(scope="session")
def tiny():
    return converted(TINY, FILES, convert, "language model", "gguf") / GGUF_FILE


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """llama.cpp's threads spin while they wait for one whose core another test has taken."""
    monkeypatch.setattr("echo_notes.models.llm.local.core_count", lambda: 1)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with only_hub(tmp_path, monkeypatch) as server:
        yield server


def notices_of(work):
    notices = []
    with listening(lambda progress: progress.done is None and notices.append(progress.text)):
        return work(), notices


def test_it_is_the_default_of_the_minutes():
    assert (AnalysisSettings().provider, AnalysisSettings().model) == ("local", "auto")


def test_a_converted_model_still_knows_what_it_knew(tiny):
    model = ChatModel("analysis", AnalysisSettings(model=str(tiny)), OPEN_GATE, "", lambda: False)
    with model.interview("Answer briefly.", "") as interview:
        assert "Paris" in interview.phrase("What is the capital of France?", "")
        assert len(interview.lines("List twenty animals.", 2, or_none=False)) <= 2


def test_process_reads_a_private_recording_in_named_tasks(cli, vault, tiny):
    write(vault, "Diary.md", "#echo-notes-private\n![[call.vtt]]")
    write(vault, "call.vtt", vtt(*TALK))
    env = {"ECHO_NOTES_ANALYSIS__PROVIDER": "local", "ECHO_NOTES_ANALYSIS__MODEL": str(tiny)}
    env["ECHO_NOTES_PRIVACY__CONFIRM_UPLOADS"] = "true"
    [outcome] = cli.json("process", "Diary.md", env=env)
    assert outcome["analyses"] == {"work-minutes": "written"}
    page = vault.path(outcome["transcript"]).read_text()
    assert "[echo_notes_analysis_model:: model.gguf]" in page and str(tiny.parent) not in page
    [run] = runs_of(vault)
    names = {"read stretch 00:00-00:18", "synthesise"}
    wait_for(lambda: names <= {task["name"] for task in tasks_of(run["id"])})


def test_unpunctuated_captions_without_speakers_are_read(vault, tiny):
    said = "so we decided to move the launch to september and i will fix the login bug by friday"
    file = saved_transcript(vault, f": {said}")
    gate = Gate(PrivacySettings(confirm_uploads=True), background=True)
    assert analysed(file, gate=gate, provider="local", model=str(tiny)) == "written"
    [reading] = read_digests(file)["analysis"].readings
    assert {"topics", "decisions", "actions"} <= reading.drafts.keys()


def test_the_preferred_model_is_fetched_once_and_its_size_is_said_first(hub, monkeypatch):
    monkeypatch.setattr("echo_notes.models.hub._ANNOUNCED_BYTES", 1)
    hub.files = {model_files.PREFERRED: b"GGUF"}
    file, notices = notices_of(lambda: model_files.model_file("auto"))
    assert (file.name, file.path.read_bytes()) == ("Qwen3-4B-Q4_K_M.gguf", b"GGUF")
    assert notices == ["Downloading the language model Qwen/Qwen3-4B-GGUF, once: 0.0 GB."]
    asked = len(hub.requests)
    assert model_files.model_file("auto") == file and len(hub.requests) == asked


def test_only_an_unnamed_model_is_swapped_where_the_hub_refuses(hub):
    with pytest.raises(EchoNotesError, match=r"Qwen3-4B-GGUF.* answered HTTP 403"):
        model_files.model_file(model_files.PREFERRED)
    assert not any("SmolLM3" in request.path for request in hub.requests)
    with pytest.raises(EchoNotesError, match=r"SmolLM3-3B.* answered HTTP 403"):
        model_files.model_file("auto")


def refused(vault, cause, **settings):
    file = saved_transcript(vault, *TALK)
    with pytest.raises(EchoNotesError, match=f"{cause}.*analysis.provider builtin"):
        analysed(file, provider="local", **settings)
    assert len(file.read().utterances) == 2


def test_without_a_network_the_message_names_builtin(vault, hub):
    hub.__exit__(None, None, None)
    refused(vault, "Qwen3-4B-GGUF. The model hub .* is out of reach.*models.mirror")


def test_a_download_that_the_disk_cannot_hold_is_not_started(vault, hub, monkeypatch):
    hub.files = {model_files.PREFERRED: b"GGUF"}
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1))
    refused(vault, "GB of disk")
    assert {request.method for request in hub.requests} == {"HEAD"}


@posix_only("sparse files unless asked")
def test_a_model_that_memory_cannot_hold_is_not_loaded(vault, tmp_path):
    with (huge := tmp_path / "huge.gguf").open("wb") as file:
        file.truncate(2 * (psutil.virtual_memory().total + psutil.swap_memory().total))
    refused(vault, "GB of memory", model=str(huge))


def test_a_damaged_model_is_named(vault, tiny, tmp_path):
    (cut := tmp_path / "cut.gguf").write_bytes(tiny.read_bytes()[:3_000_000])
    refused(vault, "cut.gguf could not be loaded", model=str(cut))


def test_an_idle_model_is_unloaded_and_loaded_again_if_memory_allows(tiny, home, monkeypatch):
    monkeypatch.setattr(local, "IDLE_S", 1)
    symlink(link := home / "idle.gguf", tiny)
    settings = AnalysisSettings(model=str(link))
    model = ChatModel("analysis", settings, OPEN_GATE, "", lambda: False)
    name, asked = loan_name(link, settings.row.context_tokens), [Message("user", "Say hello.")]
    wait_for(lambda: local._is_unloaded(borrow(name)) and seconds_unasked(name) > 1)
    with monkeypatch.context() as short_of_memory:
        short_of_memory.setattr(local, "_WORKING_BYTES", 10**15)
        with pytest.raises(EchoNotesError, match="GB of memory"):
            model.converse("Answer.", asked)
    assert model.converse("Answer.", asked, most_tokens=4).text


def test_a_lent_model_is_used_until_its_lender_ends(tiny, home):
    symlink(link := home / "small.gguf", tiny)
    with lent_model(link, lambda *_: "Lent.") as lender:
        settings = AnalysisSettings(model=str(link))
        model = ChatModel("analysis", settings, OPEN_GATE, "", lambda: False)
        asked = [Message("user", "Tell a long story.")]
        assert model.converse("Answer.", asked).text == "Lent."
        lender.fault = lambda request: lender.owner.release() or error(503, "Ended")
        reply = model.converse("Answer.", asked, most_sentences=1)
    assert len(lender.requests) == 2 and len(split_sentences(reply.text)) == 1
    loan = borrow(loan_name(link, settings.row.context_tokens))
    assert loan.pid == os.getpid() and lender.url not in loan.address
