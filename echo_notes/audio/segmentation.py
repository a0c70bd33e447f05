"""Which of up to three voices speak in each frame, by pyannote's segmentation model."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from echo_notes.audio.decode import Samples
from echo_notes.audio.voice import FRAME_SAMPLES
from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.progress import warn
from echo_notes.core.settings.loading import load_settings
from echo_notes.models.hub import download
from echo_notes.models.onnx_runtime import onnx_session

VoiceOdds = NDArray[np.float32]
"""For each frame, the probability of each of three voices. Their order holds in one window only."""
Segmenter = Callable[[Samples], VoiceOdds]

REPOSITORY, FILE = "onnx-community/pyannote-segmentation-3.0", "onnx/model.onnx"
WINDOW_FRAMES = 312
"""The 10 s that the model was trained on."""
_STEP, _REACH = 270, 991
"""In samples: from one of the model's outputs to the next, and how much each one hears."""
_VOICES_OF_CLASS = np.array(
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32
)


@cache
def load_segmenter() -> Segmenter | None:
    """Load the model, or warn once that work goes on without it."""
    try:
        chosen = load_settings().models.segmentation
        file = Path(chosen) if chosen else download(REPOSITORY, FILE)
    except (EchoNotesError, OSError) as error:
        problem = str(explain(error))
    else:
        try:
            return partial(_voice_odds, onnx_session(file))
        except Exception:
            problem = (
                f"{file} is missing or damaged. Correct the setting models.segmentation."
                if chosen
                else f"{file.resolve()} is damaged. Delete it to fetch it again."
            )
    warn(f"Quiet and overlapping speech may be missed. {problem}")
    return None


def _voice_odds(model: Any, samples: Samples) -> VoiceOdds:
    padded = np.pad(samples, (0, max(0, 2 * _REACH - len(samples))))
    ((classes,),) = model.run(None, {"input_values": padded[None, None]})
    middles = (np.arange(len(samples) // FRAME_SAMPLES) + 0.5) * FRAME_SAMPLES
    nearest = np.rint((middles - _REACH / 2) / _STEP).astype(int).clip(0, len(classes) - 1)
    return np.asarray(np.exp(classes[nearest]) @ _VOICES_OF_CLASS)
