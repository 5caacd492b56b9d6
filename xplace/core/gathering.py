"""Gathers and scatters on any device, with the rules for bad, repeated and overlapping indices."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from xplace import dtypes as dt
from xplace.core import small, transfer
from xplace.core.dispatch import binary, check_not_unread, converted, run
from xplace.core.views import reshaped, view
from xplace.devices.base import Device
from xplace.kernels.ops import indexing as ops
from xplace.kernels.ops.copies import inserted
from xplace.kernels.ops.views import BROADCAST_TO, check_broadcast
from xplace.shapes import Shape

if TYPE_CHECKING:
    from xplace.core.array import Array

_ANYWHERE = nullcontext()


def integer_library(device: Device) -> AbstractContextManager[object]:
    """`device.library()` for work on integers, which NumPy does with no floating-point events to silence."""
    return device.library() if device.kind == "cuda" else _ANYWHERE


class Picks(NamedTuple):
    """An index array for each of `axes`. Their own axes go to `place` among those that are not indexed."""

    axes: Shape
    indices: Sequence[Array]
    place: int
    distinct: bool = False  # known to name no element twice

    @staticmethod
    def along(axis: int, indices: Array, distinct: bool = False) -> Picks:
        return Picks((axis,), (indices,), axis, distinct)


def out_of_range(index: int, size: int, from_end: bool = True) -> IndexError:
    valid = f"Its indices are {-size * from_end} to {size - 1}." if size else "It has no elements."
    return IndexError(f"The index {index} is out of range for an axis of size {size}. {valid}")


def explained(error: IndexError, x: Array, picks: Picks, from_end: bool = True) -> IndexError:
    """A kernel can only report that some index is bad. This finds one."""
    if str(error) == ops.OUT_OF_RANGE:
        for axis, indices in zip(picks.axes, picks.indices, strict=True):
            with x.device.library():
                extremes = int(indices._data.max()), int(indices._data.min())
            for index in extremes:
                if not -x.shape[axis] * from_end <= index < x.shape[axis]:
                    return out_of_range(index, x.shape[axis], from_end)
    return error


def gather(x: Array, picks: Picks, op: ops.Gather = ops.GATHER) -> Array:
    axes, indices, place, _ = picks
    try:
        return (
            binary(op, x, indices[0], (axes, place))
            if len(axes) == 1
            else run(op, (x, *indices), axes, place)
        )
    except IndexError as error:
        raise explained(error, x, picks) from None


def scatter(x: Array, picks: Picks, values: Array) -> None:
    """Of repeated indices the last wins. `values` has x's dtype, and x has passed `check_writeable`."""
    axes, indices, place, distinct = picks
    try:
        offsets = run(ops.OFFSETS, (x, *indices), axes)
    except IndexError as error:
        raise explained(error, x, picks) from None
    shape, after = _scattered_shape(x._spec.shape, axes, place, offsets._spec.shape)
    values, count = fitted(apart_from(x, values), shape), offsets._spec.size
    varies = len(values._spec.shape) > after
    in_order = varies and not distinct
    reorders = in_order and count > 1 and x._spec.device.target.gpu
    if reorders or len(offsets._spec.shape) != 1:
        offsets = reshaped(offsets)
        if varies:
            flat = (*shape[:place], count, *shape[len(shape) - after :])
            values = reshaped(view(BROADCAST_TO, values, shape), flat)
    if reorders:
        values = gather(values, Picks.along(place, _last_equal(offsets)))
    run(ops.SCATTER, (x, offsets, values), axes, place, in_order)


@lru_cache(maxsize=1024)
def _scattered_shape(shape: Shape, axes: Shape, place: int, picked: Shape) -> tuple[Shape, int]:
    """The shape of the elements that are written, and how many of its axes follow those of the indices."""
    rest = ops.other_axes(shape, axes)
    return inserted(rest, place, *picked), len(rest) - place


def _last_equal(offsets: Array) -> Array:
    """A GPU's threads keep no order, so all that write to one element are given the last one's value."""
    device, data = offsets.device, offsets._data
    with device.library():
        order = device.module.argsort(data, kind="stable")
        return device.wrap(order[device.module.searchsorted(data[order], data, side="right") - 1])


def fitted(values: Array, shape: Shape) -> Array:
    """The values for an assignment to `shape`. As in NumPy, they may have extra leading axes of size 1."""
    if values._spec.shape in ((), shape):
        return values
    extra = values.ndim - len(shape)
    if extra > 0 and set(values.shape[:extra]) == {1}:
        values = reshaped(values, values.shape[extra:])
    check_broadcast(values.shape, shape)
    return values


def apart_from(target: Array, x: Array) -> Array:
    """x, or a copy of it if writing to the target could change it."""
    return transfer.copied(x) if x._spec.device.module.may_share_memory(target._data, x._data) else x


def check_writeable(x: Array) -> None:
    check_not_unread(x)
    shared = small.is_broadcast(x._spec)
    if shared or not x._spec.device.is_writeable(x._data):
        kind = "broadcast, so its elements share memory" if shared else "read-only"
        raise ValueError(f"The array is {kind}. Assign to a copy: xplace.asarray(x, copy=True).")


def flat_positions(x: Array) -> Array:
    """The row-major positions of the elements that are not zero."""
    device = x._spec.device
    truths = converted(x, dt.bool_, device)  # by our own kernel: CuPy takes subnormals for zero
    data = (truths if len(x._spec.shape) == 1 else reshaped(truths))._data
    with integer_library(device):
        return device.wrap(data.nonzero()[0])


def coordinates(x: Array) -> tuple[Array, ...]:
    """The same as an array for each axis. The libraries take several times as long for more than one axis."""
    device = x._spec.device
    if x._spec.shape and small.is_small(x._spec):
        return tuple(map(device.wrap, converted(x, dt.bool_, device)._data.nonzero()))
    flat, found = flat_positions(x)._data, []
    with integer_library(device):
        for size in x.shape[:0:-1]:
            outer = flat // max(size, 1)
            found.append(flat - outer * size)
            flat = outer
    return tuple([device.wrap(data) for data in (flat, *reversed(found))])
