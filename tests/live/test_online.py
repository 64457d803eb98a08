"""The parts of live separation, against plain NumPy."""

import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d

from unbabble.dsp.hops import Hops
from unbabble.live import power as model
from unbabble.live.filters import LOAD, TURN, Canceller, Demixer
from unbabble.live.power import Hush, Levels, RoomTone, spread

BINS, KEEP = 16, 0.99
FRAMES = 12 * TURN + 1  # So that the only group's last turn comes with the last frame.


def stream(rows, outputs):
    rng = np.random.default_rng(0)
    frames = rng.standard_normal((FRAMES, rows, BINS, 2), np.float32).view(np.complex64)[..., 0]
    return frames, rng.uniform(0.5, 2, (FRAMES, outputs, BINS)).astype(np.float32)


def stacked(frames, picks):
    """`(frames, bins, picks)`"""
    return np.stack([np.pad(frames[:, row], ((lag, 0), (0, 0)))[: len(frames)] for row, lag in picks], axis=2)


def faded_covariance(rows, weights):
    fading = KEEP ** (TURN * (np.arange(len(rows))[::-1] // TURN))
    return np.einsum("t,tf,tfi,tfj->fij", fading, weights, rows, rows.conj())


@pytest.mark.parametrize("most", [512, 1024, 2822])
def test_hops_return_the_stream_one_frame_late(most):
    waves = np.random.default_rng(0).standard_normal((2, 9000))
    hops = Hops(2, most)
    result = np.hstack([hops.run(piece, lambda spectrum: spectrum) for piece in np.split(waves, [1, 1, 700], axis=1)])
    assert 0.9 * most < hops.frame <= most
    np.testing.assert_allclose(result, np.pad(waves, ((0, 0), (hops.frame, 0)))[:, :9000], atol=1e-5)


@pytest.mark.parametrize("reach", [1, 12])
def test_spread_is_a_mean_across_bins(reach):
    power = np.random.default_rng(0).random((3, 48), np.float32)
    np.testing.assert_allclose(spread(power, reach), uniform_filter1d(power, 2 * reach + 1, mode="constant"), rtol=1e-5)


def test_room_tone_is_found_under_bursts():
    rng, tone = np.random.default_rng(0), RoomTone(1, 64)
    for hop in range(390):
        found = tone(rng.exponential(1000 if hop % 100 > 85 else 1, (1, 64)).astype(np.float32))
    assert 0.5 < found.mean() < 2


@pytest.mark.parametrize("own", [False, True])
def test_the_canceller_solves_faded_least_squares(own):
    (frames, weights), canceller = stream(6, 3), Canceller(3, BINS, lags=3)
    for frame, weight in zip(frames, weights):
        canceller(frame)
        canceller.learn(weight, KEEP, ridge=0.0, doubt=2.0, own=own)
    bleed = canceller(frames[0])
    for k in range(3):
        picks = [(j, lag) for j in range(3) if j != k for lag in range(3)]
        gram = faded_covariance(stacked(frames, [*picks, (3 + k * own, 0)]), weights[:, k])
        taps = np.linalg.solve(gram[:, :6, :6] + 2 * np.eye(6), gram[:, :6, 6:])[..., 0].conj()
        expected = (taps * stacked(np.concatenate([frames, frames[:1]]), picks)[-1]).sum(1)
        np.testing.assert_allclose(bleed[k], expected, atol=1e-4)


def test_the_demixer_is_iterative_projection_on_faded_covariances():
    (frames, weights), demixer = stream(2, 2), Demixer(2, BINS, lags=range(2, 4))
    for frame, weight in zip(frames, weights):
        demixer(frame)
        taps = np.moveaxis(demixer.taps[0], 2, 0).astype(complex)
        demixer.learn(weight, KEEP, ridges=(0.1, 0.1))
    rows, scales = stacked(frames, [(m, lag) for lag in (0, 2, 3) for m in range(2)]), []
    for k in range(2):
        gram = faded_covariance(rows, weights[:, k]) * (1 + 0.1 * np.eye(6)) + LOAD * np.eye(6)
        column = np.pad(np.linalg.inv(taps[:, :, :2])[:, :, k], ((0, 0), (0, 4)))
        row = np.linalg.solve(gram, column[..., None])[..., 0]
        row /= np.sqrt(np.einsum("fi,fij,fj->f", row.conj(), gram, row).real)[:, None]
        taps[:, k] = row.conj()
        scales.append((gram[:, k] * row).sum(1))
    np.testing.assert_allclose(np.moveaxis(demixer.taps[0], 2, 0), taps * np.transpose(scales)[..., None], atol=1e-4)


def test_the_gate_and_the_post_filter_follow_their_formulas():
    rng, levels, hush, tone = np.random.default_rng(0), Levels(3), Hush(3, BINS), RoomTone(3, BINS)
    leaks, echoes, level, sums = np.repeat(model.FIRST_LEAK * (1 - np.eye(3))[..., None], BINS, 2), 0, 0, 0
    for _ in range(150):
        heard, *causes = (rng.exponential(size=(3, 3, BINS)) * rng.exponential(size=(3, 3, 1)) ** 3).astype(np.float32)
        gate = levels.hear(heard.sum(1)).gate(0.3)
        level = model.SYLLABLE * level + heard.sum(1, keepdims=True)
        np.testing.assert_allclose(gate, (1 + 0.3**3) / (1 + (0.3 * level.max() / level) ** 3), atol=1e-5)

        echoes = model.RINGING * echoes + (1 - model.RINGING) * np.array(causes)
        (talkers, bleed), power = causes + echoes, spread(heard, 1)
        leak = (leaks * talkers).sum(1) + model.UNCANCELLED / 2 * bleed
        expected = leak + tone(power)
        step = model.STEP * (1 - gate) ** 4 * (np.minimum(power / expected, model.OUTLIER) - 1) / expected
        leaks = leaks * (1 + leaks * talkers * step[:, None])
        sums = model.SYLLABLE * sums + np.sum([power, expected], axis=2, keepdims=True)
        own = np.maximum(power - leak, power / 20) * np.maximum(
            gate, 1 / (1 + (model.SURPRISE * sums[1] / sums[0]) ** 3)
        )
        gain = np.maximum(own / (own + model.DISTRUST * leak), np.sqrt(1 - leak / expected))
        np.testing.assert_allclose(hush(heard, *causes, gate), gain, atol=1e-3)
