"""The methods as scikit-learn estimators. `base.ICA` lists the fitted attributes that they share."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import assert_all_finite

from unbabble.errors import InputError
from unbabble.ica import fastica, gradient, infomax, jacobi, nonstationary, radical, swarm
from unbabble.ica.base import ICA
from unbabble.ica.contrasts import Contrast, CustomContrast
from unbabble.ica.methods import Unmixing
from unbabble.ica.solution import Solution
from unbabble.ica.whitening import White, Whitening


class FastICA(ICA):
    """The fixed-point rule, with the parameters of scikit-learn's FastICA. It does not stop at a saddle.

    `fun` is "logcosh" (tanh), "exp" (Gaussian), "cube", or a function of y that returns g(y) and the means of g'(y)
    along the last axis. Both values of `whiten_solver` whiten alike, in double precision. `history_` is negentropy.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        algorithm: str = "parallel",
        whiten: str | bool = "unit-variance",
        fun: str | Callable[..., Any] = "logcosh",
        fun_args: dict[str, Any] | None = None,
        max_iter: int = fastica.MAX_ITER,
        tol: float = fastica.TOL,
        w_init: ArrayLike | None = None,
        whiten_solver: str = "svd",
        random_state: Any = None,
    ) -> None:
        self.n_components, self.max_iter, self.tol, self.random_state = n_components, max_iter, tol, random_state
        self.algorithm, self.fun, self.fun_args, self.w_init = algorithm, fun, fun_args, w_init
        self.whiten, self.whiten_solver = whiten, whiten_solver

    def _solve(self, white: White) -> Solution:
        shape = (white.size, white.size)
        start = self._random.normal(size=shape) if self.w_init is None else np.asarray(self.w_init, float)
        if start.shape != shape:
            raise InputError(f"w_init has invalid shape {start.shape}: it should be {shape}.")
        contrast: Contrast | CustomContrast
        if callable(self.fun):
            contrast = CustomContrast(partial(self.fun, **(self.fun_args or {})), white.rows().astype(float))
        else:
            contrast = _contrast(self.fun, self.fun_args)
        deflation = self.algorithm == "deflation"
        return fastica.fastica(
            white, start, contrast=contrast, deflation=deflation, max_iter=self.max_iter, tol=self.tol
        )

    def _whitening(self, samples: np.ndarray) -> Whitening:
        if self.whiten:
            return super()._whitening(samples)
        if self.n_components is not None:
            warnings.warn("Ignoring n_components with whiten=False.", stacklevel=5)
        assert_all_finite(samples, input_name="X")
        features = samples.shape[1]
        return Whitening(np.zeros(features), np.eye(features), np.eye(features))

    def _keep(self, found: Unmixing, samples: np.ndarray) -> None:
        super()._keep(found, samples)
        scale = len(samples) ** 0.5 if self.whiten == "unit-variance" else 1
        self._unmixing = (scale * found.solution.rows).astype(samples.dtype)  # What follows `whitening_`.
        if self.whiten == "arbitrary-variance":  # Sources of unit length.
            self.components_ /= len(samples) ** 0.5
            self.mixing_ *= len(samples) ** 0.5
        elif not self.whiten:
            del self.mean_, self.whitening_


class GradientICA(ICA):
    """Gradient ascent on negentropy with a self-adapting gamma, one unit at a time. It finds its own step size.

    `fun` is "logcosh", "exp" or "cube". With `batch_size`, an iteration is a pass over shuffled batches of that many
    samples, rounded up to a multiple of 16. `history_` is negentropy.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        fun: str = "logcosh",
        fun_args: dict[str, Any] | None = None,
        batch_size: int | None = None,
        max_iter: int = gradient.MAX_ITER,
        tol: float = gradient.TOL,
        random_state: Any = 0,
    ) -> None:
        self.n_components, self.max_iter, self.tol, self.random_state = n_components, max_iter, tol, random_state
        self.fun, self.fun_args, self.batch_size = fun, fun_args, batch_size

    def _solve(self, white: White) -> Solution:
        contrast = _contrast(self.fun, self.fun_args)
        return gradient.gradient(
            white, self._random, contrast=contrast, batch_size=self.batch_size, max_iter=self.max_iter, tol=self.tol
        )


class SwarmICA(ICA):
    """A swarm of rotations, by `method` "qpso" or "pso". Made for a handful of components; it takes at most 64.

    `objective` is "mutual_information", "negentropy" or "kurtosis", each from cumulants; `history_` is the swarm's
    best. `contraction` steers QPSO; `inertia` and `acceleration` steer PSO. All `max_iter` iterations are run, and
    `tol` only judges whether the swarm has gathered by then.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        method: str = "qpso",
        objective: str = "mutual_information",
        n_particles: int = swarm.PARTICLES,
        contraction: float = swarm.CONTRACTION,
        inertia: float = swarm.INERTIA,
        acceleration: float = swarm.ACCELERATION,
        max_iter: int = swarm.MAX_ITER,
        tol: float = swarm.TOL,
        random_state: Any = 0,
    ) -> None:
        self.n_components, self.max_iter, self.tol, self.random_state = n_components, max_iter, tol, random_state
        self.method, self.objective, self.n_particles = method, objective, n_particles
        self.contraction, self.inertia, self.acceleration = contraction, inertia, acceleration

    def _solve(self, white: White) -> Solution:
        return swarm.swarm(
            white,
            self._random,
            quantum=self.method == "qpso",
            objective=self.objective,
            particles=self.n_particles,
            contraction=self.contraction,
            inertia=self.inertia,
            acceleration=self.acceleration,
            max_iter=self.max_iter,
            tol=self.tol,
        )


class Infomax(ICA):
    """Maximum likelihood, by a preconditioned quasi-Newton solver. The sources need not come out uncorrelated.

    `extended` also separates sub-Gaussian sources. `history_` is the negative log-likelihood, up to a constant.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        extended: bool = True,
        max_iter: int = infomax.MAX_ITER,
        tol: float = infomax.TOL,
        random_state: Any = 0,
    ) -> None:
        self.n_components, self.max_iter, self.tol, self.random_state = n_components, max_iter, tol, random_state
        self.extended = extended

    def _solve(self, white: White) -> Solution:
        return infomax.infomax(white, self._random, extended=self.extended, max_iter=self.max_iter, tol=self.tol)


class JADE(ICA):
    """Joint diagonalisation of the fourth cumulants, for at most 64 components. `history_` is what is left of them."""

    def __init__(
        self, n_components: int | None = None, *, max_iter: int = jacobi.MAX_ITER, tol: float = jacobi.TOL
    ) -> None:
        self.n_components, self.max_iter, self.tol = n_components, max_iter, tol

    def _solve(self, white: White) -> Solution:
        return jacobi.jade(white, max_iter=self.max_iter, tol=self.tol)


class SOBI(ICA):
    """Joint diagonalisation of covariances at `lags`, for sources that differ in spectrum.

    One number stands for all lags up to it. Samples must be in time order. `history_` is the off-diagonal energy.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        lags: int | Sequence[int] = jacobi.LAGS,
        max_iter: int = jacobi.MAX_ITER,
        tol: float = jacobi.TOL,
    ) -> None:
        self.n_components, self.max_iter, self.tol, self.lags = n_components, max_iter, tol, lags

    def _solve(self, white: White) -> Solution:
        lags = np.ravel(self.lags).tolist() if np.ndim(self.lags) else range(1, np.max(self.lags) + 1)
        return jacobi.sobi(white, lags=lags, max_iter=self.max_iter, tol=self.tol)


class NonstationaryICA(ICA):
    """For sources whose power varies over time or frequency: by far the cleanest on speech.

    Samples must be in time order. `history_` is the negative log-likelihood, up to a constant.
    """

    def __init__(
        self, n_components: int | None = None, *, max_iter: int = nonstationary.MAX_ITER, tol: float = nonstationary.TOL
    ) -> None:
        self.n_components, self.max_iter, self.tol = n_components, max_iter, tol

    def _solve(self, white: White) -> Solution:
        return nonstationary.nonstationary(white, max_iter=self.max_iter, tol=self.tol)


class RADICAL(ICA):
    """Least entropy, judged from the spacings of sorted samples: for sources of any shape, and data with outliers.

    Each pair of outputs is tried at `n_angles`, and the best is refined. Few samples are each replaced by up to
    `n_replicates` copies with noise of deviation `smoothing`; of many, `max_samples` are drawn. `history_` is the
    outputs' summed entropy.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_angles: int = radical.ANGLES,
        n_replicates: int = radical.REPLICATES,
        smoothing: float = radical.SMOOTHING,
        max_samples: int | None = radical.MAX_SAMPLES,
        max_iter: int = radical.MAX_ITER,
        tol: float = radical.TOL,
        random_state: Any = 0,
    ) -> None:
        self.n_components, self.max_iter, self.tol, self.random_state = n_components, max_iter, tol, random_state
        self.n_angles, self.n_replicates, self.smoothing = n_angles, n_replicates, smoothing
        self.max_samples = max_samples

    def _solve(self, white: White) -> Solution:
        return radical.radical(
            white,
            self._random,
            angles=self.n_angles,
            replicates=self.n_replicates,
            smoothing=self.smoothing,
            max_samples=self.max_samples,
            max_iter=self.max_iter,
            tol=self.tol,
        )


def _contrast(fun: Any, fun_args: dict[str, Any] | None) -> Contrast:
    alpha = (fun_args or {}).get("alpha", 1.0)
    if callable(fun):
        raise InputError("fun is a function, but the gradient rule needs G itself. Name a contrast, or use FastICA.")
    if not (isinstance(alpha, Real) and 1 <= float(alpha) <= 2):
        raise InputError(f"alpha must be in [1,2], not {alpha!r}.")
    return Contrast(fun, float(alpha))
