"""Any sample rate, for steps that work below 8 kHz.

Frames last as long at every rate, so their lowest bins are those of the same sound at about `RATE`.
"""

import numpy as np
from scipy import fft

from unbabble.dsp.linalg import TINY
from unbabble.dsp.packing import LANES, aligned
from unbabble.dsp.power import frame_power, power_of
from unbabble.dsp.spectra import FRAME, HOP, RATE, Spectra
from unbabble.dsp.stft import analyse, synthesise
from unbabble.masks.treble import treble_gains

_LOW = FRAME // (2 * LANES)  # Groups below 8 kHz.
_OCTAVE_BELOW = slice(_LOW // 2, _LOW)


def low_band(waves: np.ndarray, rate: int) -> np.ndarray:
    """The `waves` at about `RATE`."""
    if rate == RATE:
        return waves
    frame = _frame(rate)
    lows = (_fitted(analyse(wave[None], frame, frame // 2)[:_LOW], _LOW + 1, FRAME / frame) for wave in waves)
    return np.concatenate([synthesise(low, -(-2 * waves.shape[1] // frame) * HOP, HOP) for low in lows])


def full_band(
    tracks: np.ndarray, waves: np.ndarray, rate: int, references: tuple[int, ...], least: float, tone: float
) -> np.ndarray:
    """The low band's `tracks` at the rate of `waves`. Above it, each is its reference under a gain of `least` to 1."""
    if rate == RATE:
        return tracks
    frame = _frame(rate)
    result = _fitted(Spectra.of(tracks).values[:_LOW], frame // (2 * LANES) + 1, frame / FRAME)
    if frame > FRAME:
        channels = sorted(set(references))
        heard, rows = analyse(waves[channels], frame, frame // 2), [channels.index(each) for each in references]
        power = power_of(heard)
        shares = frame_power(power_of(result[_OCTAVE_BELOW])) / (frame_power(power[_OCTAVE_BELOW])[rows] + TINY)
        gains = treble_gains(power[_LOW:], np.minimum(shares, 1), rows, tone).clip(least, 1)
        for k, row in enumerate(rows):
            np.multiply(heard[_LOW:, row], gains[:, k], out=result[_LOW:, k])
    return synthesise(result, waves.shape[1], frame // 2)


def _frame(rate: int) -> int:
    return 2 * LANES * fft.next_fast_len(round(rate / RATE * _LOW))


def _fitted(packed: np.ndarray, groups: int, scale: float) -> np.ndarray:
    """Cut to that many `groups`, or filled up with silence."""
    result, kept = aligned((groups, *packed.shape[1:])), min(groups, len(packed))
    np.multiply(packed[:kept], np.float32(scale), out=result[:kept])
    result[kept:] = 0
    return result
