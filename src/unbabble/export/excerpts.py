"""The few stretches of each track that are worth a listener's time, picked while the tracks stream past."""

from dataclasses import dataclass

import numpy as np
import soxr

from unbabble.dsp.pieces import Pieces

ALL_TRACKS_SECONDS = 270  # In three versions each, this much sound fills 13 MB of a page.
WHOLE_SECONDS = 90  # A recording up to this long is not cut, if there is room.
EXCERPT_SECONDS = 20
PARTS = 3  # An excerpt each from the beginning, the middle and the end.
RATES = (16_000, 24_000, 32_000, 44_100, 48_000)  # That MP3 can hold.


@dataclass(frozen=True)
class Excerpt:
    start: float  # Seconds from the first sample.
    rate: int
    waves: np.ndarray  # (2, samples): the original and the track, at a level fit for listening.

    @property
    def seconds(self) -> float:
        return self.waves.shape[1] / self.rate


class Excerpts:
    """Keeps, from each part of a recording, the stretch in which a track has most both of its talker and of bleed."""

    def __init__(self, rate: int, tracks: int, length: int) -> None:
        room = ALL_TRACKS_SECONDS / tracks
        whole = length <= min(room, WHOLE_SECONDS) * rate
        self._size = length if whole else int(min(room / PARTS, EXCERPT_SECONDS) * rate)
        self._rate, self._count, self._seen = rate, length // self._size, 0
        self._best: list[dict[int, tuple[float, int, np.ndarray]]] = [{} for _ in range(tracks)]
        self.add = Pieces(tracks, self._size, self._consider).add

    def chosen(self) -> list[list[Excerpt]]:
        """For each track, in order of time."""
        return [[self._finished(start, waves) for _, start, waves in best.values()] for best in self._best]

    def _consider(self, piece: np.ndarray) -> None:
        part = self._seen * PARTS // self._count
        for best, waves in zip(self._best, piece.swapaxes(0, 1)):
            kept, removed = _loudness(waves[1]), _loudness(waves[0] - waves[1])
            worth = kept * (removed + kept / 100)  # A track without bleed still shows its speech.
            if part not in best or worth > best[part][0]:
                best[part] = worth, self._seen * self._size, waves.copy()
        self._seen += 1

    def _finished(self, start: int, waves: np.ndarray) -> Excerpt:
        waves = waves - waves.mean(1, keepdims=True)
        peak = max(np.abs(waves).max(), np.abs(waves[0] - waves[1]).max())
        rate = next((rate for rate in RATES if rate >= self._rate), RATES[-1])
        return Excerpt(start / self._rate, rate, soxr.resample(waves.T * (0.8 / (peak or 1)), self._rate, rate).T)


def _loudness(wave: np.ndarray) -> float:
    """Of amplitudes, so that a long sentence outweighs a knock on the table. Every seventh sample is enough."""
    return float(np.abs(wave[::7] - wave[::7].mean()).mean())
