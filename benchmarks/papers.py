"""The two papers' experiments, repeated on public recordings that are mixed by matrices.

python benchmarks/papers.py [--corpus DIR] [--seed N]
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from timing import SHARED

from unbabble.jobs.compare import Comparison, Row, compare
from unbabble.jobs.mix import read_voices

RATE, RUNS = 8000, 20
TABLE_1 = (  # Each case's length and matrix.
    (61_038, [[-2.9349, 2.8909, -0.2048], [2.5983, -1.1030, -2.3122], [-2.6364, -1.7024, -2.3940]]),
    (50_000, [[2.5981, 1.6145, 1.7437], [-1.5430, 2.9281, 1.7149], [1.5557, 2.2052, -2.4348]]),
)
ONE_UNIT = (("algorithm", "deflation"), ("fastica.tol", 1e-4), ("fastica.tol", 1e-7))


def first_paper(title: str, comparisons: list[Comparison]) -> None:
    """Tables I and II: one unit at a time, and each separated signal's correlation with the other source."""
    print(f"\n{title}: the sources' own correlation is {np.mean([each.own_correlation for each in comparisons]):.4f}")
    for rows in zip(*(each.table for each in comparisons)):
        units = np.mean([each.unit_iterations[rows[0].method] for each in comparisons], axis=0)
        layout = "  {:18}  iterations {:.1f} / {:.1f}  correlation {:.4f}  {:.1f} ms  {:.1f} dB"
        print(layout.format(rows[0].method, *units, *means(rows, "correlation", "milliseconds", "si_sdr")))


def second_paper(title: str, triples: list[np.ndarray], matrix: list[list[float]]) -> None:
    """Tables 1 and 3, with the other methods beside the swarms."""
    print(f"\n{title}")
    comparisons = [compare(sources, RATE, seeds=2, matrix=matrix) for sources in triples]
    for rows in zip(*(each.table for each in comparisons)):
        layout = "  {:13}  worst {:4.1f}  SI-SDR {:.1f}  SDR {:.1f}  SNR {:.1f} dB  {:5.1f} ms"
        worst = min(row.worst_si_sdr for row in rows)
        print(layout.format(rows[0].method, worst, *means(rows, "si_sdr", "sdr", "snr", "milliseconds")))
    for name in ("sources", "qpso"):
        print(f"  kurtosis of the first triple, {name}: {np.round(comparisons[0].kurtosis[name], 4)}")


def means(rows: tuple[Row, ...], *names: str) -> list[float]:
    return [np.mean([getattr(row, name) for row in rows]) for name in names]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--corpus", type=Path, default=SHARED / "corpus")
    parser.add_argument("--seed", type=int, default=0, help="draws the voices")
    args = parser.parse_args()
    random = np.random.default_rng(args.seed)

    def load(pattern: str, rate: int | None = RATE) -> np.ndarray:
        return read_voices(sorted(args.corpus.glob(pattern)), rate)[0]

    def drawn(voices: np.ndarray, count: int, length: int) -> np.ndarray:
        return voices[:length, random.choice(voices.shape[1], count, replace=False)]

    men, women = load("clips/m_*.flac"), load("clips/f_*.flac")
    (length, matrix), (other_length, other_matrix) = TABLE_1
    one_unit = partial(compare, rate=RATE, methods=("fastica", "gradient"), set=ONE_UNIT)
    pairs = [np.c_[drawn(men, 1, length), drawn(women, 1, length)] for _ in range(RUNS)]
    first_paper("Table I", [one_unit(pair, seeds=2) for pair in pairs])
    chirp = load("papers/chirp.wav", None)
    first_paper("Table II", [one_unit(np.c_[chirp, load("papers/gong.wav", None)[: len(chirp)]], seeds=RUNS)])

    voices, originals = np.c_[men[:length], women[:length]], load("papers/source*.wav")[:other_length]
    second_paper("Case 1", [drawn(voices, 3, length) for _ in range(RUNS)], matrix)
    second_paper("Case 2", [np.c_[drawn(voices, 1, other_length), originals] for _ in range(RUNS)], other_matrix)
    second_paper("Case 2's matrix on other voices", [drawn(voices, 3, other_length) for _ in range(RUNS)], other_matrix)


if __name__ == "__main__":
    main()
