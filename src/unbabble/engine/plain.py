"""One room method on its own, with no taps and no network: for comparison, and for students."""

from collections.abc import Callable
from functools import partial

import numpy as np

from unbabble.dsp.spectra import RATE
from unbabble.dsp.stft import analyse, frame_near, synthesise
from unbabble.spatial.filters import Filters
from unbabble.spatial.images import projected, wiener_images
from unbabble.spatial.lowrank import LowRank
from unbabble.spatial.methods import fastmnmf2_model, ilrma_model
from unbabble.spatial.models import gauss
from unbabble.spatial.projection import SourceModel, fit
from unbabble.spatial.starts import identity, principal, settled

FRAME_SECONDS = 0.256  # Longer than most of a room's echo, so that one filter per bin can undo it.
SWEEPS = 50
RANK = 8

Transform = Callable[[np.ndarray], np.ndarray]


def learn(waves: np.ndarray, method: str, references: tuple[int, ...], seed: int) -> Transform:
    """What turns any waves of this recording into its tracks."""
    frame = frame_near(min(FRAME_SECONDS * RATE, waves.shape[1] / (4 * len(waves))))
    separate = _fitted(analyse(waves, frame), method, references, np.random.default_rng(seed), frame // 2 + 1)
    return lambda window: synthesise(separate(analyse(window, frame)), window.shape[1])


def _fitted(
    spectra: np.ndarray, method: str, references: tuple[int, ...], rng: np.random.Generator, bins: int
) -> Transform:
    talkers = len(references)
    if method == "fastmnmf2":
        filters = settled(spectra)
        model = fastmnmf2_model(filters.power(spectra), talkers, rng, RANK)
        return partial(_full_rank, fit(spectra, filters, model, sweeps=SWEEPS), model, references)
    filters = (principal if talkers < spectra.shape[1] else identity)(spectra)
    weigh: SourceModel = partial(gauss, bins=bins)
    if method == "ilrma":
        weigh = ilrma_model(filters.only(slice(talkers)).power(spectra), rng, RANK)
    return projected(fit(spectra, filters, weigh, sweeps=SWEEPS, talkers=talkers), spectra, spectra, references)


def _full_rank(filters: Filters, model: LowRank, references: tuple[int, ...], spectra: np.ndarray) -> np.ndarray:
    microphones = sorted(set(references))
    images = dict(
        zip(microphones, wiener_images(spectra, filters, model.moved_to(filters.power(spectra)), microphones))
    )
    return np.stack([images[m][:, k] for k, m in enumerate(references)], 1)
