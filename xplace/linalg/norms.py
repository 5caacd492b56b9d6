"""Norms. None overflows or underflows unless its result does."""

import math
import numbers
from typing import Literal

from xplace import dtypes as dt
from xplace.api import elementwise, statistics
from xplace.api.searching import where
from xplace.core.array import Array
from xplace.core.dispatch import converted, run, unary
from xplace.core.gate import gated
from xplace.core.keys import as_inexact
from xplace.kernels.ops import linalg as ops
from xplace.kernels.ops.creation import FILL
from xplace.linalg.factoring import singular_values
from xplace.linalg.library import check_matrices
from xplace.shapes import Axes, Shape, normalize_axes


def _norm(x: Array, axes: Shape, order: float) -> Array:
    """The norm of an inexact array, with the axes kept, and perhaps in a wider dtype."""
    if order == 2:
        return unary(ops.LENGTH, x, axes, True, None)
    if order == 0:
        return statistics.count_nonzero(x, axis=axes, keepdims=True)
    if order > 0 and not x.size:
        shape = tuple([1 if axis in axes else size for axis, size in enumerate(x.shape)])
        return run(FILL, (0,), shape, dt.float32, device=x.device)
    magnitudes = elementwise.abs(x)
    if order == 1:
        return statistics.sum(magnitudes, axis=axes, keepdims=True)
    extreme = (statistics.max if order > 0 else statistics.min)(magnitudes, axis=axes, keepdims=True)
    if math.isinf(order):
        return extreme
    # Over the extreme, no power exceeds 1. Where that is 0 or infinite, it decides the norm anyway.
    scale = converted(where((extreme > 0) & (extreme < math.inf), extreme, 1), dt.float64, x.device)
    total = statistics.sum(elementwise.pow(magnitudes / scale, order), axis=axes, keepdims=True)
    return elementwise.pow(total, 1 / order) * scale


def _finished(norm: Array, x: Array, axes: Shape, keepdims: bool) -> Array:
    result = converted(norm, dt.real_of(dt.inexact(x.dtype)), x.device)
    return result if keepdims else x.device.wrap(result._data.squeeze(axes))


@gated(ops.VECTOR_NORM, as_inexact(ops.VECTOR_NORM))
def vector_norm(x: Array, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Array:
    """`sum(abs(x) ** ord) ** (1 / ord)`. inf and -inf give the extremes, and 0 counts what is not zero."""
    if not isinstance(ord, numbers.Real) or ord != ord:
        raise ValueError(f"vector_norm's ord is a number, inf or -inf, not {ord!r}.")
    axes = normalize_axes(axis, x.ndim)
    return _finished(_norm(converted(x, dt.inexact(x.dtype), x.device), axes, float(ord)), x, axes, keepdims)


@gated(ops.MATRIX_NORM, as_inexact(ops.MATRIX_NORM))
def matrix_norm(
    x: Array, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] | None = "fro"
) -> Array:
    """The Frobenius norm, or with "nuc" the sum of the singular values.

    2 gives the largest singular value, 1 the largest sum of magnitudes in a column, and inf that in a row.
    Their negatives give the smallest.
    """
    check_matrices(ops.MATRIX_NORM, x)
    axes = rows, columns = x.ndim - 2, x.ndim - 1
    if ord in ("fro", None):
        return _finished(_norm(converted(x, dt.inexact(x.dtype), x.device), axes, 2), x, axes, keepdims)
    if ord in ("nuc", 2, -2):
        terms = x.device.wrap(singular_values(ops.MATRIX_NORM, x)._data[..., None])
    elif ord in (1, -1, math.inf, -math.inf):
        terms = _norm(converted(x, dt.inexact(x.dtype), x.device), (rows if ord in (1, -1) else columns,), 1)
    else:
        raise ValueError(f'matrix_norm\'s ord is "fro", "nuc", 1, 2, inf or their negatives, not {ord!r}.')
    order = 1 if ord == "nuc" else math.inf if ord in (1, 2, math.inf) else -math.inf
    return _finished(_norm(terms, axes, order), x, axes, keepdims)
