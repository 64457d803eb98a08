"""How much bleed a track has lost, estimated without knowing the clean talker.

A microphone is split into two sides, what was kept and what was removed. Voices are sparse, so in each band there are
moments when one side should be silent: how far it then stays below the other shows how much leaks across. Sound that is
on both sides in phase was only divided, not separated. And two voices share some points, so sides that share none are
one voice cut in two. With a microphone per talker the pauses hide what is left in the overlaps, and that is more, the
more the talkers move.
"""

import numpy as np

from unbabble.dsp.stft import frame_near, stft
from unbabble.engine.movement import Movement

LOW_RATE = 8000  # Hz, roughly. Nearly all of a voice's power is below 4 kHz.
FRAME_SECONDS = 0.064
BAND = 4  # Bins.
RUMBLE_BINS = 2
ALONE = 0.03  # Even when all talk at once, this share of a voice's power has a band to itself.
CHANCE_DB = 10  # Two filterings of one voice show this much contrast.
REACH_DB = 80  # The greatest ratio that is told apart.
UNTOUCHED_DB = 35  # A track that lost only sound this far below it had no bleed to speak of.
MEASURED_SECONDS = 120  # Of a longer recording, in pieces that are spread evenly.

# From clues to decibels: their weights and a constant, which `benchmarks/bleed.py --fit` prints.
SHARED_LINE = (0.2, 1.39, -0.59, -0.25, 0, -4.8)  # For talkers who are all heard at one microphone.
CLOSE_LINE = (0.3, 0.68, 0.08, -0.03, 0.6, -12.1)

_TINY = 1e-100


class Bleed:
    def __init__(self, rate: int, tracks: int, seconds: float, *, close: bool) -> None:
        self._close = close
        self._factor = max(rate // LOW_RATE, 1)
        self._frame = frame_near(FRAME_SECONDS * rate / self._factor)
        self._bands = (self._frame // 2 - RUMBLE_BINS) // BAND
        self._share, self._credit = MEASURED_SECONDS / seconds, 1.0
        # The power removed and the power kept, by how many decibels the kept side is the louder.
        self._power = np.zeros((2, tracks, self._bands, 2 * REACH_DB + 1))
        self._cross = np.zeros((tracks, self._bands))
        self._upper = slice(self._frame // 8, self._bands * BAND)  # Above 1 kHz, where a few centimetres matter.
        self._movement = Movement(tracks, self._upper.stop - self._upper.start)

    def add(self, piece: np.ndarray) -> None:
        """The next few seconds of originals and tracks, `(2, tracks, samples)`."""
        if self._credit >= 1 and piece.shape[2] >= 2 * self._frame * self._factor:
            self._credit -= 1
            sides = self._sides(piece)
            self._count(*sides.view(np.float32).reshape(*sides.shape[:3], self._bands, -1))
            if self._close:
                self._movement.add(*sides[..., self._upper])
        self._credit += self._share

    def clues(self) -> np.ndarray:
        """`(tracks, 5)` in decibels: contrast; the removed over divided, shared and kept power; stillness."""
        removed, kept = self._power.sum(3)
        depth, weights = (_depth(self._power[0]) + _depth(self._power[1, ..., ::-1])) / 2, np.sqrt(removed * kept)
        contrast = _decibels(weights.sum(1), (weights * 10 ** (-depth / 10)).sum(1))
        undivided = _decibels(removed.sum(1), np.abs(self._cross).sum(1))
        unshared = _decibels(removed.sum(1), (self._power.prod(0) / (self._power.sum(0) + _TINY)).sum((1, 2)))
        return np.column_stack(
            [
                contrast,
                undivided,
                unshared,
                _decibels(removed.sum(1), kept.sum(1)),
                np.full(len(kept), self._movement.stillness_db()),
            ]
        )

    def removed_db(self) -> np.ndarray:
        """For each track, by how much all that is not its talker has fallen."""
        *weights, constant = CLOSE_LINE if self._close else SHARED_LINE
        removed, kept = self._power.sum((2, 3))
        clues = self.clues()
        estimate = np.minimum(clues @ weights + constant, clues[:, 0] - CHANCE_DB)
        if self._close:  # The track of someone who never speaks holds no more bleed than it holds sound.
            estimate = np.maximum(estimate, _decibels(removed, kept))
        return np.where(removed > 0, estimate.clip(0, REACH_DB), 0)

    def touched(self) -> np.ndarray:
        """Whether each track differs from its microphone by enough to be judged."""
        removed, kept = self._power.sum((2, 3))
        return kept < removed * 10 ** (UNTOUCHED_DB / 10)

    def _sides(self, piece: np.ndarray) -> np.ndarray:
        """Spectra of the removed and the kept, `(2, tracks, frames, bins)`."""
        stop = piece.shape[2] // self._factor * self._factor
        low = piece[..., :stop].reshape(*piece.shape[:2], -1, self._factor) @ np.ones(self._factor, np.float32)
        low[0] -= low[1]
        low -= low.mean(2, keepdims=True)
        spectra = stft(low.reshape(-1, low.shape[2]), self._frame, self._frame // 2)
        bins = spectra[:, 1:-2, RUMBLE_BINS : RUMBLE_BINS + self._bands * BAND]  # Without frames that jut out.
        return bins.reshape(*piece.shape[:2], *bins.shape[1:])

    def _count(self, removed: np.ndarray, kept: np.ndarray) -> None:
        """Both are `(tracks, frames, bands, parts)`: the real and imaginary parts of each band's bins."""
        power = _dot(removed, removed), _dot(kept, kept)
        steps = np.rint(_decibels(power[1], power[0])).clip(-REACH_DB, REACH_DB).astype(int) + REACH_DB
        places = steps + np.arange(self._cross.size).reshape(-1, 1, self._bands) * self._power.shape[3]
        for histogram, side in zip(self._power, power):
            histogram += np.bincount(places.ravel(), side.ravel(), histogram.size).reshape(histogram.shape)
        self._cross += _dot(removed, kept).sum(1)


def _dot(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", one, other).astype(float)


def _decibels(power: np.ndarray, reference: np.ndarray) -> np.ndarray:
    return 10 * np.log10((power + _TINY) / (reference + _TINY))


def _depth(histogram: np.ndarray) -> np.ndarray:
    """How many decibels below a side the other stays, while that side is most alone."""
    return REACH_DB - (histogram.cumsum(-1) < ALONE * histogram.sum(-1, keepdims=True)).sum(-1)
