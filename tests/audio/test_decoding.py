"""Any container as one stream of samples, and a clear word for those that are not whole."""

import av
import numpy as np
import pytest
import soundfile

from echo_notes.audio import formats
from echo_notes.audio.decode import Decoding, probe
from echo_notes.core.errors import EchoNotesError
from tests.support.speech import RATE, hiss, join, silence, tone, write_audio, write_silent_film
from tests.support.systems import IS_WINDOWS

CONTAINERS = ["wav", "flac", "mp3", "m4a", "ogg", "opus", "webm", "mka", "mov", "aac", "aiff"]


def decode(path):
    decoding = Decoding(probe(path))
    return np.concatenate(list(decoding)), decoding


def level(samples, hertz, start_s, end_s):
    """The amplitude of one frequency."""
    part = samples[int(start_s * RATE) : int(end_s * RATE)]
    return 2 * abs(np.mean(part * np.exp(2j * np.pi * hertz * np.arange(len(part)) / RATE)))


@pytest.mark.parametrize("extension", CONTAINERS)
def test_each_container_gives_its_sound_at_the_right_time(tmp_path, extension):
    path = write_audio(tmp_path / f"a.{extension}", join(silence(9), tone(2), pause_s=0))
    samples, decoding = decode(path)
    assert decoding.duration_s == pytest.approx(11, abs=0.15)
    assert level(samples, 440, 8, 8.9) < 0.01
    assert level(samples, 440, 9.2, 10.8) == pytest.approx(0.3, abs=0.03)
    assert decoding.damage is None


def test_webm_without_a_duration_is_read_to_its_end(tmp_path):
    samples, decoding = decode(write_audio(tmp_path / "a.webm", tone(10), streamed=True))
    assert decoding.media.duration_s is None
    assert decoding.duration_s == pytest.approx(10, abs=0.05)
    assert level(samples, 440, 9, 9.9) > 0.25
    assert decoding.damage is None


@pytest.mark.parametrize("name", ["call.mkv", "call.mp4"])
def test_all_audio_tracks_of_a_video_are_mixed(tmp_path, name):
    samples, decoding = decode(write_audio(tmp_path / name, tone(3), tone(12, 1000), video=True))
    assert level(samples, 440, 1, 2) > 0.25 and level(samples, 1000, 1, 2) > 0.25
    assert level(samples, 440, 10, 11) < 0.01 and level(samples, 1000, 10, 11) > 0.25
    assert decoding.damage is None


def test_either_side_of_a_stereo_file_is_heard(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.stack([tone(2), tone(2, 1000)], axis=1), RATE)
    samples, _ = decode(tmp_path / "a.wav")
    assert min(level(samples, 440, 0, 2), level(samples, 1000, 0, 2)) > 0.1


@pytest.mark.parametrize("count", [3, 6, 9, 16])
def test_each_microphone_of_a_recorder_is_heard(tmp_path, count):
    pitches = range(300, 300 + 100 * count, 100)
    soundfile.write(tmp_path / "a.wav", np.stack([tone(1, p) / 4 for p in pitches], axis=1), RATE)
    samples, _ = decode(tmp_path / "a.wav")
    assert min(level(samples, pitch, 0, 1) for pitch in pitches) > 0.015


def test_the_content_counts_and_not_the_name(tmp_path):
    name = "会议 %d.mp3" if IS_WINDOWS else "http: 会议 %d?.mp3"
    path = write_audio(tmp_path / "a.m4a", tone(2)).rename(tmp_path / name)
    assert decode(path)[1].duration_s == pytest.approx(2, abs=0.1)


def test_tags_are_read_in_lower_case(tmp_path):
    path = write_audio(tmp_path / "a.flac", tone(1), tags={"DATE": "2026-06-01"})
    assert probe(path).tags["date"] == "2026-06-01"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"Dear diary, this is no recording.\n" * 50, "Not audio or video"),
        (b"%PDF-1.7\n" + bytes(range(256)) * 20, "Not audio or video"),
    ],
    ids=["empty", "text", "pdf"],
)
@pytest.mark.parametrize("extension", ["wav", "mp3", "m4a", "webm", "flac"])
def test_what_is_no_recording_is_refused(tmp_path, content, cause, extension):
    (path := tmp_path / f"a.{extension}").write_bytes(content)
    with pytest.raises(EchoNotesError, match=f"{cause}|no readable audio"):
        decode(path)


def test_a_playlist_does_not_open_the_files_that_it_names(tmp_path):
    write_audio(tmp_path / "other.wav", tone(1))
    (tmp_path / "a.mp3").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(EchoNotesError, match="Not audio or video"):
        decode(tmp_path / "a.mp3")


def test_a_film_without_sound_is_refused(tmp_path):
    with pytest.raises(EchoNotesError, match="no audio track"):
        probe(write_silent_film(tmp_path / "a.mp4"))


def test_a_header_without_samples_is_refused(tmp_path):
    path = write_audio(tmp_path / "a.wav", tone(1))
    path.write_bytes(path.read_bytes()[: -2 * RATE])
    with pytest.raises(EchoNotesError, match="no readable audio"):
        decode(path)


def cut_in_half(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    return path


@pytest.mark.parametrize("extension", ["wav", "flac", "mp3", "webm", "aiff", "ogg"])
def test_a_cut_off_file_gives_its_first_part_and_says_so(tmp_path, extension):
    _, decoding = decode(cut_in_half(write_audio(tmp_path / f"a.{extension}", hiss(20))))
    assert 8 < decoding.duration_s < 11
    assert "cut off" in decoding.damage


def test_a_cut_off_m4a_is_refused(tmp_path):
    with pytest.raises(EchoNotesError, match="cut off"):
        decode(cut_in_half(write_audio(tmp_path / "a.m4a", hiss(20))))


@pytest.mark.parametrize("extension", ["flac", "ogg", "m4a", "webm"])
def test_damage_in_the_middle_is_reported_and_the_rest_keeps_its_time(tmp_path, extension):
    path = write_audio(tmp_path / f"a.{extension}", join(hiss(27), tone(3), pause_s=0))
    content = bytearray(path.read_bytes())
    start, length = len(content) // 3, len(content) // 5
    content[start : start + length] = bytes(length)
    path.write_bytes(content)
    samples, decoding = decode(path)
    assert "damaged" in decoding.damage
    assert level(samples, 440, 27.2, 29.8) > 0.25


@pytest.mark.parametrize("streamed", [False, True], ids=["stated", "unstated"])
def test_a_recording_past_the_limit_is_refused(tmp_path, monkeypatch, streamed):
    monkeypatch.setattr(formats, "MAX_DURATION_S", 10)
    path = write_audio(tmp_path / "a.webm", silence(30), streamed=streamed)
    with pytest.raises(EchoNotesError, match=r"Longer than the limit.*Split"):
        decode(path) if streamed else probe(path)


def test_a_jump_of_days_in_the_timestamps_is_refused_and_not_filled(tmp_path):
    with av.open(tmp_path / "a.webm", "w", options={"live": "1"}) as file:
        stream = file.add_stream("libopus", RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(tone(1)[None], "flt", "mono")
        frame.sample_rate, frame.pts = RATE, 0
        *first, last = stream.encode(frame)
        last.pts = last.dts = int(48 * 3600 / last.time_base)
        file.mux([*first, last])
    with pytest.raises(EchoNotesError, match="limit of 24 hours"):
        decode(tmp_path / "a.webm")


@pytest.mark.parametrize("name", ["a.MP3", "会议.flac", "a.b.Opus", "a.vtt", "a.mov"])
def test_recordings_are_known_by_their_extension(name):
    assert formats.is_recording(name)
    assert not formats.is_recording(f".{name}.icloud")
