"""Separate sources whose power varies over time and frequency, as speech does.

Each source is taken as Gaussian, with a variance of its own in every small tile of the spectrogram. The likeliest
unmixing then diagonalises all the tiles' covariances (Pham and Cardoso). A tile in which one voice is silent pins
that voice's row almost exactly, and the outputs need not be uncorrelated, which real voices never quite are.
"""

from collections import deque
from functools import lru_cache, partial

import numpy as np

from unbabble.dsp.kernel import kernel
from unbabble.dsp.pool import each, spans
from unbabble.ica.search import Steps, settle
from unbabble.ica.solution import Solution, normalised, turn_between
from unbabble.ica.spectrogram import tile_covariances
from unbabble.ica.whitening import White

MAX_ITER, TOL = 200, 1e-12
_SILENCE = 1e-12  # Of the mean power. Digital silence says nothing about the noise.
_EMPTY_BAND = 1e-5  # Nor does a band that a codec or resampler has emptied.
_NOISE_QUANTILE, _FLOOR = 0.05, 10  # The floor is 10 dB over an output's quietest tiles, which hold only noise.
_JOB_VALUES = 1 << 17
_ROUGH_STEPS = 5
_CHANCE = 0.1  # A sweep's gain, times the tiles and per pair of outputs. White noise gives about a third of this.
_PATIENCE, _STEADY = 4, 1.5  # So many gains, all within this ratio, lead nowhere.
_pairs = lru_cache(4)(np.triu_indices)


def nonstationary(white: White, *, max_iter: int = MAX_ITER, tol: float = TOL) -> Solution:
    """Minimise the outputs' mean log variance, less log |det|. Give up once the rows only drift, as on white noise."""
    return settle(_steps(*_heard(tile_covariances(white), white.size), white.size), max_iter, tol)


def _heard(covariances: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The tiles `(tiles, pairs)` that are not silent, at a mean power of one, and some that can tell the noise."""
    power = covariances @ np.equal(*_pairs(size)).astype(float) / size
    level = power.mean() + 1e-300
    heard = (power > _SILENCE * level) | (power == power.max())
    tiles = covariances.reshape(power.size, -1) if heard.all() else covariances[heard]
    tiles /= level
    telling = np.flatnonzero(np.broadcast_to(power.mean(0) >= _EMPTY_BAND * power.mean(), power.shape)[heard])
    return tiles, tiles[telling[:: len(telling) // 4096 + 1]]


def _steps(tiles: np.ndarray, telling: np.ndarray, size: int) -> Steps:
    rows = np.eye(size)
    for _ in range(_ROUGH_STEPS if len(tiles) > 2 * len(telling) else 0):  # A few tiles are enough to get near.
        rows = _improved(rows, telling, telling)[0]
    gains: deque[float] = deque(maxlen=_PATIENCE)
    while not _drifting(gains):
        before, (rows, objective, gain) = rows, _improved(rows, tiles, telling)
        gains.append(gain)
        yield rows, objective, turn_between(before, rows)


def _improved(rows: np.ndarray, tiles: np.ndarray, telling: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Better rows, the objective of the old ones, and the gain."""
    size, (i, j), quiet = len(rows), _pairs(len(rows)), int(_NOISE_QUANTILE * len(telling))
    squares = rows[:, i] * rows[:, j] * (2 - (i == j))  # These turn a tile into the outputs' variances.
    floor = _FLOOR * np.partition(squares @ telling.T, quiet)[:, quiet].clip(0) + _SILENCE
    jobs = spans(len(tiles), max(256, _JOB_VALUES // len(i)))
    sums, votes, logs = map(sum, zip(*each(partial(_weigh, tiles, squares, floor), jobs)))
    objective = logs / len(tiles) / 2 - np.linalg.slogdet(rows)[1]
    rows, weighted = rows.copy(), np.empty((size, size, size))
    weighted[:, i, j] = weighted[:, j, i] = sums / votes + _SILENCE * (i == j)
    gain = _sweep(weighted, rows) * len(tiles) / len(i)
    # Pairs are quick where sources are alike, but crawl where several are silent at once. Whole rows do not.
    for k, unit in enumerate(np.eye(size)):
        rows[k] = normalised(np.linalg.solve(rows @ weighted[k], unit))
    return rows, float(objective), gain


def _drifting(gains: deque[float]) -> bool:
    """Between sources that differ, gains die away, or grow off a saddle. Between others they stay at chance."""
    return len(gains) == _PATIENCE and max(gains) < min(_CHANCE, _STEADY * min(gains))


def _weigh(tiles: np.ndarray, squares: np.ndarray, floor: np.ndarray, span: slice) -> tuple[np.ndarray, float, float]:
    """Sums over `tiles[span]`: of each over every output's variance in it, of their votes, and of the log variances."""
    weights = squares @ tiles[span].T
    variances = np.empty(weights.shape, np.float32)  # In single precision, NumPy's logarithm is vectorised.
    votes = _invert(weights, floor, variances)
    return weights @ tiles[span], votes, float(np.log(variances).sum())


@kernel
def _invert(weights: np.ndarray, floor: np.ndarray, variances: np.ndarray) -> float:
    """Turn the variances in `weights` `(outputs, tiles)` into each tile's vote over its variance, floored.

    No unmixing makes the noise diagonal, so tiles that hold nothing else must not vote.
    """
    outputs, count = weights.shape
    votes, total = np.zeros(count), 0.0
    for k in range(outputs):
        least = floor[k]
        for t in range(count):
            votes[t], variances[k, t] = max(votes[t], weights[k, t] / least), max(weights[k, t], 0) + least
    for t in range(count):
        votes[t] = votes[t] ** 2 / (votes[t] ** 2 + 1) + _SILENCE
        total += votes[t]
    for k in range(outputs):
        for t in range(count):
            weights[k, t] = votes[t] / variances[k, t]
    return total


@kernel
def _sweep(weighted: np.ndarray, rows: np.ndarray) -> float:
    """Make each pair of unit `rows` uncorrelated under both of their `weighted` covariances. Return the gain."""
    gain = 0.0
    for k in range(len(rows)):
        for m in range(k + 1, len(rows)):
            p, p_other = _relative(weighted[k], rows[k], rows[m])
            q, q_other = _relative(weighted[m], rows[m], rows[k])
            # The generalised eigenvectors of [[1, p], [p, p_other]] and [[q_other, q], [q, 1]] are (1, a) and (b, 1).
            a, b, middle = q - p * q_other, p - q * p_other, p_other * q_other - 1
            root = middle + np.copysign(np.sqrt(max(middle**2 - 4 * a * b, 0)) + 1e-9, middle)
            a, b = 2 * a / root, 2 * b / root
            gain += abs(a * p + b * q)
            first = second = 0.0
            for t in range(len(rows)):
                rows[k, t], rows[m, t] = rows[k, t] + a * rows[m, t], rows[m, t] + b * rows[k, t]
                first, second = first + rows[k, t] ** 2, second + rows[m, t] ** 2
            for t in range(len(rows)):
                rows[k, t], rows[m, t] = rows[k, t] / np.sqrt(first), rows[m, t] / np.sqrt(second)
    return gain


@kernel
def _relative(covariance: np.ndarray, own: np.ndarray, other: np.ndarray) -> tuple[float, float]:
    """The two rows' covariance, and the other's variance, over the variance of `own`."""
    variance = shared = others = 0.0
    for i in range(len(own)):
        first = second = 0.0
        for j in range(len(own)):
            first, second = first + covariance[i, j] * own[j], second + covariance[i, j] * other[j]
        variance, shared, others = variance + first * own[i], shared + first * other[i], others + second * other[i]
    return shared / variance, others / variance
