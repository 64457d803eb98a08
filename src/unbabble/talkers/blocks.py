"""Speech in short blocks, most of which hold one talker: how alike their directions are, and who explains each."""

import numpy as np

from unbabble.dsp.linalg import TINY
from unbabble.dsp.packing import pack, unpack
from unbabble.dsp.power import power_of
from unbabble.dsp.spectra import Spectra
from unbabble.spatial.directions import fit_shapes, likelihoods
from unbabble.spatial.starts import principal

BLOCK_SECONDS = 0.4
LOW_HZ = (125, 875)  # Here a turned head is no new talker.
MOST_CHANNELS = 8  # More tell talkers apart no better, and the work grows with the square.
LOUD = 0.22  # Of the speech in the fullest blocks. A block with less is a pause, or the room's echo.


class Blocks:
    """The low band of the blocks that hold speech. `members` are ones `(blocks, clusters)`, at most one in a row."""

    def __init__(self, spectra: Spectra, speech: np.ndarray) -> None:
        self._size, self._frames = spectra.frames_in(BLOCK_SECONDS), speech.shape[2]
        weights = np.square(spectra.band(speech, LOW_HZ))
        loud = weights[0, : self._frames // self._size * self._size].reshape(-1, self._size * weights.shape[2]).mean(1)
        self.numbers = np.flatnonzero(loud >= LOUD * np.sort(loud)[-8:].min(initial=1))
        frames = (self.numbers[:, None] * self._size + np.arange(self._size)).ravel()
        self._values, self._weights = pack(spectra.band(spectra.values, LOW_HZ)[:, frames]), pack(weights[:, frames])
        if spectra.channels > MOST_CHANNELS:
            self._values = principal(self._values).only(slice(MOST_CHANNELS))(self._values)
        self.channels, self.weights = self._values.shape[1], self._by_block(self._weights)
        self._closeness = 1 / (power_of(self._values).sum(1, keepdims=True) + TINY)
        for _ in range(3):
            self._everyone = fit_shapes(self._values, self._weights, self._closeness)
            self._closeness = likelihoods(self._values, self._everyone)[1]
        signatures = self._signatures()
        self.alike = signatures @ signatures.T - np.eye(len(signatures))  # Cosines, and 0 for a block with itself.

    def as_frames(self, members: np.ndarray) -> np.ndarray:
        solo = np.zeros((members.shape[1], self._frames // self._size + 1), np.float32)
        solo[:, self.numbers] = members.T
        return np.repeat(solo, self._size, axis=1)[:, : self._frames]

    def held_out_likelihoods(self, members: np.ndarray) -> np.ndarray:
        """`(blocks, clusters, points)`. A cluster is learned from every other of its blocks, and tried on the rest."""
        odd = (members.cumsum(0) * members).sum(1, keepdims=True) % 2
        halves = np.hstack([members * odd, members * (1 - odd)])
        masks = np.repeat(halves.T, self._size, axis=1)[:, :, None] * self._weights
        frames, closeness = masks.sum(2)[:, :, None, None], self._closeness
        for doubt in (self.channels, self.channels / 3):  # In frames. A small cluster stays near the mean of all.
            shapes = (frames * fit_shapes(self._values, masks, closeness) + doubt * self._everyone) / (frames + doubt)
            both, closeness = likelihoods(self._values, shapes)
        return np.where(odd[:, :, None], *np.split(self._by_block(both), 2, axis=1)[::-1])

    def shares(self, fits: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """How much of each block is each cluster's, `(blocks, clusters)`, by EM."""
        shares = allowed
        for _ in range(10):
            shares = shares * (self.weights / (shares[:, None] @ fits + TINY) @ fits.mT)[:, 0]
            shares /= shares.sum(1, keepdims=True) + TINY
        return shares

    def _by_block(self, packed: np.ndarray) -> np.ndarray:
        return unpack(packed).reshape(packed.shape[1], len(self.numbers), -1).swapaxes(0, 1)

    def _signatures(self) -> np.ndarray:
        """Each block's covariances as one unit vector. Whitened, since to a small array all look alike."""
        level = np.eye(self.channels, dtype=np.float32) / self.channels
        everyone = np.moveaxis(self._everyone[:, 0], 3, 1).reshape(-1, self.channels, self.channels)
        whitener = np.linalg.inv(np.linalg.cholesky(everyone + 1e-4 * level))
        white, weights = whitener @ unpack(self._values).transpose(2, 0, 1), unpack(self._weights).transpose(2, 0, 1)
        heard = (unit(white) * np.sqrt(weights)).reshape(*white.shape[:2], -1, self._size).transpose(2, 0, 1, 3)
        frames = weights.reshape(len(white), -1, self._size).sum(2).T[:, :, None, None]
        covariances = (heard @ heard.conj().mT - frames * level) / np.sqrt(frames + 1)
        return unit(np.ascontiguousarray(covariances, np.complex64).reshape(len(heard), -1).view(np.float32))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)
