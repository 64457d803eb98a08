"""Matrix arithmetic for kernels. Products go in tiles, each as large as keeps its running sums in registers."""

from typing import Any

import numpy as np
from numba.core import codegen, config
from numba.extending import register_jitable

from unbabble.dsp.kernel import kernel
from unbabble.dsp.vectors import vector

View = Any  # Of `dsp.lanes`, which exists only inside kernels.
Four = tuple[Any, Any, Any, Any]

# Strips of four sums in a tile. AVX-512's registers hold 32 vectors, but those of AVX2 and NEON only 8.
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
_STRIPS = 4 if "+avx512f" in _FEATURES else 1


@register_jitable
def padded(count: int) -> int:
    """`count`, rounded up to whole tiles."""
    return (count + 3) // 4 * 4


@kernel
def plus(sums: Four, factor: Any, terms: Four) -> Four:
    """`sums + factor * terms`, for numbers or vectors."""
    return (
        sums[0] + factor * terms[0],
        sums[1] + factor * terms[1],
        sums[2] + factor * terms[2],
        sums[3] + factor * terms[3],
    )


@kernel
def multiply(matrix: View, rows: View, length: int, product: View) -> None:
    """`product = matrix @ rows`, on the first `length` vectors. The matrix has whole tiles of rows."""
    zero = vector(0.0)
    for t in range(0, length, _STRIPS):
        for i in range(0, matrix.shape[0], 4):
            a = b = c = d = (zero, zero, zero, zero)
            for j in range(matrix.shape[1]):
                x = matrix[i, j], matrix[i + 1, j], matrix[i + 2, j], matrix[i + 3, j]
                a = plus(a, rows[j, t], x)
                if _STRIPS > 1:
                    b, c, d = plus(b, rows[j, t + 1], x), plus(c, rows[j, t + 2], x), plus(d, rows[j, t + 3], x)
            for k in range(_STRIPS):
                at, sums = t + k, (a, b, c, d)[k]
                product[i, at], product[i + 1, at], product[i + 2, at], product[i + 3, at] = sums


@kernel
def add_products(left: View, right: View, length: int, total: View) -> None:
    """`total += left @ right.T`, on the first `length` vectors. Both sides have whole tiles of rows."""
    zero = vector(0.0)
    for j in range(0, total.shape[1], 4):
        for i in range(0, total.shape[0], _STRIPS):
            a = b = c = d = (zero, zero, zero, zero)
            for t in range(length):
                x = right[j, t], right[j + 1, t], right[j + 2, t], right[j + 3, t]
                a = plus(a, left[i, t], x)
                if _STRIPS > 1:
                    b, c, d = plus(b, left[i + 1, t], x), plus(c, left[i + 2, t], x), plus(d, left[i + 3, t], x)
            for k in range(_STRIPS):
                row, sums = total[i + k], (a, b, c, d)[k]
                row[j], row[j + 1], row[j + 2], row[j + 3] = plus((row[j], row[j + 1], row[j + 2], row[j + 3]), 1, sums)


@kernel
def rotate(a: np.ndarray, b: np.ndarray, cos: float, sin: float) -> None:
    """Turn two rows in their plane."""
    for t in range(len(a)):
        a[t], b[t] = cos * a[t] + sin * b[t], cos * b[t] - sin * a[t]
