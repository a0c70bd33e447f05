"""Takes the loudspeakers' echo out of the microphone, by sound, so in any language.

Where the microphone's spectrum rises and falls with the system's at some delay, there is an echo.
Moments that hold no more than that echo are silenced; the user's own voice, however short, stays.
Only magnitudes are compared, so two sound cards need not keep the same time.
"""

from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from echo_notes.audio.decode import Samples

# Lengths are in hops of 16 ms.
_HOP = 256
_STEP, _AHEAD, _HISTORY = 12, 32, 400
_DELAYS = range(-28, 57)
_BAND_EDGES = np.unique(np.geomspace(6, 200, 25).astype(int))  # bins: 190 Hz to 6 kHz
_WINDOW = np.sqrt(np.hanning(2 * _HOP + 1)[:-1]).astype(np.float32)
_AUDIBLE_POWER = 1e-3
_MIN_CORRELATION = 0.25
_ROOM_DECAY = 0.7 ** np.arange(16, dtype=np.float32)
_MARGIN = 8.0
"""A band is the user's own where it has this many times the power that the echo explains."""
_OWN_SHARE, _OWN_HOPS, _OWN_REACH = 0.5, 5, 14

Spectra = NDArray[np.float32]
_Value = TypeVar("_Value", bound=np.generic)


class EchoFilter:
    """Gives back the microphone's samples, each about half a second after it came in."""

    def __init__(self) -> None:
        self._spectra = np.zeros((2, _HISTORY, _HOP + 1), np.complex64)
        self._waiting, self._overlap = np.zeros((_HOP, 2), np.float32), np.zeros(_HOP, np.float32)
        self._lead_in, self._owed = (_AHEAD + 1) * _HOP, 0

    def __call__(self, block: Samples) -> Samples:
        """Filter a block that has a column for the microphone and one for the system audio."""
        self._owed += len(block)
        return self._advance(block)

    def flush(self) -> Samples:
        return self._advance(np.zeros(((_STEP + _AHEAD + 1) * _HOP, 2), np.float32))

    def _advance(self, block: Samples) -> Samples:
        self._waiting = np.concatenate([self._waiting, block])
        pieces = [np.zeros(0, np.float32)]
        while len(self._waiting) >= (_STEP + 1) * _HOP:
            pieces.append(self._step(self._waiting[: (_STEP + 1) * _HOP]))
            self._waiting = self._waiting[_STEP * _HOP :]
        made = np.concatenate(pieces, dtype=np.float32)
        samples = made[self._lead_in :][: self._owed]
        self._lead_in, self._owed = max(0, self._lead_in - len(made)), self._owed - len(samples)
        return samples

    def _step(self, block: Samples) -> Samples:
        frames = sliding_window_view(block.T, 2 * _HOP, axis=1)[:, ::_HOP]
        fresh = np.fft.rfft(frames * _WINDOW)
        self._spectra = np.concatenate([self._spectra[:, _STEP:], fresh], axis=1)
        microphone, system = np.abs(self._spectra[:, :, : _BAND_EDGES[-1]]) ** 2
        due = slice(-_AHEAD - _STEP, -_AHEAD)
        kept = np.fft.irfft(self._spectra[0, due] * _mask(microphone, system)[due]) * _WINDOW
        samples = kept[:, :_HOP] + np.vstack([self._overlap, kept[:-1, _HOP:]])
        self._overlap[:] = kept[-1, _HOP:]
        return np.asarray(samples.ravel())


def without_echo(microphone: Iterable[Samples], system: Iterable[Samples]) -> Iterator[Samples]:
    """Remove the system audio's echo from the microphone. Blocks must have equal lengths."""
    echo = EchoFilter()
    for pair in zip(microphone, system, strict=True):
        yield echo(np.column_stack(pair))
    yield echo.flush()


def _mask(microphone: Spectra, system: Spectra) -> Spectra:
    """How much of each hop and bin to keep."""
    mask = np.ones((_HISTORY, _HOP + 1), np.float32)
    loudness = system.sum(axis=1)
    sounding = loudness > max(_AUDIBLE_POWER, float(loudness.max()) / 1000)
    if not sounding[-_AHEAD - _STEP - _DELAYS[-1] - len(_ROOM_DECAY) :].any():
        return mask
    if (delay := _delay(microphone, system, sounding)) is None:
        return mask
    direct = _shifted(system, delay)
    # A sound comes up to a hop earlier than the delay says, and rings on in the room.
    ringing = direct.copy()
    for hops, share in enumerate([1.0, 1.0, *_ROOM_DECAY], start=-1):
        np.maximum(ringing, share * _shifted(direct, hops), out=ringing)
    captured, played = _bands(microphone), _bands(ringing)
    gains = _gains(captured, played, _shifted(sounding, delay))
    echo = played * gains
    noise = np.quantile(captured[captured.any(axis=1)], 0.1, axis=0)
    own = (captured * (captured > _MARGIN * (echo + noise))).sum(
        axis=1
    ) > _OWN_SHARE * captured.sum(axis=1)
    sustained = _count_around(own, _OWN_HOPS) >= _OWN_HOPS
    # Under the user's voice only the echo's own frequencies go; elsewhere all of it does.
    bins = slice(_BAND_EDGES[0], _BAND_EDGES[-1])
    echo_bins = ringing[:, bins] * np.repeat(gains, np.diff(_BAND_EDGES))
    mask[:, bins] = np.clip(1 - 2 * echo_bins / (microphone[:, bins] + 1e-12), 0, 1)
    is_echo = _count_around(echo.sum(axis=1) > noise.sum(), _OWN_REACH) > 0
    mask[is_echo & (_count_around(sustained, 2 * _OWN_REACH) == 0)] = 0
    return mask


def _delay(microphone: Spectra, system: Spectra, sounding: NDArray[np.bool_]) -> int | None:
    """By how many hops the microphone repeats the system audio, if it does."""
    captured, played = _changes(microphone), _changes(system) * sounding[:, None]
    products, energy = captured @ played.T, (captured**2).sum(axis=1)
    scales = np.array([energy @ _shifted(sounding, delay) for delay in _DELAYS]) * (played**2).sum()
    correlations = [products.trace(-delay) for delay in _DELAYS] / np.sqrt(scales + 1e-20)
    return _DELAYS[correlations.argmax()] if correlations.max() > _MIN_CORRELATION else None


def _changes(power: Spectra) -> Spectra:
    """How each frequency grows or fades, apart from the loudness that all of them share."""
    level = power[:, _BAND_EDGES[0] : 128] ** 0.25
    change = level - _shifted(level, 3)
    return np.asarray(change - change.mean(axis=1, keepdims=True))


def _gains(captured: Spectra, played: Spectra, sounding: NDArray[np.bool_]) -> Spectra:
    """The echo's strength in each band: the median where that band is loud, to ignore the user."""
    captured, played = captured[sounding], played[sounding]
    loudest = np.argsort(played, axis=0)[len(played) // 2 :]
    return np.asarray(np.median(np.take_along_axis(captured / (played + 1e-9), loudest, 0), axis=0))


def _bands(power: Spectra) -> Spectra:
    return np.add.reduceat(power, _BAND_EDGES[:-1], axis=1)


def _count_around(flags: NDArray[np.bool_], width: int) -> NDArray[np.float64]:
    return np.convolve(flags, np.ones(width), mode="same")


def _shifted(values: NDArray[_Value], hops: int) -> NDArray[_Value]:
    """Shift values later by that many hops, or with a negative number earlier."""
    moved = np.roll(values, hops, axis=0)
    moved[slice(hops) if hops >= 0 else slice(hops, None)] = 0
    return moved
