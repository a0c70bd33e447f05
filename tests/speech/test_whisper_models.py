"""Finding, downloading and converting a model, against a loopback hub where it must fail."""

import re
import shutil

import pytest

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.models import store
from echo_notes.speech.whisper.convert import SOURCE_FILES
from echo_notes.speech.whisper.files import whisper_folder
from echo_notes.speech.whisper.model import Whisper
from tests.support.hub import only_hub


def test_a_repository_that_holds_no_whisper_is_named_and_not_kept(tmp_path, monkeypatch):
    with only_hub(tmp_path, monkeypatch) as server:
        server.files = {f"maker/model/{name}": b"other" for name in SOURCE_FILES}
        with pytest.raises(EchoNotesError, match=r"maker/model.*damaged, or of a kind"):
            whisper_folder("maker/model")
    assert not store.entries()


def test_an_unknown_model_lists_the_known_ones():
    with pytest.raises(UsageError, match="tiny, base, small"):
        whisper_folder("smal")


def test_a_folder_of_published_weights_is_converted_once(tmp_path, monkeypatch, whisper_weights):
    source, cache = whisper_weights, tmp_path / "models"
    monkeypatch.setenv("ECHO_NOTES_MODEL_CACHE", str(cache))
    converted = whisper_folder(str(source))
    made_at = (converted / "model.bin").stat().st_mtime_ns
    assert converted.parent == cache
    assert (whisper_folder(str(source)) / "model.bin").stat().st_mtime_ns == made_at
    Whisper(str(source), 1).require_language("zh")


@pytest.mark.parametrize("name", ["model.bin", "tokenizer.json"])
def test_a_damaged_model_folder_is_named(tmp_path, name):
    folder = shutil.copytree(whisper_folder("tiny"), tmp_path / "model")
    (folder / name).write_bytes((folder / name).read_bytes()[:100_000])
    with pytest.raises(EchoNotesError, match=f"{re.escape(str(folder))}.*damaged"):
        Whisper(str(folder), 1)
