"""The functions of `xplace.nn` that pick elements."""

from typing import NamedTuple

from xplace.api.indexing import looked_up
from xplace.api.sorting import first_indices
from xplace.core.array import Array
from xplace.core.dispatch import binary
from xplace.core.gate import gated
from xplace.kernels.ops.indexing import EMBEDDING, TAKE_ALONG_AXIS
from xplace.kernels.ops.ordering import TOPK, Order
from xplace.shapes import as_int, normalize_axis

__all__ = ["embedding", "topk"]


class TopK(NamedTuple):
    values: Array
    indices: Array


def embedding(indices: Array, weight: Array, /) -> Array:
    """The row of `weight` for each index. A negative index raises `IndexError`, as one too large does."""
    return looked_up(EMBEDDING, weight, indices, 0)


@gated(TOPK)
def topk(x: Array, /, k: int, *, axis: int = -1, largest: bool = True) -> TopK:
    """The `k` largest or smallest elements along the axis, the most extreme first, and their indices.

    Of equal elements the first comes first. NaN counts as the largest, as in Paddle and PyTorch.
    """
    axis, k = normalize_axis(axis, x.ndim), as_int(k, "k")
    if not 0 <= k <= x.shape[axis]:
        raise ValueError(f"k must be from 0 to the axis's size, {x.shape[axis]}, not {k}.")
    indices = first_indices(x, axis, Order.LARGEST_FIRST if largest else Order.RISING, k)
    return TopK(binary(TAKE_ALONG_AXIS, x, indices, (axis,)), indices)
