"""A stream of blocks, processed a minute at a time with no seams."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

STEP_SECONDS = 60
LONGEST_SECONDS = 90  # The last window takes all that is left, so none is too short to learn from.
EDGE_SECONDS = 1.5  # At a window's ends the filters lack their context, so that much is dropped.
FADE_SECONDS = 1


def windowed(
    blocks: Iterable[np.ndarray], rate: int, process: Callable[[np.ndarray], np.ndarray]
) -> Iterator[np.ndarray]:
    """Call `process` on overlapping windows, and crossfade."""
    step, longest, edge, fade = (round(s * rate) for s in (STEP_SECONDS, LONGEST_SECONDS, EDGE_SECONDS, FADE_SECONDS))
    rising = np.linspace(0, 1, fade, dtype=np.float32)
    waiting: list[np.ndarray] = []
    count, tail = 0, None

    def joined(tracks: np.ndarray) -> np.ndarray:
        if tail is None:
            return tracks
        tracks = tracks[:, edge:]
        tracks[:, :fade] = tail + rising * (tracks[:, :fade] - tail)
        return tracks

    for block in blocks:
        waiting.append(block)
        count += block.shape[1]
        while count > longest:
            tracks = process(_first(waiting, step + 2 * edge + fade))
            yield joined(tracks[:, : step + edge])
            tail = tracks[:, step + edge : step + edge + fade].copy()
            del tracks
            _drop(waiting, step)
            count -= step
    if count:
        yield joined(process(_first(waiting, count)))


def _first(blocks: list[np.ndarray], count: int) -> np.ndarray:
    """A copy of the first `count` samples."""
    starts = np.cumsum([0] + [block.shape[1] for block in blocks])
    return np.concatenate([block[:, : count - at] for block, at in zip(blocks, starts) if at < count], axis=1)


def _drop(blocks: list[np.ndarray], count: int) -> None:
    while count >= blocks[0].shape[1]:
        count -= blocks.pop(0).shape[1]
    blocks[0] = blocks[0][:, count:]
