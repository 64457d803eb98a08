"""The covariance of white data in each small tile of their spectrogram."""

import numpy as np
from scipy import fft

from unbabble.dsp.kernel import kernel
from unbabble.dsp.lanes import lanes
from unbabble.dsp.packing import LANES
from unbabble.dsp.pool import each, spans
from unbabble.dsp.stft import OVERLAP, windows
from unbabble.ica.whitening import White

FRAME = 1024  # Samples. Anything from 20 to 130 ms resolves a voice's harmonics and pauses about equally well.
_TILE_BINS = 8  # Or one for each channel, so that the covariances grow no faster than the data.
_FIRST_BIN = 2  # DC reaches bin 1.
_MOST_FRAMES, _MOST_VALUES = 1024, 1 << 24  # Of a long recording, frames spread evenly over it are plenty.
_JOB_VALUES = 1 << 16  # Samples transformed at a time: few enough to stay in cache.


def tile_covariances(white: White) -> np.ndarray:
    """`(frames, bands, pairs)`: the upper triangle of each tile's covariance, row after row, up to a common factor."""
    frame = int(np.clip(2 ** int(np.log2(white.count / 16)), 32, FRAME))
    bins = min(max(_TILE_BINS, white.size), frame // 4)
    bands = (frame // 2 - 1) // bins
    centres = _centres(white, frame // 2, max(64, min(_MOST_VALUES // (bands * white.size**2), _MOST_FRAMES)))
    window = windows(frame, frame // OVERLAP)[0].reshape(-1, LANES)
    covariances = np.empty((len(centres), bands, white.size * (white.size + 1) // 2))

    def work(span: slice) -> None:
        frames = np.zeros((len(centres[span]), white.size, *window.shape), np.float32)
        _cut(white.packed, centres[span], window, frames)
        spectra = fft.rfft(frames.reshape(-1, white.size, frame))
        _multiply(spectra.view(np.float32), bins, covariances[span])

    each(work, spans(len(centres), max(1, _JOB_VALUES // (white.size * frame))))
    return covariances


def _centres(white: White, hop: int, most: int) -> np.ndarray:
    """The group in the middle of each frame. If frames are too many, none is spent on digital silence."""
    centres = np.arange(0, white.count // LANES + 1, hop // LANES)
    if len(centres) <= most:
        return centres
    centres = centres[:-1]
    sounding = white.packed[centres, 0, 0] != white.packed[centres, 0, 1]
    centres = centres[sounding] if sounding.any() else centres
    return centres[np.linspace(0, len(centres) - 1, min(most, len(centres))).astype(int)]


@kernel
def _cut(packed: np.ndarray, centres: np.ndarray, window: np.ndarray, frames: np.ndarray) -> None:
    data, taper, into = lanes(packed), lanes(window), lanes(frames)
    for f, centre in enumerate(centres):
        first = centre - len(window) // 2
        for t in range(max(0, -first), min(len(window), len(packed) - first)):
            for i in range(packed.shape[1]):
                into[f, i, t] = data[first + t, i] * taper[t]


@kernel
def _multiply(spectra: np.ndarray, bins: int, covariances: np.ndarray) -> None:
    """`spectra` are pairs of reals. Products need double precision: a silent voice is what is left when they cancel."""
    size = spectra.shape[1]
    tile = np.empty((size, 2 * bins))
    for f in range(len(spectra)):
        for band in range(covariances.shape[1]):
            for i in range(size):
                source = spectra[f, i, 2 * (_FIRST_BIN + band * bins) :]
                for t in range(2 * bins):
                    tile[i, t] = source[t]
            pair = 0
            for i in range(size):
                for j in range(i, size):
                    product = 0.0
                    for t in range(2 * bins):
                        product += tile[i, t] * tile[j, t]
                    covariances[f, band, pair], pair = product, pair + 1
