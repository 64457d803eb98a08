"""What the names of a folder's files tell about which belong together."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from unbabble.recording.streams import Stream

MOST_DEVICES = 8  # More numbered files than this, each with several channels, are takes and not recorders.


def words(stream: Stream) -> tuple[str, ...]:
    """The runs of letters and of digits in a name. Numbers are padded, so that they sort."""
    found = re.findall(r"\d+|[^\W\d_]+", stream.path.stem.casefold())
    return tuple(word.zfill(20) if word.isdecimal() else word for word in found)


def differ_in_one_field(a: Stream, b: Stream) -> bool:
    """As monday_front and monday_rear do."""
    first, second = (set(re.split(r"[-_. ]+", stream.path.stem)) for stream in (a, b))
    return min(len(first - second), len(second - first)) <= 1


def common_start(names: list[str]) -> str:
    return os.path.commonprefix(names)  # noqa: RUF071


def common_name(paths: Sequence[Path]) -> str:
    """The whole words that the names begin with, or else the first one's stem."""
    start = common_start([f"{path.stem} " for path in paths])
    return start[: max(map(start.rfind, "-_. ")) + 1].rstrip("-_. ") or paths[0].stem


class Counters:
    """The numbers by which a recorder counts its takes, as in ZOOM0001_Tr1 and ZOOM0002_Tr1."""

    def __init__(self, streams: Sequence[Stream]) -> None:
        seen = defaultdict(set)
        for stream in streams:
            for before, digits in _numbers(stream):
                seen[before].add(int(digits))
        self._counts = {
            stream.path: {
                before: int(digits)
                for before, digits in _numbers(stream)
                if not seen[before].isdisjoint((int(digits) - 1, int(digits) + 1))
                and (len(digits) > 2 or (stream.file_channels > 1 and len(seen[before]) > MOST_DEVICES))
            }
            for stream in streams
        }

    def counted(self, stream: Stream) -> bool:
        return bool(self._counts[stream.path])

    def differ(self, a: Stream, b: Stream) -> bool:
        return any(self._counts[b.path].get(before, count) != count for before, count in self._counts[a.path].items())


def sessions(units: list[list[Stream]]) -> list[list[list[Stream]]]:
    """Sort `units` by how their names begin or end, if that makes several sessions of several files, and cuts no unit.

    Either the names begin with a number of their own, as ep1-ann and ep2-ann do, or the sessions differ in length.
    """
    spelled = [[words(stream) for stream in unit] for unit in units]
    sizes = range(1, max(len(name) for names in spelled for name in names))
    spread, longest = _spread(units), max(stream.seconds for unit in units for stream in unit)
    options = []
    for piece in [*(slice(size) for size in sizes), *(slice(-size, None) for size in sizes)]:
        found = defaultdict(list)
        for unit, names in zip(units, spelled):
            found[frozenset(name[piece] for name in names)].append(unit)
        several = [session for session in found.values() if sum(map(len, session)) > 1]
        if any(len(keys) > 1 for keys in found) or len(several) < max(2, len(found) / 2):
            continue
        within = sum(map(_spread, several)) / len(several)
        numbered = piece.start is None and all(any(map(str.isdecimal, key)) for (key,) in found)
        if numbered or (spread > longest / 20 and within < spread / 10):
            options.append((within, list(found.values())))
    return min(options, key=lambda option: option[0])[1] if options else [units]


def _spread(units: list[list[Stream]]) -> float:
    seconds = [stream.seconds for unit in units for stream in unit if not stream.empty] or [0]
    return max(seconds) - min(seconds)


def _numbers(stream: Stream) -> Iterator[tuple[str, str]]:
    """Each number in the name, after the kind of file and all that stands before it."""
    for digits in re.finditer(r"\d+", stream.path.stem):
        yield f"{stream.path.suffix}/{stream.path.stem[: digits.start()]}".casefold(), digits[0]
