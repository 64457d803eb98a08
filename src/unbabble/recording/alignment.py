"""Placing every channel on one clock, by the sound that they share: first within each take, and then the takes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from unbabble.recording.channels import Channel, by_take
from unbabble.recording.clocks import COMMON, Clock
from unbabble.recording.drift import HEAD_SECONDS, Lag, measure_delay, measure_lag
from unbabble.recording.jumps import Jump
from unbabble.recording.sketch import TICKS, Sketch, pooled
from unbabble.recording.takes import Take

ACOUSTIC_SECONDS = 0.015  # Sound takes this long to cross five metres, so a smaller lag says nothing about clocks.
HARMLESS_SECONDS = 0.003  # Beyond the talkers' own lags. The engine's frames are twenty times as long.
PAUSE_SECONDS = 0.02  # What one device lacks, if it is more than this, is still in the recording.
LEAST_DRIFT = 1e-6  # Two crystals are hardly ever closer than this.


@dataclass(frozen=True)
class Slip:
    """At their take's second `time`, `channels` lose `size` seconds against `others`. They gain, if it is negative."""

    channels: tuple[Channel, ...]
    others: tuple[Channel, ...]
    time: float
    size: float


@dataclass
class Alignment:
    groups: list[list[Take]] = field(default_factory=list)  # Takes that hear one another keep their first one's time.
    clocks: dict[Take, Clock] = field(default_factory=dict)
    lags: dict[Take, Lag] = field(default_factory=dict)  # Of the takes that were started apart, or that drift.
    delays: dict[Channel, Clock] = field(default_factory=dict)  # Within their takes.
    slips: list[Slip] = field(default_factory=list)

    def clock(self, channel: Channel) -> Clock:
        return self.delays.get(channel, COMMON).within(self.clocks[channel.take])

    def ticks(self, channels: Sequence[Channel]) -> range:
        """From the first that any of the `channels` covers, to the last."""
        extents = [self.clocks[channel.take].ticks(channel.take.seconds) for channel in channels]
        return range(min(extent.start for extent in extents), max(extent.stop for extent in extents))


def align(
    sketches: Mapping[Channel, Sketch], companies: Sequence[Sequence[Channel]], pinned: Collection[Take] = ()
) -> Alignment:
    """Within a take, only channels of one company are compared. `pinned` takes keep their own time."""
    found, takes = Alignment(), by_take(list(sketches))
    for company in companies:
        for channels in by_take(company).values():
            _steady(found, sketches, channels)
    if len(takes) == 1:
        return replace(found, groups=[list(takes)], clocks=dict.fromkeys(takes, COMMON))

    def steadied(channel: Channel) -> Sketch:
        return found.delays.get(channel, COMMON).laid(sketches[channel], 0, len(sketches[channel].levels))

    pools = {take: pooled([steadied(channel) for channel in channels]) for take, channels in takes.items()}
    waiting = list(takes)
    while waiting:
        found.groups.append(group := [waiting.pop(0)])
        found.clocks[group[0]] = COMMON
        for anchor in group:  # Grows meanwhile: a take may hear only the second, or the third.
            for take in [take for take in waiting if take not in pinned]:
                if _place(found, take, anchor, group, pools, takes):
                    group.append(take)
                    waiting.remove(take)
    return found


def clock_of(lag: Lag, rate: int) -> Clock:
    """With its jumps. In whole samples where that will do, which need no resampling."""
    if np.ptp(lag.lags) < 2e-5 or (abs(lag.slope) < LEAST_DRIFT and not lag.confirmed):
        shift = round(float(lag.lags.mean()) * rate) / rate
        clock, lag = Clock.shifted(shift) if shift else COMMON, lag.flattened(shift)
    else:
        clock = Clock.drifting(lag)
    for jump in lag.jumps:
        clock = clock.jumping(Jump(round(jump.time * rate) / rate, round(jump.size * rate) / rate))
    return clock


def _steady(found: Alignment, sketches: Mapping[Channel, Sketch], channels: list[Channel]) -> None:
    """Undo the delays among the `channels` of one take. Those of most of them count as right."""
    while len(channels) > 1:
        best: tuple[Channel, dict[Channel, Lag | None]] | None = None
        for anchor in channels[:3]:
            lags = {other: measure_delay(sketches[anchor], sketches[other]) for other in channels if other != anchor}
            if best is None or _trouble(lags) < _trouble(best[1]):
                best = anchor, lags
            if len(channels) == 2 or _trouble(lags) < 2:
                break
        assert best
        for channel, lag in best[1].items():
            if lag and (lag.jumps or not _harmless(lag)):
                found.delays[channel] = clock_of(lag.flattened(0) if _harmless(lag) else lag, channel.take.rate)
                found.slips += [Slip((channel,), (best[0],), jump.time, jump.size) for jump in lag.jumps]
        channels = [channel for channel, lag in best[1].items() if not lag]


def _trouble(lags: dict[Channel, Lag | None]) -> int:
    return sum(len(lag.jumps) + (not _harmless(lag)) for lag in lags.values() if lag)


def _harmless(lag: Lag) -> bool:
    return abs(float(lag.lags.mean())) < lag.slack + HARMLESS_SECONDS


def _place(
    found: Alignment,
    take: Take,
    anchor: Take,
    group: list[Take],
    pools: Mapping[Take, Sketch],
    channels: Mapping[Take, list[Channel]],
) -> bool:
    """Give `take` its clock by that of `anchor`, unless they have nothing to do with each other."""
    for twin in group:  # Files from one recorder must not move against each other.
        if _twins(take, twin) and (_same_timecode(take, twin) or twin is not anchor) and _in_step(take, twin, pools):
            return _share(found, take, twin)
    ticks = found.clocks[anchor].ticks(anchor.seconds)
    if not (lag := measure_lag(found.clocks[anchor].laid(pools[anchor], ticks.start, ticks.stop), pools[take])):
        return _twins(take, anchor) and _share(found, take, anchor)
    lag = replace(lag, lags=lag.lags + ticks.start / TICKS)
    if _is_acoustic(lag, twins=_twins(take, anchor)):
        lag = lag.flattened(0 if _harmless(lag) else lag.lags.mean())
    else:
        found.lags[take] = lag

    pauses = [jump for jump in lag.jumps if jump.size < -PAUSE_SECONDS]
    jumps = tuple(jump for jump in lag.jumps if jump not in pauses)
    found.clocks[take] = clock = clock_of(replace(lag, jumps=jumps), take.rate)
    own, others = tuple(channels[take]), tuple(channels[anchor])
    found.slips += [Slip(own, others, jump.time, jump.size) for jump in jumps]
    for jump in pauses:
        moment = round(float(clock.to_common(jump.time)) * anchor.rate) / anchor.rate
        found.slips.append(Slip(others, own, float(found.clocks[anchor].to_own(moment)), -jump.size))
        opening = COMMON.jumping(Jump(moment, round(-jump.size * anchor.rate) / anchor.rate))
        found.clocks |= {other: found.clocks[other].within(opening) for other in group}
    return True


def _share(found: Alignment, take: Take, twin: Take) -> bool:
    found.clocks[take] = found.clocks[twin]
    if twin in found.lags:
        found.lags[take] = found.lags[twin]
    return True


def _is_acoustic(lag: Lag, *, twins: bool) -> bool:
    """Files that are equally long to the sample are from one recorder, unless they plainly drift."""
    drifts = lag.confirmed and abs(lag.slope) >= LEAST_DRIFT and not (twins and np.ptp(lag.lags) < HEAD_SECONDS)
    return abs(float(lag.lags.mean())) < lag.slack + ACOUSTIC_SECONDS and not drifts


def _twins(a: Take, b: Take) -> bool:
    return (a.rate, a.length) == (b.rate, b.length)


def _same_timecode(a: Take, b: Take) -> bool:
    return bool(a.streams[0].timecode) and a.streams[0].timecode == b.streams[0].timecode


def _in_step(a: Take, b: Take, pools: Mapping[Take, Sketch]) -> bool:
    lag = measure_delay(pools[b], pools[a]) if _same_timecode(a, b) else measure_lag(pools[b], pools[a])
    return _is_acoustic(lag, twins=True) and _harmless(lag) and not lag.jumps if lag else _same_timecode(a, b)
