"""Small reads and writes that NumPy makes by our rules, in less time than finding a plan takes.

Each function declines whatever NumPy refuses or would do differently. The kernels then take the call, and
raise the error that every device gives.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from xplace import dtypes as dt
from xplace.core.dispatch import UNREAD
from xplace.core.hook import MAX_SHORTCUTS
from xplace.devices.base import Spec, Storage

if TYPE_CHECKING:
    from xplace.core.array import Array

SMALL = 1 << 13  # elements
_REFUSALS = (IndexError, OverflowError, TypeError, ValueError)


def is_broadcast(spec: Spec) -> bool:
    """Whether some of the elements are one in memory."""
    _, shape, strides, _ = spec.layout
    return (
        0 in strides and 0 not in shape and any(n > 1 and not s for n, s in zip(shape, strides, strict=True))
    )


@lru_cache(maxsize=MAX_SHORTCUTS)
def _numbers_taken(spec: Spec) -> dict[type, float] | None:
    """For each type of number, the largest that NumPy stores as `astype` would, and with no warning."""
    if spec.device.target.gpu or is_broadcast(spec):
        return None
    if spec.dtype in dt.INTEGER:
        return {bool: 1, int: np.iinfo(spec.dtype).max}
    if spec.dtype in (dt.float16, dt.float32, dt.float64):
        largest = float(np.finfo(spec.dtype).max)
        return {bool: 1, int: largest, float: largest}
    return {bool: 1}


def assigned(x: Array, key: Any, value: Any) -> bool:
    """Whether `x[key] = value` is done. With an array for `value`, the key must hold none."""
    spec, data = x._spec, x._data
    numbers = _numbers_taken(spec)
    if numbers is None or UNREAD.get():
        return False
    if isinstance(value, Storage):
        if value._spec.dtype is not spec.dtype or value._spec.device is not spec.device:
            return False
        value, ndim = value._data, len(value._spec.shape)
    elif type(value) not in numbers or numbers[type(value)] < abs(value) < math.inf:
        return False
    else:
        ndim = 0
    try:
        target = data[key]  # a bad index shows here, before anything is written
        if target.size > SMALL or target.ndim < ndim:
            return False
        # NumPy's own guard misses vectors that overlap with unequal steps.
        data[key] = value.copy() if ndim and np.may_share_memory(target, value) else value
    except _REFUSALS:
        return False
    return True


def filled(x: Array, key: Array, value: Any) -> bool:
    """Whether `x[key] = value` is done, for a key that is one array."""
    spec, picks = x._spec, key._spec
    if isinstance(value, Storage) or picks.device is not spec.device or _numbers_taken(spec) is None:
        return False
    if picks.dtype is dt.bool_:
        count = spec.size
    elif picks.dtype in dt.SIGNED and spec.shape and spec.size:
        count = picks.size * spec.size // spec.shape[0]
    else:
        return False
    return count <= SMALL and assigned(x, key._data.copy(), value)  # the key may be a view of x


def is_small(spec: Spec) -> bool:
    return spec.size <= SMALL and _numbers_taken(spec) is not None
