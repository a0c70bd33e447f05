"""The default recogniser, with the real Parakeet, and Whisper `base` for other languages."""

import re

import numpy as np
import pytest

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.settings.languages import PARAKEET_LANGUAGES
from echo_notes.speech.local import LocalRecogniser
from echo_notes.speech.model_choice import model_choice
from echo_notes.speech.parakeet.files import REPOSITORY, parakeet_folder
from echo_notes.speech.parakeet.model import Parakeet, load_parakeet
from echo_notes.speech.whisper.model import Whisper
from tests.support.speech import RATE, espeak, hiss, join, music, silence, speak, write_audio
from tests.support.stages import transcribed
from tests.support.systems import symlink

BUDGET = "Marketing will start the new campaign on Monday morning."
REPORT = "Please send the final report to the whole team before Friday."
WEATHER = "The weather in the mountains should be better next week."
CHINESE = "我们今天开会讨论这个问题。"


def turns(vault, *sounds, pause_s=0.5, **settings):
    path = write_audio(vault.path("a.wav"), join(*sounds, pause_s=pause_s)).name
    return transcribed(vault, path, model="parakeet+base", **settings).file.read().utterances


def text_of(found):
    return " ".join(turn.text for turn in found)


def forgetting(monkeypatch, sentence, times):
    """Have the model skip a sentence, as it does in long windows."""
    faithful, skipped = Parakeet.decode, []

    def decode(*arguments):
        words = faithful(*arguments)
        before, found, _ = "".join(word.text for word in words).partition(sentence.split()[1])
        if found and len(skipped) < times:
            start = max(0, len(before.split()) - 1)
            skipped.append(words[start])
            del words[start : start + len(sentence.split())]
        return words

    monkeypatch.setattr(Parakeet, "decode", decode)
    return skipped


def test_english_is_timed_and_needs_no_whisper(vault, monkeypatch):
    monkeypatch.setattr("echo_notes.speech.local.is_ready", lambda model: False)
    monkeypatch.setattr("echo_notes.speech.whisper.model.load_whisper", pytest.fail)
    first, second = turns(vault, hiss(3), speak(BUDGET), silence(30), speak(REPORT), pause_s=0)
    assert [(turn.text, turn.language) for turn in (first, second)] == [
        (BUDGET, "en"),
        (REPORT, "en"),
    ]
    assert first.start_s == pytest.approx(3, abs=0.3)
    assert second.start_s == pytest.approx(33 + len(speak(BUDGET)) / RATE, abs=0.3)


def test_a_far_side_that_is_much_quieter_is_heard(vault):
    found = turns(vault, speak(BUDGET), speak(REPORT) / 30, speak(WEATHER))
    assert text_of(found) == f"{BUDGET} {REPORT} {WEATHER}"


def test_a_skipped_sentence_is_heard_again(vault, monkeypatch):
    skipped = forgetting(monkeypatch, REPORT, times=1)
    found = turns(vault, speak(BUDGET), speak(REPORT), speak(WEATHER))
    assert skipped and text_of(found) == f"{BUDGET} {REPORT} {WEATHER}"


def test_what_cannot_be_made_out_is_marked_at_its_time(vault, monkeypatch):
    forgetting(monkeypatch, REPORT, times=99)
    monkeypatch.setattr("echo_notes.speech.gaps._MAX_REDOS", 0)
    found = turns(vault, speak(BUDGET), speak(REPORT), speak(WEATHER))
    assert text_of(found) == f"{BUDGET} [unclear] {WEATHER}"
    [mark] = (word for turn in found for word in turn.words if "unclear" in word.text)
    start_s = len(speak(BUDGET)) / RATE + 0.5
    assert mark[1:] == pytest.approx((start_s, start_s + len(speak(REPORT)) / RATE), abs=0.8)


@pytest.mark.parametrize("pause_s", [0.5, 0], ids=["between sentences", "without a pause"])
def test_chinese_goes_to_whisper(vault, pause_s):
    sounds = speak(BUDGET), espeak(CHINESE, "cmn-latn-pinyin"), speak(REPORT)
    found = turns(vault, *sounds, pause_s=pause_s)
    assert (found[0].text, found[-1].text) == (BUDGET, REPORT)
    # The small Whispers hear that the robot speaks no European language, but not which one.
    assert found[1].language not in PARAKEET_LANGUAGES and len(found[1].text) > 6


def test_without_whisper_a_mumble_is_marked_but_chinese_is_an_error(vault, monkeypatch):
    def offline(*_):
        raise EchoNotesError("Could not download it.")

    monkeypatch.setattr("echo_notes.speech.whisper.model.load_whisper", offline)
    monkeypatch.setattr("echo_notes.speech.local.is_ready", lambda model: False)
    assert BUDGET in text_of(turns(vault, speak(BUDGET), speak(REPORT)[2 * RATE :: -1].copy()))
    with pytest.raises(EchoNotesError, match=r"only Whisper knows\. Could not download"):
        turns(vault, espeak(CHINESE * 2, "cmn-latn-pinyin"))


@pytest.mark.parametrize("language", ["zh", "auto"])
def test_chinese_on_a_chinese_system_needs_no_parakeet(vault, monkeypatch, language):
    monkeypatch.setenv("LANG", "zh_CN.UTF-8")
    monkeypatch.setattr(Whisper, "language_odds", lambda *given: [{"zh": 1}] * len(given[-1]))
    monkeypatch.setattr("echo_notes.speech.local.load_parakeet", pytest.fail)
    [turn] = turns(vault, espeak(CHINESE, "cmn-latn-pinyin"), language=language)
    assert turn.language == "zh"


def test_its_other_languages_are_told_from_their_words(vault):
    german = "Guten Morgen. Wir treffen uns heute in der Schule und sprechen über das Wetter."
    found = turns(vault, speak(BUDGET), silence(20), espeak(german, "de"), pause_s=0)
    assert (found[0].language, found[-1].language) == ("en", "de")


def test_one_word_is_english_and_music_has_none(vault):
    assert [
        (u.text, u.language) for u in turns(vault, music(8), speak("Thank you."), music(8))
    ] == [("Thank you.", "en")]


def test_a_second_of_speech_that_parakeet_leaves_empty_goes_to_whisper(vault, monkeypatch):
    monkeypatch.setattr(Parakeet, "decode", lambda *_: [])
    assert "final report" in text_of(turns(vault, speak(REPORT)[: 2 * RATE]))


def test_crosstalk_is_no_evidence_of_another_language(vault, monkeypatch):
    monkeypatch.setattr(Parakeet, "decode", lambda *_: [])
    monkeypatch.setattr(LocalRecogniser, "odds_of_languages", lambda *_: {"zh": 1.0})
    both = (speak(REPORT + WEATHER)[: 5 * RATE] + speak(BUDGET + REPORT, "john")[: 5 * RATE]) / 2
    assert [(turn.text, turn.language) for turn in turns(vault, both)] == [("[unclear]", "en")]


def test_it_takes_the_term_that_was_said_and_not_those_that_sound_near(vault):
    terms = "Sweynheim", "Contact", "Fridge", "Potter"
    said = "Please send the contract to Peter Sweynheim before Friday."
    assert text_of(turns(vault, speak(said), terms=terms)) == said
    assert "Sweynheim" not in text_of(turns(vault, speak(said), force=True))


@pytest.mark.parametrize("name", ["joint.weights", "encoder.onnx"])
def test_a_damaged_model_is_named(tmp_path, monkeypatch, name):
    whole, folder = parakeet_folder(REPOSITORY), tmp_path / "model"
    folder.mkdir()
    for file in whole.iterdir():
        symlink(folder / file.name, file)
    (folder / name).unlink()
    (folder / name).write_bytes(np.random.default_rng(0).bytes((whole / name).stat().st_size))
    monkeypatch.setattr("echo_notes.speech.parakeet.model.parakeet_folder", lambda _: folder)
    with pytest.raises(EchoNotesError, match=f"{re.escape(str(folder))} is damaged. Delete"):
        load_parakeet(str(folder), 1)


@pytest.mark.parametrize(
    ("setting", "choice"),
    [
        ("Parakeet", (REPOSITORY, "small")),
        ("parakeet + base", (REPOSITORY, "base")),
        ("small", (None, "small")),
        ("maker/whisper", (None, "maker/whisper")),
    ],
)
def test_a_setting_names_one_model_or_two(setting, choice):
    assert model_choice(setting) == choice


def test_a_folder_of_its_weights_is_known_by_its_configuration(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "parakeet_tdt"}')
    assert model_choice(f"{tmp_path}+tiny") == (str(tmp_path), "tiny")
