"""Set functions. Unique values come sorted. Each NaN is a value of its own, and the two zeros are one."""

from typing import NamedTuple

from xplace import dtypes as dt
from xplace.api.creation import empty, full, ones
from xplace.api.manipulation import concat
from xplace.api.sorting import argsort, sort
from xplace.api.statistics import cumulative_sum
from xplace.core.array import Array
from xplace.core.dispatch import binary, converted
from xplace.core.gate import gated
from xplace.core.gathering import Picks, flat_positions, scatter
from xplace.core.keys import with_numbers
from xplace.core.views import reshaped
from xplace.kernels.ops import ordering as ops

__all__ = ["isin", "unique_all", "unique_counts", "unique_inverse", "unique_values"]

_compared_in = with_numbers(ops.ISIN)


class UniqueAll(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCounts(NamedTuple):
    values: Array
    counts: Array


class UniqueInverse(NamedTuple):
    values: Array
    inverse_indices: Array


@gated(ops.ISIN, key=_compared_in)
def isin(x1: Array | float, x2: Array | float, /, *, invert: bool = False) -> Array:
    """Whether each element of x1 equals some element of x2, or with `invert` none."""
    device, dtype = _compared_in(x1, x2)
    wanted, members = converted(x1, dtype, device), converted(x2, dtype, device)
    if not members.size:
        return full(wanted.shape, bool(invert), device=device)
    return binary(ops.SEARCH, sort(reshaped(members)), wanted, ("absent" if invert else "present",))


@gated(ops.UNIQUE_VALUES)
def unique_values(x: Array, /) -> Array:
    """The distinct elements."""
    row = _sorted(reshaped(x))
    return row[_firsts(row)]


@gated(ops.UNIQUE_COUNTS)
def unique_counts(x: Array, /) -> UniqueCounts:
    """The distinct elements, and how often each occurs."""
    row = _sorted(reshaped(x))
    starts = flat_positions(_firsts(row))
    return UniqueCounts(row[starts], _lengths(starts, x.size))


@gated(ops.UNIQUE_INVERSE)
def unique_inverse(x: Array, /) -> UniqueInverse:
    """The distinct elements, and for each element of x its index among them."""
    values, _, inverse, _ = unique_all(x)
    return UniqueInverse(values, inverse)


@gated(ops.UNIQUE_ALL)
def unique_all(x: Array, /) -> UniqueAll:
    """The distinct elements, the row-major index where each first occurs, the inverse and the counts."""
    flat = reshaped(x)
    order = _order(flat)
    row = flat[order]
    firsts = _firsts(row)
    starts, inverse = flat_positions(firsts), empty(x.size, dtype=dt.int64, device=x.device)
    scatter(inverse, Picks.along(0, order, distinct=True), cumulative_sum(firsts, dtype=dt.int64) - 1)
    return UniqueAll(row[starts], order[starts], reshaped(inverse, x.shape), _lengths(starts, x.size))


def _order(flat: Array) -> Array:
    """Complex numbers go by their real parts, then by their imaginary parts."""
    if flat.dtype not in dt.COMPLEX:
        return argsort(flat)
    real, imag = flat.device.wrap(flat._data.real), flat.device.wrap(flat._data.imag)
    order = argsort(imag)
    return order[argsort(real[order])]


def _sorted(flat: Array) -> Array:
    return flat[_order(flat)] if flat.dtype in dt.COMPLEX else sort(flat)


def _firsts(row: Array) -> Array:
    """Whether each element of a sorted row differs from the one before."""
    return concat([ones(min(row.size, 1), dtype=dt.bool_, device=row.device), row[1:] != row[:-1]])


def _lengths(starts: Array, total: int) -> Array:
    return concat([starts, full(1, total, device=starts.device)])[1:] - starts
