"""Differences between neighbours."""

from typing import Any

from xplace import dtypes as dt
from xplace.api.manipulation import broadcast_to, concat
from xplace.core import transfer
from xplace.core.array import Array
from xplace.core.dispatch import converted
from xplace.core.gate import gated, not_an_array
from xplace.core.keys import with_numbers
from xplace.dtypes import Scalar
from xplace.kernels.loops.dimensions import replaced
from xplace.kernels.ops.differences import DIFF
from xplace.shapes import as_int, normalize_axis

__all__ = ["diff"]

_joined_in = with_numbers(DIFF)


def _key(x: Array, /, *_n: Any, prepend: Any = None, append: Any = None, **_options: Any) -> tuple[Any, ...]:
    if not isinstance(x, Array):
        raise not_an_array(DIFF, x)
    if prepend is None and append is None:
        return x._spec.device, x._spec.dtype
    return _joined_in(*[part for part in (x, prepend, append) if part is not None])


@gated(DIFF, key=_key)
def diff(
    x: Array,
    /,
    n: int = 1,
    axis: int = -1,
    *,
    prepend: Array | Scalar | None = None,
    append: Array | Scalar | None = None,
) -> Array:
    """Each element less the one before it along the axis, `n` times over. For bool, whether they differ.

    `prepend` and `append` are joined to x first. A number stands for one slice of that value.
    """
    axis, n = normalize_axis(axis, x.ndim), as_int(n, "n")
    if n < 0:
        raise ValueError(f"n must be 0 or more, not {n}.")
    if prepend is not None or append is not None:
        device, dtype = _key(x, prepend=prepend, append=append)
        parts = [converted(part, dtype, device) for part in (prepend, x, append) if part is not None]
        edge = replaced(x.shape, axis, 1)
        x = concat([part if part.shape else broadcast_to(part, edge) for part in parts], axis=axis)
    before = (slice(None),) * axis
    if not n or n >= x.shape[axis] or not x.size:
        return transfer.copied(x[(*before, slice(n, None))])
    for _ in range(n):
        later, earlier = x[(*before, slice(1, None))], x[(*before, slice(-1))]
        x = later != earlier if x.dtype == dt.bool_ else later - earlier
    return x
