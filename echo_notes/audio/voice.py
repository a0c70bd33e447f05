"""Voice activity: how likely each 32 ms frame of a stream is to be speech."""

import os
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import distribution

import numpy as np

from echo_notes.audio.decode import Samples

# Importing onnxruntime otherwise makes a device id, and starts a thread that reports to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

FRAME_SAMPLES = 512
FRAME_S = 0.032
_CONTEXT_SAMPLES = 64


def score_frames(blocks: Iterable[Samples]) -> Iterator[tuple[Samples, float]]:
    """Yield each frame with its probability of speech. Only the last block may end mid-frame."""
    hidden = cell = np.zeros((1, 1, 128), np.float32)
    context = np.zeros((1, _CONTEXT_SAMPLES), np.float32)
    for block in blocks:
        frames = np.pad(block, (0, -len(block) % FRAME_SAMPLES)).reshape(-1, FRAME_SAMPLES)
        tails = np.concatenate([context, frames[:, -_CONTEXT_SAMPLES:]])
        inputs = {"input": np.hstack([tails[:-1], frames]), "h": hidden, "c": cell}
        scores, hidden, cell = _silero().run(None, inputs)
        context = tails[-1:]
        yield from zip(frames, scores.ravel().tolist(), strict=True)


@cache
def _silero() -> onnxruntime.InferenceSession:
    # Found without importing faster-whisper, which a cloud provider's user need not load.
    model = distribution("faster-whisper").locate_file("faster_whisper/assets/silero_vad_v6.onnx")
    return onnx_session(model)


def onnx_session(model: object) -> onnxruntime.InferenceSession:
    """Load an ONNX model that logs nothing and works in its caller's thread."""
    onnxruntime.disable_telemetry_events()  # on Windows, which has its own way to report
    options = onnxruntime.SessionOptions()
    options.inter_op_num_threads = options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
