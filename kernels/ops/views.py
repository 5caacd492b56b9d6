"""Ops whose result is the same memory under another shape or order of axes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from operator import methodcaller, mul
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from xplace import dtypes as dt
from xplace.kernels.loops.program import Layout, array_operand
from xplace.kernels.ops.op import Op
from xplace.shapes import Shape, as_shape, checked_nbytes, dense_strides, normalize_axes


class Step(NamedTuple):
    make: Callable[[Any], Any]  # from a NumPy or CuPy array to its view, which starts at the same address
    copies: bool = False  # whether it needs a row-major copy to start from


@dataclass(frozen=True, eq=False, repr=False)
class View(Op):
    """`rule(NumPy or CuPy, layout, *options)` checks the options, and says how to make the view."""

    rule: Callable[..., Step]


def reshapes_in_place(x: Layout, shape: Shape) -> bool:
    """Whether strides can give `shape`: none of its axes may span two that are not one run in memory."""
    if 0 in shape:
        return True
    long = [(size, stride) for size, stride in zip(x.shape, x.strides, strict=True) if size > 1]
    counts = accumulate([size for size, _ in long], mul)
    gaps = {
        count
        for count, (_, outer), (size, inner) in zip(counts, long, long[1:], strict=False)
        if outer != size * inner
    }
    return gaps <= set(accumulate(shape, mul))


def _reshaped(x: Layout, shape: Shape, copies: bool = False) -> Step:
    checked_nbytes(shape, x.dtype.itemsize)
    return Step(methodcaller("reshape", shape), copies)


def _reshape(_module: ModuleType, x: Layout, shape: Shape, copy: bool | None) -> Step:
    if shape.count(-1) > 1 or min(shape, default=0) < -1:
        raise ValueError(f"The shape {shape} may have one -1, and no other negative size.")
    total, known = math.prod(x.shape), abs(math.prod(shape))
    full = tuple([total // known if size == -1 and known else size for size in shape])
    if -1 in full or math.prod(full) != total:
        raise ValueError(
            f"An array of shape {x.shape} has {total} elements, and cannot take the shape {shape}."
        )
    possible = reshapes_in_place(x, full)
    if copy is False and not possible:
        raise ValueError(
            f"copy=False, but this array's strides cannot give the shape {shape} without a copy."
        )
    return _reshaped(x, full, copy or not possible)


def _expand_dims(_module: ModuleType, x: Layout, axes: Shape) -> Step:
    ndim, sizes = len(x.shape) + len(axes), iter(x.shape)
    new = normalize_axes(axes, ndim)
    return _reshaped(x, tuple([1 if axis in new else next(sizes) for axis in range(ndim)]))


def _squeeze(_module: ModuleType, x: Layout, axes: Shape) -> Step:
    gone = normalize_axes(axes, len(x.shape))
    if any(x.shape[axis] != 1 for axis in gone):
        raise ValueError(f"squeeze removes only axes of size 1, not the axes {axes} of the shape {x.shape}.")
    return _reshaped(x, tuple([size for axis, size in enumerate(x.shape) if axis not in gone]))


def _permute_dims(_module: ModuleType, x: Layout, axes: Shape) -> Step:
    if len(axes) != len(x.shape):
        raise ValueError(f"The axes {axes} must name each of the array's {len(x.shape)} axes once.")
    return Step(methodcaller("transpose", normalize_axes(axes, len(axes))))


def _moveaxis(module: ModuleType, x: Layout, source: Shape, destination: Shape) -> Step:
    ndim = len(x.shape)
    if len(source) != len(destination):
        raise ValueError(f"moveaxis needs one destination for each source, not {destination} for {source}.")
    moved = dict(zip(normalize_axes(destination, ndim), normalize_axes(source, ndim), strict=True))
    others = (axis for axis in range(ndim) if axis not in moved.values())
    return _permute_dims(module, x, tuple([moved[n] if n in moved else next(others) for n in range(ndim)]))


def _matrix_transpose(_module: ModuleType, x: Layout) -> Step:
    if len(x.shape) < 2:
        raise ValueError(f"A matrix transpose needs two dimensions or more, not the shape {x.shape}.")
    return Step(methodcaller("swapaxes", -1, -2))


def _transpose(_module: ModuleType, x: Layout) -> Step:
    if len(x.shape) > 2:
        raise ValueError(f"T is for one matrix, not for the shape {x.shape}. Use mT or permute_dims.")
    return Step(methodcaller("transpose"))


def check_broadcast(given: Shape, shape: Shape) -> None:
    pairs = zip(reversed(given), reversed(shape), strict=False)
    if len(given) > len(shape) or any(size not in (1, wanted) for size, wanted in pairs):
        raise ValueError(f"An array of shape {given} does not broadcast to the shape {shape}.")


def _broadcast_to(module: ModuleType, x: Layout, shape: Shape) -> Step:
    check_broadcast(x.shape, as_shape(shape))
    if checked_nbytes(shape, x.dtype.itemsize) and math.prod(shape) == math.prod(x.shape):
        return _reshaped(x, shape)  # quicker, and it stays writeable on every device
    if module is np and 0 not in shape and x.strides == dense_strides(x.shape, x.dtype.itemsize):
        return Step(partial(_repeating, shape, array_operand(x, 0, len(shape)).strides))
    return Step(partial(module.broadcast_to, shape=shape))


def _repeating(shape: Shape, strides: Shape, data: Any) -> Any:
    """`numpy.broadcast_to` for a row-major array, in a fifth of the time."""
    view = np.ndarray(shape, data.dtype, data, 0, strides)
    view.setflags(write=False)
    return view


RESHAPE = View("reshape", dt.ALL, ("reshape",), _reshape)
EXPAND_DIMS = View("expand_dims", dt.ALL, ("unsqueeze",), _expand_dims)
SQUEEZE = View("squeeze", dt.ALL, ("squeeze",), _squeeze)
PERMUTE_DIMS = View("permute_dims", dt.ALL, ("transpose",), _permute_dims)
MOVEAXIS = View("moveaxis", dt.ALL, ("transpose",), _moveaxis)
MATRIX_TRANSPOSE = View("matrix_transpose", dt.ALL, ("transpose",), _matrix_transpose)
TRANSPOSE = View("T", dt.ALL, ("transpose",), _transpose)
BROADCAST_TO = View("broadcast_to", dt.ALL, ("expand",), _broadcast_to)

BROADCAST_ARRAYS = Op("broadcast_arrays", dt.ALL, ("broadcast_tensors",))
FLIP = Op("flip", dt.ALL, ("flip",))
UNSTACK = Op("unstack", dt.ALL, ("unstack",))
