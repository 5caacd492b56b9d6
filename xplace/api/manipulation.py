"""Manipulation functions. Those that only rearrange axes give views, and the others give new arrays."""

import sys
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from xplace import dtypes as dt
from xplace.core import small
from xplace.core.array import Array
from xplace.core.dispatch import common_device, in_place, run, unary
from xplace.core.gate import gated, not_an_array
from xplace.core.gathering import Picks, gather, integer_library
from xplace.core.keys import each_array, promoted
from xplace.core.views import reshaped, view
from xplace.kernels.loops.dimensions import replaced
from xplace.kernels.ops import copies, views
from xplace.kernels.ops.conversion import ASSIGN
from xplace.kernels.ops.creation import ALLOCATE
from xplace.shapes import (
    Axes,
    Shape,
    ShapeLike,
    as_int,
    as_ints,
    as_shape,
    broadcast,
    normalize_axes,
    normalize_axis,
)

__all__ = [
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "concat",
    "expand_dims",
    "flip",
    "matrix_transpose",
    "moveaxis",
    "permute_dims",
    "repeat",
    "reshape",
    "roll",
    "squeeze",
    "stack",
    "tile",
    "unstack",
]

_JOINED_AT_ONCE = 8  # each operand of a plan is a kernel to compile
_AXES_PER_ROTATION = 3  # each one doubles the number of launches


def reshape(x: Array, /, shape: ShapeLike, *, copy: bool | None = None) -> Array:
    """The same elements in row-major order under another shape, in which one size may be -1.

    It is a view if the strides allow one. `copy=True` always copies, and `copy=False` raises if it must.
    """
    sizes = as_ints(shape, "Each size in a shape")
    return view(views.RESHAPE, x, sizes, None if copy is None else bool(copy))


def expand_dims(x: Array, /, axis: int | tuple[int, ...] = 0) -> Array:
    """A view with new axes of size 1, at these places in the result."""
    return view(views.EXPAND_DIMS, x, as_ints(axis, "An axis"))


def squeeze(x: Array, /, axis: int | tuple[int, ...]) -> Array:
    """A view without these axes, which must have size 1."""
    return view(views.SQUEEZE, x, as_ints(axis, "An axis"))


def permute_dims(x: Array, /, axes: Sequence[int]) -> Array:
    """A view whose axis `n` is x's axis `axes[n]`."""
    return view(views.PERMUTE_DIMS, x, as_ints(axes, "An axis"))


def moveaxis(x: Array, source: int | tuple[int, ...], destination: int | tuple[int, ...], /) -> Array:
    """A view with the axes `source` at the places `destination`. The others keep their order."""
    return view(views.MOVEAXIS, x, as_ints(source, "An axis"), as_ints(destination, "An axis"))


def matrix_transpose(x: Array, /) -> Array:
    """A view with the last two axes swapped."""
    return view(views.MATRIX_TRANSPOSE, x)


def broadcast_shapes(*shapes: ShapeLike) -> Shape:
    """The shape that arrays of these shapes broadcast to."""
    return broadcast(*map(as_shape, shapes))


def broadcast_to(x: Array, /, shape: ShapeLike) -> Array:
    """A view that repeats x to fill `shape`. If it does repeat elements, it cannot be assigned to."""
    return view(views.BROADCAST_TO, x, as_ints(shape, "Each size in a shape"))


def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    """Views of the arrays, all broadcast to one shape."""
    return _broadcast_arrays(*arrays) if arrays else ()


@gated(views.BROADCAST_ARRAYS, key=each_array(views.BROADCAST_ARRAYS))
def _broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    shape = broadcast(*[x.shape for x in arrays])
    return tuple([view(views.BROADCAST_TO, x, shape) for x in arrays])


@gated(views.FLIP)
def flip(x: Array, /, *, axis: Axes = None) -> Array:
    """A view with the elements in reverse order along these axes, or along all."""
    key = _flipping(None if axis is None else as_ints(axis, "An axis"), len(x._spec.shape))
    return x._spec.device.wrap(x._data[key])


@lru_cache(maxsize=1024)
def _flipping(given: Axes, ndim: int) -> tuple[Any, ...]:
    axes = normalize_axes(given, ndim)
    return (*[slice(None, None, -1 if axis in axes else 1) for axis in range(ndim)], ...)


@gated(views.UNSTACK)
def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    """A view for each index along the axis."""
    axis = normalize_axis(axis, x.ndim)
    before, wrap = (slice(None),) * axis, x.device.wrap
    return tuple([wrap(x._data[(*before, index, ...)]) for index in range(x.shape[axis])])


def concat(arrays: Sequence[Array], /, *, axis: int | None = 0) -> Array:
    """The arrays joined along an axis, in their common dtype. With `axis=None` each is flattened first."""
    if axis is None and isinstance(arrays, (list, tuple)):
        arrays = [reshaped(x) if isinstance(x, Array) else x for x in arrays]
    return _join(copies.CONCAT, arrays, 0 if axis is None else axis)


def stack(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    """Arrays of one shape joined along a new axis, in their common dtype."""
    return _join(copies.STACK, arrays, axis)


def _join(op: copies.Join, arrays: Any, axis: int) -> Array:
    if not isinstance(arrays, (list, tuple)):
        raise TypeError(f"{op.name} takes a list or tuple of arrays, not {type(arrays).__name__}.")
    if not arrays:
        raise ValueError(f"{op.name} needs at least one array.")
    if type(axis) is not int:
        axis = as_int(axis, "The axis")
    if len(arrays) <= _JOINED_AT_ONCE:
        return run(op, arrays, axis)
    return _JOIN_MANY[op](*arrays, axis=axis)


def _join_one_by_one(op: copies.Join, *arrays: Array, axis: int) -> Array:
    specs = [x._spec for x in arrays]
    distinct = dict.fromkeys(specs)
    device, dtype = specs[0].device, op.keys([spec.layout for spec in distinct])[0]
    shape, axis = op.joined([spec.shape for spec in specs], axis)
    result = run(ALLOCATE, (), shape, dtype, device=device)
    whole, before = result._data, (slice(None),) * axis
    if all(spec.dtype is dtype and small.is_small(spec) for spec in distinct):
        widened = (*before, None)
        np.concatenate([x._data[widened] if op.new_axis else x._data for x in arrays], axis, out=whole)
        return result
    start = 0
    for x in arrays:
        stop = start + (op.new_axis or x.shape[axis])
        in_place(ASSIGN, device.wrap(whole[(*before, start if op.new_axis else slice(start, stop), ...)]), x)
        start = stop
    return result


def _gated_join(op: copies.Join) -> Callable[..., Array]:
    return gated(op, lambda *arrays, axis: promoted(op, *arrays))(partial(_join_one_by_one, op))


_JOIN_MANY = {op: _gated_join(op) for op in (copies.CONCAT, copies.STACK)}


def tile(x: Array, repetitions: ShapeLike, /) -> Array:
    """The whole array repeated along each axis. The counts line up with the last axes."""
    counts = as_ints(repetitions, "A number of repetitions")
    if counts and min(counts) < 0:
        raise ValueError(f"tile cannot repeat a negative number of times: {counts}.")
    return unary(copies.TILE, x, counts)


@gated(copies.REPEAT)
def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    """Each element repeated along the axis, or in the flattened array if there is none.

    `repeats` is one count, or an array with a count for each index. On CUDA such an array is waited for.
    """
    x, axis = (reshaped(x), 0) if axis is None else (x, normalize_axis(axis, x.ndim))
    if isinstance(repeats, Array):
        common_device(copies.REPEAT, x, repeats)
        if repeats.dtype not in dt.INTEGER:
            raise TypeError(f"repeats must have an integer dtype, not {repeats.dtype}.")
        if repeats.shape not in ((), (1,), (x.shape[axis],)):
            raise ValueError(
                f"repeats must have 1 or {x.shape[axis]} elements, not the shape {repeats.shape}."
            )
        if repeats.size != 1:
            return gather(x, Picks.along(axis, _repeated_indices(repeats)))
        repeats = int(repeats)
    elif hasattr(repeats, "__len__"):
        raise not_an_array(copies.REPEAT, repeats)
    return unary(copies.REPETITION, x, replaced((1,) * x.ndim, axis, _count(as_int(repeats, "repeats"))))


def _count(repeats: int) -> int:
    if repeats < 0:
        raise ValueError(f"repeats must be 0 or more, not {repeats}.")
    return repeats


def _repeated_indices(repeats: Array) -> Array:
    device, module, counts = repeats.device, repeats.device.module, repeats._data
    if not repeats.size:
        return repeats
    with integer_library(device):
        _count(int(counts.min()))
        if float(counts.sum(dtype=dt.float64)) * dt.int64.itemsize > sys.maxsize:
            raise ValueError("The repeats add up to an array whose size in bytes does not fit in 63 bits.")
        if module is np:  # CuPy repeats by an array only in its newest versions
            return device.wrap(np.arange(counts.size).repeat(counts.astype(dt.int64, copy=False)))
        ends = module.cumsum(counts, dtype=dt.int64)
        return device.wrap(module.searchsorted(ends, module.arange(int(ends[-1])), side="right"))


@gated(copies.ROLL)
def roll(x: Array, /, shift: int | tuple[int, ...], *, axis: Axes = None) -> Array:
    """The elements moved towards higher indices, wrapping around. With no axis, in row-major order."""
    flattens = axis is None and len(x._spec.shape) != 1
    result = reshaped(x) if flattens else x
    shifts, axes = as_ints(shift, "A shift"), (0,) if axis is None else as_ints(axis, "An axis")
    for turns in _rotations(result._spec.shape, shifts, axes):
        result = unary(copies.ROTATION, result, *turns)
    return reshaped(result, x._spec.shape) if flattens else result


@lru_cache(maxsize=1024)
def _rotations(shape: Shape, shifts: Shape, axes: Shape) -> list[list[tuple[int, int]]]:
    """The axes that move, each with its shift, in groups for one op. With none, one op makes the copy."""
    if len(shifts) not in (1, len(axes)):
        raise ValueError(f"roll needs one shift, or one for each axis, not {shifts} for the axes {axes}.")
    totals = [0] * len(shape)
    for each, count in zip(axes, shifts * len(axes), strict=False):
        totals[normalize_axis(each, len(shape))] += count
    turns = [(n, totals[n] % size) for n, size in enumerate(shape) if size and totals[n] % size]
    return [turns[n : n + _AXES_PER_ROTATION] for n in range(0, max(len(turns), 1), _AXES_PER_ROTATION)]
