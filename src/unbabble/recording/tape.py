"""Reading a long recording by sample number, with only a little of it in memory."""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np


class Buffer:
    """Blocks go in at one end. Reading forgets whatever lies before the part that was read."""

    def __init__(self, channels: int, start: int = 0) -> None:
        self.channels, self.start, self.stop = channels, start, start
        self._blocks: deque[np.ndarray] = deque()

    def append(self, block: np.ndarray) -> None:
        self._blocks.append(block)
        self.stop += block.shape[1]

    def forget(self, before: int) -> None:
        while self._blocks and self.start + self._blocks[0].shape[1] <= before:
            self.start += self._blocks.popleft().shape[1]

    def read(self, start: int, stop: int) -> np.ndarray:
        """Waves `(channels, stop - start)`, silent where the buffer holds nothing."""
        self.forget(start)
        held = self.start <= start and stop <= self.stop
        waves = (np.empty if held else np.zeros)((self.channels, stop - start), np.float32)
        at = self.start - start
        for block in self._blocks:
            if at >= stop - start:
                break
            piece = block[:, max(-at, 0) : stop - start - at]
            waves[:, max(at, 0) : max(at, 0) + piece.shape[1]] = piece
            at += block.shape[1]
        return waves


class Tape:
    """Any stretch of the sound that `play(start)` yields. Reading forwards is the fast way."""

    def __init__(self, play: Callable[[int], Iterator[np.ndarray]], channels: int, *, seekable: bool) -> None:
        self._play, self._seekable = play, seekable
        self._buffer = Buffer(channels)
        self._blocks: Iterator[np.ndarray] | None = None

    def read(self, start: int, stop: int) -> np.ndarray:
        first = max(start, 0)
        if self._blocks is None or first < self._buffer.start or (self._seekable and first > self._buffer.stop):
            self._blocks, self._buffer = self._play(first), Buffer(self._buffer.channels, first)
        while self._buffer.stop < stop and (block := next(self._blocks, None)) is not None:
            self._buffer.append(block)
            self._buffer.forget(start)
        return self._buffer.read(start, stop)
