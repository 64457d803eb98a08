"""RADICAL (Learned-Miller and Fisher 2003): turn each pair of outputs to the angle at which their entropy is least.

Entropy comes from the spacings of the sorted samples, so no density is assumed and an outlier has little say. The paper
tries 150 angles on all samples. Here a coarser grid finds the valley on some of them, and all then find its floor.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import combinations
from math import isqrt

import numpy as np

from unbabble.dsp.packing import LANES
from unbabble.dsp.pool import each, spans
from unbabble.ica.entropy import entropy
from unbabble.ica.search import Steps, settle
from unbabble.ica.solution import Random, Solution, turn_between
from unbabble.ica.tiles import rotate
from unbabble.ica.whitening import White

MAX_ITER, TOL = 50, 1e-4
ANGLES, REPLICATES, SMOOTHING = 32, 30, 0.175  # The last two are the paper's.
MAX_SAMPLES = 1 << 17
_SURVEYED = 1 << 13  # Points on which the whole quarter turn is tried.
_SURVEY_TOL = 0.01  # Of a row's turn in a sweep: 8 degrees. Smaller turns stay within a valley.
_ENOUGH = 1 << 15  # Points, replicates included. So many make the entropy smooth enough by themselves.
_FINEST = 1e-3  # Radians, or 60 dB.
_JOB_VALUES = 1 << 16


def radical(
    white: White,
    random: Random,
    *,
    angles: int = ANGLES,
    replicates: int = REPLICATES,
    smoothing: float = SMOOTHING,
    max_samples: int | None = MAX_SAMPLES,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
) -> Solution:
    """Minimise the sum of the outputs' entropies. An iteration is a sweep over the pairs."""
    points = _augmented(_drawn(white, max_samples or white.count, random), replicates, smoothing, random)
    step = np.pi / 2 / angles
    grid = step * (np.arange(angles) - angles // 2)
    survey = _sweeps(points[:, :_SURVEYED], np.eye(white.size), partial(_valley, grid))
    rough = settle(survey, -(-max_iter // 2), _SURVEY_TOL)
    if rough.n_iter == max_iter:
        return replace(rough, converged=False)
    return settle(_sweeps(points, rough.rows, partial(_floor, step)), max_iter - rough.n_iter, tol).after(rough)


def _drawn(white: White, most: int, random: Random) -> np.ndarray:
    """Up to `most` samples `(size, count)` in random order, so that the first few can stand for all."""
    groups, lanes = np.divmod(random.choice(white.count, min(most, white.count), replace=False), LANES)
    return white.packed[groups, :, lanes].T.copy()


def _augmented(samples: np.ndarray, replicates: int, smoothing: float, random: Random) -> np.ndarray:
    """Replace each sample by a cloud of noisy copies. That fills the false minima which few samples leave."""
    copies = min(replicates, _ENOUGH // samples.shape[1])
    if copies < 2:
        return samples
    points = np.tile(samples, copies)
    return points + (smoothing * random.standard_normal(points.shape)).astype(np.float32)


def _sweeps(points: np.ndarray, rows: np.ndarray, best_angle: Callable[[np.ndarray], float]) -> Steps:
    """Jacobi's method: turn each pair of outputs in its plane, by its `best_angle`."""
    outputs = rows.astype(np.float32) @ points
    while True:
        before, rows = rows, rows.copy()
        for i, j in combinations(range(len(rows)), 2):
            angle = best_angle(outputs[[i, j]])
            for turned in (rows, outputs):
                rotate(turned[i], turned[j], np.cos(angle), np.sin(angle))
        yield rows, float(sum(map(_entropy, outputs))), turn_between(before, rows)


def _valley(grid: np.ndarray, pair: np.ndarray) -> float:
    return grid[_entropies(pair, grid).argmin()]


def _floor(step: float, pair: np.ndarray) -> float:
    """Look a `step` to either side of the best angle so far, then half as far, and so on."""
    angle, least = 0.0, _entropy(pair).sum()
    while step > _FINEST:
        sides = np.array([angle - step, angle + step])
        if (found := _entropies(pair, sides)).min() < least:
            angle, least = sides[found.argmin()], found.min()
        step /= 2
    return angle


def _entropies(pair: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """The summed entropy of `pair` `(2, count)` once it is turned by each of `angles`."""
    cos, sin = np.cos(angles), np.sin(angles)
    rows = np.array([cos, sin, -sin, cos], np.float32).T.reshape(-1, 2)
    jobs = spans(len(rows), max(1, _JOB_VALUES // pair.shape[1]))
    return np.concatenate(each(lambda span: _entropy(rows[span] @ pair), jobs)).reshape(-1, 2).sum(1)


def _entropy(signals: np.ndarray) -> np.ndarray:
    """Each spacing spans the root of the number of samples, as in the paper."""
    return entropy(signals, isqrt(signals.shape[-1]) // 2)
