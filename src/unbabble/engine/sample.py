"""The bounded sample that a long recording is learned from, chosen so that every talker is in it.

Each half second gets a signature of where its sound comes from: the levels and phases between microphones. Half the
excerpts are spread over the speech. The others go, one by one, to whatever the sample so far explains worst.
"""

from collections.abc import Callable

import numpy as np
from scipy import fft

from unbabble.dsp.pool import spans

SAMPLE_SECONDS = 120
FADE_SECONDS = 0.05

_LOW_RATE = 8000  # Hz, roughly. Speech tells its direction below 3 kHz.
_FRAME, _CELL = 256, 16  # Samples in a frame at the low rate, and frames in a cell: half a second.
_EXCERPT = 8  # Cells.
_BINS, _BAND = slice(4, 100), 4
_ENOUGH = 8  # A talker is in the sample once this many cells of it are like theirs.

Read = Callable[[int, int], np.ndarray]  # Start and stop to waves `(channels, samples)`.


def draw_sample(read: Read, span: range, rate: int, progress: Callable[[float], None]) -> np.ndarray:
    """All of `span` if it is short, or else excerpts of it in their order, faded where they join."""
    if len(span) <= SAMPLE_SECONDS * rate:
        return read(span.start, span.stop)
    factor = rate // _LOW_RATE
    size = factor * _FRAME * _CELL * _EXCERPT
    starts = range(span.start, span.stop - size + 1, size)
    cells = []
    for start in starts:
        cells.append(_describe(read(start, start + size), factor))
        progress(len(cells) / len(starts))
    signatures, power = (np.concatenate(part) for part in zip(*cells))
    chosen = _choose(signatures, power, SAMPLE_SECONDS * rate // size)

    sample = np.empty((power.shape[1], len(chosen) * size), np.float32)
    fade = np.sin(np.linspace(0, np.pi / 2, round(FADE_SECONDS * rate), dtype=np.float32)) ** 2
    for index, place in zip(chosen, spans(sample.shape[1], size)):
        excerpt = read(starts[index], starts[index] + size)
        offset = excerpt.mean(1, keepdims=True)  # Fading a DC offset would make a thump that no talker explains.
        excerpt -= offset
        if index - 1 not in chosen:
            excerpt[:, : len(fade)] *= fade
        if index + 1 not in chosen:
            excerpt[:, -len(fade) :] *= fade[::-1]
        sample[:, place] = excerpt + offset
    return sample


def _describe(waves: np.ndarray, factor: int) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's signature, in which a channel's gain is only a constant, and its power `(cells, channels)`."""
    low = waves.reshape(-1, factor) @ np.ones(factor, np.float32) if factor > 1 else waves
    peak = float(abs(low).max()) or 1.0  # Single precision cannot square every level.
    frames = low.reshape(len(waves), _EXCERPT, _CELL, _FRAME) * (np.hanning(_FRAME) / peak).astype(np.float32)
    spectra = np.ascontiguousarray(fft.rfft(frames)[..., _BINS])

    def pooled(products: np.ndarray) -> np.ndarray:
        return products.sum(2).reshape(len(waves), _EXCERPT, -1, _BAND).sum(3)

    power = pooled(spectra * spectra.conj()).real.astype(float)
    floored = power + 1e-8 * power.max(0) + 1e-100
    coherence = pooled(spectra * np.roll(spectra, 1, 0).conj()) / np.sqrt(floored * np.roll(floored, 1, 0))
    levels = np.log10(floored)
    signatures = np.concatenate([levels - levels.mean(0), coherence.real, coherence.imag])
    return signatures.swapaxes(0, 1).reshape(_EXCERPT, -1).astype(np.float16), peak**2 * power.sum(2).T


def _stands_out(power: np.ndarray, share: float) -> np.ndarray:
    """Whether each cell is well above the room's noise or, as there may be no pauses, has `share` of a loud one."""
    level = (power / (power.mean(0) + 1e-100)).sum(1)
    floor, top = np.percentile(level[level > 0], [5, 99]) if level.any() else (0, 0)
    return level > min(10 * floor, share * top)


def _choose(signatures: np.ndarray, power: np.ndarray, count: int) -> list[int]:
    """`count` excerpts, by number."""
    points = signatures.astype(np.float32)
    norms = np.einsum("ij,ij->i", points, points)
    speech, active = _stands_out(power, 0.25).reshape(-1, _EXCERPT).sum(1), _stands_out(power, 1e-3)
    shares = np.minimum(np.cumsum(speech) * (count // 2) // max(speech.sum(), 1), count // 2 - 1)
    nearest = np.full((len(points), _ENOUGH), 1e30, np.float32)  # Squared distances to cells in the sample.
    chosen: list[int] = []
    for turn in range(count):
        if turn < count // 2:
            worth = speech * (shares == turn) + speech / 100
        else:  # Three cells, so that a short sentence counts and a click does not.
            worth = np.sort((active * nearest.mean(1)).reshape(-1, _EXCERPT))[:, -3:].sum(1)
        worth[chosen] = -1
        chosen.append(int(worth.argmax()))
        new = slice(chosen[-1] * _EXCERPT, (chosen[-1] + 1) * _EXCERPT)
        distances = (norms[:, None] + norms[new] - 2 * points @ points[new].T)[:, active[new]]
        nearest = np.sort(np.hstack([nearest, distances.clip(0)]))[:, :_ENOUGH]
    return sorted(chosen)
