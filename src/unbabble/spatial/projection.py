"""The demixing update: iterative projection (Ono 2011), with dereverberation taps (Ikeshita et al. 2019).

Covariances are taken of the present outputs rather than of the microphones. The update is the same, but these
matrices are nearly diagonal, so single precision is enough even where the microphones hear almost the same thing.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from unbabble.dsp.kernel import kernel
from unbabble.dsp.lanes import lanes, scratch
from unbabble.dsp.linalg import View, add_grams, factorise, multiply, set_diagonal, solve
from unbabble.dsp.packing import jobs
from unbabble.dsp.pool import each
from unbabble.dsp.vectors import conj, real, sqrt, vector
from unbabble.spatial.covariance import STRETCH
from unbabble.spatial.filters import Filters, output_power, stack

SourceModel = Callable[[np.ndarray], np.ndarray]
"""Power `(groups, talkers, frames, LANES)` in, weights (inverse variances) out. One group of weights serves all groups,
and may depend only on the sum of the power over them."""


def fit(
    spectra: np.ndarray,
    filters: Filters,
    model: SourceModel,
    *,
    sweeps: int,
    talkers: int | None = None,
    passes: int = 1,
) -> Filters:
    """Improve `filters`, which have an output per channel. Outputs beyond the `talkers` are a steady background.

    Each sweep weighs the frames once, and then projects every row `passes` times.
    """
    filters, lags = Filters(filters.taps.copy(), filters.lags), np.array(filters.lags)
    power, pieces = filters.only(slice(talkers)).power(spectra), jobs(spectra)

    def sweep(weights: np.ndarray, piece: int) -> None:
        span = pieces[piece]
        # A model with one group of weights looks only at sums over the groups, so each piece keeps just its sum.
        own = (weights, power[piece : piece + 1]) if len(weights) == 1 else (weights[span], power[span])
        _sweep(spectra[span], *own, filters.taps[span], lags, passes)

    for _ in range(sweeps):
        weights = model(power)
        power = power[: len(pieces)] if len(weights) == 1 else power
        each(partial(sweep, weights), range(len(pieces)))
    return filters


@kernel
def project(factors: View, passes: int, rows: View) -> None:
    """Find the `rows` `(outputs, size)` that turn the present basis into better outputs.

    The basis is any past frames and then the present outputs. `factors[k]` is its weighted covariance for output k,
    factorised; outputs beyond the last share that one.
    """
    outputs, size = rows.shape
    past = size - outputs
    mixing, row = scratch(0j, (outputs, outputs)), scratch(0j, (size,))  # mixing[k] is column k of the rows' inverse.
    set_diagonal(mixing, 1.0)
    for _ in range(passes):
        for k in range(outputs):
            for n in range(size):
                row[n] = mixing[k, n - past] if n >= past else vector(0j)
            solve(factors[min(k, factors.shape[0] - 1)], row)
            scale = 1 / sqrt(real(_dot(row[past:size], mixing[k])))
            for n in range(size):
                row[n] = row[n] * scale
                rows[k, n] = conj(row[n])
            for m in range(outputs):
                mixing[k, m] = mixing[k, m] * scale
            for j in range(outputs):
                if j != k:
                    leak = _dot(row[past:size], mixing[j])
                    for m in range(outputs):
                        mixing[j, m] -= leak * mixing[k, m]


@kernel
def _dot(a: View, b: View) -> View:
    product = vector(0j)
    for n in range(a.shape[0]):
        product += conj(a[n]) * b[n]
    return product


@kernel
def compose(rows: View, taps: View) -> None:
    """Fold `project`'s rows into the `taps` that made its basis."""
    outputs, size = rows.shape
    past = size - outputs
    column = scratch(0j, (outputs,))
    for n in range(size):
        for k in range(outputs):
            value = rows[k, n - outputs] if n >= outputs else vector(0j)
            for m in range(outputs):
                value += rows[k, past + m] * taps[m, n]
            column[k] = value
        for k in range(outputs):
            taps[k, n] = column[k]


@kernel
def _sweep(
    spectra: np.ndarray,
    weights: np.ndarray,
    power: np.ndarray,
    taps: np.ndarray,
    lags: np.ndarray,
    passes: int,
) -> None:
    outputs, size, frames, talkers = taps.shape[1], taps.shape[2], spectra.shape[2], power.shape[1]
    sources = min(talkers + 1, outputs)
    stacked = scratch(0j, (size + outputs, STRETCH))  # The microphones now, their past, then the outputs.
    covariances, rows = scratch(0j, (sources, size, size)), scratch(0j, (outputs, size))
    shares = scratch(0.0, (sources, STRETCH))
    for t in range(STRETCH):
        shares[sources - 1, t] = 1 / frames  # The background's, if there is one.
    for g in range(len(spectra)):
        for k in range(sources):
            set_diagonal(covariances[k], 0.0)
        for start in range(0, frames, STRETCH):
            count = stack(lanes(spectra)[g], lags, start, stacked)
            multiply(lanes(taps)[g], stacked, count, stacked[size : size + outputs])
            for k in range(talkers):
                own = lanes(weights)[g % len(weights), k]
                for t in range(count):
                    shares[k, t] = own[start + t] * (1 / frames)
            add_grams(stacked[outputs : size + outputs], shares, count, covariances)
        for k in range(sources):
            factorise(covariances[k], 0.0)
        project(covariances, passes, rows)
        compose(rows, lanes(taps)[g])
        kept = g % len(power)
        output_power(lanes(spectra)[g], lanes(taps)[g][0:talkers], lags, stacked, lanes(power)[kept], kept < g)
