"""Methods by name, with settings of the user's own. Only a method that has some needs scikit-learn."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from unbabble.errors import InputError
from unbabble.ica import parameters
from unbabble.ica.blas import quiet_blas
from unbabble.ica.methods import METHODS, Unmixing, unmix

Settings = Mapping[str, Any] | Sequence[tuple[str, Any]]


@dataclass(frozen=True)
class Variant:
    name: str
    method: str
    settings: dict[str, Any]

    def unmix(self, samples: np.ndarray, components: int, seed: int) -> Unmixing:
        if not self.settings:
            return unmix(samples, self.method, n_components=components, random_state=seed)
        whitens = self.settings.get("whiten", True)
        wanted = (self.settings.get("n_components") or components) if whitens else samples.shape[1]
        if wanted != components:
            raise InputError(
                f"These settings make n_components {wanted}, but each of the {components} voices needs one. "
                "Leave n_components and whiten as they are."
            )
        estimator = _estimator(self.method)
        seeded = {"random_state": np.random.default_rng(seed)} if hasattr(estimator, "random_state") else {}
        estimator.set_params(**seeded | self.settings | {"n_components": components if whitens else None})
        with quiet_blas(samples.shape[1]):
            return estimator._unmix(samples)


def variants(methods: Sequence[str], settings: Settings) -> list[Variant]:
    """Each of `methods`, with those `settings` that its estimator has. A name such as "fastica.tol" is for one method.

    A parameter that is given several values makes a variant for each, which is named after it.
    """
    if not methods or not set(methods) <= set(METHODS):
        raise InputError(f"The methods are {list(methods)}. Choose from: {', '.join(METHODS)}.")
    choices: dict[str, dict[str, list[Any]]] = {method: {} for method in methods}
    for name, value in settings.items() if isinstance(settings, Mapping) else settings:
        method, _, parameter = name.rpartition(".")
        if method and method not in methods:
            raise InputError(f"{name} is for {method}, which is not among the methods: {', '.join(choices)}.")
        for taker in _takers(parameter, [method] if method else list(choices)):
            choices[taker].setdefault(parameter, []).append(value)
        parameters.check({parameter: value})
    found = {each.name: each for method, values in choices.items() for each in _combinations(method, values)}
    return list(found.values())


def _takers(parameter: str, methods: list[str]) -> list[str]:
    known = {method: () if method == "auto" else _estimator(method).get_params() for method in methods}
    takers = [method for method in methods if parameter in known[method]]
    if not takers:
        names = sorted(set().union(*known.values()))
        cure = f"Choose from: {', '.join(names)}." if names else "Name another method: auto has none."
        raise InputError(f"{parameter} is not a parameter of {', '.join(methods)}. {cure}")
    return takers


def _combinations(method: str, choices: dict[str, list[Any]]) -> Iterable[Variant]:
    for values in product(*choices.values()):
        settings = dict(zip(choices, values))
        marks = [f"{name}={value}" for name, value in settings.items() if len(choices[name]) > 1]
        yield Variant(" ".join([method, *marks]), method, settings)


def _estimator(method: str) -> Any:
    from unbabble.ica import estimators, incremental

    kinds: dict[str, Callable[[], Any]] = {
        "fastica": estimators.FastICA,
        "gradient": estimators.GradientICA,
        "pso": lambda: estimators.SwarmICA(method="pso"),
        "qpso": estimators.SwarmICA,
        "infomax": estimators.Infomax,
        "jade": estimators.JADE,
        "sobi": estimators.SOBI,
        "nonstationary": estimators.NonstationaryICA,
        "easi": incremental.EASI,
        "nonlinear-pca": incremental.NonlinearPCA,
        "radical": estimators.RADICAL,
    }
    return kinds[method]()
