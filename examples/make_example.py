"""Makes the example vault's recording: a scripted meeting, spoken by Piper voices.

Run from the repository's root: python examples/make_example.py
"""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import av
import numpy as np
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

RATE = 22_050
VOICES = {
    "chair": "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "engineer": "en/en_US/john/medium/en_US-john-medium",
}
HERE = Path(__file__).parent


def speak(voice: str, text: str) -> np.ndarray:
    # Without noise, the same text always gives the same samples.
    steady = SynthesisConfig(noise_scale=0, noise_w_scale=0, length_scale=1.1)
    sentences = _load(voice).synthesize(text, steady)
    return np.concatenate([part for s in sentences for part in (s.audio_float_array, silence(0.3))])


def silence(seconds: float) -> np.ndarray:
    return np.zeros(int(seconds * RATE), np.float32)


def write_audio(path: Path, tracks: Iterable[np.ndarray], codec: str, **tags: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as file:
        file.metadata.update(tags)
        rate = 48_000 if codec == "libopus" else RATE
        streams = [(file.add_stream(codec, rate, layout="mono"), track) for track in tracks]
        for stream, _ in streams:
            stream.bit_rate = 32_000
        for stream, samples in streams:
            frame = av.AudioFrame.from_ndarray(samples[None] * 0.8, "flt", "mono")
            frame.sample_rate, frame.pts = RATE, 0
            file.mux([*stream.encode(frame), *stream.encode(None)])
    return path


@cache
def _load(voice: str) -> PiperVoice:
    model, config = (
        hf_hub_download("rhasspy/piper-voices", f"{VOICES[voice]}.{kind}")
        for kind in ("onnx", "onnx.json")
    )
    return PiperVoice.load(model, config)


if __name__ == "__main__":
    lines = (HERE / "meeting.txt").read_text("utf-8").splitlines()
    turns = [speak(*line.split(": ", 1)) for line in lines]
    meeting = np.concatenate([part for turn in turns for part in (turn, silence(1.6))])
    write_audio(HERE / "vault/Recordings/Recording 20260601100000.ogg", [meeting], "libopus")
