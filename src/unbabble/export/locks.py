"""Locks between processes. The system releases one when its holder dies, so a killed run blocks nobody."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

_PAUSE_SECONDS = 0.05


@contextmanager
def lock(path: Path, *, wait: bool = True) -> Iterator[bool]:
    """Hold a file that exists only meanwhile. Yields whether it is held, which it always is after a `wait`."""
    while not (file := _take(path)):
        if not wait:
            yield False
            return
        time.sleep(_PAUSE_SECONDS)
    with file:
        try:
            yield True
        finally:
            if sys.platform == "win32":  # An open file cannot be removed there.
                file.close()
            with suppress(OSError):
                path.unlink()


def _take(path: Path) -> BinaryIO | None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError):  # The last holder may be removing the file, or its folder.
        file = path.open("ab")
        with suppress(FileNotFoundError):
            if _grasp(file) and os.path.samestat(os.fstat(file.fileno()), path.stat()):
                return file
        file.close()
    return None


def _grasp(file: BinaryIO) -> bool:
    try:
        if sys.platform == "win32":
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # Some network disks have no locks at all, and must still be usable.
        return not isinstance(error, BlockingIOError | PermissionError)
    return True
