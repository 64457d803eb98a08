"""What the estimators share: scikit-learn's protocol, the checks at the door, and the fitted attributes."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from unbabble.ica import parameters
from unbabble.ica.blas import quiet_blas
from unbabble.ica.methods import Unmixing
from unbabble.ica.samples import project
from unbabble.ica.solution import Random, Solution
from unbabble.ica.whitening import White, Whitening, whitening_of

FLOATS = [np.float64, np.float32]


class ICA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Whiten, then let the subclass's `_solve` find the sources.

    After `fit`:
        components_ `(components, features)` unmixes centred data into sources of unit variance.
        mixing_ `(features, components)` mixes them back.
        mean_ `(features,)` and whitening_ `(components, features)`, scaled as in scikit-learn's FastICA.
        n_iter_, converged_, and history_, the objective at every iteration.
        n_iter_per_component_ `(components,)`. Under deflation it differs from unit to unit, and splits history_.
    """

    n_components: int | None
    max_iter: int
    tol: float

    def _solve(self, white: White) -> Solution:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Learn to unmix `X` `(samples, features)`. `y` is ignored."""
        self._fit(X)
        return self

    def fit_transform(self, X: ArrayLike, y: Any = None) -> np.ndarray:
        """Learn to unmix `X` `(samples, features)`, and return its sources `(samples, components)`."""
        return project(self._fit(X), self._centre, self.components_)

    def transform(self, X: ArrayLike, copy: bool = True) -> np.ndarray:
        """The sources `(samples, components)` of `X`, which is never changed, whatever `copy` says."""
        check_is_fitted(self)
        return project(validate_data(self, X, dtype=FLOATS, reset=False), self._centre, self.components_)

    def inverse_transform(self, X: ArrayLike, copy: bool = True) -> np.ndarray:
        """Mix sources `X` `(samples, components)` back into `(samples, features)`."""
        check_is_fitted(self)
        return check_array(X, dtype=FLOATS) @ self.mixing_.T + self._centre

    def _fit(self, X: ArrayLike) -> np.ndarray:
        parameters.check(vars(self))
        # NaN shows in the covariance, which saves a pass over the data.
        samples = validate_data(self, X, dtype=FLOATS, ensure_min_samples=2, ensure_all_finite=False)
        with quiet_blas(samples.shape[1]):
            found = self._unmix(samples)
            self._keep(found, samples)
        if not found.converged:
            advice = (
                "Some sources are too alike for this method to tell apart. Try another"
                if self.n_iter_ < self.max_iter
                else "Consider increasing tolerance or the maximum number of iterations"
            )
            warnings.warn(
                f"{type(self).__name__} did not converge. {advice}. "
                f"It reached {found.solution.change:.2g} after {self.n_iter_}, and tol is {self.tol:.2g}.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return samples

    def _unmix(self, samples: np.ndarray) -> Unmixing:
        whitening = self._whitening(samples)
        return Unmixing(whitening, self._solve(whitening.apply(samples)))

    def _whitening(self, samples: np.ndarray) -> Whitening:
        most = min(samples.shape)
        if self.n_components and self.n_components > most:
            warnings.warn(f"n_components is too large: it will be set to {most}", stacklevel=5)
        wanted = min(self.n_components or most, most)
        whitening = whitening_of(samples, wanted)
        if (rank := len(whitening.matrix)) < wanted:
            warnings.warn(
                f"There are some small singular values: the centred data have rank {rank}, so there are {rank} "
                f"components, not {wanted}. Some features are constant or follow from the others, or samples are too "
                f"few. Set n_components={rank} or less.",
                stacklevel=5,
            )
        return whitening

    def _keep(self, found: Unmixing, samples: np.ndarray) -> None:
        whitening, solution, dtype = found.whitening, found.solution, samples.dtype
        self.components_, self.mixing_ = found.unmixing.astype(dtype), found.mixing.astype(dtype)
        self.mean_ = whitening.mean.astype(dtype)
        self.whitening_ = (whitening.matrix / np.sqrt(len(samples))).astype(dtype)
        self.n_iter_, self.converged_, self.history_ = solution.n_iter, solution.converged, np.array(solution.history)
        self.n_iter_per_component_ = np.array(solution.unit_iterations or [solution.n_iter] * len(solution.rows))

    @property
    def _random(self) -> Random:
        seed = self.random_state
        return seed if isinstance(seed, np.random.Generator) else check_random_state(seed)

    @property
    def _centre(self) -> np.ndarray:
        return self.mean_ if hasattr(self, "mean_") else np.zeros_like(self.components_[0])

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
