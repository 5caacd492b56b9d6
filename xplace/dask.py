"""Tell Dask about our arrays. Import this module in the client, and have the workers preload it."""

from typing import Any

import numpy as np
from dask.array.chunk_types import register_chunk_type
from dask.array.dispatch import numel_lookup

from xplace.api.conversion import asarray
from xplace.core.array import Array


def _count(x: Array, **options: Any) -> Array:
    """For means and variances. Dask's own count is an ndarray, which no op of ours would take."""
    stand_in = np.broadcast_to(0, x.shape)
    return asarray(numel_lookup(stand_in, **options), device=x.device, copy=True)


register_chunk_type(Array)
numel_lookup.register(Array, _count)
