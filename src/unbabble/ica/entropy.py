"""Differential entropy from the gaps between sorted samples (Vasicek's estimator), with no model of the density."""

from functools import lru_cache

import numpy as np


def entropy(signals: np.ndarray, reach: int | None = None) -> np.ndarray:
    """The entropy in nats of each row of `signals` `(..., samples)`, from gaps of `reach` samples to either side."""
    count = signals.shape[-1]
    reach = min(reach or max(1, round(count ** (1 / 3))), count - 1)
    ordered = np.empty((*signals.shape[:-1], count + 2 * reach), signals.dtype)
    middle = ordered[..., reach : reach + count]
    middle[:] = signals
    middle.sort()
    ordered[..., :reach], ordered[..., reach + count :] = middle[..., :1], middle[..., -1:]
    gaps = ordered[..., 2 * reach :] - ordered[..., :count]
    # Repeated values, as in digital silence, have no density: count them as a very narrow peak.
    least = 1e-6 * _spread(middle) + np.finfo(gaps.dtype).tiny
    return np.log(np.maximum(gaps, least[..., None], out=gaps), out=gaps).mean(-1) - _shortfall(count, reach)


def _spread(signals: np.ndarray) -> np.ndarray:
    centred = signals - signals.mean(-1, keepdims=True)
    return np.sqrt(np.vecdot(centred, centred) / signals.shape[-1])


@lru_cache(8)
def _shortfall(count: int, reach: int) -> np.float64:
    """The log of a gap of m samples falls short by psi(m) - psi(count + 1) on average, whatever the density."""
    places = np.arange(count, dtype=float)
    steps = np.minimum(places + reach, count - 1) - np.maximum(places - reach, 0)
    return np.mean(np.log(steps / count) - 1 / (2 * steps) - 1 / (12 * steps**2))
