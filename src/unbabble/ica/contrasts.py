"""The contrast functions G, with g = G', and their averages over the data: the inner loop of most methods."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np

from unbabble.dsp.kernel import kernel
from unbabble.dsp.lanes import broadcast, lanes, scratch
from unbabble.dsp.packing import LANES
from unbabble.dsp.pool import each
from unbabble.dsp.vectors import maximum, minimum, total, vector
from unbabble.errors import InputError
from unbabble.ica.samples import shares
from unbabble.ica.tiles import View, add_products, multiply, padded
from unbabble.ica.whitening import White

NAMES = ("logcosh", "exp", "cube")  # scikit-learn's names for the tanh, Gaussian and cubic contrasts.
_LOGCOSH, _EXP = 0, 1
_STRETCH = 32  # Groups of samples that go through all the steps together, in cache.
_JOB_VALUES = 1 << 18

# Minimax fits in ascending powers: tanh(x) / x as a ratio in x * x up to x = 9, and log(1 + t) / t up to t = 1.
_TANH_ABOVE = (1.0, 0.133803144, 0.00349475458, 2.05960184e-05, 1.33379608e-08)
_TANH_BELOW = (1.0, 0.467136319, 0.0258737778, 0.000328429823, 7.7694199e-07)
_LOG1P = (0.999999781, -0.499971745, 0.332719284, -0.244747742, 0.176874767, -0.106850029, 0.0434938998, -0.00837115255)


class Averages(NamedTuple):
    """Means over the samples z, for outputs y = rows @ z."""

    value: np.ndarray  # G(y_i), less its mean for a Gaussian: the first paper's gamma.
    slope: np.ndarray  # g'(y_i)
    pull: np.ndarray  # g(y_i) z_j
    curvature: np.ndarray  # g'(y_i) y_j^2, if asked for.

    @property
    def negentropy(self) -> float:
        """The first paper's eq. 10, summed over the outputs, up to its constant factor."""
        return float(self.value @ self.value)


@dataclass(frozen=True)
class Contrast:
    """One of `NAMES`. `alpha` is the steepness of tanh."""

    name: str = "logcosh"
    alpha: float = 1.0

    def __call__(self, white: White, rows: np.ndarray, *, curvature: bool = False) -> Averages:
        count, size = rows.shape
        wide = np.zeros((padded(count), size), np.float32)
        wide[:count] = rows
        kind, alpha = NAMES.index(self.name), float(self.alpha)

        def part(span: slice) -> np.ndarray:
            sums = np.empty((count, 2 + size + count * curvature))
            _sum(white.packed[span], wide, kind, alpha, sums)
            return sums

        groups = max(_JOB_VALUES // (LANES * size), 8 * _STRETCH)
        sums = reduce(np.add, each(part, shares(len(white.packed), groups, _STRETCH)))
        padding = len(white.packed) * LANES - white.count
        sums[:, 1] -= padding * (alpha, 1, 0)[kind]  # Zeros add g'(0) here, and nothing elsewhere.
        sums /= white.count
        return Averages(sums[:, 0] - _gaussian_mean(self), sums[:, 1], sums[:, 2 : 2 + size], sums[:, 2 + size :])


TANH = Contrast()


@dataclass(frozen=True)
class CustomContrast:
    """A user's `function(y)`, which returns g(y) and the means of g'(y) along the last axis.

    G is unknown, so `value` is E{y g(y) - g'(y)}, which is also zero for a Gaussian.
    """

    function: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
    signals: np.ndarray  # `white.rows()`, unpacked once.

    def __call__(self, white: White, rows: np.ndarray) -> Averages:
        result = self.function(rows @ self.signals)
        if not (isinstance(result, tuple | list) and len(result) == 2):
            raise InputError("fun must return two arrays: g(y), and the means of g'(y) along the last axis.")
        g, slope = result
        pull, slope = g @ self.signals.T / white.count, np.reshape(slope, (len(rows), -1)).mean(1)
        return Averages(np.vecdot(pull, rows) - slope, slope, pull, np.empty((len(rows), 0)))


@cache
def _gaussian_mean(contrast: Contrast) -> float:
    y = np.linspace(-10, 10, 401)  # The trapezoid rule is exact to rounding for integrands as smooth as these.
    values = np.log(np.cosh(contrast.alpha * y)) / contrast.alpha, 1 - np.exp(-y * y / 2), y**4 / 4
    return float(np.average(values[NAMES.index(contrast.name)], weights=np.exp(-y * y / 2)))


@kernel
def _polynomial(coefficients: tuple[float, ...], x: Any) -> Any:
    result = vector(coefficients[-1])
    for power in range(len(coefficients) - 2, -1, -1):
        result = result * x + coefficients[power]
    return result


@kernel
def tanh(x: Any) -> Any:
    x = maximum(minimum(x, 9.0), -9.0)
    return x * _polynomial(_TANH_ABOVE, x * x) / _polynomial(_TANH_BELOW, x * x)


@kernel
def _evaluate(kind: int, alpha: float, y: Any) -> tuple[Any, Any, Any]:
    """G, g and g' of a vector. Both the logarithm and the exponential follow from tanh."""
    if kind == _LOGCOSH:
        g = tanh(alpha * y)
        size = maximum(g, 0 - g)
        return maximum(y, 0 - y) - size * _polynomial(_LOG1P, size) * (1 / alpha), g, alpha * (1 - g * g)
    if kind == _EXP:
        half = tanh(0.25 * y * y)
        bell = maximum(1 - half, 0.0) / (1 + half)
        return 1 - bell, y * bell, (1 - y * y) * bell
    return 0.25 * (y * y) * (y * y), y * y * y, 3 * y * y


@kernel
def _sum(packed: np.ndarray, rows: np.ndarray, kind: int, alpha: float, sums: np.ndarray) -> None:
    """Fill `sums` `(outputs, 2 + size [+ outputs])` with the sums behind `Averages`, side by side."""
    data: View = lanes(packed)
    (groups, size, _), outputs, tall = packed.shape, len(sums), len(rows)
    curved = sums.shape[1] > 2 + size
    width = _STRETCH + 1  # A power of two would put every row in the same cache set.
    z, y = scratch(0.0, (padded(size), width)), scratch(0.0, (tall, width))
    g, slope, plain = scratch(0.0, (tall, width)), scratch(0.0, (tall, width)), scratch(0.0, (tall, 2))
    pull, curvature = scratch(0.0, (tall, padded(size))), scratch(0.0, (tall, tall * curved))
    for start in range(0, groups, _STRETCH):
        length = min(_STRETCH, groups - start)
        for t in range(length):
            for j in range(size):
                z[j, t] = data[start + t, j]
        multiply(broadcast(rows), z, length, y)
        for i in range(outputs):
            values = slopes = vector(0.0)
            for t in range(length):
                value, g[i, t], slope[i, t] = _evaluate(kind, alpha, y[i, t])
                values, slopes, y[i, t] = values + value, slopes + slope[i, t], y[i, t] * y[i, t]
            plain[i, 0], plain[i, 1] = plain[i, 0] + values, plain[i, 1] + slopes
        add_products(g, z, length, pull)
        add_products(slope, y, length, curvature)
    for i in range(outputs):
        for j in range(sums.shape[1]):
            sums[i, j] = total(plain[i, j] if j < 2 else pull[i, j - 2] if j < 2 + size else curvature[i, j - 2 - size])
