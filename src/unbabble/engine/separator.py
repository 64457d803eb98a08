"""Learn from a sample what a recording needs, then stream the recording through it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from unbabble.engine.bands import low_band
from unbabble.engine.choose import Choice, choose
from unbabble.engine.diagnose import Diagnosis
from unbabble.engine.windows import windowed
from unbabble.errors import InputError
from unbabble.options import Options

LEAST_SECONDS = 1
SILENCE_SECONDS = 0.01
EXCERPT_SECONDS = 15
OFFSET = 0.03  # A mean beyond this share of a channel's swing is the converter's, not the sound's.


@dataclass(frozen=True)
class Separator:
    choice: Choice
    method: str
    rate: int
    shared: list[int]  # The channels that are separated.
    apart: list[int]  # Those that share no sound with any other, and pass through as they are.
    offsets: np.ndarray
    unit: float  # The steps see sound at one level, whatever the recording's.
    excerpt: np.ndarray  # From the sample, for filters to learn from in a window that is nearly all silence.

    @property
    def layout(self) -> str:
        return self.choice.layout

    @property
    def ownerless(self) -> list[int]:
        """In a close layout, the channels that hear only the owners of others."""
        return [self.shared[m] for m in self.choice.ownerless]

    @property
    def references(self) -> tuple[int, ...]:
        """For each track, the channel at which its talker is heard."""
        return tuple(sorted(self._references))

    @property
    def _references(self) -> list[int]:
        return [self.shared[m] for m in self.choice.references] + self.apart

    def stream(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Blocks `(channels, samples)` of any size in; as many samples of tracks out, undelayed."""
        return windowed(blocks, self.rate, self._process)

    def _process(self, waves: np.ndarray) -> np.ndarray:
        if not self.shared:
            return waves
        shared, references = waves[self.shared] if self.apart else waves, self.choice.references
        sounding = _sounding(shared, self.rate)
        if sounding is None:
            tracks = self.choice.separate(_levelled(shared, self.offsets, self.unit))
        else:
            tracks = np.zeros((len(references), shared.shape[1]), np.float32)
            if count := int(sounding.sum()):
                sound = _levelled(shared.compress(sounding, axis=1), self.offsets, self.unit)
                sound = np.hstack([sound, self.excerpt]) if count < 0.9 * self.excerpt.shape[1] else sound
                tracks[:, sounding] = self.choice.separate(sound)[:, :count]
        tracks *= self.unit
        if not self.apart:
            return tracks
        return np.concatenate([tracks, waves[self.apart]])[np.argsort(self._references, kind="stable")]


def learn(
    sample: np.ndarray, rate: int, options: Options, progress: Callable[[float], None] = lambda _: None
) -> Separator:
    """`sample` is float32 `(channels, samples)`: the whole recording, or excerpts in which every talker appears."""
    sounding = _sounding(sample, rate)
    sample = np.array(sample, np.float32, order="C") if sounding is None else sample.compress(sounding, axis=1)
    if sample.shape[1] < LEAST_SECONDS * rate / 2:
        raise InputError(f"nearly all of it is silent. Separation needs at least {LEAST_SECONDS} s of sound.")
    means, swings = sample.mean(1, keepdims=True), np.array([[_swing(wave)] for wave in sample], np.float32)
    offsets, unit = np.where(np.abs(means) > OFFSET * swings, means, 0), float(swings.max())
    low = low_band(_levelled(sample, offsets, unit), rate)
    diagnosis = Diagnosis.of(low)
    progress(0.2)

    linked = diagnosis.linked | (options.layout in ("instant", "array")) | (options.method != "auto")
    shared, apart = np.flatnonzero(linked).tolist(), np.flatnonzero(~linked).tolist()
    if not shared:
        return Separator(
            Choice("close", (), np.copy), options.method, rate, shared, apart, offsets, unit, sample[:0].copy()
        )
    if apart:
        sample, low, options = sample[shared], low[shared], _among(options, shared, apart)
    choice = choose(sample, rate, low, options, delayed=diagnosis.delayed)
    progress(1)
    excerpt = sample[:, : EXCERPT_SECONDS * rate].copy()
    return Separator(choice, options.method, rate, shared, apart, offsets[shared], unit, excerpt)


def _sounding(waves: np.ndarray, rate: int) -> np.ndarray | None:
    """Which samples lie outside digital silence, if there is any. It would pass for a very quiet room."""
    least = round(SILENCE_SECONDS * rate)
    if waves[:, ::least].any(0).all():
        return None
    silent = ~waves.any(0)
    edges = np.flatnonzero(np.diff(silent, prepend=False, append=False)).reshape(-1, 2)
    sounding = np.full(waves.shape[1], True)
    for start, stop in edges[edges[:, 1] - edges[:, 0] >= least]:
        sounding[start:stop] = False
    return None if sounding.all() else sounding


def _swing(wave: np.ndarray) -> float:
    """The standard deviation, near enough, without overflow at any level."""
    return float(wave[::7].std(dtype=float)) or float(np.abs(wave).max())


def _among(options: Options, shared: list[int], apart: list[int]) -> Options:
    """The options as they apply to the shared channels. A channel apart may hold a talker, or music."""
    talkers = options.talkers
    if talkers and talkers > len(shared):
        talkers = max(len(shared), talkers - len(apart))
    reference = shared.index(options.reference) if options.reference in shared else None
    return replace(options, talkers=talkers, reference=reference)


def _levelled(waves: np.ndarray, offsets: np.ndarray, unit: float) -> np.ndarray:
    """In place."""
    if offsets.any():
        waves -= offsets
    waves /= unit
    return waves
