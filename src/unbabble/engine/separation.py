"""All that has been learned about a recording, and streaming it through that."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unbabble.dsp.pool import spans
from unbabble.dsp.runs import flagged
from unbabble.engine.separator import Separator
from unbabble.engine.windows import windowed
from unbabble.errors import Notice
from unbabble.recording.assembly import Recording
from unbabble.recording.channels import Channel
from unbabble.recording.company import Company
from unbabble.recording.timeline import Timeline

BLOCK = 1 << 18  # Samples at a time.


@dataclass(frozen=True)
class Block:
    """A piece of the result on the common clock. Arrays are `(tracks, samples)`."""

    start: int
    heard: np.ndarray  # By each track's reference.
    tracks: np.ndarray


@dataclass(frozen=True)
class Source:
    """Where a track comes from."""

    channel: Channel  # Its reference.
    room: int | None = None  # The company that is separated for it. Without one, the channel is passed through,
    output: int = 0  # Among the tracks of that company's separator.
    personal: bool = True  # Whether it takes its channel's place.
    only: np.ndarray | None = None  # or just these spans of it, which no other track has.
    speech: bool = True  # Whether to look for a talker in it.
    right: bool = False  # Whether it is a stereo pair with the track before.


@dataclass(frozen=True)
class Separation:
    recording: Recording
    rooms: list[tuple[Company, Separator]]
    sources: list[Source]  # One for each track.
    method: str
    warnings: tuple[Notice, ...]

    @property
    def layout(self) -> str:
        return self.rooms[0][1].layout if self.rooms else "close"

    @property
    def references(self) -> list[Channel]:
        return [source.channel for source in self.sources]

    def blocks(self) -> Iterator[Block]:
        """Consecutive blocks that cover the recording's span. They are copies, so that none keeps a window alive."""
        for start, heard, tracks in windowed(self.recording.span, self.recording.rate, self._process):
            for span in spans(tracks.shape[1], BLOCK):
                yield Block(start + span.start, heard[self._rows, span], tracks[:, span].copy())
            del heard, tracks

    @cached_property
    def _timeline(self) -> Timeline:
        """Each company's lanes in a row, and then the channels that only pass through."""
        lanes = [lane for company, _ in self.rooms for lane in company.lanes]
        passed = dict.fromkeys(self.recording.lanes[channel] for channel in self.references)
        return Timeline([*lanes, *(lane for lane in passed if lane not in lanes)], self.recording.rate)

    @cached_property
    def _rows(self) -> list[int]:
        return [self._timeline.lanes.index(self.recording.lanes[channel]) for channel in self.references]

    def _process(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        raw, outputs, first = self._timeline.read(start, stop), [], 0
        for company, separator in self.rooms:
            own = raw[first : (first := first + len(company.lanes))]
            outputs.append(tracks := separator(company.sound(own, start)))
            for track, row in zip(tracks, separator.references):
                company.restore(track, row, own[row], start)
        tracks = np.empty((len(self.sources), stop - start), np.float32)
        for track, source, row in zip(tracks, self.sources, self._rows):
            track[:] = raw[row] if source.room is None else outputs[source.room][source.output]
            if source.only is not None:
                track *= flagged(source.only - start, len(track))
        return raw, tracks
