"""All the scores of a separation against its references, from arrays or from files."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from unbabble import metrics
from unbabble.errors import InputError, Notice
from unbabble.jobs.mix import Paths, side_by_side
from unbabble.recording.read import read


@dataclass(frozen=True)
class Score:
    """One reference's scores. Ratios are in dB."""

    estimate: int  # The one that matches it, counted from 0.
    si_sdr: float
    sdr: float
    sir: float
    sar: float
    snr: float
    mse: float
    correlation: float  # The estimate's largest with any other reference.
    own_correlation: float  # The reference's own, which is what a perfect estimate would get.


@dataclass(frozen=True)
class FileScores:
    references: list[str]  # A name for each channel of the files.
    estimates: list[str]
    scores: list[Score]
    warnings: list[Notice]

    def records(self) -> list[dict[str, Any]]:
        """The scores, with the names of each reference and its estimate."""
        return [
            {"reference": name, **asdict(score), "estimate": self.estimates[score.estimate]}
            for name, score in zip(self.references, self.scores)
        ]

    def to_json(self) -> dict[str, Any]:
        return {"scores": list(map(for_json, self.records())), "warnings": list(map(asdict, self.warnings))}


def score(references: np.ndarray, estimates: np.ndarray) -> list[Score]:
    """Score `estimates` `(samples, tracks)`. BSS Eval pairs them with the references, and every score keeps to that."""
    bss = metrics.bss_eval(references, estimates)
    scores = []
    for j, k in enumerate(bss.order):
        reference, estimate, others = references[:, j], estimates[:, k], np.delete(references, j, axis=1)
        scores.append(
            Score(
                estimate=int(k),
                si_sdr=metrics.si_sdr(reference, estimate).item(),
                sdr=bss.sdr.item(j),
                sir=bss.sir.item(j),
                sar=bss.sar.item(j),
                snr=metrics.snr(reference, estimate).item(),
                mse=metrics.mse(reference, estimate).item(),
                correlation=_largest_correlation(estimate, others),
                own_correlation=_largest_correlation(reference, others),
            )
        )
    return scores


def score_files(references: Paths, estimates: Paths) -> FileScores:
    """Score every channel of the `references` against the channels of the `estimates`."""
    files = [(path, *read(path)) for path in (*references, *estimates)]
    for path, _, rate in files:
        if rate != files[0][2]:
            raise InputError(f"{path}: its rate is {rate} Hz, but {files[0][0]} has {files[0][2]} Hz. Resample one.")
    names = [f"{path}:{k + 1}" if len(waves) > 1 else str(path) for path, waves, _ in files for k in range(len(waves))]
    signals = side_by_side([wave for _, waves, _ in files for wave in waves])
    known = sum(len(waves) for _, waves, _ in files[: len(references)])
    for name, reference in zip(names[:known], signals.T):
        if not reference.any():
            raise InputError(f"{name}: this reference is silent, so nothing can be scored against it. Leave it out.")
    warnings = [
        Notice("padded", f"{path} is {len(signals) - waves.shape[1]} samples short, and was padded with silence.")
        for path, waves, _ in files
        if waves.shape[1] < len(signals)
    ]
    return FileScores(names[:known], names[known:], score(signals[:, :known], signals[:, known:]), warnings)


def for_json(record: dict[str, Any]) -> dict[str, Any]:
    """JSON has no infinity, so an unbounded ratio becomes null."""
    return {
        key: None if isinstance(value, float) and not math.isfinite(value) else value for key, value in record.items()
    }


def _largest_correlation(signal: np.ndarray, others: np.ndarray) -> float:
    return max((abs(metrics.cross_correlation(other, signal).item()) for other in others.T), default=0.0)
