"""SILK voice notes, and stereo whose channels would cancel each other."""

import io

import numpy as np
import pysilk
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from echo_notes.audio.decode import Decoding, probe, suits_browsers
from echo_notes.core.errors import EchoNotesError
from tests.support.speech import RATE, hiss, tone

SOUND = tone(2, 300)


def decoded(file):
    decoding = Decoding(probe(file))
    return np.concatenate(list(decoding)), decoding.damage


def voice_note(tencent=True):
    pcm, silk = io.BytesIO((SOUND * 32767).astype("<i2").tobytes()), io.BytesIO()
    pysilk.encode(pcm, silk, RATE, 24_000, max_internal_sample_rate=RATE, tencent=tencent)
    return silk.getvalue()


@pytest.mark.parametrize("tencent", [True, False])
def test_a_silk_note_is_read_whatever_its_extension(tmp_path, tencent):
    (file := tmp_path / "note.amr").write_bytes(voice_note(tencent))
    samples, damage = decoded(file)
    assert len(samples) / RATE == pytest.approx(2, abs=0.1) and not damage
    assert abs(np.fft.rfft(samples[:RATE])).argmax() == 300 and not suits_browsers(file)


@settings(max_examples=25)
@given(st.integers(10, 2000), st.binary(max_size=40))
def test_a_damaged_silk_note_is_read_up_to_the_damage_or_refused(tmp_path, length, rest):
    (file := tmp_path / "note.silk").write_bytes(voice_note()[:length] + b"\xfe\xfe\xfe" + rest)
    try:
        samples, damage = decoded(file)
    except EchoNotesError as error:
        assert "damaged" in str(error)
    else:
        assert len(samples) < len(SOUND) and (damage or rest)


@pytest.mark.parametrize("gains", [(1, -1), (-0.8, 1), (1, 1), (1, 0), (1, 1, -1, -1)], ids=str)
def test_channels_add_up_whatever_their_phase(tmp_path, gains):
    soundfile.write(file := tmp_path / "a.wav", np.outer(SOUND, gains), RATE)
    level = np.abs(gains).sum() / len(gains) ** 0.5
    assert decoded(file)[0].std() == pytest.approx(level * SOUND.std(), rel=0.01)


def test_channels_with_different_sounds_keep_their_sign(tmp_path):
    both = np.column_stack([SOUND, hiss(2)])
    soundfile.write(file := tmp_path / "a.wav", both, RATE)
    assert np.allclose(decoded(file)[0], both.sum(axis=1) / 2**0.5, atol=1e-3)
