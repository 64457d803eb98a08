"""Separate sources whose power varies over time and frequency, as speech does.

Each source is taken as Gaussian, with a variance of its own in every small tile of the spectrogram. The likeliest
unmixing then diagonalises all the tiles' covariances (Pham and Cardoso). A tile in which one voice is silent pins
that voice's row almost exactly, and the outputs need not be uncorrelated, which real voices never quite are.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from unbabble.dsp.stft import OVERLAP, windows
from unbabble.ica.search import Steps, settle
from unbabble.ica.solution import Solution, normalised, turn_between
from unbabble.ica.whitening import White

MAX_ITER, TOL = 200, 1e-12
FRAME = 1024  # Samples. Anything from 20 to 130 ms resolves a voice's harmonics and pauses about equally well.
_TILE_BINS = 8
_MOST_FRAMES, _MOST_VALUES = 1024, 1 << 24  # Of a long recording, frames spread evenly over it are plenty.
_SILENCE = 1e-12  # Of the mean power. Digital silence says nothing about the noise.
_EMPTY_BAND = 1e-5  # Nor does a band that a codec or resampler has emptied.
_NOISE_QUANTILE, _FLOOR = 0.05, 10  # The floor is 10 dB over an output's quietest tiles, which hold only noise.


def nonstationary(white: White, *, max_iter: int = MAX_ITER, tol: float = TOL) -> Solution:
    """Minimise the outputs' mean log variance, less log |det|, by iterative projection."""
    return settle(_steps(tile_covariances(white)), max_iter, tol)


def tile_covariances(white: White) -> np.ndarray:
    """`(frames, bands, size, size)`, with a mean variance of one."""
    frame = int(np.clip(2 ** int(np.log2(white.count / 16)), 32, FRAME))
    bins = min(max(_TILE_BINS, white.size // 2), frame // 4)
    bands = (frame // 2 - 1) // bins
    signals = np.pad(white.rows(), ((0, 0), (frame // 2, frame // 2)))
    frames = sliding_window_view(signals, frame, axis=1)[:, :: frame // 2]
    most = np.clip(_MOST_VALUES // (bands * white.size**2), 64, _MOST_FRAMES)
    sounding = np.flatnonzero(frames[0, :, frame // 2] != frames[0, :, frame // 2 + 1])
    if len(sounding) > most:
        frames = frames[:, sounding[np.linspace(0, len(sounding) - 1, most).astype(int)]]
    elif frames.shape[1] > most:
        frames = frames[:, sounding]
    spectra = fft.rfft(frames * windows(frame, frame // OVERLAP)[0])[..., 2 : 2 + bands * bins]  # DC reaches bin 1.
    tiles = spectra.reshape(white.size, -1, bands, bins).transpose(1, 2, 0, 3).astype(complex, order="C").view(float)
    covariances = tiles @ tiles.mT
    return covariances / (np.trace(covariances.mean((0, 1))) / white.size + 1e-300)


def _steps(covariances: np.ndarray) -> Steps:
    size = covariances.shape[-1]
    power = np.einsum("fbii->fb", covariances) / size
    heard = (power > _SILENCE) | (power == power.max())
    tiles = covariances[heard].reshape(-1, size * size)
    telling = np.flatnonzero(np.broadcast_to(power.mean(0) >= _EMPTY_BAND * power.mean(), power.shape)[heard])
    telling = telling[:: len(telling) // 4096 + 1]
    quiet, rows = int(_NOISE_QUANTILE * len(telling)), np.eye(size)
    while True:
        variances = (rows[:, :, None] * rows[:, None]).reshape(size, -1) @ tiles.T
        floor = _FLOOR * np.partition(variances[:, telling], quiet)[:, quiet, None].clip(0) + _SILENCE
        # No unmixing makes the noise diagonal, so tiles that hold nothing else must not vote.
        loudest = (variances / floor).max(0) ** 2
        votes = loudest / (loudest + 1) + _SILENCE
        variances = variances.clip(0) + floor
        objective = np.log(variances).mean(1).sum() / 2 - np.linalg.slogdet(rows)[1]
        weighted = (votes / variances @ tiles).reshape(size, size, size) / votes.sum() + _SILENCE * np.eye(size)
        before, rows = rows, rows.copy()
        for k in range(size):
            rows[k] = normalised(np.linalg.solve(rows @ weighted[k], np.eye(size)[k]))
        yield rows, float(objective), turn_between(before, rows)
