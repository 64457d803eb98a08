"""FastICA as a plain function, for code that was written for `sklearn.decomposition.fastica`."""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from unbabble.ica.estimators import FastICA
from unbabble.ica.fastica import MAX_ITER, TOL


def fastica(
    X: ArrayLike,
    n_components: int | None = None,
    *,
    algorithm: str = "parallel",
    whiten: str | bool = "unit-variance",
    fun: str | Callable[..., Any] = "logcosh",
    fun_args: dict[str, Any] | None = None,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
    w_init: ArrayLike | None = None,
    whiten_solver: str = "svd",
    random_state: Any = None,
    return_X_mean: bool = False,
    compute_sources: bool = True,
    return_n_iter: bool = False,
) -> list[Any]:
    """Fit `FastICA` to `X` `(samples, features)`, and return K, W and S, then the mean and the iterations if asked for.

    K `(components, features)` whitens, W `(components, components)` unmixes what K gives, and the sources are
    S = (X - mean) @ (W @ K).T. K and the mean are None unless `whiten`, and S is None unless `compute_sources`.
    """
    ica = FastICA(
        n_components,
        algorithm=algorithm,
        whiten=whiten,
        fun=fun,
        fun_args=fun_args,
        max_iter=max_iter,
        tol=tol,
        w_init=w_init,
        whiten_solver=whiten_solver,
        random_state=random_state,
    ).set_output(transform="default")  # Arrays, even where transformers are set to give data frames.
    if compute_sources:
        sources = ica.fit_transform(X)
    else:
        sources, ica = None, ica.fit(X)
    whitening, mean = (ica.whitening_, ica.mean_) if whiten else (None, None)
    return [whitening, ica._unmixing, sources, *[mean] * bool(return_X_mean), *[ica.n_iter_] * bool(return_n_iter)]
