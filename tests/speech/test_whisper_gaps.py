"""Redoing dropped speech, with scripted passes: one word each half second."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from echo_notes.audio.chunks import Chunk
from echo_notes.audio.voice import FRAME_S, FRAME_SAMPLES
from echo_notes.core.transcript import Word
from echo_notes.speech.gaps import fill_gaps

WORD_FRAMES, COUNT = 16, 50
SCORES = np.tile([0.1, 0.1, *[0.9] * (WORD_FRAMES - 2)], COUNT)
CHUNK = Chunk(np.zeros(len(SCORES) * FRAME_SAMPLES, "f4"), np.arange(len(SCORES)), SCORES)


def transcribe(part):
    """Every word that the part touches, so the words at its edges are heard twice."""
    first, last = part.frames[0], part.frames[-1]
    return [
        Word(
            f" word{number}",
            max(0, number * WORD_FRAMES + 2 - first) * FRAME_S,
            (min(last + 1, (number + 1) * WORD_FRAMES) - first) * FRAME_S,
        )
        for number in range(first // WORD_FRAMES, (last - 2) // WORD_FRAMES + 1)
    ]


def texts(words):
    return [word.text.strip() for word in words]


@given(st.integers(0, COUNT - 4), st.integers(4, COUNT))
def test_any_dropped_run_comes_back_with_no_word_doubled(start, length):
    whole = transcribe(CHUNK)
    filled = fill_gaps(CHUNK, whole[:start] + whole[start + length :], transcribe)
    assert texts(filled) == texts(whole)
    assert [word.end_s for word in filled] == sorted(word.end_s for word in filled)


def test_a_word_stretched_over_dropped_speech_does_not_hide_it():
    whole = transcribe(CHUNK)
    stretched = whole[30]._replace(start_s=whole[20].start_s)
    assert texts(fill_gaps(CHUNK, [*whole[:20], stretched, *whole[31:]], transcribe)) == texts(
        whole
    )


def test_a_second_pass_that_stops_at_the_same_word_is_followed_by_one_from_there():
    def stopping(part):
        words = transcribe(part)
        return words[: texts(words).index("word19") + 1] if "word19" in texts(words) else words

    scores = np.where(np.arange(len(SCORES)) // WORD_FRAMES == 17, 0, SCORES)
    whole, chunk = transcribe(CHUNK), Chunk(CHUNK.samples, CHUNK.frames, scores)
    assert texts(fill_gaps(chunk, whole[:20], stopping))[-28:] == texts(whole)[-28:]


def test_a_short_second_pass_that_shares_nothing_with_the_first_is_not_believed():
    scores = np.where(np.isin(np.arange(len(SCORES)) // WORD_FRAMES, [19, 24]), 0, SCORES)
    whole, chunk = transcribe(CHUNK), Chunk(CHUNK.samples, CHUNK.frames, scores)
    invented = [Word(f" {text}", 0, 1) for text in ("Thanks", "for", "watching", "my", "show")]
    first = whole[:21] + whole[25:]
    assert fill_gaps(chunk, first, lambda part: invented) == first


def test_nothing_is_redone_when_nothing_is_missing():
    redone = []
    assert fill_gaps(CHUNK, transcribe(CHUNK), redone.append) == transcribe(CHUNK)
    assert redone == []


def test_a_second_pass_that_finds_less_loses_and_doubles_nothing():
    first = transcribe(CHUNK)[:20] + transcribe(CHUNK)[30:]
    filled = texts(fill_gaps(CHUNK, first, lambda part: transcribe(part)[:1]))
    assert {*texts(first)} <= {*filled} and filled == [
        t for t in texts(transcribe(CHUNK)) if t in filled
    ]
