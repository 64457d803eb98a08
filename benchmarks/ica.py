"""The estimators' speed beside scikit-learn's FastICA and Picard, on synthetic mixtures, with their Amari distances.

    python benchmarks/ica.py fastica [--channels 2 8] [--samples 1e4 1e5]
    python benchmarks/ica.py infomax [--channels ...] [--samples ...]
    python benchmarks/ica.py hard       Infomax on data that do not follow the model
    python benchmarks/ica.py all        every estimator, with its peak memory

Times are for `fit_transform`. A speed-up is the peer's time over ours; an Amari ratio under 1 is in our favour.
"""

import argparse
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
from picard import Picard
from sklearn import decomposition
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction.image import extract_patches_2d
from timing import best_of, geometric_mean

import unbabble
from unbabble.metrics import amari_distance

CHANNELS, SAMPLES, MOST_VALUES = (2, 8, 32, 64), (1e4, 1e5, 1e6, 1e7), 1e8
ESTIMATORS = ("FastICA", "GradientICA", "SwarmICA", "Infomax", "JADE", "SOBI", "NonstationaryICA")
ESTIMATORS += ("EASI", "NonlinearPCA", "RADICAL")


def mixture(channels: int, samples: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Laplacian sources through a Gaussian matrix, whose condition number is held to 30 so that float32 peers cope."""
    random = np.random.default_rng([seed, channels, samples])
    left, strengths, right = np.linalg.svd(random.standard_normal((channels, channels)))
    mixing = left * strengths.clip(strengths[0] / 30) @ right
    return random.laplace(size=(samples, channels)) @ mixing.T, mixing


def swelling(channels: int, samples: int, seed: int) -> np.ndarray:
    """A mixture that every method can separate: each source has a changing level and a colour of its own."""
    random = np.random.default_rng(seed)
    noise = random.standard_normal((samples + 1, channels))
    level = random.exponential(size=(samples // 2000 + 1, channels)).repeat(2000, axis=0)[:samples]
    return (noise[1:] + np.linspace(-1, 1, channels) * noise[:-1]) * level @ mixture(channels, 1, seed)[1].T


def timed(estimator, data: np.ndarray) -> float:
    """The best of up to five runs, as many as fit in half a second."""
    time.sleep(0.15)  # BLAS threads spin for a while after the last contestant's work.
    first = best_of(partial(estimator.fit_transform, data), 1)
    repeats = min(4, int(0.5 / first))
    return min(first, best_of(partial(estimator.fit_transform, data), repeats)) if repeats else first


def race(contests: dict[str, tuple[Callable, Callable, type]], cells: list[tuple[int, int]], seed: int) -> None:
    results: dict[str, list[tuple[float, float]]] = {name: [] for name in contests}
    for ours, _, dtype in contests.values():
        ours().fit_transform(mixture(2, 1000, seed)[0].astype(dtype))  # Compile.
    for channels, samples in cells:
        data, mixing = mixture(channels, samples, seed)
        for name, (ours, theirs, dtype) in contests.items():
            pair, typed = (ours(random_state=seed), theirs(random_state=seed)), data.astype(dtype, copy=False)
            seconds = [timed(estimator, typed) for estimator in pair]
            amari = [amari_distance(estimator.components_, mixing) for estimator in pair]
            results[name].append((seconds[1] / seconds[0], amari[0] / amari[1]))
            print(
                f"{channels:2} x {samples:<8} {name:8} ours {seconds[0] * 1e3:7.1f} ms  peer {seconds[1] * 1e3:8.1f} ms"
                f"  {seconds[1] / seconds[0]:5.1f}x  Amari {amari[0]:.5f} / {amari[1]:.5f}",
                flush=True,
            )
    for name, rows in results.items():
        speed, amari = zip(*rows)
        print(f"{name}: {geometric_mean(speed):.1f}x, least {min(speed):.1f}x, Amari ratio {geometric_mean(amari):.3f}")


def hard_data(seed: int) -> Iterator[tuple[str, np.ndarray, bool]]:
    """A name, the data, and whether they hold sub-Gaussian sources."""
    random = np.random.default_rng(seed)
    photo = load_sample_image("china.jpg").mean(2)
    for side in (4, 6):
        patches = extract_patches_2d(photo, (side, side), max_patches=20_000, random_state=seed)
        yield f"{side} x {side} patches of a photograph", patches.reshape(len(patches), -1), False
    yield "24 sources on 16 channels", random.laplace(size=(30_000, 24)) @ random.standard_normal((24, 16)), False
    shared = random.laplace(size=(30_000, 16)) * np.exp(0.5 * random.standard_normal((30_000, 4))).repeat(4, 1)
    noisy = shared @ random.standard_normal((16, 16)) + random.standard_normal(shared.shape)
    yield "16 dependent sources in noise", noisy, False
    kinds = random.laplace(size=(30_000, 5)), random.uniform(-2, 2, (30_000, 5)), random.standard_normal((30_000, 5))
    yield "Laplacian, uniform and Gaussian", np.hstack(kinds) @ random.standard_normal((15, 15)), True


def hard(seed: int) -> None:
    """With no true matrix to compare with, equal work means the same likelihood, solved to the same tolerance."""
    speeds = []
    unbabble.Infomax().fit_transform(mixture(2, 1000, seed)[0])
    for name, data, extended in hard_data(seed):
        ours = unbabble.Infomax(extended=extended, random_state=seed)
        theirs = Picard(ortho=False, extended=extended, tol=ours.tol, random_state=seed)
        seconds = [timed(estimator, data) for estimator in (ours, theirs)]
        speeds.append(seconds[1] / seconds[0])
        print(
            f"{name:32} ours {seconds[0] * 1e3:6.1f} ms  peer {seconds[1] * 1e3:7.1f} ms  {speeds[-1]:5.1f}x  "
            f"mutual information, ours less peer's {dependence(ours, data) - dependence(theirs, data):+.4f} nats",
            flush=True,
        )
    print(f"hard: {geometric_mean(speeds):.1f}x, least {min(speeds):.1f}x")


def dependence(estimator, data: np.ndarray) -> float:
    """The outputs' mutual information, up to a constant of the data."""
    outputs = data @ estimator.components_.T
    entropies = np.log(outputs.std(0)) - unbabble.metrics.negentropy(outputs)
    return entropies.sum() - np.linalg.slogdet(estimator.components_)[1]


def every_estimator(seed: int) -> None:
    for channels, samples in ((3, 61_038), (16, 100_003), (4, 1_000_003), (4, 10_000_019)):
        data = swelling(channels, samples, seed)
        line = f"{channels:2} x {samples:<8} ({data.nbytes / 1e6:.0f} MB)"
        for name in ESTIMATORS:
            estimator = getattr(unbabble, name)()
            estimator.fit_transform(data[:9999])  # Compile.
            tracemalloc.start()
            estimator.fit_transform(data)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            line += f"\n  {name:17} {timed(estimator, data) * 1e3:7.1f} ms  {peak / 1e6:5.0f} MB"
        print(f"{line}\n  scikit-learn      {timed(decomposition.FastICA(random_state=seed), data) * 1e3:7.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=("fastica", "infomax", "hard", "all"))
    parser.add_argument("--channels", type=int, nargs="+", default=CHANNELS)
    parser.add_argument("--samples", type=float, nargs="+", default=SAMPLES)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    cells = [(c, int(n)) for c, n in product(args.channels, args.samples) if c * n <= MOST_VALUES]
    if args.part == "fastica":
        fastest = partial(decomposition.FastICA, whiten_solver="eigh")
        defaults = (unbabble.FastICA, decomposition.FastICA, np.float64)
        race({"defaults": defaults, "fastest": (unbabble.FastICA, fastest, np.float32)}, cells, args.seed)
    elif args.part == "infomax":
        peer = partial(Picard, ortho=False, tol=unbabble.Infomax().tol)
        race({"Picard": (unbabble.Infomax, peer, np.float64)}, cells, args.seed)
    else:
        (hard if args.part == "hard" else every_estimator)(args.seed)


if __name__ == "__main__":
    main()
