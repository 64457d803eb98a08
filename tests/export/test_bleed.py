import numpy as np
import pytest
import synthetic
from sounds import RATE, codes, table

import unbabble
from unbabble.dsp.pieces import Pieces
from unbabble.engine import bleed
from unbabble.engine.movement import Movement
from unbabble.engine.verdict import verdict
from unbabble.metrics import match, si_sdr


def estimate(originals, tracks, *, close=False):
    """Of the first track."""
    originals, tracks = np.atleast_2d(originals, tracks)
    meter = bleed.Bleed(RATE, len(tracks), tracks.shape[1] / RATE, close=close)
    pieces = Pieces(len(tracks), 4 * RATE, meter.add)
    pieces.add(originals, tracks)
    pieces.flush()
    return meter.removed_db()[0]


@pytest.mark.parametrize("close", [False, True])
def test_the_estimate_rises_as_the_leak_falls(close):
    own = synthetic.turns() if close else synthetic.voices()
    other = own[::-1] * (0.3 if close else 1)
    estimates = [estimate(own + other, own + leak * other, close=close) for leak in (0.5, 0.2, 0.08, 0.03)]
    assert np.diff(estimates).min() > 2, estimates


def test_level_and_offset_do_not_matter():
    own, other = synthetic.voices()
    original, track = own + other, own + 0.1 * other
    for gain, offset in ((1e-6, 0), (2**31, 0), (1, 0.2)):
        assert estimate(gain * original + offset, gain * track) == pytest.approx(estimate(original, track), abs=0.3)


def test_a_gain_or_a_filter_removes_no_bleed():
    both = synthetic.voices().sum(0)
    for track in (both, 0.1 * both, (both + np.roll(both, 20)) / 2):
        assert estimate(both, track) < 3


def test_a_long_recording_is_judged_by_pieces_from_all_over_it(monkeypatch):
    own, other = synthetic.voices(seconds=96)
    leak = np.repeat([0.03, 0.3], len(own) // 2)
    whole = estimate(own + other, own + leak * other)
    monkeypatch.setattr(bleed, "MEASURED_SECONDS", 48)
    assert estimate(own + other, own + leak * other) == pytest.approx(whole, abs=1.5)


def test_paths_that_change_are_movement():
    def stillness(turn):
        rng, movement = np.random.default_rng(0), Movement(2, 16)
        for _ in range(10):
            kept = rng.standard_normal((2, 100, 32)).view(complex)
            movement.add(kept[::-1] * np.exp(1j * rng.uniform(-turn, turn, 16)), kept)
        return movement.stillness_db()

    assert stillness(0) > stillness(1) + 3 > stillness(3) + 6


def test_the_demos_estimate_is_near_the_truth():
    mixture, targets = synthetic.demo()
    result = unbabble.separate(mixture, RATE)
    gains = si_sdr(targets, match(targets, result.tracks)) - si_sdr(targets, result.originals)
    assert np.mean(result.bleed_removed_db) == pytest.approx(gains.mean(), abs=4)
    assert codes(result) == []


def test_talkers_in_one_spot_are_warned_of():
    mixture, _ = synthetic.array(synthetic.voices().sum(0, keepdims=True))
    result = unbabble.separate(mixture, RATE, talkers=2)
    assert codes(result)[-1] == "probably-failed"
    assert "same direction" in result.warnings[-1].message


def test_a_classical_method_in_a_room_is_warned_of():
    result = unbabble.separate(synthetic.demo()[0], RATE, method="fastica")
    assert codes(result)[-1] == "probably-failed"
    assert "echoes, which fastica cannot undo" in result.warnings[-1].message


def test_having_nothing_to_remove_is_no_failure():
    headphones = unbabble.separate(synthetic.turns(seconds=9).T, RATE)
    assert headphones.bleed_removed_db == (0, 0)
    monologue = unbabble.separate(synthetic.close(synthetic.voices(1, 6), 2)[0], RATE)
    mixed = unbabble.separate(synthetic.instant(synthetic.voices())[0], RATE)
    usual = unbabble.separate(table(2, 8, seed=1)[0].T, RATE)
    assert not any("probably-failed" in codes(result) for result in (headphones, monologue, mixed, usual))


@pytest.mark.parametrize(
    ("talkers", "layout", "method", "cause"),
    [(3, "array", "auto", "only 2 microphones"), (2, "array", "auxiva", "auxiva"), (2, "close", "auto", "nearer")],
)
def test_the_warning_names_a_cause(talkers, layout, method, cause):
    (notice,) = verdict(np.ones(talkers), layout, method, microphones=2)
    assert cause in notice.message
