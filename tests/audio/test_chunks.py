"""Speech is packed into chunks that are cut at pauses, and silence is left out."""

import subprocess
import sys
import tracemalloc
from itertools import chain, pairwise, repeat

import numpy as np
import pytest

from echo_notes.audio.chunks import speech_chunks
from echo_notes.audio.decode import BLOCK_SAMPLES
from echo_notes.audio.voice import FRAME_SAMPLES
from tests.support.speech import RATE, hiss, join, silence, speak, tone

SENTENCE = "The budget for the launch was approved this morning."


def chunks_of(samples, max_length_s=29.9):
    blocks = np.split(samples, range(BLOCK_SAMPLES, len(samples), BLOCK_SAMPLES))
    return list(speech_chunks(blocks, max_length_s))


@pytest.mark.parametrize(
    "samples", [silence(5), hiss(5), hiss(5, 0.3), tone(5, 50), silence(0.01)], ids=range(5)
)
def test_without_speech_there_is_no_chunk(samples):
    assert chunks_of(samples) == []


def test_chunks_are_full_and_cut_in_pauses_and_hold_all_the_speech_once():
    samples = join(*[speak(SENTENCE)] * 20)
    chunks = chunks_of(samples)
    assert all(25 < chunk.length_s <= 29.9 for chunk in chunks[:-1])
    for before, after in pairwise(chunks):
        assert before.frames[-1] < after.frames[0]
        assert abs(before.samples[-800:]).max() < 0.02 > abs(after.samples[:800]).max()
    energy = sum(np.square(chunk.samples, dtype=float).sum() for chunk in chunks)
    assert energy == pytest.approx(np.square(samples, dtype=float).sum(), rel=1e-4)


def test_a_long_silence_is_left_out_and_times_still_count_it():
    said = speak(SENTENCE)
    (chunk,) = chunks_of(join(said, said, pause_s=40))
    said_s = len(said) / RATE
    assert chunk.length_s < 2 * said_s + 2
    start_s, end_s = chunk.place(said_s + 0.5, chunk.length_s)
    assert start_s == pytest.approx(said_s + 40, abs=0.3)
    assert end_s == pytest.approx(2 * said_s + 40, abs=0.3)


def test_halves_meet_in_a_pause():
    (chunk,) = chunks_of(join(*[speak(SENTENCE)] * 14), 180)
    first, second = chunk.halves()
    assert np.array_equal(np.concatenate([first.samples, second.samples]), chunk.samples)
    assert abs(second.samples[:FRAME_SAMPLES]).max() < 0.02
    assert first.halves() == [] and first.digest() != second.digest()


def test_memory_does_not_grow_with_the_length_of_a_mostly_silent_recording():
    said = np.resize(join(speak(SENTENCE), silence(9)), BLOCK_SAMPLES)

    def peak(rounds):
        blocks = chain.from_iterable(repeat([said, *[said * 0] * 3], rounds))
        tracemalloc.start()
        speech_s = sum(chunk.speech_s for chunk in speech_chunks(map(np.copy, blocks), 5))
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert speech_s > 2 * rounds
        return peak_bytes

    assert peak(12) < 1.3 * peak(3)


def test_a_pause_shows_the_chunk_that_would_be_the_last():
    shown = []
    samples = join(speak("Call the plumber."), speak("And buy some milk."), silence(1), pause_s=1)
    [last] = speech_chunks([samples], 30, shown.append)
    assert [chunk.digest() == last.digest() for chunk in shown] == [False, True]


def test_finding_speech_starts_no_telemetry(tmp_path):
    (elsewhere := tmp_path / "user").mkdir()
    code = "from echo_notes.audio.voice import *; list(score_frames([np.zeros(512, 'f4')]))"
    env = {"HOME": str(elsewhere), "XDG_CACHE_HOME": str(elsewhere)}
    subprocess.run([sys.executable, "-c", code], env=env, check=True)
    assert list(elsewhere.iterdir()) == []
