"""Every method by name, with its default settings."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from unbabble.errors import InputError
from unbabble.ica.adaptive import FORGETTING, LEARNING_RATE, Easi, NonlinearPca, rehearse
from unbabble.ica.auto import auto
from unbabble.ica.blas import quiet_blas
from unbabble.ica.fastica import fastica
from unbabble.ica.gradient import gradient
from unbabble.ica.infomax import infomax
from unbabble.ica.jacobi import jade, sobi
from unbabble.ica.nonstationary import nonstationary
from unbabble.ica.radical import radical
from unbabble.ica.solution import Random, Solution
from unbabble.ica.swarm import swarm
from unbabble.ica.whitening import White, Whitening, whitening_of

METHODS: dict[str, Callable[[White, Random], Solution]] = {
    "auto": auto,
    "fastica": lambda white, random: fastica(white, random.standard_normal((white.size, white.size))),
    "gradient": gradient,
    "pso": partial(swarm, quantum=False),
    "qpso": swarm,
    "infomax": infomax,
    "jade": lambda white, _: jade(white),
    "sobi": lambda white, _: sobi(white),
    "nonstationary": lambda white, _: nonstationary(white),
    "easi": lambda white, random: rehearse(Easi(white.size, random), white, random, LEARNING_RATE),
    "nonlinear-pca": lambda white, random: rehearse(NonlinearPca(white.size, random), white, random, 1 - FORGETTING),
    "radical": radical,
}


@dataclass(frozen=True)
class Unmixing:
    """A whitening and the solution found after it. `unmixing @ (x - whitening.mean)` are sources of unit variance."""

    whitening: Whitening
    solution: Solution

    @property
    def unmixing(self) -> np.ndarray:
        """`(components, channels)`"""
        return self.solution.rows @ self.whitening.matrix

    @property
    def mixing(self) -> np.ndarray:
        """`(channels, components)`: how each channel hears each source."""
        return self.whitening.inverse @ np.linalg.inv(self.solution.rows)

    @property
    def converged(self) -> bool:
        return self.solution.converged


def unmix(samples: np.ndarray, method: str, *, n_components: int | None = None, random_state: int = 0) -> Unmixing:
    """Separate `samples` `(samples, channels)` into `n_components`, or into as many as their rank allows."""
    if method not in METHODS:
        raise InputError(f"method is {method!r}. Choose one of: {', '.join(METHODS)}.")
    samples = samples if samples.dtype == np.float32 else np.asarray(samples, float)
    with quiet_blas(samples.shape[1]):
        whitening = whitening_of(samples, n_components)
        return Unmixing(whitening, METHODS[method](whitening.apply(samples), np.random.default_rng(random_state)))
