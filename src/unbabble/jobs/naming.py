"""What tracks are called."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from unbabble.options import MAX_TALKERS
from unbabble.recording.streams import Stream

Reference = tuple[Stream, int, bool]  # A channel of a stream, and whether the track takes its place.

_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f<>:"/\\|?*]+')  # On any system that the tracks may be copied to.
_LONGEST_STEM, _LONGEST_LABEL = 190, 48  # Bytes. With a number and a suffix they stay within a file name's 255.


def track_names(references: Sequence[Reference], paths: Sequence[Path]) -> list[str]:
    """A name without suffix for each track. One that replaces a channel takes its name; others are numbered."""
    stems, tracks, shared = _stems(paths), Counter(stream.path for stream, *_ in references), Counter(references)
    names, talkers = [], 0
    for stream, channel, personal in references:
        if shared[stream, channel, personal] > 1 or not personal:
            label = f"-talker{(talkers := talkers + 1)}"
        else:
            label = "" if tracks[stream.path] == 1 and len(tracks) > 1 else _label(stream, channel)
        names.append(stems[stream.path] + label)
    return _distinct(names)


def possible_names(streams: Sequence[Stream]) -> list[str]:
    """The names that tracks of these files may get, before it is known what the files hold."""
    stems = _stems([stream.path for stream in streams])
    numbered = [f"-talker{number + 1}" for number in range(MAX_TALKERS)]
    alone = [""] if len(stems) > 1 else []
    return [
        stems[stream.path] + label
        for stream in streams
        for label in (*alone, *(_label(stream, channel) for channel in range(stream.channels)), *numbered)
    ]


def _label(stream: Stream, channel: int) -> str:
    name = _clipped(_UNSAFE.sub("_", stream.names[channel]), _LONGEST_LABEL).strip(" .")
    return f"-{name or stream.first_channel + channel + 1}"


def _stems(paths: Sequence[Path]) -> dict[Path, str]:
    """Files with equal stems are told apart by their folders, or else by their formats."""
    stems, namesakes = {}, defaultdict(set)
    for path in paths:
        namesakes[path.stem.casefold()].add(path)
    for path in paths:
        rivals = namesakes[path.stem.casefold()] - {path}
        folder = path.absolute().parent.name
        if any(other.absolute().parent.name == folder and other.suffix != path.suffix for other in rivals):
            stems[path] = f"{path.stem}-{path.suffix[1:]}"
        else:
            stems[path] = f"{folder}-{path.stem}" if rivals else path.stem
    return {path: _clipped(stem, _LONGEST_STEM) for path, stem in stems.items()}


def _clipped(text: str, size: int) -> str:
    while len(text.encode(errors="replace")) > size:
        text = text[:-1]
    return text


def _distinct(names: list[str]) -> list[str]:
    """Numbered where they would clash, even on a disk that ignores case."""
    taken: dict[str, str] = {}
    for name in names:
        free, number = name, 1
        while free.casefold() in taken:
            free = f"{name}-{(number := number + 1)}"
        taken[free.casefold()] = free
    return list(taken.values())
