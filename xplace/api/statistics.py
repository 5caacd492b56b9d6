"""Reductions and scans. The order of summation follows from the shape alone, so all devices agree."""

from xplace import dtypes as dt
from xplace.core.array import Array
from xplace.core.dispatch import unary
from xplace.dtypes import DTypeLike
from xplace.kernels.ops import statistics as ops
from xplace.kernels.ops.op import PlannedOp
from xplace.shapes import Axes, as_int, as_ints

__all__ = [
    "all",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "cumulative_prod",
    "cumulative_sum",
    "max",
    "mean",
    "min",
    "prod",
    "std",
    "sum",
    "var",
]


def _along(
    op: PlannedOp, x: Array, axis: Axes, flag: bool, dtype: DTypeLike | None = None, *numbers: float
) -> Array:
    if axis is not None and type(axis) is not int:
        axis = as_ints(axis, "An axis")
    return unary(op, x, axis, bool(flag), None if dtype is None else dt.as_dtype(dtype), *numbers)


def _one(axis: int | None) -> int | None:
    return None if axis is None else as_int(axis, "The axis")


def sum(x: Array, /, *, axis: Axes = None, dtype: DTypeLike | None = None, keepdims: bool = False) -> Array:
    """The sum. Integers widen to 64 bits. Floats are added pairwise, in float32 or wider."""
    return _along(ops.SUM, x, axis, keepdims, dtype)


def prod(x: Array, /, *, axis: Axes = None, dtype: DTypeLike | None = None, keepdims: bool = False) -> Array:
    """The product. Integers widen to 64 bits. Floats are multiplied in float64."""
    return _along(ops.PROD, x, axis, keepdims, dtype)


def mean(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The arithmetic mean, NaN for no elements. That of integers is float32."""
    return _along(ops.MEAN, x, axis, keepdims)


def var(x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Array:
    """The sum of squared deviations from the mean, divided by the count less `correction`."""
    return _along(ops.VAR, x, axis, keepdims, None, float(correction))


def std(x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Array:
    """The square root of `var`."""
    return _along(ops.STD, x, axis, keepdims, None, float(correction))


def max(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The largest element, or NaN if there is one."""
    return _along(ops.MAX, x, axis, keepdims)


def min(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The smallest element, or NaN if there is one."""
    return _along(ops.MIN, x, axis, keepdims)


def argmax(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The index of the first largest element, or of the first NaN. With no axis it is a row-major index."""
    return _along(ops.ARGMAX, x, _one(axis), keepdims)


def argmin(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The index of the first smallest element, or of the first NaN. With no axis it is a row-major index."""
    return _along(ops.ARGMIN, x, _one(axis), keepdims)


def all(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Whether no element is zero."""
    return _along(ops.ALL, x, axis, keepdims)


def any(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Whether some element is not zero."""
    return _along(ops.ANY, x, axis, keepdims)


def count_nonzero(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """How many elements are not zero."""
    return _along(ops.COUNT_NONZERO, x, axis, keepdims)


def cumulative_sum(
    x: Array, /, *, axis: int | None = None, dtype: DTypeLike | None = None, include_initial: bool = False
) -> Array:
    """Running sums. Integers widen to 64 bits. Floats are added in float64."""
    return _along(ops.CUMULATIVE_SUM, x, _one(axis), include_initial, dtype)


def cumulative_prod(
    x: Array, /, *, axis: int | None = None, dtype: DTypeLike | None = None, include_initial: bool = False
) -> Array:
    """Running products. Integers widen to 64 bits. Floats are multiplied in float64."""
    return _along(ops.CUMULATIVE_PROD, x, _one(axis), include_initial, dtype)
