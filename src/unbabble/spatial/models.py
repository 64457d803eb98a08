"""Source models without memory: the outputs' power in, weights (inverse variances) out.

Power and weights are packed, `(groups, outputs, frames, LANES)`.
"""

from itertools import product

import numpy as np

from unbabble.dsp.kernel import kernel
from unbabble.dsp.lanes import lanes, scratch
from unbabble.dsp.linalg import TINY
from unbabble.dsp.packing import LANES, aligned
from unbabble.dsp.pool import each, spans
from unbabble.dsp.power import frame_power, mean_across, scales
from unbabble.dsp.vectors import sqrt


def laplace(power: np.ndarray) -> np.ndarray:
    """All bins of a frame share one Laplace distribution (Kim et al. 2007). Slow to converge, and hard to mislead."""
    return _per_frame(2 * np.sqrt(frame_power(power)), floor=1e-5)


def gauss(power: np.ndarray, bins: int) -> np.ndarray:
    """All `bins` of a frame share one variance (Ono et al. 2012)."""
    return _per_frame(frame_power(power) / bins, floor=1e-8)


def _per_frame(variances: np.ndarray, floor: float) -> np.ndarray:
    weights = 1 / np.maximum(variances, floor * variances.mean(1, keepdims=True) + TINY)
    return np.repeat(weights[None, :, :, None].astype(np.float32), LANES, axis=3)


def neighbours(power: np.ndarray, reach: int = 4, band: int = 24, floor: float = 3e-3) -> np.ndarray:
    """A bin's variance is a geometric blend of the power within `reach` bins, within `band` bins, and in the frame.

    The nearest bins resolve a voice's harmonics; the wider views keep one talker in one output across the spectrum.
    Their exponents, 1/2, 1/4 and 1/8, sum to less than one, which suits the heavy tails of speech.
    """
    scale = scales(power)
    whole = (frame_power(power, scale) / (len(power) * LANES) + floor) ** 0.5
    weights = aligned(power.shape, np.float32)
    work = product(range(power.shape[1]), spans(power.shape[2], 96))
    each(
        lambda job: _neighbours(power, scale, whole, reach, band, floor, job[0], job[1].start, job[1].stop, weights),
        work,
    )
    return weights


@kernel
def _neighbours(
    power: np.ndarray,
    scale: np.ndarray,
    whole: np.ndarray,
    reach: int,
    band: int,
    floor: float,
    k: int,
    first: int,
    last: int,
    weights: np.ndarray,
) -> None:
    groups, width = len(power), 2 * reach + 1
    steps = band // width  # The band is this many of the near sums on either side.
    margin = (band + reach) // LANES + 1
    lines, near = scratch(0.0, (8, groups + 2 * margin)), scratch(0.0, (8, groups + 2 * margin))
    for start in range(first, last, 8):  # A few frames at a time, each with its bins in a row.
        count = min(8, last - start)
        for g in range(groups):
            for t in range(count):
                lines[t, margin + g] = lanes(power)[g, k, start + t] * lanes(scale)[g, k]
        for t in range(count):
            for g in range(margin, margin + groups):
                near[t, g] = mean_across(lines[t], g * LANES, reach, 1)
        for g in range(groups):
            for t in range(count):
                wide = mean_across(near[t], (margin + g) * LANES, steps, width) + floor
                blend = (near[t, margin + g] + floor) * sqrt(wide * whole[k, start + t])
                lanes(weights)[g, k, start + t] = 1 / sqrt(blend)
