"""Indexing functions. A negative index counts from the end, and one out of range raises `IndexError`."""

from xplace.core.array import Array
from xplace.core.dispatch import binary
from xplace.core.gathering import Picks, explained
from xplace.kernels.ops import indexing as ops
from xplace.shapes import as_int

__all__ = ["take", "take_along_axis"]


def looked_up(op: ops.Gather, x: Array, indices: Array, axis: int | None) -> Array:
    if type(axis) is not int and axis is not None:
        axis = as_int(axis, "The axis")
    try:
        return binary(op, x, indices, (axis,))
    except IndexError as error:
        raise explained(error, x, Picks.along(axis or 0, indices), op.from_end) from None


def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    """The slices at these indices along the axis, which a vector need not name."""
    return looked_up(ops.TAKE, x, indices, axis)


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    """From each line along the axis, the elements that the same line of `indices` names."""
    return looked_up(ops.TAKE_ALONG_AXIS, x, indices, axis)
