"""The learned last step: a small convolutional network weighs the candidates for a track, cell by cell.

`training/` makes its weights. It runs on one thread at a time, on pieces of a fixed size, so that its result does not
depend on the number of threads.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from unbabble.dsp.kernel import kernel
from unbabble.dsp.lanes import lanes
from unbabble.dsp.packing import LANES, aligned
from unbabble.dsp.pool import each, spans
from unbabble.dsp.vectors import vector
from unbabble.masks.features import CELL_OF_BIN, Candidates, features
from unbabble.masks.mixture import Masks

MODEL = Path(__file__).with_name("network.onnx")
PIECE = 224  # Frames at a time,
CONTEXT = 12  # and those that the network sees on either side of them.


def refine(candidates: Candidates, masks: Masks, model: Path = MODEL) -> np.ndarray:
    """The tracks' packed spectra, silent wherever their talkers are."""
    result, session = aligned(candidates.wiener.shape), _session(model)
    result[:] = 0
    tracks = [track for track, frames in enumerate(candidates.frames) if len(frames)]
    seen = dict(zip(tracks, each(lambda track: features(candidates, masks, track), tracks)))

    def work(job: tuple[int, slice]) -> None:
        track, span = job
        before, frames = min(span.start, CONTEXT), candidates.frames[track][span]
        (weights,) = session.run(None, {"features": seen[track][None, :, span.start - before : span.stop + CONTEXT]})
        weights = weights[0, :, before : before + len(frames)].take(CELL_OF_BIN, axis=2)
        _blend(*candidates.signals, weights.reshape(*weights.shape[:2], -1, LANES), track, frames, result)

    each(work, [(track, span) for track in tracks for span in spans(seen[track].shape[1], PIECE)])
    return result


@cache
def _session(model: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model.read_bytes(), options, providers=["CPUExecutionProvider"])


@kernel
def _blend(
    microphone: np.ndarray,
    earlier: np.ndarray,
    wiener: np.ndarray,
    demixed: np.ndarray,
    weights: np.ndarray,
    k: int,
    frames: np.ndarray,
    result: np.ndarray,
) -> None:
    last = weights.shape[2] - 1  # Its weights also serve the group that holds only the highest bin.
    for g in range(len(result)):
        for i, t in enumerate(frames):
            value = vector(0j)
            for n, candidate in enumerate((microphone, earlier, wiener, demixed)):
                value += lanes(weights)[n, i, min(g, last)] * lanes(candidate)[g, k, t]
            lanes(result)[g, k, t] = value
