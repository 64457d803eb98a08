"""The source models of the classical room methods, ready to be handed to `fit`."""

import numpy as np

from unbabble.dsp.linalg import TINY
from unbabble.dsp.power import frame_power, scales
from unbabble.spatial.lowrank import LowRank

SPILL = 0.05  # FastMNMF2's first guess of a source's power in the outputs other than its own.


def ilrma_model(power: np.ndarray, rng: np.random.Generator, rank: int) -> LowRank:
    """Independent low-rank matrix analysis (Kitamura et al. 2016)."""
    return LowRank(power, rng, rank=rank, floor=1e-4, envelope=envelope(power))


def fastmnmf2_model(power: np.ndarray, talkers: int, rng: np.random.Generator, rank: int) -> LowRank:
    """Full-rank sources that one filter diagonalises together (Sekiguchi et al. 2020)."""
    outputs = power.shape[1]
    own = (np.arange(talkers)[:, None] - np.arange(outputs)) % min(talkers, outputs) == 0
    start = envelope(power)[np.arange(talkers) % outputs]
    return LowRank(power, rng, rank=rank, floor=1e-5, spread=np.where(own, 1, SPILL), envelope=start)


def envelope(power: np.ndarray) -> np.ndarray:
    """Each output's level over time, around one, with all bins counting alike."""
    level = frame_power(power, scales(power))
    return level / (level.mean(1, keepdims=True) + TINY) + 1e-3
