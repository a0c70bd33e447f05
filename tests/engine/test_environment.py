"""What the engine, and so each scheduled run, keeps of the command that started it."""

from echo_notes.core.settings.loading import load_settings
from echo_notes.engine import control
from echo_notes.models.store import CACHE_VARIABLE


def test_it_keeps_the_model_cache_and_no_override_of_a_setting(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(CACHE_VARIABLE, "models")
    monkeypatch.setenv("ECHO_NOTES_TRANSCRIPTION__LANGUAGE", "zh")
    monkeypatch.setattr(control, "start_detached", lambda _, __, environment, *___: environment)
    environment = control._spawn(load_settings())
    assert environment[CACHE_VARIABLE] == str(tmp_path / "models")
    assert "ECHO_NOTES_TRANSCRIPTION__LANGUAGE" not in environment
