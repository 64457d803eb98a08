"""Output stages: from outputs of any scale and colour to the talkers as a microphone hears them (their images)."""

import numpy as np

from unbabble.dsp.kernel import kernel
from unbabble.dsp.lanes import lanes
from unbabble.dsp.linalg import SILENT
from unbabble.dsp.packing import by_groups
from unbabble.dsp.vectors import abs2, conj, vector
from unbabble.spatial.filters import Filters, regress
from unbabble.spatial.lowrank import LowRank


def image_filters(
    outputs: np.ndarray, microphones: np.ndarray, references: tuple[int, ...], lags: tuple[int, ...]
) -> Filters:
    """Explain microphone `references[k]` by all outputs and their lags together, and keep output k's part of it."""
    needed, which = np.unique(references, return_inverse=True)
    joint = regress(microphones.take(needed, axis=1), outputs, lags, ridge=1e-4).taps
    own = np.tile(np.eye(outputs.shape[1], dtype=np.float32), len(lags))
    return Filters(joint.take(which, axis=1) * own[:, :, None], lags)


def projected(filters: Filters, spectra: np.ndarray, microphones: np.ndarray, references: tuple[int, ...]) -> Filters:
    """The first filters, scaled so that output k is its part of microphone `references[k]`."""
    scales = regress(microphones, filters(spectra)).taps[:, references, range(len(references))]
    return filters.only(slice(len(references))).scaled(scales)


def project_back(outputs: np.ndarray, microphones: np.ndarray) -> None:
    """Scale the `outputs` in place, so that each alone is as near to microphone 0 as it can be."""
    by_groups(_project_back, (outputs, microphones))


def wiener_images(spectra: np.ndarray, filters: Filters, model: LowRank, microphones: list[int]) -> list[np.ndarray]:
    """For each of the `microphones`, every source of a full-rank `model` by the multichannel Wiener filter."""
    outputs = filters(spectra)
    mixing = regress(spectra, outputs).taps
    outputs *= model(filters.power(spectra), rounds=0)
    spread, variances = model.spread.swapaxes(1, 2), model.variances()
    return [Filters(mixing[:, m, None] * spread)(outputs) * variances for m in microphones]


@kernel
def _project_back(outputs: np.ndarray, microphones: np.ndarray) -> None:
    groups, count, frames, _ = outputs.shape
    for g in range(groups):
        for k in range(count):
            output, shared, power = lanes(outputs)[g, k], vector(0j), vector(SILENT)
            for t in range(frames):
                shared += lanes(microphones)[g, 0, t] * conj(output[t])
                power += abs2(output[t])
            for t in range(frames):
                output[t] *= shared / power
