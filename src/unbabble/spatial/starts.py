"""Filters to start from."""

from functools import partial

import numpy as np

from unbabble.dsp.packing import LANES, aligned
from unbabble.spatial.covariance import covariances
from unbabble.spatial.filters import Filters, regress
from unbabble.spatial.models import laplace, neighbours
from unbabble.spatial.permutation import align
from unbabble.spatial.projection import fit


def identity(spectra: np.ndarray) -> Filters:
    groups, channels = spectra.shape[:2]
    taps = aligned((groups, channels, channels, LANES))
    taps[:] = np.eye(channels)[:, :, None]
    return Filters(taps)


def principal(spectra: np.ndarray) -> Filters:
    """Each bin's principal components, the strongest first."""
    _, vectors = np.linalg.eigh(np.moveaxis(covariances(spectra)[:, 0], 3, 1))
    return Filters(vectors[..., ::-1].conj().transpose(0, 3, 2, 1))


def settled(spectra: np.ndarray) -> Filters:
    """A rough separation with its bins aligned, for a model that would keep any swapped band that it starts with."""
    filters = fit(spectra, identity(spectra), laplace, sweeps=3, passes=2)
    return align(spectra, fit(spectra, filters, partial(neighbours, reach=2, band=8), sweeps=5, passes=2))


def with_background(spectra: np.ndarray, talkers: Filters) -> Filters:
    """Make filters square, with rows for what the last channels hold besides the `talkers` (Scheibler and Ono 2019)."""
    count = talkers.taps.shape[1]
    taps = identity(spectra).taps
    taps[:, :count] = talkers.taps
    if count < spectra.shape[1]:
        heard = regress(spectra[:, count:], talkers(spectra)).taps
        taps[:, count:] -= np.einsum("gmkl,gknl->gmnl", heard, talkers.taps)
    return Filters(taps)
