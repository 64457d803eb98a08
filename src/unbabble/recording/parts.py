"""From files to takes: recorders split a long take into parts, which must not be mistaken for microphones."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

from unbabble.dsp.pool import each
from unbabble.recording.limits import check_channels, check_length
from unbabble.recording.matching import MAX_OFFSET, meet
from unbabble.recording.roles import holds_conversation
from unbabble.recording.streams import Stream
from unbabble.recording.takes import Part, Take, from_files

WHOLE = (0.0, math.inf)
DAY = 24 * 3600  # Seconds, after which timecode starts again.
TIMECODE_SLACK = 0.05  # Seconds. Some recorders round to a video frame.


def gather(streams: Sequence[Stream], window: tuple[float, float], progress: Callable[[float], None]) -> list[Take]:
    """The takes in `streams`, in the order given. They cover at least the seconds `window` of the first."""
    groups = _join_by_timecode(streams)
    check_channels(sum(parts[0][1].channels for parts in _one_per_series(groups)), str(streams[0].path))
    margin = MAX_OFFSET * (len(groups) > 1)
    takes = _survey(groups, (max(window[0] - margin, 0), window[1] + margin), progress)
    series = _numbered_parts(takes)
    if window != WHOLE and len(takes) > 1 and (series or not all(take.length or take.empty for take in takes)):
        return gather(streams, WHOLE, progress)  # The window may lie in another part.
    for pieces in series:
        starts = accumulate((piece.length for piece in pieces), initial=0)
        parts = [(start, piece.streams[0]) for start, piece in zip(starts, pieces)]
        place = min(takes.index(piece) for piece in pieces)
        takes = [take for take in takes if take not in pieces]
        takes.insert(place, *_survey([parts], WHOLE, progress, among=len(takes) + 1))
    return takes


def _survey(
    groups: list[list[Part]], window: tuple[float, float], progress: Callable[[float], None], among: int = 0
) -> list[Take]:
    lengths = [sum(stream.seconds for _, stream in parts) for parts in groups]
    for parts, seconds in zip(groups, lengths):
        check_length(seconds, str(parts[0][1].path))
    total, done = sum(max(min(seconds, window[1]) - window[0], 1) for seconds in lengths), 0.0

    def advance(seconds: float) -> None:
        nonlocal done
        done += seconds
        progress(min(done / total, 1))

    return each(lambda parts: from_files(parts, window, among=among or len(groups), progress=advance), groups)


def _format(stream: Stream) -> tuple:
    return stream.path.suffix.lower(), stream.index, stream.rate, stream.channels, stream.bits


def sequels(streams: Sequence[Stream]) -> list[tuple[Stream, Stream]]:
    """The pairs of files of which the headers alone tell that the second goes on from the first."""
    numbered = [pair for run in _numbered(streams) for pair in pairwise(run) if _counts_up(*pair)]
    pairs = [(streams[first], streams[second]) for (_, first), (_, second) in numbered]
    return [*_following(streams).items(), *(pair for pair in pairs if _is_full(pair[0]))]


def _join_by_timecode(streams: Sequence[Stream]) -> list[list[Part]]:
    following = _following(streams)
    later, groups = set(following.values()), []
    for stream in streams:
        if stream not in later:
            parts = [(0, stream)]
            while stream in following:
                parts.append((parts[-1][0] + round(stream.seconds * stream.rate), stream := following[stream]))
            groups.append(parts)
    return groups


def _following(streams: Sequence[Stream]) -> dict[Stream, Stream]:
    """A file goes on from another if it starts when that one ends."""
    # Parallel files all end together. Taken in the order of their names, each meets its own sequel.
    ordered = sorted(streams, key=lambda stream: (stream.names, stream.path))
    starts = {stream: stream.timecode / stream.rate for stream in ordered if stream.timecode is not None}
    waiting, following = defaultdict(list), {}
    for stream, start in starts.items():
        waiting[int(start) % DAY].append(stream)
    for stream, start in starts.items():
        seconds = dict.fromkeys(int(start + stream.seconds + side * TIMECODE_SLACK) % DAY for side in (-1, 1))
        if found := [other for second in seconds for other in waiting[second] if _goes_on(stream, other)]:
            following[stream] = sequel = next((other for other in found if other.names == stream.names), found[0])
            waiting[int(starts[sequel]) % DAY].remove(sequel)
    return following


def _goes_on(stream: Stream, other: Stream) -> bool:
    if stream.timecode is None or other.timecode is None or stream.stale or _format(stream) != _format(other):
        return False
    elapsed = (other.timecode - stream.timecode) / stream.rate % DAY
    return elapsed > 0 and abs(elapsed - stream.seconds) < TIMECODE_SLACK and not (stream.empty or other.empty)


def _numbered(streams: Sequence[Stream]) -> list[list[tuple[int, int]]]:
    """The number and index of `streams` whose names differ in that number only. A name without it has -1."""
    numbered = defaultdict(list)
    for index, stream in enumerate(streams):
        stem = stream.path.stem
        numbered[stem, "", _format(stream)].append((-1, index))
        for digits in re.finditer(r"\d+", stem):
            key = stem[: digits.start()].rstrip("-_ ."), stem[digits.end() :], _format(stream)
            numbered[key].append((int(digits[0]), index))
    return [sorted(run) for run in numbered.values() if len(run) > 1]


def _counts_up(first: tuple[int, int], second: tuple[int, int]) -> bool:
    return second[0] == first[0] + 1 or (first[0] == -1 and second[0] in (1, 2))


def _series(streams: Sequence[Stream]) -> list[list[int]]:
    """The runs of `streams` whose names count up, as in T01, T02, T03 or in T, T-1, T-2."""
    runs = [run for run in _numbered(streams) if all(_counts_up(*pair) for pair in pairwise(run))]
    return [[index for _, index in run] for run in runs]


def _one_per_series(groups: list[list[Part]]) -> list[list[Part]]:
    """Leave out the polywavs that may turn out to be later parts."""
    later = {index for run in _series([parts[0][1] for parts in groups]) for index in run[1:]}
    return [parts for index, parts in enumerate(groups) if index not in later or parts[0][1].channels == 1]


def _numbered_parts(takes: list[Take]) -> list[list[Take]]:
    """Numbered files are parts if they share no sound, unless each could be one guest of a remote interview."""
    singles = [take for take in takes if len(take.streams) == 1 and not take.empty]
    found: list[list[Take]] = []
    for run in _series([take.streams[0] for take in singles]):
        pieces = [singles[index] for index in run]
        others = [take for take in takes if take not in pieces]
        if any(piece in earlier for piece in pieces for earlier in found):
            continue
        full = all(_is_full(piece.streams[0]) for piece in pieces[:-1])
        if (full or all(_has_company(piece, others) for piece in pieces)) and not any(
            _simultaneous(*pair, others) for pair in pairwise(pieces)
        ):
            found.append(pieces)
    return found


def _is_full(stream: Stream) -> bool:
    """Whether the file is as large as recorders let one grow."""
    return any(0.9 < stream.path.stat().st_size / limit < 1.001 for limit in (2**31, 2**32))


def _has_company(take: Take, others: list[Take]) -> bool:
    """Whether others were there, in the same file or in another."""
    return holds_conversation(take) or any(_start_in(other, take) is not None for other in others)


def _simultaneous(a: Take, b: Take, others: list[Take]) -> bool:
    """Whether they share sound, or another file, such as their mix, holds both at once."""
    starts = ((_start_in(other, a), _start_in(other, b)) for other in others)
    return _start_in(a, b) is not None or any(
        first is not None and second is not None and abs(first - second) < min(a.seconds, b.seconds) / 2
        for first, second in starts
    )


def _start_in(other: Take, take: Take) -> float | None:
    """The second of `other` at which `take` starts, if they share sound."""
    matches = meet(other.sketch, take.sketch)
    return float(matches[0, 1]) if len(matches) else None
