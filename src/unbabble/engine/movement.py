"""How much the talkers move, from how the path of each one's bleed changes between pieces of a recording."""

import numpy as np

_TINY = 1e-100


class Movement:
    def __init__(self, tracks: int, bins: int) -> None:
        self._cross = np.zeros((bins, tracks, tracks), complex)  # Of each track's bleed with each other talker.
        self._power = np.zeros((bins, 1, tracks))
        self._followed = np.zeros(tracks)

    def add(self, removed: np.ndarray, kept: np.ndarray) -> None:
        """Spectra `(tracks, frames, bins)` of a few seconds."""
        removed, kept = (np.ascontiguousarray(side.transpose(2, 0, 1)) for side in (removed, kept))
        cross = np.vecdot(kept[:, None], removed[:, :, None]) * (1 - np.eye(kept.shape[1]))
        power = np.vecdot(kept, kept).real[:, None].astype(float)
        self._cross += cross
        self._power += power
        self._followed += _explained(cross, power)

    def stillness_db(self) -> float:
        """The bleed that each piece's own paths explain, over the part of it that fixed paths miss. 0 or more."""
        bled = self._followed > 0
        missed = 1 - _explained(self._cross, self._power)[bled] / self._followed[bled]
        return float(-10 * np.log10(missed.clip(0.1, 1)).mean()) if bled.any() else 0.0


def _explained(cross: np.ndarray, power: np.ndarray) -> np.ndarray:
    """For each track, the power of its bleed that a gain per bin predicts from the other talkers."""
    return ((cross.real**2 + cross.imag**2) / (power + _TINY)).sum((0, 2))
