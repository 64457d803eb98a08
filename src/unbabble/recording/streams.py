"""The audio streams of a file, as its headers describe them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.stream import Disposition

from unbabble.errors import InputError
from unbabble.recording.containers import explained, open_file
from unbabble.recording.mp3 import is_only_tags
from unbabble.recording.wav import Header, read_header

_NAME_IN_BEXT = re.compile(r"^[a-z]?TRK(\d+)=(.*?)\s*$", re.MULTILINE)  # As Sound Devices and Zoom write them.
_SMPTE = re.compile(r"(\d\d):(\d\d):(\d\d)([:;.])(\d{2,3})")
_SAMPLE_CLOCKED = {"wav", "w64", "aiff", "caf", "flac"}  # Containers whose timestamps count samples.


@dataclass(frozen=True)
class Stream:
    """One audio stream of a file. A video may have several. The defaults are those of a file that tells nothing."""

    path: Path
    index: int = 0  # Among the file's audio streams.
    rate: int = 48_000
    channels: int = 1
    first_channel: int = 0  # Channels are numbered on through the file's streams.
    file_channels: int = 1
    bits: int = 16  # The resolution that a copy needs: 16, 24, or 32 for float.
    seconds: float = 0  # The header's claim, or 0. The true length is the decoded one.
    zero: float = 0  # The earliest timestamp of any stream in the file, in seconds. Samples count from there.
    timecode: int | None = None  # Of `zero`, in samples since midnight.
    names: tuple[str, ...] = ("",)  # Of the channels; empty where the file gives none.
    container: str = ""  # FFmpeg's name for the file's format.
    stale: bool = False
    seekable: bool = False  # To the sample.
    empty: bool = True  # A header, and no sound.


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
    with explained(path):
        header = read_header(path)
        try:
            with open_file(path, header) as container:
                streams = list(_describe(path, container, header)) if container.streams else [Stream(path)]
        except av.FFmpegError as error:
            if not _ends_with_header(path, error):
                raise
            streams = [Stream(path)]
    if not streams:
        raise InputError(f"{path}: the file holds no audio. Give a sound recording, or a video with sound.")
    return streams


def check_sound(streams: Sequence[Stream]) -> None:
    if all(stream.empty for stream in streams):
        raise InputError(f"{streams[0].path}: the file has a header but no sound. Copy it from the recorder again.")


def _ends_with_header(path: Path, error: av.FFmpegError) -> bool:
    """Ogg, Matroska and MP3 cannot even be opened without a first packet."""
    with path.open("rb") as file:
        return isinstance(error, EOFError) if file.read(4) in (b"OggS", b"\x1aE\xdf\xa3") else is_only_tags(path)


def _describe(path: Path, container: Any, header: Header) -> Iterator[Stream]:
    codecs = {
        index: codec
        for index, codec in enumerate(stream.cctx for stream in container.streams.audio)
        if codec and codec.format and codec.channels and codec.sample_rate  # Phones add streams of their own.
    }
    comment = container.metadata.get("comment", "").encode(errors="surrogateescape").decode(errors="replace")
    named = sorted((int(number), name) for number, name in _NAME_IN_BEXT.findall(comment))
    stated, zero = (container.duration or 0) / av.time_base, _zero(container)
    counts_samples = container.format.name in _SAMPLE_CLOCKED and stated > 0 and not header.stale
    if counts_samples:
        stated = max(stated - zero, 0)  # A FLAC that was cut states the length of the whole.
    for index, codec in codecs.items():
        if header.words:
            stated = len(header.words.span) / (4 * codec.channels * codec.sample_rate)
        elif header.stale and codec.bit_rate:
            stated = 8 * path.stat().st_size / codec.bit_rate
        yield Stream(
            path=path,
            index=index,
            rate=codec.sample_rate,
            channels=codec.channels,
            first_channel=sum(other.channels for earlier, other in codecs.items() if earlier < index),
            file_channels=sum(other.channels for other in codecs.values()),
            bits=24 if header.words else _bits(codec),
            seconds=stated,
            zero=zero,
            timecode=_timecode(container, codec.sample_rate, zero),
            names=_names(header.names, [name for _, name in named], codec.channels),
            container=container.format.name,
            stale=header.stale,
            seekable=counts_samples and codec.name.startswith(("pcm", "flac")),
            empty=len(codecs) == 1 and not any(packet.size for packet in container.demux(audio=index)),
        )


def start_of(stream: Any) -> float:
    return float((stream.start_time or 0) * stream.time_base)


def _zero(container: Any) -> float:
    timed = [each for each in container.streams if not each.disposition & Disposition.attached_pic]
    return min((start_of(each) for each in timed if each.start_time is not None), default=0)


def _timecode(container: Any, rate: int, zero: float) -> int | None:
    """A BWF's, or else that of a video's first picture, moved to `zero`."""
    if (samples := container.metadata.get("time_reference", "")).isdecimal():
        return int(samples)
    tags = [tag for each in (container, *container.streams) for tag in each.metadata.items()]
    labels = [label for key, text in tags if key.lower() == "timecode" and (label := _SMPTE.fullmatch(text))]
    videos = [video for video in container.streams.video if video.guessed_rate]
    if not labels or not videos:
        return None
    fps = Fraction(videos[0].guessed_rate.numerator, videos[0].guessed_rate.denominator)
    hours, minutes, seconds, frames = map(int, labels[0].group(1, 2, 3, 5))
    minutes += 60 * hours
    dropped = 0 if labels[0][4] == ":" else round(fps / 15) * (minutes - minutes // 10)  # SMPTE 12M.
    frames += (60 * minutes + seconds) * round(fps) - dropped
    return max(round((frames / fps - start_of(videos[0]) + zero) * rate), 0)


def _bits(codec: Any) -> int:
    if codec.name.startswith(("pcm_f", "pcm_s32", "pcm_s64")):
        return 32
    return 16 if codec.format.bytes <= 2 else 24


def _names(from_ixml: dict[int, str], from_bext: list[str], channels: int) -> tuple[str, ...]:
    if not from_ixml and len(from_bext) == channels:
        return tuple(from_bext)
    return tuple(from_ixml.get(channel, "") for channel in range(channels))
