"""Audio that a caller hands over in memory."""

import numpy as np
from numpy.typing import ArrayLike

from unbabble.errors import InputError


def real_array(values: ArrayLike, name: str, *, otherwise: str) -> np.ndarray:
    """`values` as an array of real numbers. `otherwise` is the likeliest cure if they are something else."""
    try:
        samples = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} has rows of different lengths. Give an array of (samples, channels).") from error
    if samples.dtype.kind not in "fiu":
        raise InputError(f"{name} holds {samples.dtype.name}. Give real numbers; {otherwise}.")
    return samples
