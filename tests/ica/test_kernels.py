"""Every fast routine against its definition."""

import numpy as np
import pytest
from scipy import linalg, stats
from scipy.special import digamma

from unbabble.dsp.packing import pack, unpack
from unbabble.ica import nonstationary, serial
from unbabble.ica.contrasts import Contrast
from unbabble.ica.cumulants import Cumulants
from unbabble.ica.entropy import entropy
from unbabble.ica.jacobi import diagonalise
from unbabble.ica.samples import moments, project, project_packed
from unbabble.ica.search import settle
from unbabble.ica.solution import nearest_rotation, normalised
from unbabble.ica.spectrogram import tile_covariances
from unbabble.ica.swarm import fold
from unbabble.ica.whitening import White, whitening_of
from unbabble.metrics import amari_distance

SHAPES = [(5, 1), (257, 2), (1001, 3), (70_001, 4), (4099, 7), (9000, 33)]
EXACT = {
    Contrast("logcosh"): (lambda y: np.log(np.cosh(y)), np.tanh, lambda y: np.cosh(y) ** -2),
    Contrast("logcosh", 2): (
        lambda y: np.log(np.cosh(2 * y)) / 2,
        lambda y: np.tanh(2 * y),
        lambda y: 2 / np.cosh(2 * y) ** 2,
    ),
    Contrast("exp"): (
        lambda y: -np.exp(-y * y / 2),
        lambda y: y * np.exp(-y * y / 2),
        lambda y: (1 - y * y) * np.exp(-y * y / 2),
    ),
    Contrast("cube"): (lambda y: y**4 / 4, lambda y: y**3, lambda y: 3 * y * y),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", SHAPES)
def test_moments_and_projections_equal_numpy(random, shape, dtype):
    samples = (random.standard_normal(shape) + 1e4).astype(dtype)
    exact, matrix = samples.astype(float), random.standard_normal((shape[1] // 2 + 1, shape[1]))
    mean, covariance = moments(samples)
    np.testing.assert_allclose(mean, exact.mean(0), rtol=1e-13)
    np.testing.assert_allclose(covariance, np.cov(exact.T, bias=True), atol=1e-11)
    wanted = (exact - mean) @ matrix.T
    np.testing.assert_allclose(project(samples, mean, matrix), wanted, rtol=np.finfo(dtype).eps, atol=1e-12)
    padded = unpack(project_packed(samples, mean, matrix))
    np.testing.assert_allclose(padded[:, : len(samples)], wanted.T, rtol=1e-6, atol=1e-12)
    assert not padded[:, len(samples) :].any()


@pytest.mark.parametrize("contrast", EXACT)
@pytest.mark.parametrize("shape", SHAPES)
def test_averages_equal_their_definitions(random, contrast, shape):
    z, rows = random.laplace(size=shape).T, normalised(random.standard_normal((5, shape[1])))
    value, g, slope = (function(rows @ z) for function in EXACT[contrast])
    found = contrast(White(pack(z), shape[0]), rows, curvature=True)
    gaussian = stats.norm.expect(EXACT[contrast][0], lb=-12, ub=12)
    wanted = value.mean(1) - gaussian, slope.mean(1), g @ z.T / shape[0], slope @ (rows @ z).T ** 2 / shape[0]
    for ours, exact in zip(found, wanted):
        np.testing.assert_allclose(ours, exact, rtol=2e-5, atol=2e-5)


def test_tanh_and_log_cosh_hold_to_single_precision_everywhere():
    y = np.r_[np.linspace(-12, 12, 997), -500, 500].astype(np.float32)
    found = Contrast()(White(pack(np.ones((1, 16))), 16), y[:, None])
    np.testing.assert_allclose(found.pull[:, 0], np.tanh(y.astype(float)), atol=5e-7)
    exact = np.logaddexp(y, -y, dtype=float)
    np.testing.assert_allclose(found.value - found.value[498], exact - exact[498], atol=1e-6, rtol=3e-7)


def test_cumulants_give_the_skewness_and_kurtosis_of_any_output(random, mixed):
    samples = mixed(random.exponential(size=(5001, 4)))
    white, rows = whitening_of(samples).apply(samples), normalised(random.standard_normal((6, 4)))
    outputs = rows @ white.rows()
    wanted = stats.skew(outputs, axis=1), stats.kurtosis(outputs, axis=1)
    np.testing.assert_allclose(Cumulants.of(white).along(rows), wanted, atol=1e-4)


def test_jacobi_finds_a_common_eigenbasis(random):
    basis = nearest_rotation(random.standard_normal((6, 6)))
    solution = settle(diagonalise(basis * random.standard_normal((9, 1, 6)) @ basis.T), 50, 1e-10)
    assert amari_distance(solution.rows, basis) < 1e-9
    assert (np.diff(solution.history) < 1e-12).all()


def test_folding_undoes_reordering_and_flips(random):
    target = nearest_rotation(random.standard_normal((4, 4)))
    near = nearest_rotation(target + 0.1 * random.standard_normal((10, 4, 4)))
    copies = np.array([random.permutation(each) * random.choice([-1, 1], (4, 1)) for each in near])
    np.testing.assert_array_equal(fold(copies, target), near)


def test_whitening_is_exact_for_channels_of_wildly_different_levels(random, mixed):
    samples = mixed(random.laplace(size=(3000, 4))) * [1e-9, 1, 1e6, 1e-3]
    whitening = whitening_of(samples)
    np.testing.assert_allclose(np.cov(whitening.matrix @ samples.T, bias=True), np.eye(4), atol=1e-9)


def test_the_symmetric_whitening_is_the_inverse_root_of_the_covariance(mixed, bursts):
    samples = mixed(bursts)
    root = whitening_of(samples).symmetric
    np.testing.assert_allclose(root, root.T, atol=1e-12)
    np.testing.assert_allclose(root @ root @ np.cov(samples.T, bias=True), np.eye(3), atol=1e-10)


@pytest.mark.parametrize(("count", "reach"), [(9, 4), (1000, 15), (5, 20)])
def test_entropy_is_the_mean_log_spacing(random, count, reach):
    ordered, places = np.sort(random.laplace(size=count)), np.arange(count)
    low, high = (places - reach).clip(0), (places + reach).clip(0, count - 1)
    wanted = np.mean(np.log(ordered[high] - ordered[low]) - digamma(high - low) + np.log(count))
    assert entropy(random.permutation(ordered), reach) == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize(("count", "size", "frame"), [(40, 2, 32), (1031, 1, 64), (70_001, 3, 1024)])
def test_tile_covariances_are_those_of_a_plain_spectrogram(random, count, size, frame):
    z = random.laplace(size=(size, count))
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(z, ((0, 0), (frame // 2, frame // 2))), frame, axis=1)
    spectra = np.fft.rfft(frames[:, :: frame // 2] * np.hanning(frame + 1)[:-1])[..., 2 : frame // 2 - 6]
    tiles = spectra.reshape(*spectra.shape[:2], -1, 8)
    wanted = np.einsum("ifbk,jfbk->fbij", tiles, tiles.conj()).real[..., *np.triu_indices(size)]
    np.testing.assert_allclose(tile_covariances(White(pack(z), count)), wanted, atol=1e-5 * wanted.max())


def test_tiles_are_weighed_by_their_votes_over_the_outputs_variances(random):
    tiles, squares, floor = random.exponential(size=(101, 6)), random.random((3, 6)), np.array([1.0, 5, 9])
    variances = squares @ tiles.T
    loudest = (variances / floor[:, None]).max(0) ** 2
    votes, floored = loudest / (loudest + 1), variances + floor[:, None]
    wanted = votes / floored @ tiles, votes.sum(), np.log(floored).sum()
    for ours, exact in zip(nonstationary._weigh(tiles, squares, floor, slice(None)), wanted):
        np.testing.assert_allclose(ours, exact, rtol=1e-5)


def test_a_pair_is_swept_onto_its_generalised_eigenvectors(random):
    roots, rows = random.standard_normal((2, 2, 5)), normalised(random.standard_normal((2, 2)))
    nonstationary._sweep(roots @ roots.mT, rows)
    assert amari_distance(rows, np.linalg.inv(linalg.eigh(*(roots @ roots.mT))[1].T)) < 1e-7


def judged(y, rate, sums):
    """Which outputs are flat, and tanh's linear part, from running `sums` that this updates."""
    g = np.tanh(y)
    sums /= 1 + rate * y.shape[1] / 4
    sums += np.sum([np.ones_like(y), 1 - g * g, y * y, y * g], axis=2)
    return (sums[3] / sums[2] > sums[1] / sums[0])[:, None], (sums[3] / sums[2])[:, None]


def serially(rows, y, g, rate):
    whitening = (y @ y.T - y.shape[1] * np.eye(len(y))) * (1 - 0.75 * np.eye(len(y))) / (1 + rate * np.vdot(y, y))
    return rows - rate * (whitening + (g @ y.T - y @ g.T) / (1 + rate * np.abs(y * g).sum())) @ rows


@pytest.mark.parametrize("size", [1, 3, 9])
def test_easi_equals_its_equation(random, size):
    z, rate, order = random.laplace(size=(size, 16 * 20 + 5)), 0.004, random.permutation(21)
    rows, sums, course = nearest_rotation(random.standard_normal((size, size))), np.zeros((4, size)), []
    found, total = rows.astype(np.float32), np.zeros((size, size))
    serial.easi(pack(z), z.shape[1], order, rate, found, np.zeros((size, 4)), total)
    for group in order:
        y = rows @ z[:, 16 * group : 16 * group + 16]
        flat, slope = judged(y, rate, sums)
        course.append(rows := serially(rows, y, np.where(flat, -4, 4) * (np.tanh(y) - slope * y), rate))
    np.testing.assert_allclose([found, total], [rows, sum(course)], atol=1e-4)


@pytest.mark.parametrize("size", [1, 3, 9])
def test_nonlinear_pca_equals_its_equations(random, size):
    z, rate, order = random.laplace(size=(size, 16 * 20 + 5)), 0.01, random.permutation(21)
    whitening, turn, correlation = np.eye(size), nearest_rotation(random.standard_normal((size, size))), np.eye(size)
    found, sums = np.array([whitening, turn, correlation], np.float32), np.zeros((4, size))
    serial.nonlinear_pca(pack(z), z.shape[1], order, rate, found, np.zeros((size, 4)), np.zeros((2, size, size)))
    for group in order:
        v = whitening @ z[:, 16 * group : 16 * group + 16]
        whitening, y, kept = serially(whitening, v, 0 * v, rate / 4), turn @ v, (1 - rate) ** v.shape[1]
        g, weight = np.where(judged(y, rate / 4, sums)[0], np.tanh(y), y - np.tanh(y)), (1 - kept) / v.shape[1]
        correlation = kept * correlation + weight * g @ g.T
        turn = turn + np.linalg.solve(correlation + 0.01 * np.eye(size), weight * g @ (v - turn.T @ g).T)
    np.testing.assert_allclose(found[:2], [whitening, turn], atol=1e-4)
