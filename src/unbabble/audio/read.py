"""Any file that FFmpeg can decode, as float32 waves `(channels, samples)` with full scale at 1."""

import os
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np
import soxr

from unbabble.audio.wav import Header, read_header
from unbabble.errors import InputError

BLOCK = 1 << 16  # Samples decoded at a time: enough to hide Python's overhead, few enough to stay in cache.

_NAME_IN_BEXT = re.compile(r"^[a-z]?TRK(\d+)=(.*?)\s*$", re.MULTILINE)  # As Sound Devices and Zoom write them.
_SAMPLE_CLOCKED = {"wav", "w64", "aiff", "caf", "flac"}  # Containers whose timestamps count samples.


@dataclass(frozen=True)
class Stream:
    """One audio stream of a file, as its header describes it. A video may have several."""

    path: Path
    index: int  # Among the file's audio streams.
    rate: int
    channels: int
    first_channel: int  # Channels are numbered on through the file's streams.
    file_channels: int
    bits: int  # The resolution that a copy needs: 16, 24, or 32 for float.
    seconds: float  # The header's claim, or 0. The true length is the decoded one.
    timecode: int | None  # A BWF's start, in samples since midnight.
    names: tuple[str, ...]  # Of the channels; empty where the file gives none.
    stale: bool
    seekable: bool  # To the sample.


def read(path: str | os.PathLike[str]) -> tuple[np.ndarray, int]:
    """A whole file as waves `(channels, samples)`, and its rate. Further audio streams are further channels."""
    streams = probe(Path(path))
    rate, rows = streams[0].rate, []
    for stream in streams:
        waves = np.concatenate(list(decode(stream)), axis=1)
        rows.append(waves if stream.rate == rate else soxr.resample(waves.T, stream.rate, rate).T)
    length = max(waves.shape[1] for waves in rows)
    return np.concatenate([np.pad(waves, ((0, 0), (0, length - waves.shape[1]))) for waves in rows]), rate


def probe(path: Path) -> list[Stream]:
    """The audio streams of a file, without decoding it."""
    if path.is_dir():
        raise InputError(f"{path}: this is a folder. Name the files in it, or use `unbabble batch` for all of them.")
    if not path.exists():
        raise InputError(f"{path}: there is no such file. Check the name and the folder.")
    if not path.is_file():
        raise InputError(f"{path}: a pipe or device cannot be read twice. Save it to a file, or use `unbabble live`.")
    if path.stat().st_size == 0:
        raise InputError(f"{path}: the file is empty. Copy it from the recorder again.")
    with _explained(path):
        header = read_header(path)
        with _open(path, header) as container:
            streams = list(_describe(path, container, header))
    if not streams:
        raise InputError(f"{path}: the file holds no audio. Give a sound recording, or a video with sound.")
    return streams


def decode(stream: Stream, start: int = 0) -> Generator[np.ndarray, None, None]:
    """Blocks `(channels, samples)`, from sample `start` to the end."""
    position = 0
    with _explained(stream.path), _open(stream.path, read_header(stream.path)) as container:
        audio = container.streams.audio[stream.index]
        # Near the stated end there may be nothing left to seek to.
        target = min(start, int((stream.seconds - 1) * stream.rate)) if stream.seekable else 0
        if target > 0:
            container.seek(target, stream=audio)
        for number, frames in enumerate(_batches(container, audio, stream)):
            if target > 0 and number == 0:
                position = frames[0].pts
            length = sum(frame.samples for frame in frames)
            if position + length > start:
                waves = _as_waves(frames, stream.channels)
                if frames[0].format.name.startswith(("flt", "dbl")):
                    check_finite(waves, stream.rate, f"{stream.path}: ", position, stream.first_channel + 1)
                yield waves[:, max(start - position, 0) :]
            position += length
    if position == 0:
        raise InputError(f"{stream.path}: the file has a header but no sound. Copy it from the recorder again.")


def check_finite(waves: np.ndarray, rate: float, prefix: str, start: int = 0, first_channel: int = 0) -> None:
    finite = np.isfinite(waves)
    if not finite.all():
        sample = int(finite.all(0).argmin())
        channel = int(finite[:, sample].argmin())
        fault = "NaN" if np.isnan(waves[channel, sample]) else "infinity"
        raise InputError(
            f"{prefix}channel {channel + first_channel} holds {fault} at {(start + sample) / rate:.3f} s. "
            "Replace such samples with silence, or cut them out."
        )


def _describe(path: Path, container: Any, header: Header) -> Iterator[Stream]:
    codecs = {
        index: codec
        for index, codec in enumerate(stream.codec_context for stream in container.streams.audio)
        if codec and codec.format and codec.channels and codec.sample_rate  # Phones add streams of their own.
    }
    timecode = container.metadata.get("time_reference", "")
    named = sorted((int(number), name) for number, name in _NAME_IN_BEXT.findall(container.metadata.get("comment", "")))
    stated = (container.duration or 0) / av.time_base
    counts_samples = container.format.name in _SAMPLE_CLOCKED and stated > 0 and not header.stale
    for index, codec in codecs.items():
        yield Stream(
            path=path,
            index=index,
            rate=codec.sample_rate,
            channels=codec.channels,
            first_channel=sum(other.channels for earlier, other in codecs.items() if earlier < index),
            file_channels=sum(other.channels for other in codecs.values()),
            bits=_bits(codec),
            seconds=8 * container.size / codec.bit_rate if header.stale and codec.bit_rate else stated,
            timecode=int(timecode) if timecode.isdecimal() else None,
            names=_names(header.names, [name for _, name in named], codec.channels),
            stale=header.stale,
            seekable=counts_samples and codec.name.startswith(("pcm", "flac")),
        )


def _open(path: Path, header: Header) -> Any:
    options = {"max_size": str(4 * BLOCK), "ignore_length": str(int(header.stale))} if header.wav else {}
    return av.open(path, container_options=options)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise InputError(f"{path}: you have no permission to read this file. Change that, or copy it.") from error
    except (av.FFmpegError, OSError) as error:
        raise InputError(
            f"{path}: this is not audio, or it is damaged ({error.strerror}). "
            "Check that it plays, and export it again as WAV or FLAC."
        ) from error


def _batches(container: Any, audio: Any, stream: Stream) -> Iterator[list[Any]]:
    """Decoded frames, about `BLOCK` samples at a time."""
    frames, samples, due, gap = [], 0, None, False
    for packet in container.demux(audio):
        try:
            decoded = packet.decode()
        except av.InvalidDataError:
            gap = due is not None  # Harmless at either end: a recording that was cut off ends in half a packet.
            continue
        for frame in decoded:
            if (gap and packet.size) or (stream.seekable and due not in (None, frame.pts)):
                raise InputError(
                    f"{stream.path}: the file is damaged near {frame.time or 0:.0f} s, and all that follows would be "
                    "out of time. Copy it from the recorder again, or repair it in an editor."
                )
            if (frame.sample_rate, frame.layout.nb_channels) != (stream.rate, stream.channels):
                raise InputError(f"{stream.path}: the rate or the channels change midway. Export it again as WAV.")
            frames.append(frame)
            samples, due = samples + frame.samples, (frame.pts or 0) + frame.samples
        if samples >= BLOCK:
            yield frames
            frames, samples = [], 0
    if frames:
        yield frames


def _as_waves(frames: list[Any], channels: int) -> np.ndarray:
    raw = np.concatenate([frame.to_ndarray() for frame in frames], axis=1)
    with np.errstate(over="ignore"):  # Reported as infinity.
        waves = (raw if frames[0].format.is_planar else raw.reshape(-1, channels).T).astype(np.float32, order="C")
    if raw.dtype.kind == "u":
        waves -= 128
    if raw.dtype.kind != "f":
        waves *= 2.0 ** (1 - 8 * raw.itemsize)
    return waves


def _bits(codec: Any) -> int:
    if codec.name.startswith(("pcm_f", "pcm_s32", "pcm_s64")):
        return 32
    return 16 if codec.format.bytes <= 2 else 24


def _names(from_ixml: dict[int, str], from_bext: list[str], channels: int) -> tuple[str, ...]:
    if not from_ixml and len(from_bext) == channels:
        return tuple(from_bext)
    return tuple(from_ixml.get(channel, "") for channel in range(channels))
