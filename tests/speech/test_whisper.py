"""Real speech through the real `tiny` model, without Prefect."""

import re

import pytest

from echo_notes.audio.chunks import speech_chunks
from echo_notes.audio.decode import Decoding, probe
from echo_notes.core.errors import UsageError
from echo_notes.core.settings import TranscriptionSettings
from echo_notes.speech.local import LocalRecogniser
from echo_notes.speech.whisper.model import Whisper
from tests.support.speech import RATE, hiss, join, music, silence, speak, write_audio

BUDGET = "Marketing will start the new campaign on Monday morning."
REPORT = "Please send the final report to the whole team before Friday."
WEATHER = "The weather in the mountains should be better next week."


def transcribe(path, max_chunk_s=29.9, language="auto"):
    recogniser = LocalRecogniser(TranscriptionSettings(model="tiny", language=language))
    chunks = speech_chunks(Decoding(probe(path)), max_chunk_s)
    phrases = [phrase for chunk in chunks for phrase in recogniser.recognise(chunk).phrases]
    return [word for phrase in phrases for word in phrase.words]


def bare(text):
    return re.findall(r"\w+", text.lower())


def texts(words):
    return bare(" ".join(word.text for word in words))


def test_quiet_and_hiss_around_a_sentence_add_no_words_and_shift_its_times(tmp_path):
    samples = join(hiss(5), speak(BUDGET), silence(30), hiss(5), pause_s=0)
    words = transcribe(write_audio(tmp_path / "a.webm", samples, streamed=True))
    assert texts(words) == bare(BUDGET)
    assert words[0].start_s == pytest.approx(5, abs=0.4)
    assert words[-1].end_s == pytest.approx(5 + len(speak(BUDGET)) / RATE, abs=0.4)


def test_counting_across_seams_gives_each_number_once(tmp_path):
    counting = speak(", ".join(map(str, range(1, 21))) + ".")
    assert len(counting) / RATE > 15
    words = transcribe(write_audio(tmp_path / "a.wav", counting), max_chunk_s=8, language="en")
    assert texts(words) == [str(number) for number in range(1, 21)]
    assert [word.start_s for word in words] == sorted(word.start_s for word in words)


def test_speech_after_a_minute_of_music_is_kept(tmp_path):
    words = transcribe(
        write_audio(tmp_path / "a.wav", join(speak(BUDGET), music(60), speak(REPORT)))
    )
    assert texts(words) == bare(f"{BUDGET} {REPORT}")
    assert words[-1].start_s > 64


def test_speech_on_each_track_of_a_video_is_heard(tmp_path):
    tracks = speak(BUDGET), join(silence(4), speak(REPORT))
    words = transcribe(write_audio(tmp_path / "a.mp4", *tracks, video=True))
    assert texts(words) == bare(f"{BUDGET} {REPORT}")


@pytest.mark.parametrize("dropped", [BUDGET, REPORT, WEATHER], ids=["first", "middle", "last"])
def test_a_sentence_that_the_model_drops_is_heard_again(tmp_path, monkeypatch, dropped):
    sentences = [BUDGET, REPORT, WEATHER]
    start = len(bare(" ".join(sentences[: sentences.index(dropped)])))
    faithful, calls = Whisper._hypothesis, []

    def forgetful(*arguments):
        calls.append(reading := faithful(*arguments))
        if not calls[1:]:
            del reading.words[start : start + len(bare(dropped))]
        return reading

    monkeypatch.setattr(Whisper, "_hypothesis", forgetful)
    words = transcribe(write_audio(tmp_path / "a.wav", join(*map(speak, sentences))))
    assert texts(words) == bare(" ".join(sentences))
    assert len(calls) == 2


def test_a_language_that_the_model_lacks_is_a_wrong_call(tmp_path):
    with pytest.raises(UsageError, match="no language 'zu'"):
        transcribe(write_audio(tmp_path / "a.wav", speak(BUDGET)), language="zu")
