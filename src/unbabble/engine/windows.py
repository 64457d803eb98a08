"""A recording of any length, processed a minute at a time with no seams."""

from collections.abc import Callable, Iterator

import numpy as np

STEP_SECONDS = 60
LONGEST_SECONDS = 90  # The last window takes all that is left, so none is too short to learn from.
EDGE_SECONDS = 1.5  # At a window's ends the filters lack their context, so that much is dropped.
FADE_SECONDS = 1

Process = Callable[[int, int], tuple[np.ndarray, np.ndarray]]  # Start and stop to what was heard, and its tracks.


def windowed(span: range, rate: int, process: Process) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Call `process` on overlapping windows, and crossfade. Yields consecutive pieces, each after its start."""
    step, longest, edge, fade = (round(s * rate) for s in (STEP_SECONDS, LONGEST_SECONDS, EDGE_SECONDS, FADE_SECONDS))
    rising = np.linspace(0, 1, fade, dtype=np.float32)
    tails: list[np.ndarray] = []
    for start in span[::step]:
        last = span.stop - start <= longest
        heard, tracks = process(start, span.stop if last else start + step + 2 * edge + fade)
        kept = slice(edge if tails else 0, None if last else step + edge)
        for waves, tail in zip((heard, tracks), tails):
            waves[:, edge : edge + fade] = tail + rising * (waves[:, edge : edge + fade] - tail)
        tails = [waves[:, step + edge : step + edge + fade].copy() for waves in (heard, tracks)]
        yield start + kept.start, heard[:, kept], tracks[:, kept]
        if last:
            return
        del heard, tracks
