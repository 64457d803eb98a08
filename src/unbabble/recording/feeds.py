"""Sound that reaches a room's microphones from elsewhere: the trace of a line input, or a call's late echo."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from unbabble.recording.alignment import clock_of
from unbabble.recording.channels import Channel
from unbabble.recording.clocks import COMMON, Clock
from unbabble.recording.drift import measure_lag
from unbabble.recording.jumps import Jump
from unbabble.recording.links import hearings
from unbabble.recording.matching import LATEST_SECONDS
from unbabble.recording.sketch import TICKS, Sketch, pooled
from unbabble.recording.timeline import Lane

# The lags at which an echo is sought. It comes early if its file was started a little late.
_SEARCHES = (-0.06, 0.06), (0.06, 2 * LATEST_SECONDS), (-LATEST_SECONDS - 0.1, -0.06)


@dataclass(frozen=True, eq=False)
class Feed:
    lane: Lane  # As late as the microphones hear it.
    gain: float
    late: float  # Seconds.


def find_feeds(source: list[Lane], room: list[Channel], sketches: Mapping[Channel, Sketch], first: int) -> list[Feed]:
    """The lanes of `source` as the `room` hears them, if it does. `sketches` start at the tick `first`."""
    sent, heard = (pooled([sketches[each] for each in side]) for side in ([lane.channel for lane in source], room))
    take, loud = source[0].channel.take, max(each.survey.sketch.loud for each in room)
    if not (arrival := _arrival(sent, heard, first / TICKS, take.rate, prompt=take.length == room[0].take.length)):
        return []
    clock, gain = arrival
    late = clock.lag_at(first / TICKS + heard.seconds / 2)
    return [
        Feed(Lane(lane.channel, lane.clock.within(clock)), gain * loud / lane.channel.survey.sketch.loud, late)
        for lane in source
    ]


def _arrival(sent: Sketch, heard: Sketch, start: float, rate: int, *, prompt: bool) -> tuple[Clock, float] | None:
    """When and how strongly it comes. On the same device it is likely to be `prompt`, so that is tried first."""
    at_once = (COMMON, gain) if (gain := _gain(sent, heard)) else None
    if prompt and at_once:
        return at_once
    for within in _SEARCHES:
        lag = measure_lag(heard, sent, within)
        if lag and (gain := _gain(clock_of(lag, rate).laid(sent, 0, len(sent.levels)), heard)):
            jumps = tuple(Jump(jump.time + start, jump.size) for jump in lag.jumps)
            return clock_of(replace(lag, times=lag.times + start, jumps=jumps), rate), gain
    return at_once


def _gain(sent: Sketch, heard: Sketch) -> float:
    """0 unless what they share went this way."""
    there, back = hearings(sent, heard)
    return there.gain if there.heard and (there.deaf or not back.deaf) else 0
