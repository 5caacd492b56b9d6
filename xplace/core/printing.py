"""An array's `repr`, under NumPy's print options."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from xplace import dtypes as dt
from xplace.core import transfer
from xplace.core.gathering import Picks, gather

if TYPE_CHECKING:
    from xplace.core.array import Array


def described(x: Array, /) -> str:
    """The values, the dtype and the device, and the shape where the values do not show it."""
    options = np.get_printoptions()
    abridged = x.size > options["threshold"] and x.ndim > 0
    host = np.asarray(_edges(x, options["edgeitems"]) if abridged else x)
    if x.dtype != dt.float16:  # NumPy aligns only the floats that it knows
        host = host.astype(dt.compute_dtype(x.dtype))
    values = np.array2string(host, separator=", ", prefix="Array(", threshold=0 if abridged else None)
    shape = f"shape={x.shape}, " if abridged or (not x.size and x.shape != (0,)) else ""
    return f"Array({values}, {shape}dtype={x.dtype}, device='{x.device}')"


def _edges(x: Array, count: int) -> Array:
    """The ends of each axis, and one element between them for the dots to stand for."""
    kept = [np.r_[: count + 1, n - count : n] if n > 2 * count else np.arange(n) for n in x.shape]
    indices = [transfer.moved(transfer.from_numpy(index), x.device) for index in np.ix_(*kept)]
    return gather(x, Picks(tuple(range(x.ndim)), indices, 0))
