"""The second half of a run: streaming a recording through what was learned from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from unbabble.dsp.pool import spans
from unbabble.engine.separator import Separator
from unbabble.errors import Notice
from unbabble.recording.tape import Buffer
from unbabble.recording.timeline import Timeline
from unbabble.recording.triage import Microphone

BLOCK = 1 << 18  # Samples at a time.
FADE_SECONDS = 0.02  # From a separated stretch to one that is passed through.


@dataclass(frozen=True)
class Block:
    """A piece of the result on the common clock, which reads 0 at the first take's first sample."""

    start: int
    microphones: np.ndarray  # (microphones, samples)
    tracks: np.ndarray  # (tracks, samples)


@dataclass(frozen=True)
class Stretch:
    """A time during which the same microphones were running. Without a separator it is passed through."""

    span: range
    microphones: list[Microphone]
    separator: Separator | None = None


@dataclass(frozen=True)
class Separation:
    """Everything that has been learned about a recording. `blocks` then makes the tracks."""

    timeline: Timeline
    span: range
    references: list[Microphone]  # One for each track.
    spares: dict[Microphone, list[range]]  # References whose tracks hold only these spans, which the others missed.
    stretches: list[Stretch]
    layout: str
    method: str
    warnings: tuple[Notice, ...]

    def blocks(self) -> Iterator[Block]:
        """Consecutive blocks that cover `span`."""
        rows = [self.timeline.microphones.index(reference) for reference in self.references]
        for stretch in self.stretches:
            if stretch.separator:
                blocks = self._separated(stretch, stretch.separator, rows)
            else:
                blocks = (Block(start, waves, waves[rows]) for start, waves in self._read(stretch.span))
            idle = [self.references.index(each) for each, own in self.spares.items() if stretch.span not in own]
            for block in blocks:
                block.tracks[idle] = 0
                yield block

    def _read(self, span: range) -> Iterator[tuple[int, np.ndarray]]:
        return ((start, self.timeline.read(start, min(start + BLOCK, span.stop))) for start in span[::BLOCK])

    def _separated(self, stretch: Stretch, separator: Separator, rows: list[int]) -> Iterator[Block]:
        microphones = self.timeline.microphones
        heard = [microphones.index(each) for each in stretch.microphones]
        places = self._places([stretch.microphones[row] for row in separator.references])
        waiting = Buffer(len(microphones), start := stretch.span.start)

        def feed() -> Iterator[np.ndarray]:
            for _, waves in self._read(stretch.span):
                waiting.append(waves)
                yield waves if stretch.microphones == microphones else waves[heard]

        for separated in chain.from_iterable(map(_pieces, separator.stream(feed()))):
            stop = start + separated.shape[1]
            waves = waiting.read(start, stop)
            tracks = waves[rows]
            share = self._fade(stretch.span, start, stop)
            for output, place in places.items():
                new, old = separated[output], tracks[place]
                tracks[place] = new if share is None else old + share * (new - old)
            yield Block(start, waves, tracks)
            start = stop

    def _places(self, references: list[Microphone]) -> dict[int, int]:
        """The track that each output of a separator belongs in: the next one with the same reference."""
        places: dict[int, int] = {}
        for output, reference in enumerate(references):
            for place, other in enumerate(self.references):
                if other == reference and place not in places.values():
                    places.setdefault(output, place)
        return places

    def _fade(self, span: range, start: int, stop: int) -> np.ndarray | None:
        """How much of the separated sound to use, if not all: it sets in gently where another stretch ends."""
        length = FADE_SECONDS * self.timeline.rate
        edges = [edge for edge in (span.start, span.stop) if self.span.start < edge < self.span.stop]
        if not (near := [edge for edge in edges if start - length < edge < stop + length]):
            return None
        return np.minimum(abs(np.arange(start, stop) - np.array(near)[:, None]).min(0) / length, 1)


def _pieces(block: np.ndarray) -> Iterator[np.ndarray]:
    """Copies, so that nothing holds on to one large block while the next is being made."""
    return (block[:, span].copy() for span in spans(block.shape[1], BLOCK))
