"""Masks above 8 kHz, from that band's own levels. The octave below says who speaks, and so teaches who bleeds where.

Up here a voice is breath and hiss, with no harmonics to resolve, so one gain serves each group of bins.
"""

import numpy as np

from unbabble.dsp.bands import LOW_GROUPS, fitted, frame_at
from unbabble.dsp.linalg import TINY
from unbabble.dsp.packing import LANES
from unbabble.dsp.power import frame_power, power_of, running_mean
from unbabble.dsp.spectra import FRAME, RATE, Spectra
from unbabble.dsp.stft import analyse, synthesise
from unbabble.talkers.levels import noise_floor

HISS = 0.55  # Of the room tone that a track keeps lower down. Up here more would drown the voice (fullband-3).

_OCTAVE_BELOW = slice(LOW_GROUPS // 2, LOW_GROUPS)


def full_band(
    tracks: np.ndarray, waves: np.ndarray, rate: int, references: tuple[int, ...], least: float, tone: float
) -> np.ndarray:
    """The low band's `tracks` at the rate of `waves`. Above it, each is its reference under a gain of `least` to 1."""
    if rate == RATE:
        return tracks
    frame = frame_at(rate)
    result = fitted(Spectra.of(tracks).values[:LOW_GROUPS], frame // (2 * LANES) + 1, frame / FRAME)
    if frame > FRAME:
        channels = sorted(set(references))
        heard, rows = analyse(waves[channels], frame, frame // 2), [channels.index(each) for each in references]
        power = power_of(heard)
        shares = frame_power(power_of(result[_OCTAVE_BELOW])) / (frame_power(power[_OCTAVE_BELOW])[rows] + TINY)
        gains = treble_gains(power[LOW_GROUPS:], np.minimum(shares, 1), rows, tone).clip(least, 1)
        for k, row in enumerate(rows):
            np.multiply(heard[LOW_GROUPS:, row], gains[:, k], out=result[LOW_GROUPS:, k])
    return synthesise(result, waves.shape[1], frame // 2)


def treble_gains(power: np.ndarray, shares: np.ndarray, rows: list[int], tone: float) -> np.ndarray:
    """`(groups, tracks, frames, 1)`. Track k is heard in `power[:, rows[k]]`, and has `shares[k]` of it lower down."""
    heard, floor = power.mean(3)[:, rows], noise_floor(power).mean(3)[:, rows]
    speech, alone = np.maximum(heard - floor, 0.05 * heard), np.square(shares * (1 + shares - shares.sum(0)).clip(0))
    bleed = speech @ alone.T + TINY  # [g, m, k]: how loud track m's microphone hears talker k,
    bleed /= bleed.diagonal(0, 1, 2)[:, None]  # beside their own.
    talkers = speech * ((shares + running_mean(shares, 2)) / 2 + 1e-4)
    for _ in range(2):  # Multiplicative updates under the Itakura-Saito divergence.
        weights = 1 / (bleed @ talkers + floor)
        talkers *= bleed.mT @ (heard * weights * weights) / (bleed.mT @ weights)
    return np.maximum(talkers / (bleed @ talkers + floor), HISS * tone * np.sqrt(floor / np.maximum(heard, floor)))[
        ..., None
    ]
