"""Searching functions. `argmax`, `argmin` and `count_nonzero` are with the other reductions."""

from typing import Any, Literal, overload

from xplace.api.indexing import take
from xplace.core import gathering
from xplace.core.array import Array
from xplace.core.dispatch import binary, converted, run
from xplace.core.gate import gated, not_an_array
from xplace.core.keys import with_numbers
from xplace.dtypes import Scalar
from xplace.kernels.ops.indexing import NONZERO
from xplace.kernels.ops.logic import WHERE
from xplace.kernels.ops.ordering import SEARCH, SEARCHSORTED

__all__ = ["nonzero", "searchsorted", "where"]

_searched_in = with_numbers(SEARCHSORTED)


@overload
def where(condition: Array, x1: Array | Scalar, x2: Array | Scalar, /) -> Array: ...
@overload
def where(condition: Array, /) -> tuple[Array, ...]: ...
def where(condition: Array, x1: Any = None, x2: Any = None, /) -> Array | tuple[Array, ...]:
    """x1 where the condition holds, and x2 elsewhere. With neither it is `nonzero`, as in NumPy."""
    if x2 is None:
        if x1 is None:
            return nonzero(condition)
        raise ValueError("where takes both x1 and x2, or neither.")
    return run(WHERE, (condition, x1, x2))


@gated(NONZERO)
def nonzero(x: Array, /) -> tuple[Array, ...]:
    """For each axis, the indices of the elements that are not zero, in row-major order."""
    if not x.shape:
        raise ValueError("nonzero needs an array with at least one dimension. Use reshape(x, (1,)).")
    return gathering.coordinates(x)


@gated(SEARCHSORTED, key=_searched_in)
def searchsorted(
    x1: Array, x2: Array | float, /, *, side: Literal["left", "right"] = "left", sorter: Array | None = None
) -> Array:
    """Where each element of x2 belongs in the sorted vector x1: to the left or right of those equal to it.

    If x1 is not sorted, `sorter` gives the indices that sort it. NaN comes last, as in `sort`.
    """
    if not isinstance(x1, Array):
        raise not_an_array(SEARCHSORTED, x1)
    if x1.ndim != 1:
        raise ValueError(f"searchsorted searches a vector, not an array of shape {x1.shape}.")
    if side not in ("left", "right"):
        raise ValueError(f"side is 'left' or 'right', not {side!r}.")
    device, dtype = _searched_in(x1, x2)
    row = x1 if sorter is None else take(x1, sorter)
    if row.shape != x1.shape:
        raise ValueError(f"sorter must have the vector's shape, {x1.shape}, not {row.shape}.")
    return binary(SEARCH, converted(row, dtype, device), converted(x2, dtype, device), (side,))
