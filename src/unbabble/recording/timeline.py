"""Channels from several takes on one clock and at one rate, and the way back to each one's own."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from unbabble.dsp import pool
from unbabble.recording.channels import Channel, by_take
from unbabble.recording.clocks import FAR, Clock, Read
from unbabble.recording.resample import reach
from unbabble.recording.takes import Take
from unbabble.recording.tape import Buffer


@dataclass(frozen=True, eq=False)
class Lane:
    """A channel on the timeline. One whose echo comes late somewhere has a further lane, which is as late."""

    channel: Channel
    clock: Clock

    def position(self, sample: float, rate: int) -> float:
        """Where a sample of the timeline lies among the take's."""
        return float(self.clock.to_own(sample / rate)) * self.channel.take.rate

    def extent(self, rate: int) -> range:
        return range(*np.rint(self.clock.to_common(np.array([0, self.channel.take.seconds])) * rate).astype(int))

    def missing(self) -> np.ndarray:
        """Start and stop `(spans, 2)` of the common seconds that the channel lacks: before, between and after."""
        ends = self.clock.to_common(np.array([0, self.channel.take.seconds]))
        spans = np.concatenate([[-FAR], self.clock.pieces.clip(*ends).ravel(), [FAR]]).reshape(-1, 2)
        return spans[np.diff(spans)[:, 0] > 1e-5]


def stretches(lanes: Sequence[Lane], span: range, rate: int) -> list[tuple[range, list[Channel]]]:
    """`span` cut wherever a take starts or ends, with the channels that recorded each piece."""
    extents = [lane.extent(rate) for lane in lanes]
    cuts = {span.start, span.stop} | {end for each in extents for end in (each.start, each.stop) if end in span}
    return [
        (range(start, stop), [lane.channel for lane, extent in zip(lanes, extents) if start in extent])
        for start, stop in pairwise(sorted(cuts))
    ]


class Timeline:
    """Sample 0 is the first take's first."""

    def __init__(self, lanes: Sequence[Lane], rate: int) -> None:
        self.lanes, self.rate = list(lanes), rate
        self._channels = by_take(sorted({lane.channel for lane in lanes}, key=lambda channel: channel.number))
        self._tapes = {take: take.tape([each.index for each in own]) for take, own in self._channels.items()}

    def read(self, start: int, stop: int) -> np.ndarray:
        """Waves `(lanes, stop - start)`, silent where a take was not running."""
        found = [run for runs in pool.each(lambda take: self._fetch(take, start, stop), self._tapes) for run in runs]
        found.sort(key=lambda run: run[0])
        return found[0][1] if len(found) == 1 else np.concatenate([waves for _, waves in found])

    def _fetch(self, take: Take, start: int, stop: int) -> list[tuple[int, np.ndarray]]:
        """Each run of the take's lanes that share a clock: its first row, and its waves. All are decoded at once."""
        lanes = [lane for lane in self.lanes if lane.channel.take is take]
        margin = (
            0 if all(lane.clock.in_step(take.rate, self.rate) for lane in lanes) else 2 * reach(take.rate / self.rate)
        )
        first = round(min(lane.position(start, self.rate) for lane in lanes)) - margin
        block = self._tapes[take].read(first, round(max(lane.position(stop, self.rate) for lane in lanes)) + margin)
        found = []
        for (own, clock), run in groupby(self.lanes, lambda lane: (lane.channel.take, lane.clock)):
            if own is take:
                members = list(run)
                rows = [self._channels[take].index(lane.channel) for lane in members]
                waves = block if rows == list(range(len(block))) else block[rows]
                laid = clock.lay(_reader(waves, first), take.rate, self.rate, start, stop)
                found.append((self.lanes.index(members[0]), laid))
        return found


class WayBack:
    """Turns a track on the timeline into one that has the samples of its channel's file.

    Only what the separation took away is resampled, and then subtracted from the file. The talker is not touched.
    """

    def __init__(self, lane: Lane, rate: int, span: range) -> None:
        self._lane, self._rate, self._span, take = lane, rate, span, lane.channel.take
        extent, (first, last) = lane.extent(rate), (round(lane.position(end, rate)) for end in (span.start, span.stop))
        self.start = 0 if span.start <= extent.start else min(first, take.length)
        self.done, self._stop = self.start, take.length if span.stop >= extent.stop else last
        self._original, self._removed = take.tape([lane.channel.index]), Buffer(1, span.start)

    def __call__(self, start: int, heard: np.ndarray, track: np.ndarray) -> np.ndarray:
        """Take the next block of the timeline, and return as much more of the track as is now known."""
        lane, rate, own_rate, stop = self._lane, self._rate, self._lane.channel.take.rate, start + len(track)
        if lane.clock.in_step(own_rate, rate):
            first = round(lane.position(start, rate))
            track = track[max(self.start - first, 0) : max(self._stop - first, 0)]
            self.done += len(track)
            return track
        self._removed.append((heard - track)[None])
        known = int(lane.position(stop - 2 * reach(rate / own_rate), rate))
        begin, end = self.done, self._stop if stop == self._span.stop else min(known, self._stop)
        if end <= begin:
            self._removed.forget(start - rate)
            return track[:0]
        self.done = end
        removed = lane.clock.inverse.lay(self._removed.read, rate, own_rate, begin, end)
        return (self._original.read(begin, end) - removed)[0]


def _reader(waves: np.ndarray, first: int) -> Read:
    return lambda start, stop: waves[:, start - first : stop - first]
