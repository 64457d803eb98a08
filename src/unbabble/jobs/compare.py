"""The papers' experiment: mix known voices, separate them by each method over several seeds, tabulate and draw."""

import csv
import json
import os
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from unbabble import metrics
from unbabble.errors import InputError
from unbabble.export.drafts import Drafts, Guard
from unbabble.ica.methods import Unmixing
from unbabble.ica.variants import Settings, Variant, variants
from unbabble.ica.whitening import whitening_of
from unbabble.jobs.mix import Mixture, Paths, mix, read_voices
from unbabble.jobs.score import for_json, score
from unbabble.options import InstantMethod

METHODS: tuple[str, ...] = get_args(InstantMethod)
FILES = ("table.csv", "results.json", "waveforms.png", "scatter.png", "convergence.png")
LEAST_SAMPLES = 4096  # On fewer, BSS Eval's filters could explain almost anything.
_AVERAGED = ("si_sdr", "sdr", "sir", "snr", "mse", "correlation")


@dataclass(frozen=True)
class Row:
    """One method's scores in one run, or their means over the runs. Ratios are in dB, and means over the voices."""

    method: str
    si_sdr: float
    worst_si_sdr: float  # Of the runs.
    sdr: float
    sir: float
    snr: float
    mse: float
    correlation: float  # Of a separated voice with another source.
    amari: float
    iterations: float
    milliseconds: float
    converged: float  # The share of runs.


@dataclass(frozen=True)
class Comparison:
    runs: list[list[Row]]  # By seed, then by method.
    own_correlation: float  # Of the sources with each other: what a perfect separation scores.
    first: Mixture  # The first seed's mixture, and what each method found in it.
    found: dict[str, Unmixing]
    unit_iterations: dict[str, list[float]]  # The mean for each unit, of the methods that find one at a time.

    @property
    def kurtosis(self) -> dict[str, list[float]]:
        """Of the sources, and of what each method recovered in the first run. A Gaussian has 3."""
        signals = {"sources": self.first.references, **self.recovered}
        return {name: metrics.kurtosis(each, excess=False).tolist() for name, each in signals.items()}

    @cached_property
    def recovered(self) -> dict[str, np.ndarray]:
        """The first run's outputs, in the sources' order, sign and scale."""
        audio, references = self.first.audio, self.first.references
        return {name: metrics.match(references, audio @ each.unmixing.T) for name, each in self.found.items()}

    @property
    def table(self) -> list[Row]:
        """A row of means for each method."""
        table = []
        for runs in zip(*self.runs):
            means = {f.name: float(np.mean([getattr(run, f.name) for run in runs])) for f in fields(Row)[1:]}
            table.append(Row(runs[0].method, **means | {"worst_si_sdr": min(run.si_sdr for run in runs)}))
        return table

    def to_json(self) -> dict[str, Any]:
        return {
            "own_correlation": self.own_correlation,
            "table": [for_json(asdict(row)) for row in self.table],
            "runs": [{"seed": seed, **for_json(asdict(row))} for seed, rows in enumerate(self.runs) for row in rows],
            "unit_iterations": self.unit_iterations,
            "kurtosis": self.kurtosis,
        }


def compare(
    voices: np.ndarray,
    rate: int,
    *,
    methods: Sequence[str] = METHODS,
    seeds: int = 5,
    matrix: ArrayLike | None = None,
    set: Settings = (),
) -> Comparison:
    """Compare `methods` on `voices` `(samples, talkers)`. A seed sets their start and, if none is given, the matrix.

    `set` gives parameters to their estimators: see `variants`.
    """
    entrants = variants(methods, set)
    if seeds < 1:
        raise InputError(f"seeds is {seeds}. Give a whole number, 1 or more.")
    if len(voices) < LEAST_SAMPLES:
        raise InputError(f"The voices have {len(voices)} samples. Give at least {LEAST_SAMPLES}.")
    voices = voices - voices.mean(0)  # No method can tell whose DC offset is whose.
    first = mix(voices, rate, matrix=matrix)
    talkers = voices.shape[1]
    if len(whitening_of(first.audio).matrix) < talkers:
        raise InputError(
            f"The mixture holds fewer than {talkers} different signals, so no method can separate it. "
            "Give each voice once, and a matrix of full rank with a row for every voice."
        )
    found = {each.name: each.unmix(first.audio, talkers, 0) for each in entrants}  # Compiles, untimed.
    mixtures = (mix(voices, rate, matrix=matrix, random_state=seed) for seed in range(seeds))
    runs = [[_run(mixture, each, seed) for each in entrants] for seed, mixture in enumerate(mixtures)]
    units = {name: np.mean([run[k][1] for run in runs], axis=0).tolist() for k, name in enumerate(found)}
    return Comparison(
        [[row for row, _ in run] for run in runs],
        float(np.mean([each.own_correlation for each in score(voices, voices)])),
        first,
        found,
        {name: counts for name, counts in units.items() if counts},
    )


def compare_files(
    paths: Paths,
    out_dir: str | os.PathLike[str],
    *,
    methods: Sequence[str] = METHODS,
    seeds: int = 5,
    matrix: ArrayLike | None = None,
    set: Settings = (),
    rate: int | None = None,
    samples: int | None = None,
    overwrite: bool = False,
) -> Comparison:
    """`compare` the first `samples` of a file per voice, and write `FILES` into `out_dir`."""
    from unbabble.export import figures

    if samples is not None and samples < LEAST_SAMPLES:
        raise InputError(f"samples is {samples}. Give at least {LEAST_SAMPLES}.")
    variants(methods, set)  # A slip of the keys should not wait for the files to be read.
    targets = [Path(out_dir, name) for name in FILES]
    guard = Guard(paths, overwrite=overwrite)
    guard.check(targets)
    voices, rate = read_voices(paths, rate)
    comparison = compare(voices[:samples], rate, methods=methods, seeds=seeds, matrix=matrix, set=set)
    stages = _stages(comparison)
    with Drafts(guard) as drafts:
        table, results, waveforms, scatter, convergence = map(drafts.new, targets)
        with table.open("w", newline="") as file:
            writer = csv.DictWriter(file, [field.name for field in fields(Row)])
            writer.writeheader()
            writer.writerows(map(asdict, comparison.table))
        results.write_text(json.dumps(comparison.to_json(), indent=2) + "\n")
        figures.waveforms(stages, rate, [Path(path).stem for path in paths]).savefig(waveforms, format="png")
        figures.scatter(stages).savefig(scatter, format="png")
        histories = {method: found.solution.unit_histories() for method, found in comparison.found.items()}
        figures.convergence(histories).savefig(convergence, format="png")
    return comparison


def _run(mixture: Mixture, variant: Variant, seed: int) -> tuple[Row, tuple[int, ...]]:
    """The scores, and under deflation each unit's iterations."""
    assert mixture.matrix is not None
    began = time.perf_counter()
    found = variant.unmix(mixture.audio, mixture.references.shape[1], seed)
    milliseconds = 1e3 * (time.perf_counter() - began)
    scores = score(mixture.references, mixture.audio @ found.unmixing.T)
    means = {name: float(np.mean([getattr(each, name) for each in scores])) for name in _AVERAGED}
    row = Row(
        variant.name,
        **means,
        worst_si_sdr=means["si_sdr"],
        amari=metrics.amari_distance(found.unmixing, mixture.matrix * mixture.references.std(0)),
        iterations=found.solution.n_iter,
        milliseconds=milliseconds,
        converged=float(found.converged),
    )
    return row, found.solution.unit_iterations


def _stages(comparison: Comparison) -> dict[str, np.ndarray]:
    """The signals `(samples, channels)` at each step of the first run."""
    audio, references = comparison.first.audio, comparison.first.references
    whitening = whitening_of(audio, references.shape[1])
    return {"sources": references, "mixed": audio, "whitened": audio @ whitening.symmetric.T, **comparison.recovered}
