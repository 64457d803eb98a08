"""The adaptive methods, which learn as samples come and so can follow a mixing that changes.

EASI is Cardoso and Laheld's (1996). Nonlinear PCA is Oja's, in Karhunen and Pajunen's recursive least squares form.
"""

from abc import ABC, abstractmethod
from math import ceil

import numpy as np

from unbabble.ica import serial
from unbabble.ica.contrasts import TANH
from unbabble.ica.saddles import past_saddles
from unbabble.ica.search import Steps, settle
from unbabble.ica.solution import Random, Solution, nearest_rotation, normalised, turn_between
from unbabble.ica.whitening import White

MAX_ITER, TOL = 200, 1e-4
LEARNING_RATE, FORGETTING = 5e-4, 0.998  # Per sample. Either rule then lags a change by some 2,000 samples.
_LEAST_GROUPS = 2048  # In an iteration, so that short data are not judged before the rule has had time to move.
_MOST_PASSES = 16  # In an iteration, however far a burst has slowed the rule.


class Learner(ABC):
    """What a rule remembers between samples."""

    def __init__(self, size: int, random: Random) -> None:
        self.restart(nearest_rotation(random.standard_normal((size, size))))

    @abstractmethod
    def restart(self, rows: np.ndarray) -> None:
        """Forget everything, and begin at `rows`."""

    @property
    @abstractmethod
    def rows(self) -> np.ndarray:
        """What now turns the inputs into sources of about unit variance."""

    @abstractmethod
    def learn(self, white: White, order: np.ndarray, rate: float) -> np.ndarray:
        """Learn from the groups of samples in `order`, and return the mean of `rows` meanwhile."""


class Easi(Learner):
    def restart(self, rows: np.ndarray) -> None:
        self._rows, self._shapes = rows.astype(np.float32), np.zeros((len(rows), 4))

    @property
    def rows(self) -> np.ndarray:
        return self._rows.astype(float)

    def learn(self, white: White, order: np.ndarray, rate: float) -> np.ndarray:
        sums = np.zeros(self._rows.shape)
        serial.easi(white.packed, white.count, order, rate, self._rows, self._shapes, sums)
        return sums / len(order)


class NonlinearPca(Learner):
    def restart(self, rows: np.ndarray) -> None:
        self._matrices = np.array([np.eye(len(rows)), rows, np.eye(len(rows))], np.float32)
        self._shapes = np.zeros((len(rows), 4))

    @property
    def rows(self) -> np.ndarray:
        return normalised(self._matrices[1].astype(float)) @ self._matrices[0]

    def learn(self, white: White, order: np.ndarray, rate: float) -> np.ndarray:
        whitening, turn = sums = np.zeros((2, white.size, white.size))
        serial.nonlinear_pca(white.packed, white.count, order, rate, self._matrices, self._shapes, sums)
        return normalised(turn) @ whitening / len(order)


def rehearse(
    learner: Learner, white: White, random: Random, rate: float, *, max_iter: int = MAX_ITER, tol: float = TOL
) -> Solution:
    """Learn one fixed mixing, from passes over the shuffled data. An iteration's answer is its mean, free of jitter."""
    # The rules heed a loud group only up to 1 / rate. A source that is all in a few bursts would seem to be silent.
    groups = white.packed.reshape(len(white.packed), -1)
    slowing = max(1, rate * float(np.vecdot(groups, groups).max()))
    least = max(_LEAST_GROUPS, min(_LEAST_GROUPS * slowing, _MOST_PASSES * len(groups)))

    def search(rows: np.ndarray, iterations: int) -> Solution:
        learner.restart(rows)
        return settle(_steps(learner, white, random, rate / slowing, ceil(least / len(groups))), iterations, tol)

    return past_saddles(search, search(learner.rows, max_iter), white, TANH, max_iter)


def follow(learner: Learner, white: White, rate: float, *, tol: float = TOL) -> Solution:
    """Learn from `white` once, in time order. The answer is the latest, so its rows have only about unit length."""
    before = learner.rows
    learner.learn(white, np.arange(len(white.packed)), rate)
    rows = learner.rows
    change = turn_between(normalised(before), normalised(rows))
    return Solution(rows, [TANH(white, rows).negentropy], change, change < tol)


def _steps(learner: Learner, white: White, random: Random, rate: float, passes: int) -> Steps:
    rows, move = learner.rows, np.zeros_like(learner.rows)
    while True:
        order = np.tile(random.permutation(len(white.packed)), passes)
        before, rows = rows, normalised(learner.learn(white, order, rate))
        if np.vdot(move, move := rows - before) < 0:  # It goes back and forth, so it has arrived: tread more lightly.
            rate /= 4
        yield rows, TANH(white, rows).negentropy, turn_between(before, rows)
