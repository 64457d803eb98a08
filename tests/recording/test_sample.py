import numpy as np
import pytest
import synthetic
from sounds import babble, turns

from unbabble.dsp.runs import flagged
from unbabble.options import Options
from unbabble.recording.assembly import open_recording
from unbabble.recording.sample import SAMPLE_SECONDS
from unbabble.recording.takes import from_array
from unbabble.recording.wishes import Wishes

RATE = 8000


def drawn(waves):
    """The sample, and which of the recording's samples are in it."""
    takes = [from_array(waves.astype(np.float32), RATE)]
    company = open_recording(Wishes.of(takes, Options(layout="instant"), None, None, None)).companies[0]
    return company.sample().waves, flagged(company.excerpts, waves.shape[1])


@pytest.fixture(scope="module")
def dry():
    return np.tile(turns(2, 100, np.random.default_rng(0), RATE), 6)


@pytest.mark.parametrize("layout", [synthetic.close, synthetic.array])
def test_a_talker_who_speaks_once_in_ten_minutes_is_in_the_sample(dry, layout):
    rng = np.random.default_rng(1)
    once = slice(start := rng.integers(590 * RATE), start + 3 * RATE)
    dry = np.vstack([dry[0], np.zeros(dry.shape[1]), dry[1]])
    dry[:, once] = 0
    dry[1, once] = 0.5 * babble(3, rng, RATE)
    sample, taken = drawn(layout(dry, 3)[0].T * [[1], [0.1], [3]])
    assert 110 < sample.shape[1] / RATE <= SAMPLE_SECONDS
    assert taken[once].mean() > 0.5


def test_the_sample_passes_over_silence(dry):
    waves = np.zeros_like(dry)
    waves[:, 300 * RATE : 420 * RATE] = synthetic.close(dry[:, : 120 * RATE])[0].T
    assert drawn(waves)[1][296 * RATE : 424 * RATE].sum() > 110 * RATE


def test_excerpts_join_without_a_step():
    tone = 0.3 + np.sin(np.arange(200 * RATE) * np.array([[0.01], [0.013]]))
    assert abs(np.diff(drawn(tone)[0])).max() < 0.02


def test_a_short_recording_is_its_own_sample(dry):
    waves = synthetic.close(dry[:, : 90 * RATE])[0].T
    np.testing.assert_array_equal(drawn(waves)[0], waves.astype(np.float32))
