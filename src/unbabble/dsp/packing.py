"""The layout that kernels work on: `(..., bins)` packed as `(groups, ..., LANES)`.

A group is sixteen neighbouring bins with all their channels and frames: one piece of memory, and one unit of work.
Packed arrays are ordinary NumPy arrays. Lanes past the last bin hold zeros.
"""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from unbabble.dsp.pool import each, spans

LANES = 16
_JOB_BYTES = 1 << 20  # Less work than this is not worth handing to a thread.
_MOST_JOBS = 16


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.complex64) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    size = prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


def group_count(bins: int) -> int:
    return -(-bins // LANES)


def _pack_into(packed: np.ndarray, plain: np.ndarray) -> None:
    whole, left = divmod(plain.shape[-1], LANES)
    by_bin = np.moveaxis(packed, 0, -2)
    by_bin[..., :whole, :] = plain[..., : whole * LANES].reshape(*plain.shape[:-1], whole, LANES)
    if left:
        by_bin[..., whole, :left], by_bin[..., whole, left:] = plain[..., whole * LANES :], 0


def pack(plain: np.ndarray) -> np.ndarray:
    """`(..., bins)` to `(groups, ..., LANES)`, in single precision."""
    dtype = np.complex64 if np.iscomplexobj(plain) else np.float32
    packed = aligned((group_count(plain.shape[-1]), *plain.shape[:-1], LANES), dtype)
    each(lambda span: _pack_into(packed[span], plain[..., span.start * LANES : span.stop * LANES]), jobs(packed))
    return packed


def unpack(packed: np.ndarray, bins: int | None = None) -> np.ndarray:
    """`(groups, ..., LANES)` to `(..., bins)`; by default with the padding, so that `pack` undoes it."""
    return np.moveaxis(packed, 0, -2).reshape(*packed.shape[1:-1], -1)[..., :bins]


def jobs(packed: np.ndarray) -> list[slice]:
    """The groups of `packed`, cut into pieces for the pool."""
    count = min(_MOST_JOBS, 2 * -(-packed.nbytes // (2 * _JOB_BYTES))) or 1
    return spans(len(packed), -(-len(packed) // count))


def by_groups(work: Callable[..., Any], packed: tuple[np.ndarray, ...], *others: Any) -> list[Any]:
    """`work(*packed, *others)` on pieces of the groups, in parallel. An array with one group serves every piece."""
    return each(
        lambda span: work(*(part[span] if len(part) > 1 else part for part in packed), *others), jobs(packed[0])
    )
