import subprocess
import sys
from typing import get_args

import numpy as np
import pytest
import soundfile
import soxr
from scipy import signal

from unbabble import InputError
from unbabble.ica.methods import METHODS, unmix
from unbabble.metrics import si_sdr
from unbabble.options import InstantMethod

TABLE_1 = [[-2.9349, 2.8909, -0.2048], [2.5983, -1.1030, -2.3122], [-2.6364, -1.7024, -2.3940]]


def quality(sources, samples, method="auto", seed=0):
    found = unmix(samples, method, n_components=sources.shape[1], random_state=seed)
    return si_sdr(sources - sources.mean(0), (samples - samples.mean(0)) @ found.unmixing.T).mean()


def test_every_method_that_users_may_name_exists():
    assert set(METHODS) == {"auto", *get_args(InstantMethod)}


def test_auto_is_far_cleaner_than_fastica_on_sources_that_pause(mixed, bursts):
    samples = mixed(bursts)
    assert quality(bursts, samples) > 80 > 60 > quality(bursts, samples, "fastica")


@pytest.mark.parametrize(("length", "speed", "least"), [(2000, 1, 40), (64_000, 1, 40), (64_000, 300, 60)])
def test_auto_separates_sine_square_and_sawtooth(mixed, length, speed, least):
    t = np.linspace(0, 8 * speed, length)
    sources = np.c_[np.sin(2 * t), np.sign(np.sin(3 * t)), signal.sawtooth(2 * np.pi * t)]
    assert quality(sources, mixed(sources)) > least


@pytest.mark.parametrize(
    "draw",
    [
        lambda random, bursts: random.uniform(-1, 1, bursts.shape),
        lambda random, bursts: random.laplace(size=bursts.shape),
        lambda random, bursts: np.c_[bursts[:, 0], random.uniform(-1, 1, (len(bursts), 2))],
        lambda random, bursts: np.transpose(
            [signal.lfilter([1], [1, a], random.normal(size=40_000)) for a in (-0.8, 0, 0.5)]
        ),
    ],
    ids=["uniform", "laplace", "one voice and two uniform", "coloured gaussian"],
)
def test_auto_separates_sources_of_constant_power(random, mixed, bursts, draw):
    sources = draw(random, bursts)
    assert quality(sources, mixed(sources)) > 35


@pytest.mark.parametrize("upsampling", [1, 6])
def test_in_noise_auto_nears_the_best_linear_filter(mixed, bursts, upsampling):
    sources = soxr.resample(bursts, 1, upsampling)  # Most tiles then hold only noise.
    samples = mixed(sources, snr=25)
    assert quality(sources, samples) > si_sdr(sources, samples @ np.linalg.lstsq(samples, sources)[0]).mean() - 0.3


def test_level_offset_and_digital_silence_change_nothing(mixed, bursts):
    samples, silence = mixed(bursts, snr=60), ((600_000, 5000), (0, 0))
    awkward = 1e-6 * (np.pad(samples, silence) + 3)
    assert quality(np.pad(bursts, silence), awkward) == pytest.approx(quality(bursts, samples), abs=0.3)


@pytest.mark.parametrize("method", METHODS)
def test_the_images_add_up_to_the_input_and_repeat_exactly(mixed, bursts, method):
    samples = (1000 * mixed(bursts)).astype(np.int32)
    found = unmix(samples, method)
    np.testing.assert_allclose(found.mixing @ found.unmixing, np.eye(3), atol=1e-9)
    np.testing.assert_array_equal(found.unmixing, unmix(samples, method).unmixing)


@pytest.mark.parametrize(("value", "message"), [(0.25, "Every channel is constant"), (np.nan, "Channel 0 holds NaN")])
def test_data_that_hold_nothing_are_refused(value, message):
    with pytest.raises(InputError, match=message):
        unmix(np.full((100, 2), value), "auto")


def test_methods_and_metrics_import_nothing_slow():
    script = (
        "import sys, unbabble.metrics; assert 'numba' not in sys.modules; import unbabble.ica.methods;"
        "assert not {'sklearn', 'scipy.signal', 'scipy.stats', 'scipy.optimize'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(("family", "least"), [("instant-2", 80), ("instant-3", 80), ("instant-3-noisy", 26.64)])
def test_auto_on_real_speech(scenes, family, least):
    cases = [scenes.scene(family, seed) for seed in range(8)]
    scores = [si_sdr(case.targets.T, case.mixture.T @ unmix(case.mixture.T, "auto").unmixing.T) for case in cases]
    assert np.mean(scores) > least


@pytest.mark.parametrize(
    ("method", "runs"),
    [*((name, 20) for name in ("fastica", "gradient", "pso", "qpso", "easi", "nonlinear-pca")), ("radical", 3)],
)
def test_the_papers_methods_on_real_speech(corpus, random, method, runs):
    voices = [soxr.resample(soundfile.read(path)[0], 2, 1)[:61_038] for path in sorted(corpus.glob("clips/*.flac"))]
    triples = [np.transpose([voices[k] for k in random.choice(len(voices), 3, replace=False)]) for _ in range(runs)]
    scores = [quality(sources, sources @ np.transpose(TABLE_1), method, seed) for seed, sources in enumerate(triples)]
    assert np.mean(scores) >= 37
    assert min(scores) >= 25
