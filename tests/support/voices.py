"""The speaker model, and conversations for it."""

import os

import pytest

from echo_notes.core.settings import SpeakerSettings
from echo_notes.speech.speakers.encoder import SpeakerModelError, load_voice_encoder
from tests.support.speech import join, speak, write_audio

# Read before any test, since each starts without the environment's settings.
_MODEL = SpeakerSettings(model=os.environ.get("ECHO_NOTES_SPEAKERS__MODEL", "")).model

PLANNING = [
    ("linda", "We decided to move the launch to September, because the tests are late."),
    ("john", "That is fine with me. I will send the new plan to the whole team by Friday."),
    ("linda", "Thank you. Marketing will start the new campaign on Monday morning."),
    ("john", "The weather in the mountains should be better next week."),
]
REVIEW = [
    ("john", "Our customers like the new design, but they want a lower price."),
    ("linda", "Please send the final report to the whole team before the end of the month."),
]


def speaker_settings(**settings):
    """Skips the test where the model is not to be had."""
    try:
        load_voice_encoder(_MODEL)
    except SpeakerModelError as problem:
        pytest.skip(f"No speaker model; name one in ECHO_NOTES_SPEAKERS__MODEL. {problem}")
    return SpeakerSettings(model=_MODEL, **settings)


def conversation(vault, path, turns, pause_s=0.5):
    sounds = (speak(text, voice) for voice, text in turns)
    write_audio(vault.path(path), join(*sounds, pause_s=pause_s))
    vault.clear_listing()
    return path
