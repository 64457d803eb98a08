"""What the tracks are like as files, and what is left when a run does not finish."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr
import synthetic
from scipy.signal import butter, sosfilt
from sounds import RATE, codes, load, save, sdr, table, tracks

from unbabble import InputError, separate, separate_files
from unbabble.recording import takes
from unbabble.recording.streams import probe


@pytest.fixture(scope="module")
def talk():
    mixture, targets = table(2, 12, seed=6)
    return mixture[:, :-7], targets[:, :-7]


def names(result):
    return [track.path.name for track in result.tracks]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_a_track_has_its_files_stem_length_rate_resolution_level_and_polarity(tmp_path, talk, subtype):
    mixture, targets = (waves * [[1], [-0.2]] for waves in talk)
    paths = [save(tmp_path / name, wave, subtype=subtype) for name, wave in zip(["Ann.v2.WAV", "bo.wav"], mixture)]
    result = separate_files(paths, tmp_path / "out")
    assert names(result) == ["Ann.v2.wav", "bo.wav"]
    for track, path in zip(result.tracks, paths):
        info = soundfile.info(track.path)
        assert (track.source, info.frames, info.samplerate, info.subtype) == (path, mixture.shape[1], RATE, subtype)
    assert sdr(targets, tracks(result)).min() > 18


def test_the_whole_band_is_kept():
    mixture, targets = table(2, 12, seed=7, rate=48_000)
    highs = butter(6, 12_000, "high", fs=48_000, output="sos")
    assert sdr(sosfilt(highs, targets), sosfilt(highs, separate(mixture.T, 48_000).tracks.T)).min() > 10


def test_a_long_file_is_streamed_to_the_same_tracks_as_its_array(tmp_path, monkeypatch):
    monkeypatch.setattr(takes, "KEPT_SAMPLES", 0)
    mixture, targets = table(2, 200, seed=8, rate=8000)
    result = separate_files(save(tmp_path / "a.wav", mixture, 8000, "FLOAT"), tmp_path / "out")
    np.testing.assert_array_equal(tracks(result), separate(mixture.T, 8000).tracks.T)
    assert sdr(targets.reshape(2, 50, -1), np.reshape(tracks(result), (2, 50, -1))).min() > 15


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        (["ann/audio.wav", "bo/Audio.wav"], ["ann-audio.wav", "bo-Audio.wav"]),
        (["talk.wav", "talk.flac"], ["talk-wav.wav", "talk-flac.wav"]),
        (["a/x/y.wav", "b/x/y.wav"], ["x-y.wav", "x-y-2.wav"]),
    ],
)
def test_equal_stems_are_told_apart(tmp_path, talk, inputs, expected):
    paths = [save(tmp_path / name, wave) for name, wave in zip(inputs, talk[0])]
    assert names(separate_files(paths, tmp_path / "out")) == expected


def test_timecode_and_track_names_are_carried_over(tmp_path, talk):
    path = save(tmp_path / "ep.wav", talk[0], timecode=10 * 3600 * RATE, names=["Zoë", "../../[b]oom"])
    result = separate_files(path, tmp_path / "out", start=2, rate=48_000)
    assert names(result) == ["ep-Zoë.wav", "ep-_.._[b]oom.wav"]
    assert {probe(track.path)[0].timecode for track in result.tracks} == {(10 * 3600 + 2) * 48_000}


def test_flac_at_another_rate(tmp_path, talk):
    result = separate_files(save(tmp_path / "a.wav", talk[0]), tmp_path / "out", rate=8000, format="flac")
    assert {soundfile.info(track.path).format for track in result.tracks} == {"FLAC"}
    assert sdr(soxr.resample(talk[1].T, RATE, 8000).T, tracks(result)).min() > 18


def test_a_track_that_would_clip_is_float(tmp_path):
    dry = synthetic.voices(2, 4)
    mixture = [[1.5, 0.2], [0.5, 0.2]] @ (dry / abs(dry).max(1, keepdims=True))
    path = save(tmp_path / "a.wav", mixture, subtype="FLOAT")
    result = separate_files(path, tmp_path / "out", format="flac")
    assert codes(result) == ["float-output"]
    assert sorted(track.path.suffix for track in result.tracks) == [".flac", ".wav"]
    assert sdr(load(path)[0], sum(tracks(result))) > 40


def test_an_input_is_never_overwritten_and_a_result_only_on_request(tmp_path, talk):
    paths = [save(tmp_path / f"{name}.wav", wave) for name, wave in zip("ab", talk[0])]
    separate_files(paths, tmp_path / "out")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"a\.wav: this is an input"):
        separate_files(paths, tmp_path, overwrite=True)
    with pytest.raises(InputError, match=r"a\.wav.*--overwrite"):
        separate_files(paths, tmp_path / "out", strength=0)
    assert contents(tmp_path) == before
    separate_files(paths, tmp_path / "out", rate=8000, overwrite=True)
    assert soundfile.info(tmp_path / "out/a.wav").samplerate == 8000


def test_a_track_of_an_earlier_run_that_this_one_lacks_is_pointed_out(tmp_path, talk):
    path = save(tmp_path / "a.wav", talk[0])
    earlier = save(tmp_path / "out/a-talker3.wav", [0.0])
    result = separate_files(path, tmp_path / "out", overwrite=True)
    assert codes(result) == ["leftover"]
    assert earlier.exists()


RERUN = """
import os, sys
from unbabble.cli import main
from unbabble.export.write import Writer
{trouble}
main(["separate", sys.argv[1], "-o", sys.argv[2], "--overwrite", "--rate", "48000"])
"""
SIGNAL = "write = Writer.write; Writer.write = lambda *given: (write(*given), os.kill(os.getpid(), {}))"
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0}))"


@pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")
@pytest.mark.parametrize("ending", ["SIGKILL", "SIGTERM", "SIGINT", "full midway", "full at the last byte"])
def test_a_run_that_is_stopped_leaves_inputs_and_earlier_results_whole(tmp_path, talk, ending):
    path = save(tmp_path / "a.wav", talk[0])
    size = separate_files(path, tmp_path / "out", rate=48_000).tracks[0].path.stat().st_size
    separate_files(path, tmp_path / "out", overwrite=True)
    before = contents(tmp_path)
    if ending.startswith("SIG"):
        trouble = SIGNAL.format(int(getattr(signal, ending)))
    else:
        trouble = FULL_DISK.format(size // 2 if "midway" in ending else size - 1)
    command = [sys.executable, "-c", RERUN.format(trouble=trouble), path, tmp_path / "out"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode != 0
    assert "Traceback" not in run.stderr
    assert ending.startswith("SIG") or ".wav: File too large" in run.stderr
    after = contents(tmp_path)
    assert {path: after[path] for path in before} == before
    assert all(ending == "SIGKILL" and left.match(".*.partial") for left in after.keys() - before)
    separate_files(path, tmp_path / "out", overwrite=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("waves", "rate", "cause"), [(np.ones((65, 10)), RATE, "limit of 64"), (np.ones((2, 10)), 768_000, "384000 Hz")]
)
def test_a_file_beyond_the_limits_is_refused_before_it_is_decoded(tmp_path, monkeypatch, waves, rate, cause):
    monkeypatch.delattr(takes, "decode")
    with pytest.raises(InputError, match=rf"big\.wav.*{cause}"):
        separate_files(save(tmp_path / "big.wav", waves, rate), tmp_path / "out")


def test_a_file_beyond_the_longest_is_refused_before_it_is_decoded(tmp_path, monkeypatch):
    monkeypatch.delattr(takes, "decode")
    path = save(tmp_path / "big.flac", np.zeros((2, RATE)))
    data = bytearray(path.read_bytes())
    data[22:26] = (25 * 3600 * RATE).to_bytes(4, "big")  # The count of samples in FLAC's first block.
    path.write_bytes(data)
    with pytest.raises(InputError, match=r"big\.flac: 25\.0 hours"):
        separate_files(path, tmp_path / "out")
