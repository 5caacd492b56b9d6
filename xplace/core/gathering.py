"""Gathers and scatters on any device, with the rules for bad, repeated and overlapping indices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from xplace import dtypes as dt
from xplace.core import transfer
from xplace.core.dispatch import check_not_unread, converted, run
from xplace.core.views import reshaped, view
from xplace.kernels.ops import indexing as ops
from xplace.kernels.ops.copies import inserted
from xplace.kernels.ops.views import BROADCAST_TO, check_broadcast
from xplace.shapes import Shape

if TYPE_CHECKING:
    from xplace.core.array import Array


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


def gather(x: Array, picks: Picks) -> Array:
    try:
        return run(ops.GATHER, (x, *picks.indices), picks.axes, picks.place)
    except IndexError as error:
        raise explained(error, x, picks) from None


def scatter(x: Array, picks: Picks, values: Array) -> None:
    """Of repeated indices the last wins. `values` has x's dtype, and x has passed `check_writeable`."""
    axes, indices, place, distinct = picks
    try:
        offsets = run(ops.OFFSETS, (x, *indices), axes)
    except IndexError as error:
        raise explained(error, x, picks) from None
    rest = ops.other_axes(x.shape, axes)
    shape = inserted(rest, place, *offsets.shape)
    values, offsets = fitted(apart_from(x, values), shape), reshaped(offsets)
    varies = values.ndim > len(rest) - place
    if varies:
        values = reshaped(view(BROADCAST_TO, values, shape), inserted(rest, place, offsets.size))
    in_order = varies and not distinct
    if in_order and x.device.target.gpu and offsets.size > 1:
        values = gather(values, Picks.along(place, _last_equal(offsets)))
    run(ops.SCATTER, (x, offsets, values), axes, place, in_order)


def _last_equal(offsets: Array) -> Array:
    """A GPU's threads keep no order, so all that write to one element are given the last one's value."""
    device, data = offsets.device, offsets._data
    with device.library():
        order = device.module.argsort(data, kind="stable")
        return device.wrap(order[device.module.searchsorted(data[order], data, side="right") - 1])


def fitted(values: Array, shape: Shape) -> Array:
    """The values for an assignment to `shape`. As in NumPy, they may have extra leading axes of size 1."""
    extra = values.ndim - len(shape)
    if extra > 0 and set(values.shape[:extra]) == {1}:
        values = reshaped(values, values.shape[extra:])
    if values.shape and values.shape != shape:
        check_broadcast(values.shape, shape)
    return values


def apart_from(target: Array, x: Array) -> Array:
    """x, or a copy of it if writing to the target could change it."""
    return transfer.copied(x) if x.device.module.may_share_memory(target._data, x._data) else x


def check_writeable(x: Array) -> None:
    check_not_unread(x)
    _, shape, strides, _ = x._spec.layout
    shared = 0 in strides and x.size and any(n > 1 and not s for n, s in zip(shape, strides, strict=True))
    if shared or not x.device.is_writeable(x._data):
        kind = "broadcast, so its elements share memory" if shared else "read-only"
        raise ValueError(f"The array is {kind}. Assign to a copy: xplace.asarray(x, copy=True).")


def flat_positions(x: Array) -> Array:
    """The row-major positions of the elements that are not zero."""
    device = x.device
    truths = reshaped(converted(x, dt.bool_, device))  # by our own kernel: CuPy takes subnormals for zero
    with device.library():
        return device.wrap(truths._data.nonzero()[0])


def coordinates(x: Array) -> tuple[Array, ...]:
    """The same as an array for each axis. The libraries take several times as long for more than one axis."""
    device, flat, found = x.device, flat_positions(x)._data, []
    with device.library():
        for size in x.shape[:0:-1]:
            outer = flat // max(size, 1)
            found.append(flat - outer * size)
            flat = outer
    return tuple([device.wrap(data) for data in (flat, *reversed(found))])
