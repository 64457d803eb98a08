"""The classical methods beside their peers: on voices, on EEG, on a mixing that turns, and on awkward densities.

    python benchmarks/classical.py [speed] [eeg] [tracking] [densities] [--seed N] [--picture docs/tracking.png]

Times are for `fit_transform`. A speed-up is the peer's time over ours.
"""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from densities import FAMILIES, draw
from ica import dependence, mixture, timed
from matplotlib.figure import Figure
from papers import RATE, TABLE_1
from picard import Picard
from sklearn import decomposition
from timing import SHARED, best_of

import unbabble
from unbabble.ica.contrasts import NAMES
from unbabble.jobs.mix import read_voices, well_conditioned
from unbabble.metrics import amari_distance, si_sdr

PARTS = ("speed", "eeg", "tracking", "densities")
EIGH = partial(decomposition.FastICA, whiten_solver="eigh")
TURN_SAMPLES, BLOCK, WINDOW = 200_000, 250, 4000


def speed(voices: np.ndarray, seed: int) -> None:
    random, (length, matrix) = np.random.default_rng(seed), TABLE_1[0]
    triples = [voices[:length, random.choice(voices.shape[1], 3, replace=False)] for _ in range(10)]
    mixtures = [(sources @ np.transpose(matrix)).astype(np.float32) for sources in triples]
    race("Three voices", ("EASI", "NonlinearPCA", "RADICAL", "NonstationaryICA", "SwarmICA"), mixtures)
    race("16 voices", ("NonstationaryICA",), [(voices[:, :16] @ mixture(16, 1, seed)[1].T).astype(np.float32)])
    for channels, samples in ((3, 20_011), (6, 1_000_003)):
        race("White noise", ("NonstationaryICA",), [mixture(channels, samples, seed)[0].astype(np.float32)])


def race(title: str, names: tuple[str, ...], mixtures: list[np.ndarray]) -> None:
    def milliseconds(estimators: list) -> float:
        estimators[0].fit_transform(mixtures[0])  # Compile, and outlast the last contestant's BLAS threads.
        return 1e3 * np.mean([best_of(partial(each.fit_transform, data)) for each, data in zip(estimators, mixtures)])

    ours = {name: milliseconds([getattr(unbabble, name)() for _ in mixtures]) for name in names}
    peer = milliseconds([EIGH(random_state=seed) for seed in range(len(mixtures))])
    print(f"\n{title}, {mixtures[0].shape}: scikit-learn's FastICA (eigh, float32) takes {peer:.1f} ms")
    for name, time in ours.items():
        print(f"  {name:17} {time:6.1f} ms  {peer / time:.2f}x")


def eeg(data: np.ndarray, seed: int) -> None:
    """Picard does best here without `extended` and on float32. The start picks one of several close optima."""
    unbabble.Infomax().fit_transform(data[:999])
    rows = []
    for start in range(seed, seed + 6):
        pair = unbabble.Infomax(random_state=start), Picard(ortho=False, tol=unbabble.Infomax().tol, random_state=start)
        rows.append([timed(each, data) for each in pair] + [dependence(each, data.astype(float)) for each in pair])
    ours, theirs, *information = np.transpose(rows)
    print(f"\nEEG: Infomax {ours.mean():.2f} s, Picard {theirs.mean():.2f} s, {theirs.mean() / ours.mean():.1f}x")
    for name, nats in zip(("Infomax", "Picard"), information - information[1].mean()):
        print(f"  {name:8} nats over Picard's mean: {nats.mean():+.3f}, from {nats.min():+.3f} to {nats.max():+.3f}")


def turning(sources: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Mix `sources` by a matrix that turns steadily, by 90 degrees in the plane of the first two channels."""
    mixed = sources @ well_conditioned(3, 3, random).T
    turned = (mixed[:, 0] + 1j * mixed[:, 1]) * np.exp(1j * np.linspace(0, np.pi / 2, len(mixed)))
    return np.c_[turned.real, turned.imag, mixed[:, 2]]


def courses(sources: np.ndarray, mixed: np.ndarray) -> Iterator[tuple[str, list[float]]]:
    """Each method's SI-SDR in every window. A block is separated before the method has learnt from it."""
    outputs = {"FastICA": EIGH(random_state=0).fit_transform(mixed)}
    for estimator in (unbabble.EASI(), unbabble.NonlinearPCA()):
        blocks = np.split(mixed, len(mixed) // BLOCK)
        found = [estimator.partial_fit(last).transform(block) for last, block in pairwise(blocks)]
        outputs[type(estimator).__name__] = np.vstack([blocks[0], *found])
    for name, found in outputs.items():
        windows = zip(*(np.split(signals, len(mixed) // WINDOW) for signals in (sources, found)))
        yield name, [si_sdr(*pair).mean() for pair in windows]


def tracking(seed: int, picture: Path | None) -> None:
    random, figure = np.random.default_rng(seed), Figure(figsize=(7, 3), layout="constrained")
    steady = [
        np.transpose([draw(name, TURN_SAMPLES, random) for name in ("Laplacian", "Uniform", "Exponential")])
        for _ in range(3)
    ]
    print(f"\nA mixing that turns by 90 degrees in {TURN_SAMPLES:,} samples: SI-SDR after the first fifth")
    runs = [dict(courses(sources, turning(sources, random))) for sources in steady]
    axes = figure.add_subplot(xlabel="degrees turned", ylabel="SI-SDR, dB", xlim=(0, 90))
    for name, course in runs[0].items():
        settled = np.array([run[name] for run in runs])[:, len(course) // 5 :]
        print(f"  {name:13} mean {settled.mean():.1f} dB, worst window {settled.min():.1f} dB")
        axes.plot((np.arange(len(course)) + 0.5) * 90 / len(course), course, label=name)
    if picture:
        figure.legend(loc="outside right")
        figure.savefig(picture, dpi=100)


def densities(seed: int) -> None:
    """Two sources of 1,000 samples. An outlier has 5 added to or taken from one channel, as in RADICAL's paper."""
    random, table = np.random.default_rng(seed), []
    print("\nAmari distance x 100: RADICAL, FastICA with its best contrast; then both with 25 outliers")
    for name in FAMILIES:
        table.append([score for outliers in (0, 25) for score in errors(name, outliers, random)])
        print(f"| {name} | {' | '.join(f'{score:.1f}' for score in table[-1])} |", flush=True)
    print(f"| Mean | {' | '.join(f'{score:.1f}' for score in np.mean(table, axis=0))} |")


def errors(name: str, outliers: int, random: np.random.Generator) -> tuple[float, float]:
    rows = []
    for start in range(20):
        mixing = np.linalg.qr(random.standard_normal((2, 2)))[0]
        mixed = np.transpose([draw(name, 1000, random) for _ in range(2)]) @ mixing.T
        mixed[np.arange(outliers), random.integers(2, size=outliers)] += random.choice([-5, 5], outliers)
        rivals = [unbabble.RADICAL(random_state=start)]
        rivals += [decomposition.FastICA(fun=fun, tol=1e-8, random_state=start) for fun in NAMES]
        rows.append([100 * amari_distance(each.fit(mixed).components_, mixing) for each in rivals])
    ours, *theirs = np.mean(rows, axis=0)
    return ours, min(theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--corpus", type=Path, default=SHARED / "corpus")
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--picture", type=Path, help="where to draw the tracking")
    args = parser.parse_args()
    if not set(args.parts) <= set(PARTS):
        parser.error(f"choose from {', '.join(PARTS)}")
    warnings.simplefilter("ignore")
    parts = {
        "speed": lambda: speed(read_voices(sorted(args.corpus.glob("clips/*.flac")), RATE)[0], args.seed),
        "eeg": lambda: eeg(np.load(args.corpus / "eeg.npy"), args.seed),
        "tracking": lambda: tracking(args.seed, args.picture),
        "densities": lambda: densities(args.seed),
    }
    for part in args.parts or PARTS:
        parts[part]()


if __name__ == "__main__":
    main()
