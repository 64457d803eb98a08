"""Placing every take on one clock, by the sound that they share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unbabble.recording.drift import measure_lag
from unbabble.recording.takes import Take

ACOUSTIC_SECONDS = 0.015  # Sound takes this long to cross five metres, so a smaller lag says nothing about clocks.
LEAST_DRIFT = 1e-6  # Two crystals are hardly ever closer than this.
_FAR = 1e6  # Seconds: beyond any recording.


@dataclass(frozen=True, eq=False)
class Clock:
    """Matching seconds on the common clock and on a take's own, with straight lines between."""

    common: np.ndarray
    own: np.ndarray

    def to_own(self, common: float | np.ndarray) -> np.ndarray:
        return np.interp(common, self.common, self.own)

    def to_common(self, own: float | np.ndarray) -> np.ndarray:
        return np.interp(own, self.own, self.common)


COMMON = Clock(np.array([-_FAR, _FAR]), np.array([-_FAR, _FAR]))


def align(takes: Sequence[Take]) -> list[dict[Take, Clock]]:
    """Groups of takes that hear one another. Each group keeps the time of its first take."""
    waiting, groups = list(takes), []
    while waiting:
        placed = [(waiting.pop(0), COMMON)]
        for anchor, clock in placed:  # Grows meanwhile: a take may hear only the second, or the third.
            for take in list(waiting):
                if found := _compare(anchor, clock, take):
                    placed.append((take, found))
                    waiting.remove(take)
        groups.append(dict(placed))
    for group in groups:
        _share_clocks(group)
    return groups


def _compare(anchor: Take, clock: Clock, take: Take) -> Clock | None:
    """The clock of `take`, given that of `anchor`. None if they have nothing to do with each other."""
    twins = (anchor.rate, anchor.length) == (take.rate, take.length)
    if twins and anchor.streams[0].timecode and anchor.streams[0].timecode == take.streams[0].timecode:
        return clock
    if (lag := measure_lag(anchor.sketch, take.sketch)) is None:
        return clock if twins else None
    offset, steady = float(lag.lags.mean()), abs(lag.slope) < LEAST_DRIFT
    if abs(offset) < ACOUSTIC_SECONDS and (steady or not lag.confirmed):
        return clock
    if np.ptp(lag.lags) < 2e-5 or (steady and not lag.confirmed):
        return Clock(clock.common, clock.own - round(offset * take.rate) / take.rate)  # Whole samples: no resampling.
    beyond = (lag.lags[[0, -1]] - lag.lags[[1, -2]]) / abs(lag.times[[0, -1]] - lag.times[[1, -2]]) * _FAR / 2
    times = np.concatenate([lag.times[:1] - _FAR / 2, lag.times, lag.times[-1:] + _FAR / 2])
    lags = np.concatenate([lag.lags[:1] + beyond[0], lag.lags, lag.lags[-1:] + beyond[1]])
    return Clock(clock.to_common(times + lags), times)


def _share_clocks(group: dict[Take, Clock]) -> None:
    """Files from one recorder were measured apart against another device. They must not move against each other."""
    takes = list(group)
    for index, take in enumerate(takes):
        for twin in takes[:index]:
            ends = np.array([0, take.seconds])
            apart = group[take].to_common(ends) - group[twin].to_common(ends)
            close = abs(apart).max() < ACOUSTIC_SECONDS and (twin.rate, twin.length) == (take.rate, take.length)
            if close and group[twin] is not group[take] and _compare(twin, group[twin], take) is group[twin]:
                group[take] = group[twin]
