"""Sorting. It is always stable, and NaN comes last in both directions."""

from typing import Any

from xplace import dtypes as dt
from xplace.core.array import Array
from xplace.core.dispatch import binary, unary
from xplace.core.gate import gated
from xplace.kernels.ops import ordering as ops
from xplace.kernels.ops.indexing import TAKE_ALONG_AXIS
from xplace.kernels.ops.ordering import Order
from xplace.shapes import normalize_axis

__all__ = ["argsort", "sort"]


@gated(ops.SORT)
def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """A sorted copy. The two zeros are equal, so they keep their order."""
    axis, order = normalize_axis(axis, x.ndim), Order.FALLING if descending else Order.RISING
    try:
        keys = unary(ops.KEYS_OF_VALUES, x, axis, order)
    except ops.NegativeZeroError:
        return binary(TAKE_ALONG_AXIS, x, first_indices(x, axis, order, x.shape[axis]), (axis,))
    if keys.size:
        with x.device.library():
            keys._data.sort()
    return unary(ops.VALUES, keys, axis, x.dtype, order, x.dtype)


@gated(ops.ARGSORT)
def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """The indices that sort the array along the axis. Those of equal elements rise, even if `descending`."""
    axis = normalize_axis(axis, x.ndim)
    return first_indices(x, axis, Order.FALLING if descending else Order.RISING, x.shape[axis])


def first_indices(x: Array, axis: int, order: Order, count: int) -> Array:
    """The indices of the first `count` elements along the axis, in a stable sort."""
    device, packed = x.device, x.dtype.itemsize <= 4 and x.shape[axis] <= ops.MAX_PACKED
    keys = unary(ops.KEYS_WITH_INDICES if packed else ops.KEYS, x, axis, order)._data
    with device.library():
        if not (count and x.size):
            rows = keys[..., :count]
        else:
            rows = _smallest(keys, count) if packed else _indices_of_smallest(device.module, keys, count)
    return unary(ops.INDICES, device.wrap(rows), axis, dt.int64, packed)


def _smallest(keys: Any, count: int) -> Any:
    """The first `count` keys of each row, in order. It reorders `keys`."""
    if count < keys.shape[-1]:
        keys.partition(count - 1)
        keys = keys[..., :count].copy()  # CuPy sorts only arrays without gaps
    keys.sort()
    return keys


def _indices_of_smallest(module: Any, keys: Any, count: int) -> Any:
    """For keys that leave no room for an index beside them."""
    size = keys.shape[-1]
    if 4 * count > size:
        return module.argsort(keys, kind="stable")[..., :count]
    last = module.partition(keys, count - 1)[..., count - 1 : count]
    ranks = (keys >= last).astype(dt.int64) + (keys > last)  # surely in, tied for the last place, or out
    chosen = _smallest(ranks * size + module.arange(size), count) % size
    order = module.argsort(module.take_along_axis(keys, chosen, -1), kind="stable")
    return module.take_along_axis(chosen, order, -1)
