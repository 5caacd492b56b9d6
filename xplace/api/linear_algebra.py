"""The products of the main namespace. Sums accumulate in float32 or wider, and integers wrap."""

import math
from collections.abc import Sequence

from xplace.core import matmul as _matmul
from xplace.core.array import Array
from xplace.core.dispatch import binary, unary
from xplace.core.gate import gated
from xplace.core.keys import as_promoted, promoted
from xplace.kernels.ops.conversion import ROW_MAJOR
from xplace.kernels.ops.products import TENSORDOT, VECDOT
from xplace.shapes import as_int, as_ints, normalize_axes

__all__ = ["matmul", "tensordot", "vecdot"]


def matmul(x1: Array, x2: Array, /) -> Array:
    """The matrix product, `x1 @ x2`. Leading axes broadcast. It never uses tf32."""
    return _matmul.matmul(x1, x2)


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The sum of `conj(x1) * x2` along an axis of the last ones that both have. The other axes broadcast."""
    if type(x1) is not type(x2):
        promoted(VECDOT, x1, x2)  # which refuses Python numbers
    return binary(VECDOT, x1, x2, (as_int(axis, "The axis"),))


@gated(TENSORDOT, as_promoted(TENSORDOT, 2))
def tensordot(x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2) -> Array:
    """The sum of products over pairs of axes: two lists of them, or x1's last `axes` with x2's first."""
    first, second = _paired_axes(x1, x2, axes)
    summed = [x1.shape[axis] for axis in first]
    if summed != [x2.shape[axis] for axis in second]:
        raise ValueError(
            f"tensordot pairs the axes {first} of {x1.shape} with the axes {second} of {x2.shape}, "
            "which must have the same sizes."
        )
    rows = [axis for axis in range(x1.ndim) if axis not in first]
    columns = [axis for axis in range(x2.ndim) if axis not in second]
    result = _matmul.product(_as_matrix(x1, rows, first), _as_matrix(x2, second, columns))
    shape = [x1.shape[axis] for axis in rows] + [x2.shape[axis] for axis in columns]
    return result.device.wrap(result._data.reshape(shape))


def _paired_axes(x1: Array, x2: Array, axes: object) -> tuple[Sequence[int], Sequence[int]]:
    if isinstance(axes, tuple | list):
        if len(axes) != 2:
            raise ValueError(f"tensordot's axes are a number or two lists of axes, not {axes}.")
        first, second = (as_ints(list(x) if isinstance(x, range) else x, "An axis") for x in axes)
        return normalize_axes(first, x1.ndim), normalize_axes(second, x2.ndim)
    count = as_int(axes, "The number of axes")
    if not 0 <= count <= min(x1.ndim, x2.ndim):
        raise ValueError(f"tensordot cannot sum over {count} axes of the shapes {x1.shape} and {x2.shape}.")
    return tuple(range(x1.ndim - count, x1.ndim)), tuple(range(count))


def _as_matrix(x: Array, rows: Sequence[int], columns: Sequence[int]) -> Array:
    device = x.device
    ordered = device.wrap(x._data.transpose(*rows, *columns) if x.ndim else x._data)
    if max(len(rows), len(columns)) > 1 and not ordered._data.flags.c_contiguous:
        ordered = unary(ROW_MAJOR, ordered)
    shape = [math.prod([x.shape[axis] for axis in axes]) for axes in (rows, columns)]
    return device.wrap(ordered._data.reshape(shape))
