"""What `separate` and `separate_files` return."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from unbabble.errors import Notice
from unbabble.export.contents import Contents, TrackFacts
from unbabble.export.excerpts import Excerpts
from unbabble.talkers.segments import Segment

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Result:
    tracks: np.ndarray  # (samples, talkers), float32, at the input's level
    rate: int
    layout: str
    method: str
    references: tuple[int, ...]  # For each track, the channel at which it is heard.
    warnings: tuple[Notice, ...]
    bleed_removed_db: tuple[float, ...]  # For each track, a blind estimate.
    segments: tuple[Segment, ...] = field(repr=False)
    originals: np.ndarray = field(repr=False)  # (samples, talkers): each track's reference channel, as it came.

    def plot(self) -> "Figure":
        """Each track's waveform and spectrogram before and after, and who speaks when."""
        from unbabble.export.plot import plot

        return plot(self._contents(), self.originals.T, self.tracks.T)

    def _repr_html_(self) -> str:
        """Players, in a notebook."""
        from unbabble.export.page import players

        excerpts = Excerpts(self.rate, len(self.references), len(self.tracks))
        excerpts.add(self.originals.T, self.tracks.T)
        return players(self._contents(), excerpts.chosen())

    def _contents(self) -> Contents:
        tracks = tuple(
            TrackFacts(f"track {number}", f"channel {channel}", decibels)
            for number, (channel, decibels) in enumerate(zip(self.references, self.bleed_removed_db))
        )
        end = len(self.tracks) / self.rate
        return Contents("audio", 0, end, self.rate, self.layout, self.method, tracks, self.segments, self.warnings)


@dataclass(frozen=True)
class Track:
    path: Path
    source: Path  # The file of its reference microphone, whose length, rate and timing it has.
    channel: int  # Of that file, from 0.
    bleed_removed_db: float  # A blind estimate.


@dataclass(frozen=True)
class Alignment:
    """How a file's clock differs from the first input's."""

    source: Path
    offset_seconds: float  # By how much later it was started.
    drift_ppm: float  # By how much faster it runs.


@dataclass(frozen=True)
class FilesResult:
    layout: str
    method: str
    tracks: tuple[Track, ...]
    clocks: tuple[Alignment, ...]  # Only of files that had to be aligned.
    warnings: tuple[Notice, ...]
    segments: tuple[Segment, ...] = field(repr=False)
    report: Path | None
    segment_file: Path | None

    def to_json(self) -> dict[str, Any]:
        """What `--json` prints: plain values, with channels and tracks counted from 1."""
        plain: dict[str, Any] = json.loads(json.dumps(asdict(self), default=str))
        for track in plain["tracks"]:
            track["channel"] += 1
        for segment in plain["segments"]:
            segment["track"] += 1
        return plain
