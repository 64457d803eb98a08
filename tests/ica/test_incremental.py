import pickle

import numpy as np
import pytest

from unbabble import EASI, FastICA, InputError, NonlinearPCA
from unbabble.metrics import si_sdr

pytestmark = pytest.mark.parametrize("kind", [EASI, NonlinearPCA])


@pytest.fixture
def sources(random):
    return np.c_[random.laplace(size=60_000), random.uniform(-2, 2, 60_000), 1.5 * np.sin(0.3 * np.arange(60_000))]


def streamed(estimator, samples, block=1000):
    for start in range(0, len(samples), block):
        estimator.partial_fit(samples[start : start + block])
    return estimator


def test_it_follows_a_mixing_that_turns_and_fastica_does_not(kind, sources, mixed):
    samples, estimator = mixed(sources), kind()
    turned = (samples[:, 0] + 1j * samples[:, 1]) * np.exp(1j * np.linspace(0, np.pi / 2, len(samples)))
    samples[:, 0], samples[:, 1] = turned.real, turned.imag
    found = np.vstack([estimator.partial_fit(block).transform(block) for block in np.split(samples, 60)])
    batch = FastICA(random_state=0).fit_transform(samples)
    assert si_sdr(sources[30_000:], found[30_000:]).mean() > 17 > 12 > si_sdr(sources[30_000:], batch[30_000:]).mean()
    assert estimator.n_samples_seen_ == len(samples)
    np.testing.assert_allclose(estimator.inverse_transform(estimator.transform(samples)), samples, atol=1e-9)


def test_it_starts_from_silence_or_single_samples_at_any_level(kind, sources, mixed):
    samples = 1e-7 * mixed(sources)
    estimator = streamed(kind().partial_fit(np.zeros((500, 3))), samples[:50], block=1)
    assert si_sdr(sources, streamed(estimator, samples[50:], block=997).transform(samples)).mean() > 27


def test_it_goes_on_from_fit_and_from_a_pickle_and_fit_starts_afresh(kind, sources, mixed):
    samples = mixed(sources, channels=5) + 3
    estimator = kind(3).fit(samples)
    fitted, copy = estimator.components_, pickle.loads(pickle.dumps(estimator))
    assert si_sdr(sources, estimator.partial_fit(samples[:100]).transform(samples)).mean() > 27
    np.testing.assert_array_equal(copy.partial_fit(samples[:100]).components_, estimator.components_)
    np.testing.assert_array_equal(estimator.fit(samples).components_, fitted)


def test_digital_silence_changes_nothing(kind, sources, mixed):
    estimator = streamed(kind(), mixed(sources[:5000]))
    before = estimator.components_
    np.testing.assert_array_equal(estimator.partial_fit(np.zeros((100_000, 3))).components_, before)


def test_a_channel_that_dies_is_not_raised_for_ever(kind, sources, mixed):
    samples = mixed(sources)
    estimator = kind(**{"learning_rate": 0.01} if kind is EASI else {"forgetting": 0.96}).partial_fit(samples[:1000])
    assert np.abs(streamed(estimator, samples * [1, 1, 0], 5000).components_).max() < 1e6


def test_bad_blocks_are_refused_and_spoil_nothing(kind, sources):
    with pytest.raises(InputError, match="Begin with a longer block"):
        kind(2).partial_fit(sources[:2])
    estimator = kind().partial_fit(sources[:1000])
    for block, message in (
        (1e30 * sources[:100], "times as loud"),
        (np.nan * sources[:100], "NaN"),
        (sources[:100, :2], "expecting 3 features"),
    ):
        with pytest.raises(ValueError, match=message):
            estimator.partial_fit(block)
    wanted = streamed(kind(), sources[:2000]).components_
    np.testing.assert_array_equal(estimator.partial_fit(sources[1000:2000]).components_, wanted)


def test_fit_finds_a_source_that_is_all_in_one_burst(kind, sources, mixed):
    sources[150:, 0] = 0
    assert si_sdr(sources - sources.mean(0), kind().fit_transform(mixed(sources))).min() > 25


def test_fit_does_not_stay_between_two_binary_sources(kind, random, mixed):
    sources = random.choice([-1.0, 1], (10_000, 4))
    samples = mixed(sources)
    assert min(si_sdr(sources, kind(random_state=seed).fit_transform(samples)).min() for seed in range(10)) > 25
