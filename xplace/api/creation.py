"""Creation functions. The result goes to `device`, else to that of the array given, else to the default."""

import math
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from xplace import dtypes as dt
from xplace.api.conversion import asarray
from xplace.core.array import Array
from xplace.core.dispatch import as_operand, run, unary
from xplace.core.gate import gated, not_an_array
from xplace.core.hook import SHORTCUTS
from xplace.core.keys import each_array
from xplace.core.views import reshaped, view
from xplace.devices import naming
from xplace.devices.base import Device, Executable
from xplace.devices.naming import DeviceLike
from xplace.dtypes import DType, DTypeLike, Scalar
from xplace.kernels.ops import creation as ops
from xplace.kernels.ops.conversion import ROW_MAJOR
from xplace.kernels.ops.views import BROADCAST_TO
from xplace.shapes import Shape, ShapeLike, as_int, as_ints, as_shape

__all__ = [
    "arange",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "linspace",
    "meshgrid",
    "ones",
    "ones_like",
    "tril",
    "triu",
    "zeros",
    "zeros_like",
]


_find: Any = SHORTCUTS.get


def _create(
    op: ops.Creation, shape: ShapeLike, dtype: DTypeLike | None, device: DeviceLike | None, *values: Scalar
) -> Array:
    if not isinstance(dtype, np.dtype):
        dtype = dt.float32 if dtype is None else dt.as_dtype(dtype)
    return _planned(op, naming.device(device), (as_ints(shape, "Each size in a shape"), dtype), values)


def _create_like(
    op: ops.Creation, x: Array, dtype: DTypeLike | None, device: DeviceLike | None, *values: Scalar
) -> Array:
    if not isinstance(x, Array):
        raise not_an_array(op, x)
    spec = x._spec
    options = spec.shape, spec.dtype if dtype is None else dt.as_dtype(dtype)
    return _planned(op, spec.device if device is None else naming.device(device), options, values)


def _planned(
    op: ops.Creation, device: Device, options: tuple[Shape, DType], values: tuple[Any, ...]
) -> Array:
    """`dispatch.run`, which checks the options only until they have a plan: that halves a small call."""
    kinds = (type(values[0]),) if len(values) == 1 else values and map(type, values)
    plan: Executable | None = _find((op, device, *kinds, options))
    if plan is None:
        return run(op, values, as_shape(options[0]), dt.as_dtype(options[1]), device=device)
    return plan(*values)


def _number(value: Any, what: str) -> tuple[Scalar, DType | type]:
    """A number, or the element of a one-element array on any device, with its dtype or Python type."""
    if type(value) in dt.SCALAR_DEFAULTS:
        return value, type(value)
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
    return _create(ops.FULL, shape, dt.promote(kind) if dtype is None else dtype, device, value)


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
    count = num if type(num) is int else as_int(_number(num, "num")[0], "num")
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
    return _planned(ops.LINSPACE, naming.device(device), ((count,), dtype), (count - bool(endpoint), *ends))


def _integer_end(end: float, kind: DType | type, dtype: DType) -> int:
    if isinstance(kind, np.dtype) and kind in dt.INTEGER:
        return int(np.asarray(end, kind).astype(dtype))  # it wraps, as in astype and in Paddle
    low, high = dt.INTEGER_RANGES[dtype]
    if isinstance(end, float) and not (math.isfinite(end) and low <= int(end) <= high):
        raise ValueError(f"linspace in {dtype} cannot start or stop at {end}. Ask for a dtype that holds it.")
    return int(end)


def arange(
    start: float | Array,
    /,
    stop: float | Array | None = None,
    step: float | Array = 1,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """The numbers `start + i * step` that come before `stop`. With no `stop`, those from 0 up to `start`.

    Integers are exact. If any of the three is a float, each number is computed in float64 and rounded once.
    """
    first: Any
    first, end, stride = (0, start, step) if stop is None else (start, stop, step)
    if not type(first) is type(end) is type(stride) is int:
        numbers: list[Any] = [_number(x, "Each of start, stop and step")[0] for x in (first, end, stride)]
        kinds = set(map(type, numbers))
        if complex in kinds:
            raise TypeError("arange takes real numbers, not complex ones.")
        first, end, stride = map(float if float in kinds else int, numbers)
    dtype = dt.SCALAR_DEFAULTS[type(first)] if dtype is None else dt.as_dtype(dtype)
    count, first, stride = (_known_steps if type(first) is int else _steps)(first, end, stride, dtype)
    return _planned(ops.ARANGE, naming.device(device), ((count,), dtype), (first, stride))


def _steps(start: Any, stop: Any, step: Any, dtype: DType) -> tuple[int, Any, Any]:
    """How many numbers there are, and the start and the step as the kernel takes them."""
    count, limits = _count(start, stop, step), dt.INTEGER_RANGES.get(dtype)
    if limits is None:
        return count, start, step
    if not count:
        return 0, 0, 0
    for end in int(start), int(start + (count - 1) * step):
        if not limits[0] <= end <= limits[1]:
            raise OverflowError(f"arange would reach {end}, which does not fit {dtype}.")
    if (
        type(step) is int and not 0 < step < 1 << 63
    ):  # the kernel's 64-bit arithmetic wraps, so the step may too
        shift = 0 if dtype == dt.uint64 else 1 << 63
        step = (step + shift) % (1 << 64) - shift
    return count, start, step


_known_steps = lru_cache(maxsize=256)(_steps)  # not for floats, whose two zeros would be one key


def _count(start: Any, stop: Any, step: Any) -> int:
    if step == 0:
        raise ZeroDivisionError("arange cannot take steps of 0.")
    if type(step) is int:
        count: int = -((start - stop) // step)
        return count if count > 0 else 0
    steps = (stop - start) / step if math.isfinite(stop - start) else stop / step - start / step
    if not (math.isfinite(steps) and math.isfinite(step)):
        raise ValueError(f"arange from {start} to {stop} in steps of {step} has no finite length.")
    return max(math.ceil(steps), int(start < stop if step > 0 else start > stop))  # `steps` can underflow


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """A matrix of zeros with ones on the diagonal `k`, which is above the main one if positive."""
    shape = as_shape((n_rows, n_rows if n_cols is None else n_cols))
    dtype = dt.float32 if dtype is None else dt.as_dtype(dtype)
    return run(ops.EYE, (), shape, dtype, as_int(k, "k"), device=naming.device(device))


def tril(x: Array, /, *, k: int = 0) -> Array:
    """A copy of each matrix, with zeros above the diagonal `k`."""
    return unary(ops.TRIL, x, as_int(k, "k"))


def triu(x: Array, /, *, k: int = 0) -> Array:
    """A copy of each matrix, with zeros below the diagonal `k`."""
    return unary(ops.TRIU, x, as_int(k, "k"))


def meshgrid(*arrays: Array, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    """A new array for each vector, repeating it along the others' axes. "xy" swaps the first two axes."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing is 'xy' or 'ij', not {indexing!r}.")
    return _meshgrid(*arrays, swap=indexing == "xy") if arrays else ()


@gated(ops.MESHGRID, key=each_array(ops.MESHGRID))
def _meshgrid(*arrays: Array, swap: bool) -> tuple[Array, ...]:
    axes = list(range(len(arrays)))
    if swap:
        axes[:2] = reversed(axes[:2])
    shape = tuple([arrays[axis].size for axis in axes])
    lines = [
        reshaped(x, (x.size,) + (1,) * (len(axes) - 1 - axis)) for x, axis in zip(arrays, axes, strict=True)
    ]
    return tuple([unary(ROW_MAJOR, view(BROADCAST_TO, line, shape)) for line in lines])
