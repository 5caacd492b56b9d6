"""Linear systems, inverses, determinants and ranks."""

from typing import Any, NamedTuple

import numpy as np

from xplace import dtypes as dt
from xplace.core.array import Array
from xplace.core.dispatch import common_device, converted
from xplace.core.gate import gated
from xplace.core.keys import as_inexact
from xplace.core.matmul import product
from xplace.kernels.ops import linalg as ops
from xplace.kernels.ops.op import Op
from xplace.linalg.factoring import singular_values
from xplace.linalg.library import call, check_matrices, finite, rounded, transposed, widened
from xplace.shapes import broadcast


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def _by_elimination(op: Op, x: Array) -> list[Array]:
    check_matrices(op, x, square=True)
    return [rounded(result, x.dtype) for result in call(op, op.name, widened(x))]


@gated(ops.DET, as_inexact(ops.DET))
def det(x: Array, /) -> Array:
    """The determinant. Where it could overflow or underflow, use `slogdet`."""
    return _by_elimination(ops.DET, x)[0]


@gated(ops.SLOGDET, as_inexact(ops.SLOGDET))
def slogdet(x: Array, /) -> SlogdetResult:
    """The determinant's sign and the logarithm of its magnitude: 0 and -inf for a singular matrix."""
    return SlogdetResult(*_by_elimination(ops.SLOGDET, x))


@gated(ops.INV, as_inexact(ops.INV))
def inv(x: Array, /) -> Array:
    """The inverse. A singular matrix, one whose elimination meets a pivot of 0, raises `LinAlgError`."""
    return _by_elimination(ops.INV, x)[0]


@gated(ops.SOLVE, as_inexact(ops.SOLVE, 2))
def solve(x1: Array, x2: Array, /) -> Array:
    """The x for which `x1 @ x` is `x2`: one vector, or matrices. A singular `x1` raises `LinAlgError`."""
    check_matrices(ops.SOLVE, x1, square=True)
    device, dtype, vector = x1.device, dt.inexact(dt.promote(x1.dtype, x2.dtype)), x2.ndim == 1
    if x2.shape[-2:][:1] != x1.shape[-1:]:
        raise ValueError(
            f"solve needs a right side of shape (M,) or (..., M, K) for matrices of shape (..., M, M), "
            f"not {x2.shape} for {x1.shape}."
        )
    batch = broadcast(x1.shape[:-2], x2.shape[:-2])
    a, b = widened(x1, dtype)._data, widened(x2, dtype)._data
    sides = a, b[:, None] if vector else b
    # CuPy does not broadcast.
    stacks = [device.wrap(device.module.broadcast_to(side, (*batch, *side.shape[-2:]))) for side in sides]
    (solution,) = call(ops.SOLVE, "solve", *stacks)
    return rounded(device.wrap(solution._data[..., 0]) if vector else solution, dtype)


def _significant(op: Op, x: Array, values: Array, rtol: float | Array | None) -> Any:
    """Which of the singular values of `x` count, as a library array."""
    tolerance: Any
    if isinstance(rtol, Array):
        common_device(op, x, rtol)
        broadcast(x.shape[:-2], rtol.shape)
        tolerance = converted(rtol, values.dtype, x.device)._data[..., None]
    else:
        tolerance = max(x.shape[-2:]) * float(np.finfo(values.dtype).eps) if rtol is None else float(rtol)
    with x.device.library():
        return values._data > values._data[..., :1] * tolerance


@gated(ops.MATRIX_RANK, as_inexact(ops.MATRIX_RANK))
def matrix_rank(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    """How many singular values exceed `rtol` times the largest.

    By default `rtol` is `max(M, N)` times the epsilon of float32, or of float64 for double precision.
    """
    significant = _significant(ops.MATRIX_RANK, x, singular_values(ops.MATRIX_RANK, x), rtol)
    with x.device.library():
        return x.device.wrap(significant.sum(axis=-1, dtype=dt.int64))


@gated(ops.PINV, as_inexact(ops.PINV))
def pinv(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    """The Moore-Penrose inverse, from the singular values that `matrix_rank` counts."""
    check_matrices(ops.PINV, x)
    device = x.device
    u, values, vh = call(ops.PINV, "svd", finite(ops.PINV, x), full_matrices=False)
    significant = _significant(ops.PINV, x, values, rtol)
    with device.library():
        inverses = device.module.where(significant, 1 / values._data, 0)
        left, right = vh._data.conj() * inverses[..., None], u._data.conj()
    return rounded(product(transposed(device.wrap(left)), transposed(device.wrap(right))), x.dtype)
