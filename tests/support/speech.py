"""Makes speech with Piper and espeak-ng, and writes it to any container with PyAV."""

import inspect
import io
import json
import os
import subprocess
from functools import cache
from importlib.metadata import version
from pathlib import Path

import av
import numpy as np
import soundfile

from echo_notes.core.strings import fingerprint
from echo_notes.models.onnx_runtime import onnx_session
from tests.support.systems import require_program

RATE = 16_000
VOICES = {
    "linda": "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "john": "en/en_US/john/medium/en_US-john-medium",
    "cori": "en/en_GB/cori/high/en_GB-cori-high",
}
_CACHE = Path(__file__).parents[2] / ".pytest_cache" / "speech"
_CODECS = {".wav": "pcm_s16le", ".flac": "flac", ".mp3": "libmp3lame", ".aiff": "pcm_s16be"}
_CODECS |= dict.fromkeys([".ogg", ".opus", ".webm", ".mka", ".mkv"], "libopus")


@cache
def speak(text, voice="linda"):
    """16 kHz samples of English, the same for the same text, and so kept between test runs."""
    recipe = text, VOICES[voice], version("piper-tts"), inspect.getsource(_synthesise)
    file = _CACHE / f"{fingerprint(*recipe)}.npy"
    if not file.exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        np.save(own := file.with_suffix(f".{os.getpid()}.npy"), _synthesise(text, voice))
        own.replace(file)
    return np.load(file)


def _synthesise(text, voice):
    from piper import SynthesisConfig

    steady = SynthesisConfig(noise_scale=0, noise_w_scale=0, length_scale=1.1)
    sentences = [
        _resample(sentence.audio_float_array * 0.8, sentence.sample_rate)
        for sentence in _piper(voice).synthesize(text, steady)
    ]
    return join(*sentences, pause_s=0.3)


@cache
def espeak(text, language="cmn"):
    """A robot's voice in any language. Whisper can tell which, but misses many of its words."""
    require_program("espeak-ng")
    command = ["espeak-ng", "-v", language, "-s", "150", "--stdout", text]
    wav = subprocess.run(command, check=True, capture_output=True).stdout
    return _resample(*soundfile.read(io.BytesIO(wav), dtype="float32"))


def silence(seconds):
    return np.zeros(int(seconds * RATE), np.float32)


def hiss(seconds, level=0.05):
    return np.random.default_rng(0).normal(0, level, int(seconds * RATE)).astype(np.float32)


def tone(seconds, hertz=440, level=0.3):
    return (level * np.sin(2 * np.pi * hertz * np.arange(int(seconds * RATE)) / RATE)).astype("f4")


def music(seconds):
    """Chords with overtones, two a second."""
    roots = np.random.default_rng(0).choice([196, 220, 262, 294, 330], int(seconds * 2))
    fading = np.linspace(1, 0.2, RATE // 2, dtype=np.float32)
    chords = [sum(tone(0.5, root * step, 0.1) for step in (1, 1.25, 1.5, 2)) for root in roots]
    return np.concatenate([chord * fading for chord in chords])


def echo_of(played, delay_s, gain):
    """What a microphone hears of loudspeakers: late, reverberant, a little distorted, over hiss."""
    room = hiss(0.25, 0.01) * np.exp(-np.arange(RATE // 4) / (0.04 * RATE))
    room[0] = 1
    response = np.concatenate([silence(delay_s), gain * room])
    size = len(played) + len(response)
    heard = np.fft.irfft(np.fft.rfft(np.tanh(played), size) * np.fft.rfft(response, size), size)
    return heard[: len(played)].astype("f4") + hiss(size / RATE, 0.001)[: len(played)]


def join(*parts, pause_s=0.5):
    return np.concatenate([piece for part in parts for piece in (silence(pause_s), part)][1:])


def write_audio(path, *tracks, codec=None, video=False, streamed=False, tags=None):
    """One audio track for each array of samples, in the container that the extension names.

    A `streamed` file is written as if to a pipe, so its header states no duration.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    codec = codec or _CODECS.get(path.suffix.lower(), "aac")
    with path.open("wb") as file, av.open(_Pipe(file) if streamed else file, "w") as container:
        container.metadata.update(tags or {})
        streams = [container.add_stream(codec, RATE, layout="mono") for _ in tracks]
        if video:
            _add_picture(container, len(tracks[0]) // RATE)
        for stream, samples in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
            frame.sample_rate, frame.pts = RATE, 0
            container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def write_silent_film(path):
    with av.open(path, "w") as container:
        _add_picture(container, 2)
    return path


class _Pipe:
    def __init__(self, file):
        self.name, self.write = file.name, file.write


def _add_picture(container, seconds):
    stream = container.add_stream("mpeg4", 1, width=32, height=32)
    frame = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), "rgb24")
    for frame.pts in range(seconds):
        container.mux(stream.encode(frame))
    container.mux(stream.encode(None))


def _resample(samples, rate):
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples[None]), "flt", "mono")
    frame.sample_rate = rate
    resampler = av.AudioResampler("flt", "mono", RATE)
    frames = [*resampler.resample(frame), *resampler.resample(None)]
    return np.concatenate([frame.to_ndarray()[0] for frame in frames])


@cache
def _piper(voice):
    from huggingface_hub import hf_hub_download
    from piper import PiperConfig, PiperVoice

    model, config = (
        hf_hub_download("rhasspy/piper-voices", f"{VOICES[voice]}.{kind}")
        for kind in ("onnx", "onnx.json")
    )
    return PiperVoice(
        onnx_session(model), PiperConfig.from_dict(json.loads(Path(config).read_bytes()))
    )
