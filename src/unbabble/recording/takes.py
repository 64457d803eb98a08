"""A take is what one device recorded without a break. One pass over it tells all that later steps ask."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from unbabble.recording.limits import check_length
from unbabble.recording.read import BLOCK, decode
from unbabble.recording.sketch import Sketcher
from unbabble.recording.streams import Stream
from unbabble.recording.tape import Tape

KEPT_SAMPLES = 1 << 24  # Up to this many in all, about 3 minutes of stereo, are decoded once and kept.
LEVEL_STEPS = 512  # Per measurement of level: an eighth of a second.

Part = tuple[int, Stream]  # The sample of the take at which a file starts, and the file.


@dataclass(frozen=True, eq=False)
class Take:
    rate: int
    length: int
    play: Callable[[int], Iterator[np.ndarray]]  # Blocks `(channels, samples)` from a given sample on.
    seekable: bool
    gram: np.ndarray  # The mean products of the channels' `steps`.
    loudest: np.ndarray  # Each channel's power in its loudest moment, on the scale of `gram`.
    sketch: np.ndarray  # Empty unless there are other takes to compare with.
    streams: tuple[Stream, ...] = ()  # None for an array; several if the recorder split the take.
    skipped: int = 0  # Samples before this take's first that a preview has no use for.
    gaps: tuple[range, ...] = ()  # Samples that the files lack, and that play as silence. Counted like `skipped`.

    @property
    def channels(self) -> int:
        return len(self.gram)

    @property
    def seconds(self) -> float:
        return self.length / self.rate

    @property
    def name(self) -> str:
        return str(self.streams[0].path) if self.streams else "audio"

    @property
    def empty(self) -> bool:
        """Whether it is a file with a header and no sound."""
        return bool(self.streams) and self.streams[0].empty

    def tape(self, channels: list[int]) -> Tape:
        rows = slice(None) if channels == list(range(self.channels)) else channels
        return Tape(lambda start: (block[rows] for block in self.play(start)), len(channels), seekable=self.seekable)


def steps(waves: np.ndarray, rate: int) -> np.ndarray:
    """A few thousand differences a second: cheap to measure, blind to DC and rumble, and zero for a constant."""
    lag = rate // 8000
    return np.subtract(waves[:, lag :: 2 * lag], waves[:, : -lag : 2 * lag], dtype=np.float64)


def from_array(waves: np.ndarray, rate: int) -> Take:
    def play(start: int) -> Iterator[np.ndarray]:
        return (waves[:, at : at + BLOCK] for at in range(start, waves.shape[1], BLOCK))

    length, gram, loudest = _measure(play(0), len(waves), rate)
    return Take(rate, length, play, True, gram, loudest, np.zeros(0, np.int8))


def from_files(
    parts: Sequence[Part], window: tuple[float, float], *, among: int, progress: Callable[[float], None]
) -> Take:
    """Survey the seconds `window` of a take that is one `among` several. `progress` gets each block's seconds."""
    first = parts[0][1]
    skipped, stop = (round(min(seconds, 1e9) * first.rate) for seconds in window)
    play, sketcher = partial(_play, parts, skipped, stop), Sketcher(first.rate)
    kept: list[np.ndarray] = []
    gaps: list[range] = []

    def watched() -> Iterator[np.ndarray]:
        length = 0
        for block in play(0, gaps.append):
            length += block.shape[1]
            check_length(length / first.rate, str(first.path))  # Some headers do not say.
            progress(block.shape[1] / first.rate)
            if among > 1:
                sketcher.add(block)
            kept.append(block)
            if length * first.channels * among > KEPT_SAMPLES:
                kept.clear()
            yield block

    length, gram, loudest = _measure(watched(), first.channels, first.rate)
    streams = tuple(stream for _, stream in parts)
    seekable = all(stream.seekable for stream in streams)
    take = Take(first.rate, length, play, seekable, gram, loudest, sketcher.finish(), streams, skipped, tuple(gaps))
    return replace(take, play=partial(_replay, kept), seekable=True) if kept else take


def _play(
    parts: Sequence[Part], skipped: int, stop: int, start: int, on_gap: Callable[[range], object] = lambda _: None
) -> Iterator[np.ndarray]:
    def missing(begins: int, gap: range) -> None:
        if begins + gap.start < stop:
            on_gap(range(begins + gap.start, begins + gap.stop))

    at = skipped + start
    for begins, stream in parts[sum(begins <= at for begins, _ in parts) - 1 :]:
        for block in decode(stream, max(at - begins, 0), partial(missing, begins)):
            if at >= stop:
                return
            yield block[:, : stop - at]
            at += block.shape[1]


def _replay(blocks: list[np.ndarray], start: int) -> Iterator[np.ndarray]:
    for block in blocks:
        if start < block.shape[1]:
            yield block[:, max(start, 0) :]
        start -= block.shape[1]


def _measure(blocks: Iterable[np.ndarray], channels: int, rate: int) -> tuple[int, np.ndarray, np.ndarray]:
    length, count, gram, loudest = 0, 0, np.zeros((channels, channels)), np.zeros(channels)
    for block in blocks:
        length += block.shape[1]
        if (moves := steps(block, rate)).size:
            count += moves.shape[1]
            gram += moves @ moves.T
            moments = np.add.reduceat(moves**2, np.arange(0, moves.shape[1], LEVEL_STEPS), axis=1)
            loudest = np.maximum(loudest, moments.max(1) / LEVEL_STEPS)
    return length, gram / max(count, 1), loudest
