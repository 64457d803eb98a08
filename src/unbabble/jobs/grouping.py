"""Which of a folder's files are one recording: by their timecodes, their names and the sound that they share."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from pathlib import Path

from unbabble.errors import InputError
from unbabble.jobs.clues import Counters, common_start, differ_in_one_field, sessions, words
from unbabble.jobs.records import sample_of
from unbabble.recording.limits import check_rate
from unbabble.recording.matching import MAX_OFFSET, same_occasion
from unbabble.recording.parts import sequels
from unbabble.recording.roles import holds_conversation
from unbabble.recording.sketch import Sketch
from unbabble.recording.streams import Stream
from unbabble.recording.takes import from_files

FEW = 16  # Up to this many files are all compared. Among more, each is compared with its neighbours only.
NEIGHBOURS = 2
SAME_SECONDS = 0.05  # The files of one recorder differ in length by no more than this.
LISTEN_SECONDS = MAX_OFFSET + 300  # From the start of each file.

Unit = list[Stream]


def group(
    streams: Sequence[Stream], settled: Sequence[tuple[Path, ...]], progress: Callable[[float], None]
) -> list[tuple[Path, ...]]:
    """The files of each recording. `settled` ones were grouped by an earlier run, and can only gain more."""
    folder = _Folder(streams, settled)
    folder.join_by_sound(progress)
    folder.join_single_microphones()
    return folder.recordings()


class _Folder:
    def __init__(self, streams: Sequence[Stream], settled: Sequence[tuple[Path, ...]]) -> None:
        self._groups = {stream.path: [stream.path] for stream in streams}
        self._groups |= {path: paths for paths in map(list, settled) for path in paths}
        self._settled = {path for paths in settled for path in paths}
        self._counters, self._listen = Counters(streams), lru_cache(2 * FEW)(_listen)
        parts = sequels(streams)
        later = {sequel.path for _, sequel in parts}
        self._firsts = [stream for stream in streams if stream.path not in later]  # A take's first part stands for it.
        twins: dict[tuple, Stream] = {}
        for stream in streams:
            if stream.timecode:
                parts.append((twins.setdefault((stream.timecode, stream.rate, stream.seconds), stream), stream))
        for pair in parts:
            if self._is_open(*pair):
                self._join(*pair)

    def recordings(self) -> list[tuple[Path, ...]]:
        return sorted(tuple(sorted(paths)) for path, paths in self._groups.items() if path == paths[0])

    def join_by_sound(self, progress: Callable[[float], None]) -> None:
        if len(self._firsts) < 4 and all(stream.file_channels == 1 for stream in self._firsts):
            return  # Too few for two groups, so they stay together whatever they hold.
        pairs = list(dict.fromkeys(_pairs([stream for stream in self._firsts if not stream.empty])))
        for done, (a, b) in enumerate(pairs):
            progress(done / len(pairs))
            if not self._is_open(a, b) or self._counters.differ(a, b) or _are_versions(a, b):
                continue
            if same_occasion(self._listen(a)[0], self._listen(b)[0]):
                self._join(a, b)

    def join_single_microphones(self) -> None:
        """One microphone is no recording, so those that share no sound go with the rest of their session."""
        units = defaultdict(list)
        for stream in self._single_microphones():
            units[self._groups[stream.path][0]].append(stream)
        company = defaultdict(list)
        for stream in self._firsts:
            company[self._groups[stream.path][0]].append(stream)
        alone = {unit[0] for key, unit in units.items() if len(company[key]) == 1 and key not in self._settled}
        for session in sessions(list(units.values())) if alone else ():
            groups, strays = [unit for unit in session if unit[0] not in alone], []
            for loner in (unit[0] for unit in session if unit[0] in alone):
                if not (host := self._host(loner, groups)):
                    strays.append(loner)
                self._join(host or strays[0], loner)

    def _host(self, loner: Stream, groups: list[Unit]) -> Stream | None:
        """The only group, or else one that is as long, by the nearest name. Never another take of the same recorder."""
        hosts = [
            stream
            for unit in groups
            if not self._counters.differ(loner, unit[0]) or self._counters.differ(unit[0], unit[-1])
            for stream in unit
            if len(groups) == 1 or loner.empty or abs(stream.seconds - loner.seconds) < SAME_SECONDS
        ]
        return max(hosts, key=lambda host: len(common_start([host.path.name, loner.path.name])), default=None)

    def _single_microphones(self) -> list[Stream]:
        """The mono files, and any stereo ones that hold one guest of a call each, and so last about as long."""
        singles = [stream for stream in self._firsts if self._is_single(stream)]
        return [
            stream
            for stream in singles
            if stream.file_channels == 1
            or any(
                other is not stream and abs(other.seconds - stream.seconds) < stream.seconds / 4 for other in singles
            )
        ]

    def _is_single(self, stream: Stream) -> bool:
        if stream.file_channels == 1:
            return True
        if stream.channels != stream.file_channels or stream.path in self._settled or self._counters.counted(stream):
            return False
        return 1 < len(self._firsts) <= FEW and not stream.empty and self._listen(stream)[1]

    def _is_open(self, a: Stream, b: Stream) -> bool:
        """Whether it is still a question if they belong together."""
        return self._groups[a.path] is not self._groups[b.path] and not {a.path, b.path} <= self._settled

    def _join(self, a: Stream, b: Stream) -> None:
        smaller, larger = sorted((self._groups[a.path], self._groups[b.path]), key=len)
        if smaller is not larger:
            larger += smaller
            self._groups |= dict.fromkeys(smaller, larger)


def _pairs(streams: list[Stream]) -> Iterator[tuple[Stream, Stream]]:
    """The files worth comparing. Among many: those whose names begin or end alike, or that match in time or length."""
    if len(streams) <= FEW:
        places = sorted(combinations(range(len(streams)), 2), key=lambda pair: pair[1] - pair[0])
        yield from ((streams[first], streams[second]) for first, second in places)
        return
    timed = [stream for stream in streams if stream.timecode]
    orders: list[tuple[list[Stream], Callable[[Stream, Stream], bool]]] = [
        (sorted(streams, key=words), lambda a, b: words(a)[:1] == words(b)[:1]),
        (sorted(streams, key=lambda each: words(each)[::-1]), lambda a, b: words(a)[-1:] == words(b)[-1:]),
        (sorted(streams, key=lambda each: each.seconds), lambda a, b: b.seconds - a.seconds < SAME_SECONDS),
        (sorted(timed, key=_begins), lambda a, b: _begins(b) < _begins(a) + a.seconds),
    ]
    for ordered, alike in orders:
        for place, a in enumerate(ordered, 1):
            yield from ((a, b) for b in ordered[place : place + NEIGHBOURS] if alike(a, b) and _may_pair(a, b))


def _may_pair(a: Stream, b: Stream) -> bool:
    """Whole recordings can share a voice, as a data set's mixtures do. Among many, they need a second sign."""
    return min(a.file_channels, b.file_channels) == 1 or bool(a.timecode and b.timecode) or differ_in_one_field(a, b)


def _begins(stream: Stream) -> float:
    return (stream.timecode or 0) / stream.rate


def _are_versions(a: Stream, b: Stream) -> bool:
    """Whether they are one whole recording twice: a copy, or an export under the same stem."""
    whole = min(a.file_channels, b.file_channels) > 1
    return whole and (a.path.stem.casefold() == b.path.stem.casefold() or sample_of(a.path) == sample_of(b.path))


def _listen(stream: Stream) -> tuple[Sketch, bool]:
    """A file's sketch, and whether it holds one side of a call. What is wrong with it is for its task to tell."""
    try:
        check_rate(stream.rate, "rate")
        take = from_files([(0, stream)], (0, LISTEN_SECONDS), among=FEW, progress=lambda _: None)
    except InputError:
        return Sketch.joined([]), False
    return take.sketch, not holds_conversation(take)
