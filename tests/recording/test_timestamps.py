"""Whatever is missing from a file, the rest keeps its time."""

import re
from fractions import Fraction

import av
import numpy as np
import pytest
from sounds import RATE, babble, codes, encode, save, sdr, table, tracks, zeroed

from unbabble import InputError, separate_files
from unbabble.recording.read import decode, read
from unbabble.recording.streams import probe

CODECS = {"webm": "libopus", "opus": "libopus", "m4a": "aac", "aac": "aac", "mp3": "mp3", "ac3": "ac3", "ts": "mp2"}


@pytest.fixture(scope="module")
def wave():
    return babble(20, np.random.default_rng(0), 48_000)[None]


def with_gaps(path):
    gaps = []
    return np.hstack(list(decode(probe(path)[0], on_gap=gaps.append))), gaps


def assert_in_time(waves, whole):
    """Each tenth of a second that holds sound is the whole file's, to the millisecond that WebM can tell."""
    assert abs(waves.shape[1] - whole.shape[1]) < 1200
    matched = []
    for start in range(4800, waves.shape[1] - 9600, 4800):
        piece = waves[0, start : start + 4800]
        if piece[:100].any() and piece[-100:].any():
            match = np.correlate(whole[0, start - 48 : start + 4848], piece).max()
            matched.append(match > 0.7 * np.linalg.norm(piece) * np.linalg.norm(whole[0, start : start + 4800]))
    assert len(matched) > 100
    assert matched.count(False) <= 3  # A decoder takes a moment to recover.


@pytest.mark.parametrize("name", [*(f"a.{suffix}" for suffix in CODECS), "a.ogg", "a.flac", "variable.mp3"])
@pytest.mark.parametrize("share", [0.05, 0.2])
def test_a_damaged_stretch_is_silence(tmp_path, wave, name, share):
    codec = name.startswith("a.") and CODECS.get(name[2:])
    path = encode(tmp_path / name, codec, wave) if codec else save(tmp_path / name, wave, 48_000, None)
    whole, gaps = with_gaps(path)
    assert gaps == []
    waves, (gap,) = with_gaps(zeroed(path, share))
    assert 8.5 < gap.start / 48_000 < 10.5
    assert not waves[:, gap].any()
    if name == "a.aac":  # It has no timestamps, no stated length and no fixed bit rate.
        assert waves.shape[1] == pytest.approx(whole.shape[1], abs=len(gap) / 10)
    else:
        assert_in_time(waves, whole)
    for start in (gap.start + 100, gap.stop + 50_000):
        np.testing.assert_array_equal(np.hstack(list(decode(probe(path)[0], start))), waves[:, start:])


@pytest.mark.parametrize("lost", [(8, 10), (8, 8.02)])
def test_missing_packets_are_silence(tmp_path, wave, lost):
    path = encode(tmp_path / "a.webm", "libopus", wave, stamp=lambda at: None if lost[0] <= at < lost[1] else at)
    waves, (gap,) = with_gaps(path)
    assert len(gap) / 48_000 == pytest.approx(lost[1] - lost[0], abs=0.001)
    assert_in_time(waves, read(encode(tmp_path / "whole.webm", "libopus", wave))[0])


def test_timestamps_that_jitter_make_no_gaps(tmp_path, wave):
    rng = np.random.default_rng(0)
    path = encode(tmp_path / "a.webm", "libopus", wave, stamp=lambda at: at + (at > 0) * rng.choice([0, 0.002, 0.015]))
    np.testing.assert_array_equal(read(path)[0], read(encode(tmp_path / "b.webm", "libopus", wave))[0])


def test_chained_files_whose_timestamps_start_again_lose_nothing(tmp_path, wave):
    first, second = (encode(tmp_path / name, "libopus", wave) for name in ("a.opus", "b.opus"))
    first.write_bytes(first.read_bytes() + second.read_bytes())
    waves, gaps = with_gaps(first)
    assert gaps == []
    assert sdr(np.tile(wave, 2), waves) > 10


def test_a_timestamp_days_ahead_is_refused_at_once(tmp_path, wave):
    with pytest.raises(InputError, match=r"a\.webm: 277\.8 hours"):
        read(encode(tmp_path / "a.webm", "libopus", wave, stamp=lambda at: at + 1e6 * (at > 5)))


@pytest.mark.parametrize(
    ("fps", "timecode", "seconds"),
    [(25, "10:00:01:05", 36_001.2), (Fraction(30_000, 1001), "01:00:00;02", 107_894 * 1.001 / 30)],
)
def test_sound_that_starts_after_its_picture_keeps_its_time_and_timecode(tmp_path, fps, timecode, seconds):
    mixture, targets = table(2, 8, seed=0)
    path = encode(
        tmp_path / "a.mov", "pcm_s24le", mixture, rate=RATE, stamp=lambda t: t + 2, fps=fps, timecode=timecode
    )
    result = separate_files(path, tmp_path / "out")
    assert sdr(np.pad(targets, ((0, 0), (2 * RATE, 0))), tracks(result)).min() > 15
    assert result.segments[0].start == pytest.approx(2, abs=0.3)
    assert probe(result.tracks[0].path)[0].timecode == round(seconds * RATE)
    assert codes(result) == ["gap"]
    assert re.search(r"a\.mov has no sound from 0\.00 to 2\.00 s", result.warnings[0].message)


def test_a_cut_whose_first_timestamp_is_not_zero_starts_at_zero(tmp_path):
    mixture, targets = table(2, 30, seed=0)
    with av.open(save(tmp_path / "a.flac", mixture)) as whole, av.open(tmp_path / "cut.flac", "w") as cut:
        stream = cut.add_stream_from_template(whole.streams[0])
        packets = [packet for packet in whole.demux() if packet.size and packet.pts >= 10 * RATE]
        first = packets[0].pts
        for packet in packets:
            packet.stream = stream
            cut.mux(packet)
    np.testing.assert_allclose(read(tmp_path / "cut.flac")[0], mixture[:, first:], atol=1e-6)
    result = separate_files(tmp_path / "cut.flac", tmp_path / "out", start=12, duration=7)
    assert sdr(targets[:, first + 12 * RATE : first + 19 * RATE], tracks(result)).min() > 15
