"""What FFmpeg does not tell about a WAV file: whether its header can be trusted, and what its tracks are called."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO
from xml.etree import ElementTree

from unbabble.errors import InputError

_CHUNK_NAME = re.compile(rb"[\w ]{4}")
_TAGS = (b"ID3", b"TAG", b"APETAGEX")  # Music players append these without wrapping them in a chunk.
_LONGEST_IXML = 1 << 22


@dataclass(frozen=True)
class Header:
    wav: bool = False
    stale: bool = False  # The sound goes on past the stated length, as after a power cut.
    names: dict[int, str] = field(default_factory=dict)  # By channel, from 0.


def read_header(path: Path) -> Header:
    """Look at the chunks of a WAV file. Any other file has an empty header."""
    with path.open("rb") as file:
        magic = file.read(12)
        if magic[:4] == b"RIFX":
            raise InputError(
                f"{path}: this is a big-endian (RIFX) WAV, which would be read as noise. "
                "Save it as an ordinary WAV, for example with: sox IN.wav -L OUT.wav"
            )
        if magic[:4] not in (b"RIFF", b"RF64", b"BW64") or magic[8:] != b"WAVE":
            return Header()
        end, stale, names = path.stat().st_size, False, {}
        for name, start, size in _chunks(file):
            if name == b"iXML":
                names = _track_names(file.read(min(size, _LONGEST_IXML)))
            elif name == b"data":
                # Not every writer pads an odd length.
                stale = not any(_ends_sound(file, start + size + pad, end) for pad in {0, size % 2})
        return Header(True, stale, names)


def _chunks(file: BinaryIO) -> Iterator[tuple[bytes, int, int]]:
    """Each chunk's name, start and size, with `file` at its start."""
    start, long_size = 20, None
    while len(head := file.read(8)) == 8 and _CHUNK_NAME.match(head):
        name, size = head[:4], int.from_bytes(head[4:], "little")
        if name == b"ds64":
            long_size = int.from_bytes(file.read(16)[8:15], "little")
        elif name == b"data" and long_size is not None:
            size = long_size
        yield name, start, size
        start = file.seek(start + size + size % 2) + 8


def _ends_sound(file: BinaryIO, position: int, end: int) -> bool:
    """Whether the file ends at `position`, or goes on with metadata."""
    if position + 8 > end:
        return True
    file.seek(position)
    head = file.read(8)
    fits = position + 8 + int.from_bytes(head[4:], "little") <= end
    return head.startswith(_TAGS) or (fits and _CHUNK_NAME.match(head) is not None)


def _track_names(ixml: bytes) -> dict[int, str]:
    with suppress(ElementTree.ParseError, ValueError, LookupError):  # Broken metadata is no reason to refuse sound.
        tracks = ElementTree.fromstring(ixml.strip(b"\0 \r\n")).iterfind("TRACK_LIST/TRACK")
        return {
            int(track.findtext("INTERLEAVE_INDEX") or number) - 1: track.findtext("NAME", "").strip()
            for number, track in enumerate(tracks, 1)
        }
    return {}
