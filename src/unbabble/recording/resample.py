"""Reading a wave between its samples. Unlike a resampling library, this can start anywhere and change its pace."""

from collections.abc import Callable
from functools import cache

import numpy as np

from unbabble.dsp.kernel import kernel

TAPS = 128  # At the slower of the two rates. Errors stay 65 dB down, up to 95% of its bandwidth.
PHASES = 2048  # Positions between two samples: so many that the nearest will do.


def reach(step: float) -> int:
    """How many samples to either side of a position `resample` reads."""
    return _sincs(_narrowing(step)).shape[1] // 2


def resample(read: Callable[[int, int], np.ndarray], first: float, last: float, count: int) -> np.ndarray:
    """`count` evenly spaced values from position `first` up to `last`, of the waves that `read(start, stop)` gives."""
    step = (last - first) / count
    sincs, margin = _sincs(_narrowing(step)), reach(step)
    start = int(np.floor(first)) - margin + 1
    waves = read(start, int(np.floor(last)) + margin + 1)
    result = np.empty((len(waves), count), np.float32)
    for wave, row in zip(waves, result):
        _interpolate(wave, first % 1, step, sincs, row)
    return result


def _narrowing(step: float) -> float:
    """By how much the band must shrink. Rounded, so that drift does not call for a new table."""
    return max(1.0, round(step, 2))


@cache
def _sincs(narrowing: float) -> np.ndarray:
    """Kaiser-windowed sincs `(phases + 1, taps)`."""
    half, phases = 8 * round(TAPS * narrowing / 16), round(PHASES / narrowing)
    fine = np.arange(-half * phases, half * phases + 1) / phases
    response = np.sinc(fine / narrowing) / narrowing * np.kaiser(len(fine), 7.5)
    return response[np.arange(1, 2 * half + 1) * phases - np.arange(phases + 1)[:, None]].astype(np.float32)


@kernel
def _interpolate(wave: np.ndarray, first: float, step: float, sincs: np.ndarray, result: np.ndarray) -> None:
    phases, taps = len(sincs) - 1, sincs.shape[1]
    for i in range(len(result)):
        position = first + i * step
        whole = np.uint64(position)  # Unsigned indices need no check for wrapping round, so the loop vectorises.
        phase = np.uint64((position - whole) * phases + 0.5)
        total = np.float32(0)
        for tap in range(taps):
            total += wave[whole + np.uint64(tap)] * sincs[phase, np.uint64(tap)]
        result[i] = total
