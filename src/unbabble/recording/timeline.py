"""Microphones from several takes on one clock and at one rate, and the way back to each take's own."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from unbabble.dsp import pool
from unbabble.recording.clocks import Clock
from unbabble.recording.resample import reach, resample
from unbabble.recording.takes import Take
from unbabble.recording.tape import Buffer
from unbabble.recording.triage import Microphone


class Timeline:
    """Sample 0 is the first take's first. The rate is the highest of the takes', so that no bandwidth is lost."""

    def __init__(self, microphones: Sequence[Microphone], clocks: dict[Take, Clock], rate: int) -> None:
        self.microphones, self.clocks, self.rate = list(microphones), clocks, rate
        self.takes = list(dict.fromkeys(microphone.take for microphone in microphones))
        self._tapes = {take: take.tape([m.channel for m in microphones if m.take is take]) for take in self.takes}

    def only(self, microphones: Sequence[Microphone]) -> "Timeline":
        return Timeline(microphones, self.clocks, self.rate)

    def position(self, take: Take, sample: float) -> float:
        """Where a sample of the timeline lies among the take's."""
        return float(self.clocks[take].to_own(sample / self.rate)) * take.rate

    def sample(self, take: Take, position: float) -> float:
        return float(self.clocks[take].to_common(position / take.rate)) * self.rate

    def extent(self, take: Take) -> range:
        return range(round(self.sample(take, 0)), round(self.sample(take, take.length)))

    def in_step(self, take: Take) -> bool:
        """Whether the take's samples fall on the timeline's, so that nothing needs resampling."""
        shifts = (self.clocks[take].own - self.clocks[take].common) * self.rate
        return take.rate == self.rate and bool(abs(shifts - round(shifts[0])).max() < 1e-3)

    def stretches(self, span: range) -> list[tuple[range, list[Microphone]]]:
        """`span` cut wherever a take starts or ends, with the microphones that recorded each piece."""
        extents = [self.extent(microphone.take) for microphone in self.microphones]
        cuts = {span.start, span.stop} | {end for each in extents for end in (each.start, each.stop) if end in span}
        return [
            (range(start, stop), [each for each, extent in zip(self.microphones, extents) if start in extent])
            for start, stop in pairwise(sorted(cuts))
        ]

    def read(self, start: int, stop: int) -> np.ndarray:
        """Waves `(microphones, stop - start)`, silent where a take was not running."""

        def fetch(take: Take) -> np.ndarray:
            first = self.position(take, start)
            if self.in_step(take):
                return self._tapes[take].read(round(first), round(first) + stop - start)
            return resample(self._tapes[take].read, first, self.position(take, stop), stop - start)

        rows = pool.each(fetch, self.takes)
        return rows[0] if len(rows) == 1 else np.concatenate(rows)


class WayBack:
    """Turns a track on the timeline into one that has the samples of its microphone's file.

    Only what the separation took away is resampled, and then subtracted from the file. The talker is not touched.
    """

    def __init__(self, timeline: Timeline, microphone: Microphone, span: range) -> None:
        self._timeline, self._take, self._span = timeline, microphone.take, span
        extent, length = timeline.extent(self._take), self._take.length
        self.start = 0 if span.start <= extent.start else min(round(timeline.position(self._take, span.start)), length)
        self._stop = length if span.stop >= extent.stop else round(timeline.position(self._take, span.stop))
        self._done, self._in_step = self.start, timeline.in_step(self._take)
        self._original, self._removed = self._take.tape([microphone.channel]), Buffer(1, span.start)

    def __call__(self, start: int, microphone: np.ndarray, track: np.ndarray) -> np.ndarray:
        """Take the next block of the timeline, and return as much more of the track as is now known."""
        timeline, take, stop = self._timeline, self._take, start + len(track)
        if self._in_step:
            first = round(timeline.position(take, start))
            return track[max(self.start - first, 0) : max(self._stop - first, 0)]
        self._removed.append((microphone - track)[None])
        known = int(timeline.position(take, stop - 2 * reach(timeline.rate / take.rate)))
        begin, end = self._done, self._stop if stop == self._span.stop else min(known, self._stop)
        if end <= begin:
            self._removed.forget(start - timeline.rate)
            return track[:0]
        self._done = end
        removed = resample(self._removed.read, timeline.sample(take, begin), timeline.sample(take, end), end - begin)
        return (self._original.read(begin, end) - removed)[0]
