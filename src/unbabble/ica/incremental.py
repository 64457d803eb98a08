"""The adaptive methods as scikit-learn estimators, which can also learn block by block."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import validate_data

from unbabble.errors import InputError
from unbabble.ica import adaptive, parameters
from unbabble.ica.base import FLOATS, ICA
from unbabble.ica.methods import Unmixing
from unbabble.ica.solution import Solution
from unbabble.ica.whitening import White, Whitening, whitening_of

_MEAN_MEMORY = 10  # Times the rule's, so that the mean's error stays under the rule's jitter.
_LOUDEST = 1e9  # Times the first block's level. Fourth powers of more would overflow in single precision.


class AdaptiveICA(ICA):
    """`fit` learns one mixing from all the data. `partial_fit` goes on from where either left off, and forgets.

    `n_samples_seen_` counts the samples, and `history_` is negentropy.
    """

    _LEARNER: ClassVar[type[adaptive.Learner]]
    _heard: int  # The weight of the mean so far, in samples.
    n_samples_seen_: int

    @property
    def _rate(self) -> float:
        raise NotImplementedError

    def partial_fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Learn from the next block `X` `(samples, features)`, of any length. The attributes then describe its end."""
        parameters.check(vars(self))
        first = not hasattr(self, "components_")
        samples = validate_data(self, X, dtype=FLOATS, reset=first)
        if first or not self._heard:
            self._basis, self._heard = _first_whitening(samples, self.n_components), 0
            self._learner = self._LEARNER(len(self._basis.matrix), self._random)
        sounding = samples if samples.all() else samples[samples.any(1)]  # Digital silence would only raise the gain.
        if len(sounding):
            solution = self._follow(sounding)
        else:
            solution = Solution(self._learner.rows, [0.0], change=0, converged=True)
        self._keep(Unmixing(self._basis, solution), samples)
        self.n_samples_seen_ = len(samples) + (0 if first else self.n_samples_seen_)
        return self

    def _follow(self, samples: np.ndarray) -> Solution:
        heard, mean = min(self._heard, round(_MEAN_MEMORY / self._rate)) + len(samples), self._basis.mean
        basis = replace(self._basis, mean=mean + (samples.mean(0, dtype=float) - mean) * len(samples) / heard)
        white = basis.apply(samples)
        if not np.abs(white.packed).max() < _LOUDEST:
            raise InputError(f"This block is over {_LOUDEST:.0e} times as loud as the first. Check its scale.")
        self._basis, self._heard = basis, heard
        return adaptive.follow(self._learner, white, self._rate, tol=self.tol)

    def _unmix(self, samples: np.ndarray) -> Unmixing:
        found = super()._unmix(samples)
        self._basis, self._heard, self.n_samples_seen_ = found.whitening, len(samples), len(samples)
        return found

    def _solve(self, white: White) -> Solution:
        random = self._random
        self._learner = self._LEARNER(white.size, random)
        return adaptive.rehearse(self._learner, white, random, self._rate, max_iter=self.max_iter, tol=self.tol)


class EASI(AdaptiveICA):
    """Equivariant adaptive separation: one rule whitens and turns, and how well does not depend on the mixing.

    It remembers about 1 / `learning_rate` samples. A higher rate follows faster, and jitters more.
    """

    _LEARNER = adaptive.Easi

    def __init__(
        self,
        n_components: int | None = None,
        *,
        learning_rate: float = adaptive.LEARNING_RATE,
        max_iter: int = adaptive.MAX_ITER,
        tol: float = adaptive.TOL,
        random_state: Any = 0,
    ) -> None:
        self.n_components, self.max_iter, self.tol, self.random_state = n_components, max_iter, tol, random_state
        self.learning_rate = learning_rate

    @property
    def _rate(self) -> float:
        return float(self.learning_rate)


class NonlinearPCA(AdaptiveICA):
    """Rebuild the whitened data from a nonlinear function of the outputs, by recursive least squares.

    Each sample weighs `forgetting` times as much as the next. A lower factor follows faster, and jitters more.
    """

    _LEARNER = adaptive.NonlinearPca

    def __init__(
        self,
        n_components: int | None = None,
        *,
        forgetting: float = adaptive.FORGETTING,
        max_iter: int = adaptive.MAX_ITER,
        tol: float = adaptive.TOL,
        random_state: Any = 0,
    ) -> None:
        self.n_components, self.max_iter, self.tol, self.random_state = n_components, max_iter, tol, random_state
        self.forgetting = forgetting

    @property
    def _rate(self) -> float:
        return 1 - float(self.forgetting)


def _first_whitening(samples: np.ndarray, n_components: int | None) -> Whitening:
    """Only a start, since the rules whiten for themselves. A block that cannot give one at least gives the level."""
    features = samples.shape[1]
    wanted = min(n_components or features, features)
    if np.ptp(samples, axis=0).any() and len((whitening := whitening_of(samples, wanted)).matrix) == wanted:
        return whitening
    if wanted < features:
        raise InputError(
            f"The first block holds fewer than {wanted} different signals, so it cannot show which directions to keep. "
            "Begin with a longer block, or leave n_components at None."
        )
    level = float(np.abs(samples).max()) or 1
    return Whitening(np.zeros(features), np.eye(features) / level, np.eye(features) * level)
