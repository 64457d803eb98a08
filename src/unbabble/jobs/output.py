"""From the blocks of a separation to a file per track, each on its own microphone's clock."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import soxr

from unbabble.dsp.pool import each
from unbabble.export.drafts import Drafts
from unbabble.export.write import Writer
from unbabble.jobs.render import Block, Separation
from unbabble.recording.timeline import WayBack


class TrackFile:
    def __init__(self, separation: Separation, track: int, drafts: Drafts, path: Path, rate: int | None) -> None:
        microphone = separation.references[track]
        take, stream = microphone.take, microphone.take.streams[0]
        self._track, self._row = track, separation.timeline.microphones.index(microphone)
        self._way_back = WayBack(separation.timeline, microphone, separation.span)
        rate, timecode = rate or take.rate, stream.timecode
        if timecode is not None:
            timecode = round((timecode + take.skipped + self._way_back.start) * rate / take.rate)
        self._resampler = soxr.ResampleStream(take.rate, rate, 1) if rate != take.rate else None
        self.writer = Writer(drafts, path, rate, bits=stream.bits, timecode=timecode)

    def add(self, block: Block, *, last: bool) -> None:
        wave = self._way_back(block.start, block.microphones[self._row], block.tracks[self._track])
        self.writer.write((self._resampler.resample_chunk(wave, last) if self._resampler else wave)[np.newaxis])


def write_tracks(
    separation: Separation, blocks: Iterable[Block], drafts: Drafts, paths: Sequence[Path], rate: int | None
) -> list[Writer]:
    """Write `blocks` of `separation` as drafts of `paths`, at `rate` or else at each microphone's own."""
    with ExitStack() as stack:
        files = []
        for track, path in enumerate(paths):
            files.append(TrackFile(separation, track, drafts, path, rate))
            stack.enter_context(files[-1].writer)
        for block in blocks:
            last = block.start + block.tracks.shape[1] == separation.span.stop
            each(partial(TrackFile.add, block=block, last=last), files)
    return [file.writer for file in files]
