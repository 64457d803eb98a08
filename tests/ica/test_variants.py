import numpy as np
import pytest

from unbabble import FastICA, InputError
from unbabble.ica.methods import METHODS
from unbabble.ica.variants import variants


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"auto"}))
def test_a_setting_that_changes_nothing_gives_the_plain_methods_answer(method, mixed, bursts):
    samples = mixed(bursts[:8000, :2])
    plain, dressed = (variants([method], settings)[0].unmix(samples, 2, 5) for settings in ({}, {"n_components": 2}))
    np.testing.assert_array_equal(plain.unmixing, dressed.unmixing)


def test_settings_reach_the_estimator(mixed, bursts):
    samples, settings = mixed(bursts), {"algorithm": "deflation", "fun": "cube", "random_state": 4}
    found = variants(["fastica"], settings)[0].unmix(samples, 3, 0)
    np.testing.assert_array_equal(found.unmixing, FastICA(**settings).fit(samples).components_)


def test_a_setting_goes_to_the_methods_that_have_it_and_each_value_gets_a_variant():
    settings = [("fun", "exp"), ("fastica.tol", 0.1), ("fastica.tol", 0.2), ("n_particles", 5)]
    assert {each.name: each.settings for each in variants(["auto", "fastica", "gradient", "pso"], settings)} == {
        "auto": {},
        "fastica tol=0.1": {"fun": "exp", "tol": 0.1},
        "fastica tol=0.2": {"fun": "exp", "tol": 0.2},
        "gradient": {"fun": "exp"},
        "pso": {"n_particles": 5},
    }


@pytest.mark.parametrize("settings", [{"n_components": 2}, {"whiten": False}])
def test_settings_must_leave_a_component_for_each_source(mixed, bursts, settings):
    with pytest.raises(InputError, match="each of the 3 voices"):
        variants(["fastica"], settings)[0].unmix(mixed(bursts, channels=4), 3, 0)
