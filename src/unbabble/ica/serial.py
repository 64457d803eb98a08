"""The adaptive rules, as kernels: EASI's serial update, and nonlinear PCA by recursive least squares.

Both take the samples a group at a time, and add up what the papers' updates would do for each. `order` lists the
groups to learn from, and `count` the samples in `packed`. The matrices change in place, and `sums` adds them up.
"""

import numpy as np

from unbabble.dsp.kernel import kernel
from unbabble.dsp.lanes import lanes, scratch
from unbabble.dsp.packing import LANES
from unbabble.dsp.vectors import maximum, total, vector
from unbabble.ica.contrasts import tanh
from unbabble.ica.tiles import View

_TURN_GAIN = 4.0  # tanh pulls on a rotation this much more weakly than the covariance does on the whitening.
_SLOW = 0.25  # Of the learning rate, for an output's shape and level. At the full rate both swing with every syllable.
_FAINTEST = 1e-8  # The power of a noise that is imagined in every input, so that a dead one is not raised for ever.
_RIDGE = 0.01  # Added to the power of g. It holds a row still while its source is silent.


@kernel
def easi(
    packed: np.ndarray,
    count: int,
    order: np.ndarray,
    rate: float,
    rows: np.ndarray,
    shapes: np.ndarray,
    sums: np.ndarray,
) -> None:
    """B -= rate (y y' - I + g(y) y' - y g(y)') B, with g = tanh for a peaky output and -tanh for a flat one.

    The linear part of tanh is taken out. Among white outputs it would add nothing but jitter.
    """
    data, size = lanes(packed), len(rows)
    y, g, change = scratch(0.0, (size,)), scratch(0.0, (size,)), np.empty((size, size), np.float32)
    for group in order:
        taken = min(LANES, count - LANES * group)
        _apply(rows, data[group], y)
        for i in range(size):
            squashed = tanh(y[i])
            flat, slope = _shape(y[i], squashed, taken, rate, shapes, i)
            g[i] = (squashed - slope * y[i]) * (-_TURN_GAIN if flat else _TURN_GAIN)
        _update_serially(rows, y, g, taken, rate, change)
        _add(rows, sums)


@kernel
def nonlinear_pca(
    packed: np.ndarray,
    count: int,
    order: np.ndarray,
    rate: float,
    matrices: np.ndarray,
    shapes: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Minimise |v - W' g(W v)|^2 over the recent past, with g = tanh(y) for a flat output and y - tanh(y) otherwise.

    `matrices` are the whitening that makes v, W, and the mean of g g'. `rate` is 1 less the forgetting factor.
    """
    data, size = lanes(packed), packed.shape[1]
    whitening, turn, correlation = matrices[0], matrices[1], matrices[2]
    v, g, none = scratch(0.0, (size,)), scratch(0.0, (size,)), scratch(0.0, (size,))
    change, system = np.empty((size, size), np.float32), np.empty((size, 2 * size))
    whitening_sum, turn_sum = sums[0], sums[1]
    for group in order:
        taken = min(LANES, count - LANES * group)
        _apply(whitening, data[group], v)
        _update_serially(whitening, v, none, taken, rate / _TURN_GAIN, change)
        _apply(turn, v, g)
        for i in range(size):
            y, squashed = g[i], tanh(g[i])
            flat, _ = _shape(y, squashed, taken, rate / _TURN_GAIN, shapes, i)
            g[i] = squashed if flat else y - squashed
        _regress(turn, correlation, g, v, taken, rate, system)
        _add(whitening, whitening_sum)
        _add(turn, turn_sum)


@kernel
def _apply(matrix: np.ndarray, inputs: View, outputs: View) -> None:
    for i in range(len(matrix)):
        output = vector(0.0)
        for j in range(len(matrix)):
            output = output + matrix[i, j] * inputs[j]
        outputs[i] = output


@kernel
def _add(matrix: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(matrix)):
        for j in range(len(matrix)):
            sums[i, j] += matrix[i, j]


@kernel
def _shape(y: View, g: View, taken: int, rate: float, shapes: np.ndarray, i: int) -> tuple[bool, float]:
    """Whether output i has been flat, or sub-Gaussian, of late, and the slope of the line that best fits g = tanh(y).

    It is flat if that slope, E{y g} / E{y^2}, is over E{g'}. `shapes[i]` keeps the running sums.
    """
    kept = 1 / (1 + _SLOW * rate * taken)
    for k, news in enumerate((np.float32(taken), total(g * g), total(y * y), total(y * g))):
        shapes[i, k] = kept * shapes[i, k] + news
    slope = shapes[i, 3] / (shapes[i, 2] + 1e-30)
    return slope > 1 - shapes[i, 1] / shapes[i, 0], slope


@kernel
def _update_serially(rows: np.ndarray, y: View, g: View, taken: int, rate: float, change: np.ndarray) -> None:
    """EASI's normalised update, which no outlier can throw far. With g = 0 it only whitens. `change` is spare."""
    size, powers, pulls = len(rows), vector(0.0), vector(0.0)
    for i in range(size):
        powers, pulls = powers + y[i] * y[i], pulls + maximum(y[i] * g[i], 0 - y[i] * g[i])
    whiten, turn = rate / (1 + rate * total(powers)), rate / (1 + rate * total(pulls))
    for i in range(size):
        gain = 0.0
        for k in range(size):
            gain += rows[i, k] ** 2
        growth = np.float32(_SLOW * whiten * taken * max(1 - _FAINTEST * gain, 0))
        for k in range(size):
            change[i, k] = growth * rows[i, k]
        mixed, own = whiten * y[i] + turn * g[i], turn * y[i]
        for j in range(size):
            share = total(mixed * y[j] - own * g[j]) * np.float32(_SLOW if i == j else 1)
            for k in range(size):
                change[i, k] -= share * rows[j, k]
    _add(change, rows)


@kernel
def _regress(
    turn: np.ndarray, correlation: np.ndarray, g: View, v: View, taken: int, rate: float, system: np.ndarray
) -> None:
    """One step of recursive least squares: W += E{g g'}^-1 rate g e'. It leaves the error e = v - W' g in `v`."""
    size, kept = len(turn), (1 - rate) ** taken
    for j in range(size):
        error = v[j]
        for i in range(size):
            error = error - turn[i, j] * g[i]
        v[j] = error
    weight = (1 - kept) / taken
    for i in range(size):
        for j in range(i, size):
            system[i, j] = correlation[i, j] = kept * correlation[i, j] + weight * total(g[i] * g[j])
        system[i, i] += _RIDGE
        for j in range(size):
            system[i, size + j] = weight * total(g[i] * v[j])
    _solve(system)
    for i in range(size):
        for j in range(size):
            turn[i, j] += system[i, size + j]


@kernel
def _solve(system: np.ndarray) -> None:
    """Replace B in `[A, B]` by A^-1 B, by elimination. Only the upper triangle of the positive definite A is read."""
    size = len(system)
    for i in range(size):
        for below in range(i + 1, size):
            factor = system[i, below] / system[i, i]
            for j in range(below, 2 * size):
                system[below, j] -= factor * system[i, j]
    for i in range(size - 1, -1, -1):
        for below in range(i + 1, size):
            factor = system[i, below]
            for j in range(size, 2 * size):
                system[i, j] -= factor * system[below, j]
        pivot = 1 / system[i, i]
        for j in range(size, 2 * size):
            system[i, j] *= pivot
