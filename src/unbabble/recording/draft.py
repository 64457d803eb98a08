"""A first timeline, on which whatever shares sound is in step. It shows what the channels are to each other."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from unbabble.dsp.bands import low_band
from unbabble.recording.alignment import Alignment, align
from unbabble.recording.channels import Channel, by_take
from unbabble.recording.clocks import COMMON
from unbabble.recording.copies import Glimpse
from unbabble.recording.diagnose import Diagnosis
from unbabble.recording.links import companies_of
from unbabble.recording.matching import LATEST_SECONDS
from unbabble.recording.roles import best_copy, is_speech
from unbabble.recording.sample import GLIMPSE_SECONDS, glimpses_of
from unbabble.recording.sketch import TICKS, Sketch
from unbabble.recording.takes import Take
from unbabble.recording.timeline import Lane, Timeline
from unbabble.recording.wishes import Wishes

LATE_SECONDS = 0.015  # A channel that comes this much after the others of its take has been through a processor.


class Draft:
    def __init__(self, sketches: Mapping[Channel, Sketch]) -> None:
        self._sketches, self._channels = sketches, list(sketches)
        self.alignment = align(sketches, [self._channels])
        self._diagnoses: dict[tuple[int, ...], Diagnosis] = {}
        self._ticks = self.alignment.ticks(self._channels)
        self._laid = {
            channel: self.alignment.clock(channel).laid(sketch, self._ticks.start, self._ticks.stop)
            for channel, sketch in sketches.items()
        }

    def repeats(self, wishes: Wishes) -> tuple[dict[Channel, Channel], list[Channel]]:
        """The copies, each with the channel that stays in its place; and the mixes."""
        glimpse, copies = Glimpse(self._glimpse), dict[Channel, Channel]()
        rows = list(range(len(self._channels)))
        for compressed in (False, True):
            # Without delays, a voice's own microphone could pass for another's through a compressor.
            if len(rows) > 1 and not (compressed and self._diagnosis(rows).instant):
                found = self._worse(glimpse.copies(rows, compressed=compressed), wishes, compressed=compressed)
                copies = {copy: found.get(best, best) for copy, best in copies.items()} | found
                rows = [row for row in rows if self._channels[row] not in found]
        distinct, spared = rows, [row for row in rows if wishes.chosen or self._channels[row] in wishes.insisted]
        late = [row for row in rows if self._lateness(self._channels[row]) > LATE_SECONDS]
        while len(rows) > max(2, wishes.talkers) and (mix := glimpse.mix(rows, late, spared)) is not None:
            rows = [row for row in rows if row != mix]
        if rows == distinct or self._diagnosis(rows).instant:  # Every channel is a mix then, and a spare one as good.
            return copies, []
        return copies, [self._channels[row] for row in distinct if row not in rows]

    def _worse(self, sets: list[list[int]], wishes: Wishes, *, compressed: bool) -> dict[Channel, Channel]:
        """All but the best of each set of rows, with that best one. Two that the user calls microphones both stay."""
        found: dict[Channel, Channel] = {}
        for rows in (rows for rows in sets if len(rows) > 1):
            same = [self._channels[row] for row in rows]
            best = best_copy(same, self._joined(rows), wishes.insisted, compressed=compressed)
            found |= {each: best for each in same if each != best and each not in wishes.roles}
        return found

    def rooms(self, channels: list[Channel], wishes: Wishes) -> list[list[Channel]]:
        """The `channels` that may hear one another, with the room that has the most to separate first."""
        groups = [[each for each in channels if each.take in group] for group in self.alignment.groups]
        groups = [group for group in groups if group] if max(map(len, groups)) > 1 else [channels] * bool(channels)
        rooms = []
        for group in groups:
            found = [group] if wishes.as_one else self._companies(group)
            rooms += [group] if len(found) > 1 and self._diagnosis(self._rows(group)).instant else found

        def worth(room: list[Channel]) -> tuple:
            speech = len(rooms) > 1 and is_speech([self._laid[each] for each in room])
            return wishes.reference in room, speech, len(room) > 1, sum(each.take.seconds for each in room)

        rooms.sort(key=worth, reverse=True)
        joining = [room for room in rooms[1:] if len(rooms[0]) > 1 and set(room) <= set(wishes.microphones)]
        main = sorted((each for room in (*rooms[:1], *joining) for each in room), key=self._channels.index)
        return [main, *(room for room in rooms[1:] if room not in joining)] if rooms else []

    def acoustic(self, room: list[Channel]) -> bool:
        """Whether these are microphones that hear all that goes on, and not signals that were mixed without delays."""
        return len(room) > 1 and bool((found := self._diagnosis(self._rows(room))).linked.any()) and found.delayed

    def settled(self, kept: list[Channel], rooms: list[list[Channel]]) -> Alignment:
        """The clocks of the channels that are `kept`, once no echo or mix has a say in them."""
        clocks = self.alignment.clocks
        if (rooms == [self._channels]) or (not self.alignment.delays and set(clocks.values()) == {COMMON}):
            return self.alignment
        takes = list(by_take(kept))

        def only_echoes(index: int, take: Take) -> bool:
            company = {each.take for room in rooms if take in by_take(room) for each in room}
            apart = clocks[take].lag_at(take.seconds / 2) - clocks[takes[0]].lag_at(take.seconds / 2)
            return bool(company) and company.isdisjoint(takes[:index]) and abs(apart) < LATEST_SECONDS

        pinned = [take for index, take in enumerate(takes) if only_echoes(index, take)]
        found = align({each: self._sketches[each] for each in kept}, rooms, pinned)
        moved = clocks[takes[0]].inverse.within(found.clocks[takes[0]])
        return replace(found, clocks={take: clock.within(moved) for take, clock in clocks.items()} | found.clocks)

    def related(self, a: Channel, b: Channel) -> bool:
        """Whether their takes share any sound."""
        return any(a.take in group and b.take in group for group in self.alignment.groups)

    @cached_property
    def _glimpse(self) -> np.ndarray:
        """`(excerpts, channels, samples)` of the low band. Small delays stay, since a mix has them too."""
        rate, lanes = max(each.take.rate for each in self._channels), []
        for each in self._channels:
            far = abs(self._lateness(each)) > LATE_SECONDS
            lanes.append(Lane(each, self.alignment.clock(each) if far else self.alignment.clocks[each.take]))
        timeline, length = Timeline(lanes, rate), min(GLIMPSE_SECONDS * rate, len(self._ticks) * rate // TICKS)
        starts = np.rint((self._ticks.start / TICKS + glimpses_of(list(self._laid.values()))) * rate).astype(int)
        excerpts = np.array([timeline.read(start, start + length) for start in starts.tolist()])
        excerpts -= excerpts.mean(2, keepdims=True)
        excerpts /= abs(excerpts).max((0, 2), keepdims=True) + np.float32(1e-35)
        return np.array([low_band(excerpt, rate) for excerpt in excerpts])

    def _lateness(self, channel: Channel) -> float:
        """Against the middle one of its take's channels."""
        own = [each for each in self._channels if each.take is channel.take]
        early = [self.alignment.delays.get(each, COMMON).lag_at(each.take.seconds / 2) for each in own]
        return float(np.median(early) - early[own.index(channel)])

    def _companies(self, channels: list[Channel]) -> list[list[Channel]]:
        shifts = [self.alignment.clock(each).lag_at(each.take.seconds / 2) for each in channels]
        found = companies_of([self._laid[each] for each in channels], shifts)
        return [[channels[row] for row in rows] for rows in found]

    def _joined(self, rows: list[int]) -> np.ndarray:
        return self._glimpse[:, rows].swapaxes(0, 1).reshape(len(rows), -1)

    def _rows(self, channels: list[Channel]) -> list[int]:
        return [self._channels.index(each) for each in channels]

    def _diagnosis(self, rows: list[int]) -> Diagnosis:
        """Channels that had to be shifted are delayed, however alike they are then."""
        if (key := tuple(rows)) not in self._diagnoses:
            found, clocks = (
                Diagnosis.of(self._joined(rows)),
                {self.alignment.clock(self._channels[row]) for row in rows},
            )
            self._diagnoses[key] = replace(found, delayed=found.delayed or len(clocks) > 1)
        return self._diagnoses[key]
