"""From the blocks of a separation to a file per track, each on its own channel's clock."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import soxr

from unbabble.dsp.pool import each
from unbabble.engine.separation import Block, Separation
from unbabble.export.drafts import Drafts
from unbabble.export.write import Writer
from unbabble.recording.timeline import WayBack


def tracks_by_file(separation: Separation) -> list[list[int]]:
    """The tracks of each file. A stereo pair that passes through stays one."""
    lefts = [track for track, source in enumerate(separation.sources) if not source.right]
    return [list(range(*ends)) for ends in pairwise([*lefts, len(separation.sources)])]


class TrackFile:
    def __init__(self, separation: Separation, tracks: list[int], drafts: Drafts, path: Path, rate: int | None) -> None:
        recording, channels = separation.recording, [separation.references[track] for track in tracks]
        take, stream = channels[0].take, channels[0].take.streams[0]
        self._ways_back = {
            track: WayBack(recording.lanes[channel], recording.rate, recording.span)
            for track, channel in zip(tracks, channels)
        }
        self._ahead = [np.zeros(0, np.float32)] * len(tracks)  # One side of a pair may be known further than the other.
        rate, timecode = rate or take.rate, stream.timecode
        if timecode is not None:
            timecode = round((timecode + take.skipped + self._ways_back[tracks[0]].start) * rate / take.rate)
        self._resampler = soxr.ResampleStream(take.rate, rate, len(tracks)) if rate != take.rate else None
        self.writer = Writer(drafts, path, rate, bits=stream.bits, channels=len(tracks), timecode=timecode)

    def add(self, block: Block, *, last: bool) -> None:
        new = (way(block.start, block.heard[k], block.tracks[k]) for k, way in self._ways_back.items())
        sides = [np.append(*parts) for parts in zip(self._ahead, new)] if len(self._ahead) > 1 else list(new)
        count = min(map(len, sides))
        waves, self._ahead = np.array([side[:count] for side in sides]), [side[count:] for side in sides]
        self.writer.write(self._resampler.resample_chunk(waves.T, last).T if self._resampler else waves)


def write_tracks(
    separation: Separation, blocks: Iterable[Block], drafts: Drafts, paths: Sequence[Path], rate: int | None
) -> list[Writer]:
    """Write `blocks` of `separation` as drafts of `paths`, at `rate` or else at each channel's own."""
    with ExitStack() as stack:
        files = []
        for tracks, path in zip(tracks_by_file(separation), paths):
            files.append(TrackFile(separation, tracks, drafts, path, rate))
            stack.enter_context(files[-1].writer)
        for block in blocks:
            last = block.start + block.tracks.shape[1] == separation.recording.span.stop
            each(partial(TrackFile.add, block=block, last=last), files)
    return [file.writer for file in files]
