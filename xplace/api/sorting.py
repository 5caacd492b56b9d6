"""Sorting. It is always stable, and NaN comes last in both directions."""

from collections.abc import Callable
from operator import methodcaller
from typing import Any

import numpy as np

from xplace import dtypes as dt
from xplace.api.manipulation import moveaxis
from xplace.core.array import Array
from xplace.core.dispatch import binary, converted, unary
from xplace.core.gate import gated
from xplace.core.gathering import integer_library
from xplace.devices.cpu.threads import side_by_side, thread_count
from xplace.kernels.ops import ordering as ops
from xplace.kernels.ops.indexing import TAKE_ALONG_AXIS
from xplace.kernels.ops.op import PlannedOp
from xplace.kernels.ops.ordering import Order
from xplace.shapes import normalize_axis

__all__ = ["argsort", "sort"]

_LONG = 1 << 11  # elements from which fewer passes matter more than fewer calls
_KEYS_PER_THREAD = 1 << 17  # starting a thread takes as long as sorting a tenth of these
_SORT = methodcaller("sort")


@gated(ops.SORT)
def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """A sorted copy. The two zeros are equal, so they keep their order."""
    axis, order = normalize_axis(axis, x.ndim), Order.FALLING if descending else Order.RISING
    try:
        return _sorted_by(ops.KEYS_OF_VALUES, x, axis, order)
    except ops.NegativeZeroError:
        if x.size <= _LONG:
            return binary(TAKE_ALONG_AXIS, x, first_indices(x, axis, order, x.shape[axis]), (axis,))
    result = _sorted_by(ops.KEYS, x, axis, order)
    lines, given = moveaxis(result, axis, -1), moveaxis(x, axis, -1)
    lines[lines == 0] = given[given == 0]  # each zero gets its sign back
    return result


def _sorted_by(to_keys: PlannedOp, x: Array, axis: int, order: Order) -> Array:
    keys, spec = unary(to_keys, x, axis, order), x._spec
    if spec.size:
        with integer_library(spec.device):
            _smallest(keys._data, spec.shape[axis])
    return unary(ops.VALUES, keys, axis, spec.dtype, order, spec.dtype)


@gated(ops.ARGSORT)
def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """The indices that sort the array along the axis. Those of equal elements rise, even if `descending`."""
    axis = normalize_axis(axis, x.ndim)
    return first_indices(x, axis, Order.FALLING if descending else Order.RISING, x.shape[axis])


def first_indices(x: Array, axis: int, order: Order, count: int) -> Array:
    """The indices of the first `count` elements along the axis, in a stable sort."""
    device, size = x._spec.device, x._spec.shape[axis]
    packed = x._spec.dtype.itemsize <= 4 and size <= ops.MAX_PACKED
    keys = unary(ops.KEYS_WITH_INDICES if packed else ops.KEYS, x, axis, order)
    with integer_library(device):
        if not (count and x._spec.size):
            rows = keys._data[..., :count]
        elif packed:
            rows = _smallest(keys._data, count)
        elif 4 * count <= size:
            rows = _indices_of_smallest(device.module, keys._data, count)
        else:
            rows = _stable_order(keys)[..., :count]
    return unary(ops.INDICES, keys if rows is keys._data else device.wrap(rows), axis, dt.int64, packed)


def _smallest(keys: Any, count: int) -> Any:
    """The first `count` keys of each row, in order. It reorders `keys`, which are row-major."""
    size = keys.shape[-1]
    if count < size:
        _in_threads(lambda rows: rows.partition(count - 1), keys)
        keys = keys[..., :count].copy()  # CuPy sorts only arrays without gaps
    _in_threads(_SORT, keys)
    return keys


def _in_threads(reorder: Callable[[Any], None], keys: Any, threads: int = 0) -> None:
    """NumPy reorders in one thread, but lets others run. To be sorted, one row is split at its median."""
    if keys.size < 2 * _KEYS_PER_THREAD or not isinstance(keys, np.ndarray):
        return reorder(keys)
    rows, threads = keys.reshape(-1, keys.shape[-1]), threads or thread_count()
    if threads == 1 or (len(rows) == 1 and (reorder is not _SORT or _has_common_key(rows[0]))):
        return reorder(keys)
    if len(rows) == 1:
        rows = rows[0]
        rows.partition(len(rows) // 2)
    return side_by_side(
        lambda: _in_threads(reorder, rows[: len(rows) // 2], threads // 2),
        lambda: _in_threads(reorder, rows[len(rows) // 2 :], threads - threads // 2),
    )


def _has_common_key(row: Any) -> bool:
    """Whether a key fills 1% of a sample. NumPy may then take ten times as long to partition as to sort."""
    sample = np.sort(row[:: len(row) // 1024 | 1])
    return bool(np.any(sample[10:] == sample[:-10]))


def _stable_order(keys: Array) -> Any:
    """For 64-bit keys. NumPy's stable sort is not vectorised, and takes longer than a sort for each half."""
    device, last = keys.device, keys.ndim - 1
    if device.module is not np or not _LONG < keys.shape[last] <= ops.MAX_PACKED:
        return device.module.argsort(keys._data, kind="stable")
    order = argsort(converted(keys, dt.uint32, device))
    high = binary(TAKE_ALONG_AXIS, converted(keys >> 32, dt.uint32, device), order, (last,))
    return binary(TAKE_ALONG_AXIS, order, argsort(high), (last,))._data


def _indices_of_smallest(module: Any, keys: Any, count: int) -> Any:
    """For keys that leave no room for an index beside them."""
    size = keys.shape[-1]
    last = module.partition(keys, count - 1)[..., count - 1 : count]
    ranks = (keys >= last).astype(dt.int64) + (keys > last)  # surely in, tied for the last place, or out
    chosen = _smallest(ranks * size + module.arange(size), count) % size
    order = module.argsort(module.take_along_axis(keys, chosen, -1), kind="stable")
    return module.take_along_axis(chosen, order, -1)
