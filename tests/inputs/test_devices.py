"""Recordings in several files: from one recorder, from several, and in parts."""

import av
import numpy as np
import pytest
import soundfile
import soxr
import synthetic
from sounds import RATE, babble, codes, encode, load, save, sdr, table, tracks, turns

from unbabble import separate, separate_files


@pytest.fixture(scope="module")
def talk():
    return table(2, 30, seed=3)


@pytest.fixture(scope="module")
def one_clock(talk):
    return separate(talk[0].T, RATE).tracks.T


def recorded(waves, rate, ppm):
    return soxr.resample(np.transpose(waves), RATE, rate * (1 + ppm * 1e-6), "VHQ").T


def test_files_from_one_recorder_are_left_alone(tmp_path, talk, one_clock):
    paths = [save(tmp_path / f"mic{k + 1}.wav", talk[0][k], subtype="FLOAT") for k in (0, 1)]
    result = separate_files(paths, tmp_path / "out")
    assert (result.clocks, result.warnings) == ((), ())
    np.testing.assert_array_equal(tracks(result), one_clock)


def test_an_instant_mix_in_mono_files_is_not_taken_for_two_clocks(tmp_path):
    mixture, _ = synthetic.instant(synthetic.turns(2, 6))
    paths = [save(tmp_path / f"x{k}.wav", wave[: len(wave) - 99 * k]) for k, wave in enumerate(mixture.T)]
    result = separate_files(paths, tmp_path / "out")
    assert (result.layout, result.clocks) == ("instant", ())


def test_the_streams_of_a_video_are_microphones(tmp_path, talk):
    path = encode(tmp_path / "talk.MOV", "pcm_s24le", talk[0][:1], talk[0][1:], rate=RATE)
    result = separate_files(path, tmp_path / "out")
    assert [(track.path.name, track.channel) for track in result.tracks] == [("talk-1.wav", 0), ("talk-2.wav", 1)]
    assert sdr(talk[1], tracks(result)).min() > 20


@pytest.mark.parametrize(("rate", "ppm", "early"), [(RATE, 0, 2.5), (RATE, 10, 0), (44_100, -500, 120), (8000, 80, 1)])
def test_another_device_is_aligned_and_its_track_keeps_its_clock(tmp_path, talk, one_clock, rate, ppm, early):
    mixture, targets = talk
    before = 0.3 * babble(early, np.random.default_rng(0))
    second, answer = recorded([np.r_[before, mixture[1]], np.r_[before, targets[1]]], rate, ppm)
    paths = [save(tmp_path / "a.flac", mixture[0]), save(tmp_path / "b.wav", second, rate)]
    result = separate_files(paths, tmp_path / "out")

    (clock,) = result.clocks
    assert (clock.source, codes(result)[0]) == (paths[1], "aligned")
    assert clock.offset_seconds == pytest.approx(-early, abs=0.005)
    assert clock.drift_ppm == pytest.approx(ppm, abs=0.5)
    a, b = tracks(result)
    assert (len(a), len(b), soundfile.info(result.tracks[1].path).samplerate) == (30 * RATE, len(second), rate)
    shared = round(early * rate * (1 + ppm * 1e-6))
    np.testing.assert_array_equal(b[: max(shared - rate // 50, 0)], load(paths[1])[: max(shared - rate // 50, 0)])
    least = np.minimum(sdr(targets, one_clock) - 2, 27 if rate >= RATE else [15, 25])  # 8 kHz misses half the bleed.
    assert ([sdr(targets[0], a), sdr(answer[shared:], b[shared:])] > least).all()


def test_a_compressed_file_is_aligned_with_a_wav(tmp_path, talk):
    mixture, targets = talk
    phone = encode(tmp_path / "phone.m4a", "aac", recorded(mixture[1:, 3 * RATE :], 48_000, 40))
    result = separate_files([save(tmp_path / "desk.wav", mixture[0]), phone], tmp_path / "out")
    assert result.clocks[0].drift_ppm == pytest.approx(40, abs=1)
    assert "partial" in codes(result)
    assert sdr(targets[0, 3 * RATE :], tracks(result)[0][3 * RATE :]) > 20


def test_the_others_are_still_separated_after_one_battery_dies(tmp_path):
    mixture, _ = table(3, 48, seed=4)
    waves = [mixture[0], mixture[1], recorded(mixture[2, : 24 * RATE], RATE, 30)]
    result = separate_files([save(tmp_path / f"{n}.wav", wave) for n, wave in zip("abc", waves)], tmp_path / "out")
    assert codes(result) == ["aligned"]
    assert [len(track) for track in tracks(result)] == [len(wave) for wave in waves]
    second_talker = slice(round(26.5 * RATE), round(27.9 * RATE))
    assert tracks(result)[0][second_talker].std() < mixture[0, second_talker].std() / 3


def test_two_files_of_one_recorder_move_together_against_a_third(tmp_path):
    mixture, _ = table(3, 24, seed=4)
    waves = [recorded(mixture[0, RATE:], RATE, 70), mixture[1], mixture[2]]
    result = separate_files([save(tmp_path / f"{n}.wav", wave) for n, wave in zip("abc", waves)], tmp_path / "out")
    b, c = ((clock.offset_seconds, clock.drift_ppm) for clock in result.clocks)
    assert b == c == (pytest.approx(-1, abs=0.005), pytest.approx(-70, abs=1))


def test_a_file_that_has_nothing_to_do_with_the_rest_passes_through(tmp_path, talk, one_clock):
    jingle = save(tmp_path / "jingle.wav", babble(5, np.random.default_rng(1), 44_100), 44_100)
    result = separate_files([save(tmp_path / "talk.wav", talk[0]), jingle], tmp_path / "out")
    assert codes(result) == ["unaligned"]
    np.testing.assert_array_equal(tracks(result)[2], load(jingle))
    assert sdr(one_clock, tracks(result)[:2]).min() > 40


@pytest.mark.parametrize(
    ("left", "right", "reference", "sources"),
    [
        ((0, 12), (0, 16), None, ["right", "right"]),
        ((4, 16), (0, 16), None, ["right", "right"]),
        ((0, 14), (3, 16), None, ["left", "left", "right"]),
        ((0, 12), (0, 16), 0, ["left", "left", "right"]),
    ],
)
def test_what_only_one_file_of_an_array_recorded_is_in_a_track(tmp_path, left, right, reference, sources):
    rng = np.random.default_rng(0)
    mixture = synthetic.array(np.array([babble(16, rng), babble(16, rng)]))[0].T
    mixture /= 4 * abs(mixture).max()
    paths = [
        save(tmp_path / f"{name}.wav", wave[start * RATE : stop * RATE])
        for name, wave, (start, stop) in zip(("left", "right"), mixture, (left, right))
    ]
    result = separate_files(paths, tmp_path / "out", layout="array", talkers=2, reference=reference)
    assert [track.source.stem for track in result.tracks] == sources
    alone = slice(RATE) if left[0] else slice(-RATE, None)
    np.testing.assert_allclose(tracks(result)[-1][alone], load(paths[1])[alone], atol=1e-6)
    assert (tracks(result)[-1][5 * RATE : 8 * RATE].std() < mixture.std() / 20) == (len(sources) == 3)


@pytest.mark.parametrize("name", ["mic0.wav", "mic0.flac", "mic0.opus", "mic0.webm"])
@pytest.mark.parametrize("start", [None, 10])
def test_a_file_with_a_header_and_no_sound_is_left_out_and_named(tmp_path, talk, name, start):
    paths = [save(tmp_path / f"mic{k + 1}.wav", talk[0][k]) for k in (0, 1)]
    with av.open(tmp_path / name, "w") as container:
        container.add_stream({"wav": "pcm_s24le", "flac": "flac"}.get(name[5:], "libopus"), 48_000, layout="mono")
        container.start_encoding()
    result = separate_files([tmp_path / name, *paths], tmp_path / "out", start=start)
    assert [notice.message for notice in result.warnings] == [f"Left out {tmp_path / name}: no sound."]
    without = separate_files(paths, tmp_path / "without", start=start)
    np.testing.assert_array_equal(tracks(result), tracks(without))
    assert result.segments == without.segments


def split(waves, folder, names, timecode=None):
    cuts = np.linspace(0, waves.shape[-1] + RATE, len(names) + 1).astype(int)
    return [
        save(folder / name, waves[..., start:stop], subtype="FLOAT", timecode=timecode and timecode + start)
        for name, start, stop in zip(names, cuts, cuts[1:])
    ]


@pytest.mark.parametrize(
    ("names", "timecode"),
    [
        (["z.wav", "m.wav", "a.wav"], 3600 * RATE),
        (["ZOOM0009.WAV", "ZOOM0010.WAV", "ZOOM0011.WAV"], None),
        (["take.wav", "take-0001.wav"], None),
    ],
)
def test_a_split_take_is_joined_in_any_order(tmp_path, talk, one_clock, names, timecode):
    paths = split(talk[0], tmp_path, names, timecode)
    result = separate_files(paths[::-1], tmp_path / "out")
    assert codes(result) == ["joined"]
    assert result.tracks[0].source == paths[0]
    np.testing.assert_array_equal(tracks(result), one_clock)


@pytest.mark.parametrize("timecode", [None, 1000])
def test_mono_parts_are_joined_in_time_and_not_across_microphones(tmp_path, talk, one_clock, timecode):
    paths = [split(talk[0][k], tmp_path, [f"T1_Tr{k + 1}.wav", f"T2_Tr{k + 1}.wav"], timecode) for k in (0, 1)]
    result = separate_files(sorted(paths[0] + paths[1]), tmp_path / "out")
    assert codes(result) == ["joined", "joined"]
    np.testing.assert_array_equal(tracks(result), one_clock)


@pytest.mark.parametrize("stereo", [False, True])
def test_numbered_guests_in_stereo_or_beside_their_mix_are_not_joined(tmp_path, stereo):
    rng = np.random.default_rng(0)
    voices = turns(2, 24, rng)
    paths = [
        save(tmp_path / f"guest{k + 1}.wav", voice + 1e-4 * rng.standard_normal((1 + stereo, len(voice))))
        for k, voice in enumerate(voices)
    ]
    result = separate_files(paths if stereo else [*paths, save(tmp_path / "mix.wav", voices.sum(0))], tmp_path / "out")
    assert {len(track) for track in tracks(result)} == {24 * RATE}


def test_numbered_stereo_files_of_one_moment_are_microphones(tmp_path):
    mixture, targets = table(4, 24, seed=5)
    result = separate_files([save(tmp_path / f"rec{k}.wav", mixture[2 * k :][:2]) for k in (0, 1)], tmp_path / "out")
    assert not result.warnings
    assert sdr(targets, tracks(result)).min() > 12


@pytest.mark.parametrize("parts", [False, True])
def test_a_preview_is_that_stretch_of_the_first_file(tmp_path, talk, parts):
    mixture, targets = talk
    if parts:
        paths = split(mixture, tmp_path, ["t1.wav", "t2.wav", "t3.wav"])
    else:
        paths = [save(tmp_path / "a.wav", mixture[0]), save(tmp_path / "b.wav", mixture[1, 2 * RATE :])]
    a, b = tracks(separate_files(paths, tmp_path / "out", start=12, duration=15))
    assert len(a) == len(b) == 15 * RATE
    assert sdr(targets[0, 12 * RATE : 27 * RATE], a) > 18
