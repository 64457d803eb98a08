"""The noise floor, and the voice activity of each point above it."""

import numpy as np

from unbabble.dsp.kernel import kernel
from unbabble.dsp.lanes import lanes
from unbabble.dsp.linalg import TINY
from unbabble.dsp.packing import LANES, aligned, by_groups
from unbabble.dsp.power import frame_power, running_mean, scales, smoothed
from unbabble.dsp.vectors import if_less, minimum, vector

NOISE_SWING = 2.0  # Times its mean, which the smoothed power of steady noise seldom passes.
PAUSE = slice(3, 15)  # The quietest frames, but for those that jut out into silence.
SPEECH_SNR = 6.0  # A point this many times above the floor is as likely to be speech as not.


def noise_floor(power: np.ndarray) -> np.ndarray:
    """The mean power of the steady noise in each bin, `(groups, channels, 1, LANES)`.

    It is the mean of the points that lie near the floor, found from below. A pause of half a second is enough to start
    from, and without any the gaps between words and harmonics serve. Digital silence does not count.
    """
    return _floor_of(smoothed(power, 1, time=1 / 3))


def level_floor(levels: np.ndarray) -> float:
    """The `noise_floor` of one line of power over time, at any scale."""
    unit = float(levels.mean(dtype=float)) or 1.0
    line = running_mean(levels[None] / unit, 2)[0, :: 1 + len(levels) // 50_000]
    return unit * float(_floor_of(np.repeat(line, LANES).astype(np.float32).reshape(1, 1, -1, LANES)).flat[0])


def _floor_of(local: np.ndarray) -> np.ndarray:
    floor = aligned((*local.shape[:2], 1, LANES), np.float32)
    levels = frame_power(local, scales(local))
    pauses = np.argsort(np.where(levels > 0, levels, np.inf), axis=1)[
        :, min(PAUSE.start, levels.shape[1] - 1) : PAUSE.stop
    ]
    by_groups(_noise_floor, (local, floor), pauses.copy())
    return floor


def above_noise(power: np.ndarray) -> np.ndarray:
    """The signal-to-noise ratio of all channels together, `(groups, 1, frames, LANES)`."""
    whole = power.sum(1, keepdims=True)
    return whole / noise_floor(whole)


def speech_presence(snr: np.ndarray) -> np.ndarray:
    return snr / (snr + SPEECH_SNR)


@kernel
def _noise_floor(power: np.ndarray, result: np.ndarray, pauses: np.ndarray) -> None:
    groups, channels, frames, _ = power.shape
    for g in range(groups):
        for m in range(channels):
            line, count, reciprocals = lanes(power)[g, m], vector(TINY), vector(1.0)
            for t in range(frames):
                count += if_less(TINY, line[t], 1.0, 0.0)
                reciprocals += if_less(TINY, line[t], 1 / line[t], 0.0)
            in_pauses = vector(TINY)
            for t in pauses[m]:
                in_pauses += line[t] * (1 / pauses.shape[1])
            floor = minimum(in_pauses, count / reciprocals)  # The harmonic mean, which the quietest points decide.
            for _ in range(3):
                count, summed, scale = vector(1e-6), 1e-6 * floor, 1 / (NOISE_SWING * floor)
                for t in range(frames):
                    excess = minimum(line[t] * scale, 100.0)
                    excess *= excess
                    weight = if_less(TINY, line[t], 1 / (1 + excess * excess * excess * excess), 0.0)
                    count += weight
                    summed += weight * line[t]
                floor = summed / count
            lanes(result)[g, m, 0] = floor + TINY
