"""How far apart two arrays are."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from xplace import dtypes as dt
from xplace.devices.base import HostArray
from xplace.dtypes import DType
from xplace.testing.values import canonical_bytes, is_inexact

finfo: Any = ml_dtypes.finfo  # NumPy's does not know bfloat16
_CHUNK = 1 << 16  # elements widened at a time, so that memory does not grow with the arrays


def epsilon(dtype: DType) -> float:
    """The gap between 1 and the next float. Integers are exact."""
    return float(finfo(dtype).eps) if is_inexact(dtype) else 0.0


def widened(x: HostArray) -> HostArray:
    wide = np.longdouble if x.dtype.char in "gG" else np.float64
    with np.errstate(invalid="ignore"):  # a signalling NaN
        return x.astype(np.result_type(wide, np.complex64) if x.dtype.kind == "c" else wide, copy=False)


def spacing(size: HostArray, dtype: DType) -> HostArray:
    """One unit in the last place of `dtype`, at each magnitude."""
    if not is_inexact(dtype):
        return np.ones_like(size)
    info = finfo(dtype)
    limits = widened(np.array([info.smallest_normal, info.max]))
    exponent = np.frexp(np.fmin(np.fmax(size, limits[0]), limits[1]))[1]
    unit: HostArray = np.ldexp(np.ones_like(size), exponent - 1 - info.nmant)
    return unit


def gaps(actual: HostArray, expected: HostArray) -> HostArray:
    """|actual - expected|: 0 between NaNs and between equal infinities, else infinite if either is one."""
    a, b = widened(actual), widened(expected)
    with np.errstate(all="ignore"):
        if "c" in (a.dtype.kind, b.dtype.kind):
            gap: HostArray = np.hypot(gaps(a.real, b.real), gaps(a.imag, b.imag))
            return gap
        if not is_inexact(actual.dtype) and not is_inexact(expected.dtype):
            return np.asarray(np.maximum(abs(a - b), actual != expected))  # float64 merges large integers
        gap = np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, abs(a - b))
        return np.where(np.isnan(gap), math.inf, gap)


def magnitudes(x: HostArray) -> HostArray:
    """|x|, with 0 for what is not finite."""
    with np.errstate(all="ignore"):
        size = abs(widened(x))
    return np.where(np.isfinite(size), size, 0)


def chunks(*arrays: HostArray) -> Iterator[tuple[int, list[HostArray]]]:
    flat = [x.reshape(-1) for x in arrays]
    for start in range(0, flat[0].size, _CHUNK):
        yield start, [x[start : start + _CHUNK] for x in flat]


def coarser(a: DType, b: DType) -> DType:
    return max(a, b, key=epsilon)


class Element(NamedTuple):
    """One element of two arrays."""

    where: tuple[int, ...]
    actual: Any
    expected: Any
    ulp: float

    @classmethod
    def at(cls, position: int, actual: HostArray, expected: HostArray) -> "Element":
        where = tuple(map(int, np.unravel_index(position, actual.shape)))
        a, b = np.asarray(actual[where]), np.asarray(expected[where])
        with np.errstate(all="ignore"):
            ulp = gaps(a, b) / spacing(magnitudes(b), coarser(a.dtype, b.dtype))
        return cls(where, _shown(a), _shown(b), float(ulp))

    def __str__(self) -> str:
        apart = f"{self.ulp:.3g} ulp" if isinstance(self.actual, np.inexact) else f"{self.ulp:.0f} apart"
        return f"at {list(self.where)}: {self.actual!s} against {self.expected!s} ({apart})"


def _shown(x: HostArray) -> Any:
    return x.astype(dt.compute_dtype(x.dtype))[()]


class Difference(NamedTuple):
    """`error` is the largest gap over the largest expected magnitude; of integers, the share that differs."""

    error: float = 0.0
    same_bits: bool = True
    detail: str = ""


def difference(actual: HostArray, expected: HostArray) -> Difference:
    if actual.shape != expected.shape:
        detail = f"the shape is {actual.shape} against {expected.shape}"
        return Difference(math.inf, False, detail)
    alike = actual.dtype == expected.dtype
    if alike and np.array_equal(canonical_bytes(actual), canonical_bytes(expected)):
        return Difference()
    dtype = coarser(actual.dtype, expected.dtype)
    unequal, position, widest, scale = 0, 0, 0.0, 0.0
    for start, (a, b) in chunks(actual, expected):
        gap, scale = gaps(a, b), max(scale, float(magnitudes(b).max()))
        unequal += int(np.count_nonzero(gap))
        if gap.max() > widest:
            position, widest = start + int(gap.argmax()), float(gap.max())
    if not unequal:
        return Difference(same_bits=False, detail="zeros have other signs" if alike else "")
    error = (widest / scale if scale else math.inf) if is_inexact(dtype) else unequal / actual.size
    worst = Element.at(position, actual, expected)
    return Difference(error, False, f"{unequal} of {actual.size} elements differ, most {worst}")
