"""Speaker embeddings: CAM++ on onnxruntime turns a second or two of speech into a vector."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from echo_notes.audio.chunks import Chunk
from echo_notes.audio.decode import SAMPLE_RATE, Samples
from echo_notes.audio.voice import FRAME_S, FRAME_SAMPLES
from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.files import content_hash
from echo_notes.core.transcript import Word
from echo_notes.models.hub import download
from echo_notes.models.onnx_runtime import onnx_session
from echo_notes.models.unloading import LoadedModels
from echo_notes.speech.speakers.vectors import Vectors, unit

REPOSITORY = "csukuangfj/speaker-embedding-models"
REVISION = "0743f301363dec56491a490f6d6cbc9d67f9a3bf"
FILE = "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx"
SHA256 = "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2"

PIECE_S = 1.5
MIN_PIECE_S = 0.25
_STEP, _WIDTH, _FFT, _BANDS = 160, 400, 512, 80


class SpeakerModelError(EchoNotesError):
    """The speaker model is missing or damaged. Transcription goes on without it."""


class VoiceSample(NamedTuple):
    start_s: float
    end_s: float
    speech_s: float
    vector: Vectors
    source: tuple[int, int] | None = None
    """A window or request in which voices were told apart, and this voice's number there."""


class VoiceEncoder:
    def __init__(self, path: Path) -> None:
        try:
            self._session = onnx_session(path)
            self._input = self._session.get_inputs()[0].name
            self.embed(np.random.default_rng(0).normal(0, 0.1, SAMPLE_RATE).astype(np.float32))
        except Exception:
            raise EchoNotesError(
                f"The speaker model {path} is damaged or not CAM++. Replace that file."
            ) from None
        self.id = content_hash(path)[:16]
        """Vectors of different models cannot be compared."""

    def embed(self, samples: Samples) -> Vectors:
        (vectors,) = self._session.run(None, {self._input: filter_banks(samples)[None]})
        return unit(np.nan_to_num(vectors[0]))

    def sample(self, chunk: Chunk, span: tuple[float, float]) -> VoiceSample | None:
        """Embed the speech in a span. Returns None if it holds too little."""
        chunk = chunk.between(*span)
        spoken = chunk.speech_frames(0, len(chunk.frames))
        if (speech_s := len(spoken) * FRAME_S) < MIN_PIECE_S:
            return None
        frames = chunk.samples.reshape(-1, FRAME_SAMPLES)
        return VoiceSample(*span, speech_s, self.embed(frames[spoken].ravel()))


def sample_spans(words: Sequence[Word]) -> Iterator[tuple[float, float]]:
    """Cut words into spans of about `PIECE_S`, never across a pause or a sentence's end."""
    run: list[Word] = []
    for word, following in zip(words, [*words[1:], None], strict=True):
        run.append(word)
        if following and not word.breaks_before(following):
            continue
        start_s, end_s = run[0].start_s, word.end_s
        cuts = np.linspace(start_s, end_s, max(1, round((end_s - start_s) / PIECE_S)) + 1)
        # A provider's "word" can be a whole sentence; a cut far from any edge stays where it is.
        edges = np.array([start_s, *(word.end_s for word in run)])
        nearest = edges[abs(edges - cuts[:, None]).argmin(axis=1)]
        cuts = np.where(abs(nearest - cuts) < PIECE_S / 3, nearest, cuts)
        yield from pairwise(cuts.round(3).tolist())
        run = []


def filter_banks(samples: Samples) -> NDArray[np.float32]:
    """Kaldi's log mel filter banks without dither, less their mean over time."""
    frames = np.lib.stride_tricks.sliding_window_view(samples, _WIDTH)[::_STEP]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames = frames - 0.97 * np.hstack([frames[:, :1], frames[:, :-1]])
    spectrum = np.fft.rfft(frames * np.hanning(_WIDTH) ** 0.85, _FFT)
    banks = np.log(np.maximum(abs(spectrum) ** 2 @ _mel_filters(), np.finfo(np.float32).eps))
    return np.asarray(banks - banks.mean(axis=0), np.float32)


@cache
def _mel_filters() -> NDArray[np.float64]:
    mels = np.log1p(np.fft.rfftfreq(_FFT, 1 / SAMPLE_RATE) / 700)
    centres, width = np.linspace(np.log1p(20 / 700), mels[-1], _BANDS + 2, retstep=True)
    return np.asarray(np.maximum(0, 1 - abs(mels[:, None] - centres[1:-1]) / width))


def load_voice_encoder(model: str) -> VoiceEncoder:
    """Load the model from a file, or else from the hub. A batch tries once, even if that fails."""
    if isinstance(loaded := _load_once(model), SpeakerModelError):
        raise loaded
    return loaded


@LoadedModels
def _load_once(model: str) -> VoiceEncoder | SpeakerModelError:
    try:
        if model and not Path(model).is_file():
            raise EchoNotesError(f"There is no file {model}. Correct the setting speakers.model.")
        path = Path(model) if model else download(REPOSITORY, FILE, REVISION)
        if not model and content_hash(path) != SHA256:
            raise EchoNotesError(
                f"The speaker model {path.resolve()} is damaged. Delete it to fetch it again."
            )
        return VoiceEncoder(path)
    except (EchoNotesError, OSError) as error:
        return SpeakerModelError(str(explain(error)))
