from itertools import pairwise

import numpy as np
import pytest
import soxr
from sounds import RATE, sdr, table

from unbabble.recording.drift import measure_lag
from unbabble.recording.resample import resample
from unbabble.recording.sketch import Sketcher
from unbabble.recording.tape import Buffer


def sketch(wave, rate=RATE):
    sketcher = Sketcher(rate, 1)
    for block in np.array_split(wave.astype(np.float32), 3):
        sketcher.add(block[None])
    return sketcher.finish()[0].sketch


def reader(waves):
    buffer = Buffer(len(waves))
    buffer.append(waves.astype(np.float32))
    return buffer.read


@pytest.mark.parametrize("step", [1.0005, 44_100 / 48_000, 1 / 3, 3.0001])
def test_resampling_gives_the_tones_between_the_samples(step):
    pitches = np.pi * np.array([[0.01], [0.4], [0.95]]) / max(step, 1)
    positions = 1000.37 + step * np.arange(5000)
    waves = resample(reader(np.sin(pitches * np.arange(20_000))), positions[0], positions[-1] + step, 5000)
    assert sdr(np.sin(pitches * positions), waves).min() > 65


def test_resampling_to_a_lower_rate_does_not_alias():
    assert abs(resample(reader(np.sin(0.4 * np.pi * np.arange(9000))[None]), 500, 8000, 2500)).max() < 1e-3


@pytest.mark.parametrize(("ppm", "early", "gain"), [(10, 0, 1), (-60, 100, -1e-6), (500, 7.3, 1), (-900, 1, 1)])
def test_offset_and_drift_are_measured(ppm, early, gain):
    a, b = table(2, 30, seed=1)[0]
    b = np.r_[np.random.default_rng(0).normal(0, 1e-4, round(early * RATE)), b]
    lag = measure_lag(sketch(a), sketch(gain * soxr.resample(b, RATE, 44_100 * (1 + ppm * 1e-6)), 44_100))
    assert lag.confirmed
    assert 1e6 / (1 + lag.slope) - 1e6 == pytest.approx(ppm, abs=0.5)
    assert lag.times + lag.lags == pytest.approx(lag.times / (1 + ppm * 1e-6) - early, abs=0.005)


def test_a_sound_that_comes_twice_does_not_decide_the_offset():
    a, b = table(2, 60, seed=3)[0]
    a[40 * RATE : 50 * RATE], a[: 10 * RATE] = a[: 10 * RATE], a[: 10 * RATE] + 2 * a[20 * RATE : 30 * RATE]
    b = np.r_[np.random.default_rng(0).normal(0, 1e-4, 100 * RATE), b]
    assert measure_lag(sketch(a), sketch(b)).lags == pytest.approx(-100, abs=0.005)


def test_a_clock_that_wanders_is_followed():
    """Over twenty minutes its pace changes by 2 ppm, which bends the lag by 0.3 ms."""
    rate = 4000
    a, b = table(2, 1200, seed=2, rate=6000)[0]
    a, b = soxr.resample(a, 6000, rate), soxr.resample(b, 6000, rate)

    def true_lag(time):
        return 80e-6 * time + 2e-6 * time**2 / 2400

    knots = np.arange(0, 1191, 10.0)
    positions, read = (knots + true_lag(knots)) * rate, reader(b[None])
    b = np.hstack([resample(read, *ends, 10 * rate)[0] for ends in pairwise(positions)])
    lag = measure_lag(sketch(a, rate), sketch(b, rate))
    assert np.ptp(lag.times) > 1100
    assert np.ptp(lag.lags - true_lag(lag.times)) < 5e-5


@pytest.mark.parametrize("seed", range(4))
def test_other_conversations_in_the_same_rhythm_do_not_match(seed):
    assert measure_lag(sketch(table(2, 20, seed)[0][0]), sketch(table(2, 20, seed + 10)[0][0])) is None
