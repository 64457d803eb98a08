"""Carrying raw samples from a pipe or a sound device, through a `LiveSeparator`, to another."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, BinaryIO

import numpy as np

from unbabble.errors import InputError
from unbabble.live.separator import LiveSeparator

FORMATS = {"s16le": "<i2", "s32le": "<i4", "f32le": "<f4"}
BLOCKS_PER_LATENCY = 4  # A block is a hop: a smaller one would not come out any sooner.


def relay(
    separator: LiveSeparator, format: str, source: BinaryIO | str, sink: BinaryIO | str, warn: Callable[[str], None]
) -> None:
    """Separate until the `source` ends. A string names a sound device.

    The tracks' leading silence is dropped and their tail flushed, so a file comes out with its own length and timing.
    """
    dtype, warn = np.dtype(FORMATS[format]), cache(warn)  # Each warning is given once.
    samples, width = separator.latency // BLOCKS_PER_LATENCY, separator.channels * dtype.itemsize
    settings = {"samplerate": separator.rate, "channels": separator.channels, "dtype": dtype.name, "blocksize": samples}
    for end, name in ((source, "input"), (sink, "output")):
        if not isinstance(end, str) and end.isatty():
            raise InputError(f"Standard {name} is a terminal. Connect a pipe of raw samples, or give --{name}-device.")

    with ExitStack() as devices:
        recorder: Any = isinstance(source, str) and devices.enter_context(_device("Input", source, settings))
        player: Any = isinstance(sink, str) and devices.enter_context(_device("Output", sink, settings))

        def read() -> bytes:
            if not isinstance(source, str):
                return source.read(samples * width)
            data, overflowed = recorder.read(samples)
            if overflowed:
                warn("The input device dropped samples. Close other programs, or lower the rate.")
            return bytes(data)

        def write(data: bytes) -> None:
            if isinstance(sink, str):
                player.write(data)
            else:
                sink.write(data)
                sink.flush()

        early = separator.latency
        for tracks in _tracks(separator, iter(read, b""), dtype, warn):
            if len(tracks) > early:
                write(_encoded(tracks[early:], dtype))
            early = max(0, early - len(tracks))


def _tracks(
    separator: LiveSeparator, pieces: Iterator[bytes], dtype: np.dtype, warn: Callable[[str], None]
) -> Iterator[np.ndarray]:
    for index, piece in enumerate(pieces):
        if index == 0 and piece[:4] in (b"RIFF", b"RF64", b"fLaC", b"OggS", b"FORM"):
            raise InputError("The input is an audio file, not raw samples. Decode it first, or run unbabble separate.")
        count, spare = divmod(len(piece), separator.channels * dtype.itemsize)
        if spare:
            warn("The input ended in the middle of a sample. Check --channels and --format.")
        yield separator.process(np.frombuffer(piece, dtype, count * separator.channels).reshape(-1, separator.channels))
    yield separator.flush()


def _encoded(tracks: np.ndarray, dtype: np.dtype) -> bytes:
    if dtype.kind == "i":
        tracks = np.rint(tracks, dtype=float).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return tracks.astype(dtype).tobytes()


@contextmanager
def _device(direction: str, name: str, settings: dict[str, Any]) -> Iterator[Any]:
    try:
        import sounddevice
    except (ImportError, OSError) as error:
        raise InputError(
            f"Sound devices are out of reach: {error}. Install unbabble[live] and, on Linux, PortAudio; or use a pipe."
        ) from error
    cure = "List the devices with: python -m sounddevice"
    device = None if name == "default" else int(name) if name.isdecimal() else name
    try:
        stream = getattr(sounddevice, f"Raw{direction}Stream")(device=device, latency="low", **settings)
    except (ValueError, sounddevice.PortAudioError) as error:
        raise InputError(f"{direction} device {name}: {error}. {cure}") from error
    try:
        with stream:
            yield stream
    except sounddevice.PortAudioError as error:
        raise InputError(f"A sound device failed: {error}. Check that it is still plugged in.") from error
