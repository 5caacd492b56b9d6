"""Creation functions. The result goes to `device`, else to that of the array given, else to the default."""

import math
from typing import Any

import numpy as np

from xplace import dtypes as dt
from xplace.api.conversion import asarray
from xplace.core.array import Array
from xplace.core.dispatch import as_operand, run
from xplace.core.gate import not_an_array
from xplace.devices import naming
from xplace.devices.naming import DeviceLike
from xplace.dtypes import DType, DTypeLike, Scalar
from xplace.kernels.ops import creation as ops
from xplace.shapes import ShapeLike, as_int, as_shape

__all__ = ["empty", "empty_like", "full", "full_like", "linspace", "ones", "ones_like", "zeros", "zeros_like"]


def _create(
    op: ops.Creation, shape: ShapeLike, dtype: DTypeLike | None, device: DeviceLike | None, *values: Scalar
) -> Array:
    dtype = dt.float32 if dtype is None else dt.as_dtype(dtype)
    return run(op, values, as_shape(shape), dtype, device=naming.device(device))


def _create_like(
    op: ops.Creation, x: Array, dtype: DTypeLike | None, device: DeviceLike | None, *values: Scalar
) -> Array:
    if not isinstance(x, Array):
        raise not_an_array(op, x)
    return _create(
        op, x.shape, x.dtype if dtype is None else dtype, x.device if device is None else device, *values
    )


def _number(value: Any, what: str) -> tuple[Scalar, DType | type]:
    """A number, or the element of a one-element array on any device, with its dtype or Python type."""
    if isinstance(value, Scalar | np.generic):
        number: Scalar = as_operand(ops.FULL, value)
        return number, type(number)
    if not hasattr(value, "dtype"):
        raise TypeError(f"{what} must be a number or an array of one element, not {type(value).__name__}.")
    array = value if isinstance(value, Array) else asarray(value, device="cpu")
    if array.size != 1:
        raise ValueError(
            f"{what} must be a number or an array of one element, not one of shape {array.shape}."
        )
    return array.item(), array.dtype


def empty(shape: ShapeLike, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None) -> Array:
    """An array whose elements are not set."""
    return _create(ops.EMPTY, shape, dtype, device)


def empty_like(x: Array, /, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None) -> Array:
    """An array of x's shape whose elements are not set."""
    return _create_like(ops.EMPTY_LIKE, x, dtype, device)


def full(
    shape: ShapeLike,
    fill_value: Scalar | Array,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """An array of one value."""
    value, kind = _number(fill_value, "fill_value")
    return _create(ops.FULL, shape, kind if dtype is None else dtype, device, value)


def full_like(
    x: Array,
    /,
    fill_value: Scalar | Array,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """An array of x's shape and one value."""
    return _create_like(ops.FULL_LIKE, x, dtype, device, _number(fill_value, "fill_value")[0])


def zeros(shape: ShapeLike, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None) -> Array:
    """An array of zeros."""
    return _create(ops.ZEROS, shape, dtype, device, False)


def zeros_like(x: Array, /, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None) -> Array:
    """Zeros in x's shape."""
    return _create_like(ops.ZEROS_LIKE, x, dtype, device, False)


def ones(shape: ShapeLike, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None) -> Array:
    """An array of ones."""
    return _create(ops.ONES, shape, dtype, device, True)


def ones_like(x: Array, /, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None) -> Array:
    """Ones in x's shape."""
    return _create_like(ops.ONES_LIKE, x, dtype, device, True)


def linspace(
    start: Scalar | Array,
    stop: Scalar | Array,
    /,
    num: int | Array,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    endpoint: bool = True,
) -> Array:
    """`num` evenly spaced numbers from `start` to `stop`, or with `endpoint=False` to one step before it.

    Each of the three is a number or a one-element array on any device. The ends are converted to `dtype`
    first, and each half is counted from its own end. That gives the bits of Paddle 3.3.1 on the CPU, except
    that finite ends come out exactly and never overflow.
    """
    (start, start_kind), (stop, stop_kind) = _number(start, "start"), _number(stop, "stop")
    count = as_int(num if type(num) is int else _number(num, "num")[0], "num")
    if count < 0:
        raise ValueError(f"num must be 0 or more, not {count}.")
    dtype = dt.inexact(dt.promote(start_kind, stop_kind)) if dtype is None else dt.as_dtype(dtype)
    ends: tuple[Scalar, ...] = start, stop
    if dtype in dt.COMPLEX:
        ends = start.real, stop.real, start.imag, stop.imag
    elif isinstance(start, complex) or isinstance(stop, complex):
        raise TypeError(
            f"linspace in {dtype} would lose the imaginary part of its ends. Ask for a complex dtype."
        )
    elif dtype in dt.INTEGER:
        ends = _integer_end(start, start_kind, dtype), _integer_end(stop, stop_kind, dtype)
    return _create(ops.LINSPACE, count, dtype, device, count - bool(endpoint), *ends)


def _integer_end(end: float, kind: DType | type, dtype: DType) -> int:
    if isinstance(kind, np.dtype) and kind in dt.INTEGER:
        return int(np.asarray(end, kind).astype(dtype))  # it wraps, as in astype and in Paddle
    if isinstance(end, float) and not (
        math.isfinite(end) and np.iinfo(dtype).min <= int(end) <= np.iinfo(dtype).max
    ):
        raise ValueError(f"linspace in {dtype} cannot start or stop at {end}. Ask for a dtype that holds it.")
    return int(end)
