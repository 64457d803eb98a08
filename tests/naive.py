"""Random spectra `(channels, frames, bins)`, and what it takes to compare a kernel with plain NumPy."""

import numpy as np

from unbabble.dsp.packing import unpack

BINS, FRAMES = 48, 131
rng = np.random.default_rng


def noise(seed, *shape):
    return rng(seed).standard_normal((*shape, BINS, 2)) @ [1, 1j]


def power(seed, channels):
    return abs(noise(seed, channels, FRAMES)) ** 2 * rng(seed).uniform(0.1, 9, (channels, FRAMES, 1))


def stacked(spectra, lags):
    padded = np.pad(spectra, ((0, 0), (9, 9), (0, 0)))
    return np.concatenate([padded[:, 9 - lag : 9 - lag + FRAMES] for lag in lags])


def gram(left, right, weights=1):
    return np.einsum("itf,jtf->fij", left * weights, right.conj())


def same(packed, plain, tolerance=2e-4):
    np.testing.assert_allclose(unpack(packed), plain, rtol=tolerance, atol=tolerance * abs(plain).mean())
