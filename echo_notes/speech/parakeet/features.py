"""The log mel spectrogram that Parakeet was trained on."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from echo_notes.audio.decode import SAMPLE_RATE, Samples

_STEP, _WIDTH, _FFT, _BANDS = 160, 400, 512, 128
_WINDOW = np.pad(np.hanning(_WIDTH), (_FFT - _WIDTH) // 2).astype(np.float32)


def log_mels(samples: Samples) -> NDArray[np.float32]:
    """A row for each 10 ms, with each band standardised over the samples."""
    emphasised = np.concatenate([samples[:1], samples[1:] - 0.97 * samples[:-1]])
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(emphasised, _FFT // 2), _FFT)
    spectrum = np.fft.rfft(frames[:-1:_STEP] * _WINDOW)
    bands = np.log((spectrum.real**2 + spectrum.imag**2) @ _mel_filters() + 2**-24)
    return np.asarray((bands - bands.mean(axis=0)) / (bands.std(axis=0, ddof=1) + 1e-5), np.float32)


@cache
def _mel_filters() -> NDArray[np.float32]:
    """Triangles of equal area on Slaney's scale: linear up to 1 kHz (15 mel), then logarithmic."""
    growth = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / growth, _BANDS + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(growth * (mels - 15)))
    hertz = np.fft.rfftfreq(_FFT, 1 / SAMPLE_RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    filters = [np.interp(hertz, own, [0, 2 / (own[2] - own[0]), 0]) for own in corners]
    return np.array(filters, np.float32).T
