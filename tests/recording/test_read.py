import socket
import struct

import numpy as np
import pytest
import soundfile
from sounds import RATE, babble, chunk, encode, save, sdr

from unbabble import InputError
from unbabble.recording.read import decode, read
from unbabble.recording.streams import probe
from unbabble.recording.tape import Tape


@pytest.fixture(scope="module")
def stereo():
    rng = np.random.default_rng(0)
    return np.array([babble(6, rng), babble(6, rng)])


@pytest.mark.parametrize(
    ("name", "format", "subtype", "step"),
    [
        ("a.wav", "WAV", "PCM_U8", 2**-7),
        ("a.WAV", "WAV", "PCM_16", 2**-15),
        ("10:30 [take] ü.wav", "WAVEX", "PCM_24", 2**-23),
        ("no suffix", "WAV", "PCM_32", 1e-7),
        ("really a wav.mp3", "WAV", "FLOAT", 1e-7),
        ("a.wav", "WAV", "DOUBLE", 1e-7),
        ("a.wav", "RF64", "PCM_24", 2**-23),
        ("a.w64", "W64", "PCM_24", 2**-23),
        ("a.Flac", "FLAC", "PCM_24", 2**-23),
        ("a.aif", "AIFF", "PCM_24", 2**-23),
        ("a.caf", "CAF", "PCM_16", 2**-15),
    ],
)
def test_lossless_files_read_alike_from_any_sample(tmp_path, stereo, name, format, subtype, step):
    path = save(tmp_path / name, stereo, subtype=subtype, format=format)
    waves, rate = read(path)
    assert rate == RATE
    np.testing.assert_allclose(waves, stereo, atol=1.1 * step)
    for start in (1, 70_001, stereo.shape[1] - 1):
        np.testing.assert_array_equal(np.hstack(list(decode(probe(path)[0], start))), waves[:, start:])


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [("mp3", "mp3"), ("opus", "libopus"), ("m4a", "aac"), ("mp4", "aac"), ("mov", "pcm_s24le"), ("webm", "libopus")],
)
def test_compressed_files_and_videos_read_undelayed(tmp_path, suffix, codec):
    wave = babble(2, np.random.default_rng(1), 48_000)[None]
    waves, rate = read(encode(tmp_path / f"a.{suffix}", codec, wave))
    assert rate == 48_000
    assert 0 <= waves.shape[1] - wave.shape[1] < 1200  # An encoder fills its last frame.
    assert sdr(wave, waves[:, : wave.shape[1]]) > 10


def test_ogg_vorbis_reads_undelayed(tmp_path, stereo):
    waves, _ = read(save(tmp_path / "a.ogg", stereo, subtype="VORBIS"))
    assert sdr(stereo, waves).min() > 10


def test_every_audio_stream_of_a_video_is_read(tmp_path, stereo):
    path = encode(tmp_path / "a.mov", "pcm_s24le", stereo, stereo[:1] / 2, rate=RATE)
    np.testing.assert_allclose(read(path)[0], [*stereo, stereo[0] / 2], atol=1e-6)
    assert [stream.first_channel for stream in probe(path)] == [0, 2]


@pytest.mark.parametrize("stated", [0, 6000, 0x7FFFFFFF, 0xFFFFFFFF])
@pytest.mark.parametrize("lost", [0, 4])
def test_a_stale_length_is_read_past(tmp_path, stereo, stated, lost):
    path = save(tmp_path / "a.wav", stereo)
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, 4, min(stated + 36, 0xFFFFFFFF))
    struct.pack_into("<I", data, data.index(b"data") + 4, stated)
    path.write_bytes(data[: len(data) - lost])
    np.testing.assert_allclose(read(path)[0], stereo[:, : stereo.shape[1] - bool(lost)], atol=1e-6)
    assert probe(path)[0].seconds == pytest.approx(6, abs=0.01)


@pytest.mark.parametrize("stated", [0, 6000])
def test_a_stale_length_in_rf64_is_read_past(tmp_path, stereo, stated):
    path = save(tmp_path / "a.wav", stereo, format="RF64")
    data = bytearray(path.read_bytes())
    struct.pack_into("<3Q", data, data.index(b"ds64") + 8, stated and stated + 96, stated, stated // 6)
    path.write_bytes(data)
    np.testing.assert_allclose(read(path)[0], stereo, atol=1e-6)


@pytest.mark.parametrize("tail", [chunk(b"LIST", b"INFO" + chunk(b"ICMT", b"x" * 5000)), b"TAG" + b"x" * 125])
def test_metadata_after_the_sound_is_not_sound(tmp_path, stereo, tail):
    path = save(tmp_path / "a.wav", stereo)
    path.write_bytes(path.read_bytes() + tail)
    assert read(path)[0].shape == stereo.shape


@pytest.mark.parametrize("name", ["a.flac", "a.mp3"])
def test_a_compressed_file_that_was_cut_off_is_read_to_the_cut(tmp_path, stereo, name):
    path = save(tmp_path / name, stereo, subtype=None)
    whole = read(path)[0]
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    waves = read(path)[0][:, :-1152]
    assert waves.shape[1] > stereo.shape[1] / 2
    np.testing.assert_allclose(waves, whole[:, : waves.shape[1]], atol=1e-6)


@pytest.mark.parametrize("name", [b"iXML", b"LIST", b"zoom"])
@pytest.mark.parametrize("lost", [1, 100, 6003])
def test_metadata_that_was_cut_short_is_not_sound(tmp_path, stereo, name, lost):
    path = save(tmp_path / "a.wav", stereo)
    path.write_bytes(chunk(b"RIFF", path.read_bytes()[8:] + chunk(name, b"<BWFXML>" * 750))[:-lost])
    np.testing.assert_allclose(read(path)[0], stereo, atol=1e-6)


@pytest.mark.parametrize(
    ("extensible", "word", "bits", "spare_above"),
    [(True, 4, 24, 0), (True, 4, 20, 0), (True, 4, 16, 0), (False, 4, 24, 0), (False, 4, 24, 8), (False, 8, 64, 0)],
)
def test_integers_in_wide_words_are_read_from_any_sample(tmp_path, stereo, extensible, word, bits, spare_above):
    samples = (stereo.T * 2.0 ** (bits - 1)).astype(f"<i{word}") << (8 * word - bits - spare_above)
    format = struct.pack("<HHIIH", 0xFFFE if extensible else 1, 2, RATE, 2 * word * RATE, 2 * word)
    pcm = bytes.fromhex("0100000000001000800000aa00389b71")
    format += struct.pack("<HHHI", 8 * word, 22, bits, 3) + pcm if extensible else struct.pack("<H", bits)
    chunks = chunk(b"fmt ", format) + chunk(b"data", samples.tobytes()) + chunk(b"iXML", b"<BWFXML/>")
    (path := tmp_path / "10:30, %d ü.wav").write_bytes(chunk(b"RIFF", b"WAVE" + chunks))
    assert probe(path)[0].seconds == 6
    for start in (0, 70_001):
        waves = np.hstack(list(decode(probe(path)[0], start)))
        np.testing.assert_allclose(waves, stereo[:, start:], atol=max(2.0 ** (1 - bits), 1e-7))


def test_tagged_mp3s_joined_end_to_end_are_their_sound_and_nothing_else(tmp_path, stereo):
    path = save(tmp_path / "a.mp3", stereo, subtype=None)
    alone, sound = read(path)[0], path.read_bytes()
    cover = sound[5000:9000] + np.random.default_rng(0).bytes(12_384)  # A picture can look like frames.
    path.write_bytes(2 * (b"ID3\3\0\0\0\1\0\0" + cover + sound + b"TAG" + bytes(125)))
    np.testing.assert_array_equal(read(path)[0], np.tile(alone, 2))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.wav", "ffconcat version 1.0\nfile other.mp3\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\nother.mp3\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_opens_no_other_file(tmp_path, stereo, name, text):
    save(tmp_path / "other.mp3", stereo, subtype=None)
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=rf"{name}: this is not audio"):
        read(tmp_path / name)


def test_a_playlist_opens_no_address(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.mp3"
        (tmp_path / "a.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{address}\n#EXT-X-ENDLIST\n")
        with pytest.raises(InputError, match="not audio"):
            read(tmp_path / "a.m3u8")
        with pytest.raises(BlockingIOError):
            server.accept()


def test_metadata_in_another_encoding_is_no_obstacle(tmp_path, stereo):
    path = save(tmp_path / "a.wav", stereo)
    tags = chunk(b"LIST", b"INFO" + chunk(b"ICMT", "sTRK1=Zoë\r\nsTRK2=Bo\0".encode("latin-1")))
    path.write_bytes(chunk(b"RIFF", path.read_bytes()[8:] + tags))
    assert probe(path)[0].names == ("Zo\ufffd", "Bo")
    assert read(path)[0].shape == stereo.shape


def test_big_endian_wav_is_refused_by_name(tmp_path, stereo):
    with pytest.raises(InputError, match="RIFX"):
        read(save(tmp_path / "a.wav", stereo, endian="BIG"))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "no such file"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.mkdir(), "folder"),
        (lambda path: path.write_text("Dear diary,\n" * 100), "not audio"),
        (lambda path: save(path, np.zeros((2, 0))), "no sound"),
    ],
)
def test_what_is_not_audio_is_refused_by_name(tmp_path, make, cause):
    make(tmp_path / "bad.wav")
    with pytest.raises(InputError, match=rf"bad\.wav.*{cause}"):
        read(tmp_path / "bad.wav")


def test_nan_in_a_file_is_refused_with_its_channel_and_time(tmp_path, stereo):
    waves = stereo.copy()
    waves[1, 5 * RATE] = np.nan
    with pytest.raises(InputError, match=r"a\.wav: channel 2 holds NaN at 5\.000 s"):
        read(save(tmp_path / "a.wav", waves, subtype="FLOAT"))


def test_a_tape_reads_any_stretch_in_any_order(tmp_path, stereo):
    path = save(tmp_path / "a.flac", np.tile(stereo, 4))
    padded = np.pad(read(path)[0], ((0, 0), (1000, 200_000)))
    rng = np.random.default_rng(2)
    for seekable in (True, False):
        tape = Tape(lambda start: decode(probe(path)[0], start), 2, seekable=seekable)
        for start, length in [(-1000, 10), *rng.integers(0, [400_000, 100_000], (20, 2)).tolist()]:
            np.testing.assert_array_equal(tape.read(start, start + length), padded[:, start + 1000 :][:, :length])


def test_recorders_files_read_as_libsndfile_reads_them(corpus):
    paths = [path for path in (corpus / "formats").glob("*/*") if not path.name.startswith(("LICENSE", "ORIGINS"))]
    compared = 0
    for path in paths:
        if path.read_bytes().startswith(b"RIFX"):
            continue
        waves, rate = read(path)
        assert waves.size
        try:
            expected, expected_rate = soundfile.read(path, always_2d=True)
        except soundfile.LibsndfileError:
            continue
        assert rate == expected_rate
        np.testing.assert_allclose(waves, expected.T, atol=1e-4, err_msg=path.name)
        compared += 1
    assert compared > 40


def test_a_recorders_timecode_and_track_names_are_found(corpus):
    (stream,) = probe(corpus / "formats/wavinfo/A101_3.WAV")
    assert (stream.timecode, stream.names) == (2191661476, ("MKH516 A", "Boom"))
