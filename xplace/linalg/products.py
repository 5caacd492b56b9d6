"""Products, powers and diagonals, which integers have too."""

from typing import Any

from xplace import dtypes as dt
from xplace.core.array import Array
from xplace.core.dispatch import binary, converted, in_place, run, unary
from xplace.core.gate import gated
from xplace.core.keys import as_promoted, promoted
from xplace.core.matmul import product
from xplace.dtypes import DTypeLike
from xplace.kernels.ops import linalg as ops
from xplace.kernels.ops.arithmetic import MULTIPLY
from xplace.kernels.ops.conversion import ASSIGN, CONVERT
from xplace.kernels.ops.creation import FILL
from xplace.kernels.ops.op import Op
from xplace.kernels.ops.statistics import SUM
from xplace.linalg.library import call, check_matrices, rounded, widened
from xplace.shapes import as_int


def cross(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The cross product of vectors of 3 elements, along an axis of the last ones that both arrays have."""
    if type(x1) is not type(x2):
        promoted(ops.CROSS, x1, x2)  # which refuses Python numbers
    return binary(ops.CROSS, x1, x2, (as_int(axis, "The axis"),))


@gated(ops.OUTER, as_promoted(ops.OUTER, 2))
def outer(x1: Array, x2: Array, /) -> Array:
    """The matrix of each element of one vector times each element of another."""
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(f"outer needs two vectors, not the shapes {x1.shape} and {x2.shape}.")
    return binary(MULTIPLY, x1.device.wrap(x1._data[:, None]), x2)


def _diagonal(op: Op, x: Array, offset: int) -> Array:
    check_matrices(op, x)
    offset = max(-x.shape[-2], min(as_int(offset, "The offset"), x.shape[-1]))
    view = x._data.diagonal(offset, -2, -1)
    if x.device.is_writeable(x._data) and not x.device.is_writeable(view):
        view.flags.writeable = True  # as CuPy's is
    return x.device.wrap(view)


@gated(ops.DIAGONAL)
def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    """A view of each matrix's diagonal. A positive `offset` chooses one above the main diagonal."""
    return _diagonal(ops.DIAGONAL, x, offset)


def _trace_key(x: Array, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> tuple[Any, ...]:
    return *promoted(ops.TRACE, x), *([] if dtype is None else [dt.as_dtype(dtype)])


@gated(ops.TRACE, _trace_key)
def trace(x: Array, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Array:
    """The `sum` of each matrix's `diagonal`."""
    return unary(
        SUM, _diagonal(ops.TRACE, x, offset), -1, False, None if dtype is None else dt.as_dtype(dtype)
    )


def _power_key(x: Array, n: int, /) -> tuple[Any, ...]:
    device, dtype = promoted(ops.MATRIX_POWER, x)
    return device, dt.inexact(dtype) if as_int(n, "The exponent") < 0 else dtype


@gated(ops.MATRIX_POWER, _power_key)
def matrix_power(x: Array, n: int, /) -> Array:
    """The product of `n` copies of `x`, or of `-n` copies of its inverse. Integers wrap."""
    check_matrices(ops.MATRIX_POWER, x, square=True)
    n = as_int(n, "The exponent")
    if n == 0:
        identity = run(FILL, (0,), x.shape, x.dtype, device=x.device)
        in_place(ASSIGN, _diagonal(ops.MATRIX_POWER, identity, 0), 1)
        return identity
    if n == 1:
        return unary(CONVERT, x, x.dtype)
    if n < 0:
        (base,) = call(ops.MATRIX_POWER, "inv", widened(x))
    else:
        base = converted(x, dt.compute_dtype(x.dtype), x.device)
    power = base
    for bit in f"{abs(n):b}"[1:]:
        power = product(power, power)
        if bit == "1":
            power = product(power, base)
    return rounded(power, x.dtype)
