"""Permutation alignment (Sawada et al. 2007): a talker's share of the power rises and falls in all bins together."""

from functools import cache
from itertools import permutations

import numpy as np

from unbabble.dsp.kernel import kernel
from unbabble.dsp.lanes import broadcast, lanes, scratch
from unbabble.dsp.linalg import TINY, View
from unbabble.dsp.packing import LANES, aligned, by_groups
from unbabble.dsp.power import power_of
from unbabble.dsp.vectors import if_less, sqrt, total, vector
from unbabble.spatial.filters import Filters, regress

# How far, in groups of bins, each round looks. Never across the whole spectrum: a talker's hiss comes between their
# vowels, so distant bands disagree even when they belong together.
GATHER, SETTLE = (0, 0, 1, 0), (4, 2, 1)
MEMORY = 0.88  # Per group, of the bands already placed.


def align(spectra: np.ndarray, filters: Filters, count: int | None = None) -> Filters:
    """Reorder the first `count` outputs in each bin, so that each follows one source across the spectrum."""
    outputs = filters.only(slice(count))(spectra)
    loudness = power_of(regress(spectra, outputs).taps).sum(1)
    taps = filters.taps.copy()
    taps[:, :count] = np.take_along_axis(taps, best_orders(power_of(outputs), loudness), axis=1)
    return Filters(taps, filters.lags)


def best_orders(power: np.ndarray, loudness: np.ndarray) -> np.ndarray:
    """Indices `(groups, sources, 1, LANES)` that sort `power` by source. `loudness` is each output's scale per bin."""
    groups, count, frames, _ = power.shape
    shares = aligned((groups, count, (frames + 1) // 2, LANES), np.float32)
    sums = np.empty(shares.shape[:3], np.float32)
    order = np.tile(np.arange(count, dtype=np.float32)[:, None], (groups, 1, LANES))
    by_groups(_shares, (power, loudness, shares, sums))
    for reach in GATHER:
        by_groups(_reorder, (shares, _around(sums, reach), order, sums))
    chained = np.arange(groups)[:, None], _chain(sums)
    shares, order, sums = shares[chained], order[chained], sums[chained]
    for reach in SETTLE:
        by_groups(_reorder, (shares, _around(sums, reach), order, sums))
    return order.astype(int)[:, :, None]


def _chain(sums: np.ndarray) -> np.ndarray:
    """Order whole groups, outwards from the clearest, each to match those before it."""
    order = np.tile(np.arange(sums.shape[1]), (len(sums), 1))
    clearest = int((sums**2).sum((1, 2)).argmax())
    for path in (range(clearest + 1, len(sums)), range(clearest - 1, -1, -1)):
        centroid = sums[clearest]
        for g in path:
            order[g] = assign(centroid @ sums[g].T)
            centroid = MEMORY * centroid + sums[g, order[g]]
    return order


def assign(match: np.ndarray) -> np.ndarray:
    """A column of its own for each row of a table, with a high total: the best one, up to six columns."""
    rows, size = match.shape
    if size <= 6:
        orders = _orders(size)[:, :rows]
        return orders[match[np.arange(rows), orders].sum(1).argmax()]
    order, left = np.empty(rows, int), match.astype(float)
    for _ in range(rows):
        row, column = divmod(left.argmax(), size)
        order[row] = column
        left[row] = left[:, column] = -np.inf
    return order


@cache
def _orders(size: int) -> np.ndarray:
    return np.array(list(permutations(range(size))))


def _around(sums: np.ndarray, reach: int) -> np.ndarray:
    """For each group, the sum over the groups within `reach`, scaled to unit norm."""
    running = np.concatenate([np.zeros_like(sums[:1]), sums.cumsum(0)])
    at = np.arange(len(sums))
    around = running[np.minimum(at + reach + 1, len(sums))] - running[np.maximum(at - reach, 0)]
    return around / (np.linalg.norm(around, axis=2, keepdims=True) + TINY)


@kernel
def _shares(power: np.ndarray, loudness: np.ndarray, result: np.ndarray, sums: np.ndarray) -> None:
    """Each output's share of every other frame, with zero mean and unit norm over time."""
    groups, count, frames, _ = result.shape
    for g in range(groups):
        shares = lanes(result)[g]
        for t in range(frames):
            whole = vector(TINY)
            for k in range(count):
                shares[k, t] = lanes(power)[g, k, 2 * t] * lanes(loudness)[g, k]
                whole += shares[k, t]
            for k in range(count):
                shares[k, t] /= whole
        for k in range(count):
            mean, spread = vector(0.0), vector(TINY)
            for t in range(frames):
                mean += shares[k, t] * (1 / frames)
            for t in range(frames):
                spread += (shares[k, t] - mean) * (shares[k, t] - mean)
            scale = 1 / sqrt(spread)
            for t in range(frames):
                shares[k, t] = (shares[k, t] - mean) * scale
                sums[g, k, t] = total(shares[k, t])


@kernel
def _reorder(all_shares: np.ndarray, centroids: np.ndarray, order: np.ndarray, sums: np.ndarray) -> None:
    """Swap pairs of outputs, in the bins where that matches the centroids better."""
    groups, count, frames, _ = all_shares.shape
    match = scratch(0.0, (count, count + 1))  # The last column carries each row's origin through the swaps.
    for g in range(groups):
        shares = lanes(all_shares)[g]
        for k in range(count):
            match[k, count] = lanes(order)[g, k]
            for j in range(count):
                product = vector(0.0)
                for t in range(frames):
                    product += shares[k, t] * broadcast(centroids)[g, j, t]
                match[k, j] = product
        for _ in range(count - 1):
            for a in range(count):
                for b in range(a):
                    gain = match[a, b] + match[b, a] - match[a, a] - match[b, b]
                    if total(if_less(0.0, gain, 1.0, 0.0)):
                        _swap_where(gain, match[a], match[b])
                        _swap_where(gain, shares[a], shares[b])
        for k in range(count):
            lanes(order)[g, k] = match[k, count]
            for t in range(frames):
                sums[g, k, t] = total(shares[k, t])


@kernel
def _swap_where(gain: View, a: View, b: View) -> None:
    for i in range(a.shape[0]):
        a[i], b[i] = if_less(0.0, gain, b[i], a[i]), if_less(0.0, gain, a[i], b[i])
