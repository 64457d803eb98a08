"""What FFmpeg does not tell about an MP3 file: where it was joined from several."""

import mmap
import re
from pathlib import Path

_TAG = re.compile(rb"ID3[\x02-\x04]\x00[\x00\x10\x20\x40\x80\xc0]([\x00-\x7f]{4})")
_LARGEST_FRAME = 1441  # Bytes. An encoder's header takes up one frame.


def members(path: Path) -> list[range]:
    """The bytes between ID3v2 tags. Each stretch has its own encoder's delay, and a tag may look like sound."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        spans, start = [], 0
        while tag := _TAG.search(data, start):
            spans.append(range(start, tag.start()))
            start = tag.end() + sum(byte << 7 * place for place, byte in enumerate(reversed(tag[1])))
        return [span for span in (*spans, range(start, len(data))) if len(span) > _LARGEST_FRAME]


def is_only_tags(path: Path) -> bool:
    with path.open("rb") as file:
        return _TAG.match(file.read(10)) is not None and not members(path)
