"""Where keyring, the model libraries and providers behave otherwise than one would expect."""

import json
import re
from pathlib import Path

import keyring
import pytest
from keyring.backends import null
from keyring.errors import KeyringLocked

import echo_notes
from echo_notes.core.errors import EchoNotesError, TooMuchError, UsageError
from echo_notes.core.settings import ChatSettings, Settings
from echo_notes.models.keys import known_keys, save_key
from echo_notes.models.providers.endpoint import Endpoint, open_endpoint
from echo_notes.models.providers.replies import HttpReply
from echo_notes.speech.whisper.convert import SOURCE_FILES, convert
from tests.support.speech import speak, write_audio
from tests.support.stages import transcribed
from tests.support.systems import symlink


def failing_keyring(monkeypatch, error):
    prompts = []

    def get_password(*entry):
        prompts.append(entry)
        raise error

    monkeypatch.setattr(keyring, "get_password", get_password)
    return prompts


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5 matches those wrongly. An atomic group around the repeat is safe."""
    files = list(Path(echo_notes.__file__).parent.rglob("*.py"))
    assert files and not [f.name for f in files if re.search(r"[^\\]\)[*+?]\+", f.read_text())]


def test_a_keyring_that_is_switched_off_saves_nothing_and_says_so(monkeypatch):
    monkeypatch.setattr("keyring.core._keyring_backend", null.Keyring())
    with pytest.raises(EchoNotesError, match=r"no working keyring.*ECHO_NOTES_CHAT__API_KEY"):
        save_key("chat", "kimi", "sk-1")


@pytest.mark.parametrize(
    ("error", "cause"), [(KeyringLocked(), "is locked"), (OSError("D-Bus"), "no chat key")]
)
def test_a_failing_keyring_stops_only_what_needs_a_key(monkeypatch, error, cause):
    failing_keyring(monkeypatch, error)
    assert open_endpoint("chat", ChatSettings(provider="ollama")).key is None
    with pytest.raises(EchoNotesError, match=cause):
        open_endpoint("chat", ChatSettings(provider="kimi"))


def test_listing_keys_asks_once_to_unlock(monkeypatch):
    prompts = failing_keyring(monkeypatch, KeyringLocked())
    with pytest.raises(EchoNotesError, match="is locked"):
        known_keys(Settings())
    assert len(prompts) == 1


@pytest.mark.parametrize(
    ("provider", "status", "said"),
    [
        ("siliconflow", 400, "length of prompt_tokens (9) must be less than max_seq_len (8)."),
        ("zhipu", 400, "Prompt exceeds max length"),
        ("kimi", 400, "Invalid request: Your request exceeded model token limit: 8"),
        ("minimax", 400, "invalid params, context window exceeds limit"),
        ("openai-official", 429, "Request too large for m on tokens per min (TPM): Limit 8"),
    ],
)
def test_each_vendors_word_for_too_much_divides_the_work(provider, status, said):
    body = json.dumps({"error": {"message": said}}).encode()
    with pytest.raises(TooMuchError):
        HttpReply(Endpoint("analysis", provider, "m", ""), status, {}, body).require_success()


def test_a_language_that_only_newer_whispers_have_is_a_wrong_call(vault):
    write_audio(vault.path("a.wav"), speak("Please send the report."))
    with pytest.raises(UsageError, match="no language 'yue'"):
        transcribed(vault, "a.wav", model="tiny", language="yue", workers=1)


def test_a_fine_tuned_whisper_needs_no_alignment_heads(vault, tmp_path, whisper_weights):
    (source := tmp_path / "tuned").mkdir(), (target := tmp_path / "converted").mkdir()
    for name in SOURCE_FILES:
        symlink(source / name, whisper_weights / name)
    file = source / "generation_config.json"
    generation = json.loads(file.read_text()) | {"suppress_tokens": None}
    del generation["alignment_heads"]
    file.unlink()
    file.write_text(json.dumps(generation))
    convert(source, target)
    write_audio(vault.path("a.wav"), speak("Please send the report."))
    [turn] = transcribed(vault, "a.wav", model=str(target), workers=1).file.read().utterances
    assert turn.text == "Please send the report." and turn.words[0].end_s < turn.words[-1].start_s
