"""Two languages in one recording, Chinese script and punctuation, presets and doubtful lines."""

import re
from itertools import groupby
from types import SimpleNamespace

import numpy as np
import pytest

from echo_notes.audio.chunks import Chunk
from echo_notes.audio.voice import FRAME_S
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.settings import TranscriptionSettings
from echo_notes.core.settings.loading import save_setting
from echo_notes.core.strings import HAN, simplified
from echo_notes.core.transcript import Word
from echo_notes.speech.chinese import in_script, punctuated
from echo_notes.speech.languages import confirmed_languages
from echo_notes.speech.whisper.model import Whisper
from tests.support.speech import espeak, join, speak, write_audio
from tests.support.stages import transcribed

BUDGET = "Marketing will start the new campaign on Monday morning."
REPORT = "Please send the final report to the whole team before Friday."
CHINESE = "我们今天开会讨论这个问题。"


def turns(vault, *sounds, model="tiny", **settings):
    path = write_audio(vault.path("a.wav"), join(*sounds, pause_s=0.5)).name
    file = transcribed(vault, path, model=model, **settings).file
    return file, file.read().utterances


def test_english_and_chinese_in_turn_both_come_as_spoken(vault):
    sounds = speak(BUDGET), espeak(CHINESE, "cmn-latn-pinyin"), speak(REPORT)
    _, found = turns(vault, *sounds, model="base", chinese_script="traditional")
    assert [language for language, _ in groupby(u.language for u in found)] == ["en", "zh", "en"]
    assert (found[0].text, found[-1].text) == (BUDGET, REPORT)
    chinese = found[1].text
    assert len(re.findall(f"[{HAN}]", chinese)) > 6 and chinese[-1] in "。？！"
    assert simplified(chinese) != chinese


def test_another_language_is_found_too(vault):
    german = "Guten Morgen. Wir treffen uns heute in der Schule und sprechen über das Wetter."
    _, found = turns(vault, espeak(german, "de"))
    assert {turn.language for turn in found} == {"de"}


@pytest.mark.parametrize(
    ("pieces", "wanted"),
    [
        (["好的,", "明天见."], "好的，明天见。"),
        (["先这样", " 你同意吗"], "先这样，你同意吗？"),
        (["用", " Python", " 3.5,", "花了", "1,200", "元"], "用 Python 3.5，花了1,200元。"),
    ],
)
def test_chinese_gets_full_width_punctuation(pieces, wanted):
    words = punctuated([Word(piece, n, n + 1) for n, piece in enumerate(pieces)])
    assert "".join(word.text for word in words) == wanted


@pytest.mark.parametrize("loops", [1, 3], ids=["redone", "flagged"])
def test_a_looping_line_is_redone_or_flagged_and_the_rest_is_kept(vault, monkeypatch, loops):
    faithful, calls = Whisper._generate, []

    def looping(whisper, windows, **options):
        [result] = faithful(whisper, windows, **options)
        calls.append(options)
        loop = whisper._tokenizer("en").encode(" Thank you.") * 40 * (len(calls) <= loops)
        fields = {"scores": result.scores, "no_speech_prob": result.no_speech_prob}
        *spoken, end = result.sequences_ids[0]
        return [SimpleNamespace(sequences_ids=[[*spoken, *loop, end]], **fields)]

    monkeypatch.setattr(Whisper, "_generate", looping)
    file, found = turns(vault, speak(BUDGET), language="en")
    text = " ".join(turn.text for turn in found)
    assert text.startswith(BUDGET) and text.count("Thank you") <= (loops == 3)
    assert ("repeated itself" in file.file.read_text()) == (loops == 3)


@pytest.mark.parametrize(
    ("given", "model"),
    [
        ({}, "parakeet+small"),
        ({"preset": "Fast"}, "parakeet+base"),
        ({"preset": "best"}, "parakeet+large-v3-turbo"),
        ({"preset": "best", "model": "tiny"}, "tiny"),
    ],
)
def test_a_preset_chooses_the_model_unless_one_is_named(given, model):
    assert TranscriptionSettings(**given).model == model


def test_chinese_without_words_stays_without():
    assert punctuated([]) == in_script([], "traditional") == ()


@pytest.mark.parametrize(
    ("other", "seconds", "alone", "changes"),
    [("mi", 2, 0.3, False), ("zh", 2, 0.3, False), ("zh", 0.5, 1, False), ("zh", 2, 0.95, True)],
)
def test_a_brief_change_of_language_must_be_confirmed(other, seconds, alone, changes):
    def stretch(length_s):
        scores = np.pad(np.ones(int(length_s / FRAME_S)), 10)
        return Chunk(np.zeros(len(scores) * 512, "f4"), np.arange(len(scores)), scores)

    odds = [dict.fromkeys(["en", "zh", "mi"], 0.0) | {language: 1.0} for language in ("en", other)]
    parts = [stretch(4), stretch(seconds)]
    found = confirmed_languages(
        parts, odds, None, lambda _: {"zh": 0, other: alone, "en": 1 - alone}
    )
    assert found == ["en", other if changes else "en"]


@pytest.mark.parametrize("section", ["transcription", "live", "analysis"])
def test_an_unknown_language_is_refused_when_it_is_set(section):
    with pytest.raises(EchoNotesError, match="such as en, zh"):
        save_setting(f"{section}.language", "cn")
