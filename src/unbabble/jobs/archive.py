"""Finding the recordings below a folder, and a folder of its own for each one's tracks."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from unbabble.audio.streams import probe
from unbabble.errors import InputError

# A file that cannot be read is a failure if it is named like audio. Otherwise it is somebody's notes.
_SUFFIXES = "aac aif aifc aiff amr bwf caf flac m4a mka mkv mov mp3 mp4 oga ogg opus rf64 w64 wav wave webm wma wv"


@dataclass(frozen=True)
class Entry:
    """One recording. Paths are relative: `sources` to the archive, `folder` to the output."""

    sources: tuple[Path, ...]
    folder: Path


def find_recordings(archive: Path, skip: Path) -> Iterator[Entry]:
    """Each multi-channel file is one recording, and a folder's mono files together are one."""
    for root, folders, names in os.walk(archive, onerror=_refuse):
        here = Path(root)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and (here / name).resolve() != skip)
        counts = {here / name: _channels(here / name) for name in sorted(names) if not name.startswith(".")}
        if mono := [path.relative_to(archive) for path, count in counts.items() if count == 1]:
            yield Entry(tuple(mono), here.relative_to(archive))
        taken = {name.casefold() for name in folders}
        for path in (path for path, count in counts.items() if count not in (0, 1)):
            name = path.stem
            while name.casefold() in taken:
                name += f"_{path.suffix[1:]}"
            taken.add(name.casefold())
            yield Entry((path.relative_to(archive),), path.with_name(name).relative_to(archive))


def _channels(path: Path) -> int | None:
    """0 if the file is no recording, and None if it is a broken one."""
    try:
        return probe(path)[0].file_channels
    except InputError:
        return None if path.suffix[1:].lower() in _SUFFIXES.split() else 0


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename}: this folder cannot be read ({error.strerror}). Change that, or move it away.")
