"""Spatial covariances, under any weights."""

import numpy as np

from unbabble.dsp.kernel import kernel
from unbabble.dsp.lanes import lanes, scratch
from unbabble.dsp.linalg import View, add_grams, set_diagonal
from unbabble.dsp.packing import aligned, by_groups

STRETCH = 56  # Frames worked on at a time: few enough to stay in cache, and a multiple of four for `multiply`.


def covariances(spectra: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Each bin's sum of outer products under each row of `weights` `(groups or 1, sources, frames, LANES)`.

    The result is `(groups, sources, channels, channels, LANES)`, with the lower triangles filled.
    """
    if weights is None:
        weights = np.ones((1, 1, *spectra.shape[2:]), np.float32)
    result = aligned((len(spectra), weights.shape[1], spectra.shape[1], *spectra.shape[1::2]))
    by_groups(_covariances, (spectra, weights, result))
    return result


def diagonals(matrices: np.ndarray) -> np.ndarray:
    """The channels' powers `(..., channels, LANES)`."""
    return np.einsum("...iil->...il", matrices).real


@kernel
def copy_frames(source: View, start: int, count: int, target: View) -> None:
    for m in range(source.shape[0]):
        for t in range(count):
            target[m, t] = source[m, start + t]


@kernel
def _covariances(spectra: np.ndarray, weights: np.ndarray, result: np.ndarray) -> None:
    (groups, channels, frames, _), sources = spectra.shape, weights.shape[1]
    rows, shares = scratch(0j, (channels, STRETCH)), scratch(0.0, (sources, STRETCH))
    sums = scratch(0j, (sources, channels, channels))
    for g in range(groups):
        for k in range(sources):
            set_diagonal(sums[k], 0.0)
        for start in range(0, frames, STRETCH):
            count = min(STRETCH, frames - start)
            copy_frames(lanes(spectra)[g], start, count, rows)
            copy_frames(lanes(weights)[g % len(weights)], start, count, shares)
            add_grams(rows, shares, count, sums)
        for k in range(sources):
            copy_frames(sums[k], 0, channels, lanes(result)[g, k])
