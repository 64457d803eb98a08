"""The papers' workflow on the command line: mix, score and compare."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import stats

from unbabble.cli import main
from unbabble.jobs.mix import mix

RATE = 8000
ODD_NAME = "[red]$\\frac$.wav"  # Markup to a terminal library, and a broken formula to a plotting one.


@pytest.fixture(autouse=True)
def voices(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    waves = [0.05 * random.laplace(size=length) for length in (12_000, 9000)]
    for name, wave in zip(("a.wav", "b.wav", ODD_NAME), (*waves, waves[1])):
        soundfile.write(name, wave, RATE, "FLOAT")
    soundfile.write("fast.flac", 0.1 * np.sin(np.arange(4000)[:, None] * [0.1, 0.1]), 2 * RATE)
    soundfile.write("silent.wav", np.zeros(5000), RATE)
    return np.c_[waves[0], np.pad(waves[1], (0, 3000))]


@pytest.fixture
def run(capsys):
    def command(*words, code=0):
        with pytest.raises(SystemExit) as stop:
            main(words)
        printed = capsys.readouterr()
        assert stop.value.code == code, printed.err
        return printed

    return command


def test_mix_applies_the_matrix_and_pads_the_shorter_voice(run, voices):
    run("mix", "a.wav", "b.wav", "-o", "m.wav", "--matrix", "1,-0.5; 0.2 1; 0,1")
    np.testing.assert_allclose(soundfile.read("m.references.wav")[0], voices, atol=1e-7)
    np.testing.assert_allclose(soundfile.read("m.wav")[0], voices @ [[1, 0.2, 0], [-0.5, 1, 1]], atol=1e-7)


def test_mix_resamples_to_the_highest_rate(run):
    run("mix", "a.wav", "fast.flac", "-o", "m.wav", "--microphones", "3")
    written = soundfile.info("m.wav")
    assert (written.samplerate, written.frames, written.channels) == (2 * RATE, 24_000, 3)


def test_a_drawn_matrix_is_seeded_and_well_conditioned_and_nothing_clips(voices):
    first, again, other = (mix(100 * voices, RATE, random_state=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.audio, again.audio)
    assert not np.allclose(first.matrix, other.matrix)
    assert np.linalg.cond(first.matrix) < 6
    assert np.abs(first.audio).max() < 1
    np.testing.assert_allclose(first.audio, first.references @ first.matrix.T, atol=1e-12)


def test_in_a_room_the_references_add_up_to_the_first_microphone(voices):
    pytest.importorskip("pyroomacoustics")
    room = mix(voices, RATE, rt60=0.2, microphones=3)
    np.testing.assert_allclose(room.references.sum(1), room.audio[:, 0], atol=1e-12)
    assert np.linalg.matrix_rank(room.audio) == 3  # No matrix on two voices gives that.


def test_score_pairs_files_and_names_them_verbatim(run, voices):
    soundfile.write("noisy.wav", -voices[:, 0] + 0.1 * voices[:, 1], RATE, "FLOAT")
    words = "score", "--reference", "a.wav", "b.wav", "--estimate", ODD_NAME, "noisy.wav"
    result = json.loads(run(*words, "--json").out, parse_constant=pytest.fail)
    assert [each["estimate"] for each in result["scores"]] == ["noisy.wav", ODD_NAME]
    assert result["scores"][0]["si_sdr"] == pytest.approx(21.2, abs=0.3)
    assert {warning["code"] for warning in result["warnings"]} == {"padded"}
    assert run(*words).out.splitlines()[2].split()[:3] == ["b.wav", ODD_NAME, "inf"]


def test_score_prints_names_that_the_terminal_cannot_encode(run, voices):
    soundfile.write("会議.wav", voices[:, 0], RATE)
    command = [sys.executable, "-m", "unbabble", "score", "--reference", "a.wav", "--estimate", "会議.wav"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert printed.splitlines()[1].split()[:2] == [b"a.wav", rb"\u4f1a\u8b70.wav"]


def test_compare_prints_and_writes_the_same_table_and_draws(run):
    printed = run("compare", "a.wav", ODD_NAME, "--method", "gradient,qpso", "--seeds", "2", "-o", "out").out
    results = json.loads(Path("out/results.json").read_text())
    rows = list(csv.DictReader(Path("out/table.csv").read_text().splitlines()))
    assert [(run["seed"], run["method"]) for run in results["runs"]] == [
        (s, m) for s in (0, 1) for m in ("gradient", "qpso")
    ]
    for line, row, record in zip(printed.splitlines()[1:3], rows, results["table"], strict=True):
        assert float(row["si_sdr"]) == record["si_sdr"] >= record["worst_si_sdr"] > 25
        assert line.split()[:2] == [record["method"], f"{record['si_sdr']:.1f}"]
    for name in ("waveforms", "scatter", "convergence"):
        assert Path(f"out/{name}.png").read_bytes().startswith(b"\x89PNG")
    assert "--overwrite" in run("compare", "a.wav", "b.wav", "-o", "out", code=2).err


def test_compare_sets_parameters_and_gives_each_value_a_row(run, voices):
    line = "compare a.wav b.wav --method fastica --seeds 1 --set algorithm=deflation --set fun_args={'alpha':1.5}"
    printed = run(*line.split(), "--set", "max_iter=1", "--set", "fastica.max_iter=50").out
    results = json.loads(Path("comparison/results.json").read_text())
    converged = {row["method"]: row["converged"] for row in results["table"]}
    assert converged == {"fastica max_iter=1": 0, "fastica max_iter=50": 1}
    assert results["unit_iterations"]["fastica max_iter=1"] == [1, 1]
    kurtosis = stats.kurtosis(voices, fisher=False)
    assert results["kurtosis"]["fastica max_iter=50"] == pytest.approx(kurtosis, abs=0.05)
    assert f"{kurtosis[0]:.4f}" in printed


def test_an_earlier_mixture_is_replaced_only_on_request(run):
    run("mix", "a.wav", "b.wav", "-o", "m.wav")
    before = Path("m.wav").read_bytes()
    assert "--overwrite" in run("mix", "a.wav", "b.wav", "-o", "m.wav", "--seed", "1", code=2).err
    assert Path("m.wav").read_bytes() == before
    run("mix", "a.wav", "b.wav", "-o", "m.wav", "--seed", "1", "--overwrite")
    assert Path("m.wav").read_bytes() != before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("mix a.wav b.wav -o a.wav --overwrite", "this is an input"),
        ("mix a.wav -o m.wav", "2 to 16 voices"),
        ("mix a.wav gone.wav -o m.wav", "gone.wav"),
        ("mix a.wav silent.wav -o m.wav", "silent.wav: this file is silent"),
        ("mix a.wav b.wav -o m.mp3", "End it in .wav"),
        ("mix a.wav b.wav -o m.wav --matrix 1,2;3", "rows of equal length"),
        ("mix a.wav b.wav -o m.wav --matrix 1,2,3", "each of the 2 voices"),
        ("mix a.wav b.wav -o m.wav --matrix 1,nan", "NaN"),
        ("mix a.wav b.wav -o m.wav --matrix 1,2 --room 0.3", "without a room"),
        ("mix a.wav b.wav -o m.wav --room 30", "from 0.15 to 1.0 s"),
        ("score --reference a.wav", "--estimate names no file"),
        ("score a.wav --estimate b.wav", "a.wav is out of place"),
        ("score --reference a.wav --estimate fast.flac", "fast.flac: its rate is 16000 Hz"),
        ("score --reference silent.wav --estimate a.wav", "silent.wav: this reference is silent"),
        ("compare a.wav a.wav", "Give each voice once"),
        ("compare a.wav b.wav --matrix 1,1;2,2", "full rank"),
        ("compare a.wav b.wav --method auxiva", "Choose from: auto, fastica"),
        ("compare a.wav b.wav --seeds 0", "seeds is 0"),
        ("compare a.wav b.wav --samples 10", "at least 4096"),
        ("compare a.wav b.wav --set deflation", "Give NAME=VALUE"),
        ("compare gone.wav b.wav --set algorithm=serial", "algorithm is 'serial'"),
        ("compare a.wav b.wav --set tol=small", "tol is 'small'"),
        ("compare a.wav b.wav --set lags=[[1],[2,3]]", "lags is"),
        ("compare a.wav b.wav --method jade --set fun=cube", "not a parameter of jade. Choose from: max_iter"),
        ("compare a.wav b.wav --method auto --set tol=1", "auto has none"),
        ("compare a.wav b.wav --method jade --set sobi.lags=3", "not among the methods"),
        ("compare a.wav b.wav --method fastica --set w_init=[[1]]", "should be (2, 2)"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(run, line, message):
    before = set(Path().iterdir())
    assert message in run(*line.split(), code=2).err
    assert set(Path().iterdir()) == before
