"""Inputs for the checks.

Digests are taken of results on these, so they must be the same on every machine and in every NumPy. They come
from a bit generator's raw stream, which NumPy keeps fixed, by exact or correctly rounded steps alone.
"""

import math
import zlib
from functools import cache
from typing import Any

import numpy as np

from xplace import dtypes as dt
from xplace.devices.base import HostArray
from xplace.dtypes import DType, Scalar
from xplace.shapes import Shape
from xplace.testing.distance import finfo
from xplace.testing.values import is_inexact


class Draw:
    """Arrays of one dtype, by default of one shape."""

    def __init__(self, name: str, dtype: DType, shape: tuple[int, int], seed: int) -> None:
        self.dtype = dtype
        self.shape = shape
        self.rows, self.columns = shape
        self._source = np.random.PCG64([seed, zlib.crc32(f"{name} {dtype}".encode())])

    def cast(self, x: HostArray) -> HostArray:
        return _cast(x, self.dtype)

    def below(self, limit: int, shape: Shape) -> HostArray:
        """int64 from 0 up to, but without, `limit`."""
        words: HostArray = self._source.random_raw(math.prod(shape)).reshape(shape)
        return (words % limit).astype(dt.int64)

    def mask(self, shape: Shape | None = None, one_in: int = 2) -> HostArray:
        return np.asarray(self.below(one_in, shape or self.shape) == 0)

    def number(self) -> Scalar:
        """A Python number that the dtype holds exactly."""
        return {"b": True, "i": 3, "u": 3, "c": 0.75 - 1.5j}.get(self.dtype.kind, 0.75)

    def tame(self, shape: Shape | None = None) -> HostArray:
        """Floats of either sign from 1/32 to 8, with all their digits, or integers of one digit."""
        shape = shape or self.shape
        if self.dtype == dt.bool_:
            return self.mask(shape)
        if not is_inexact(self.dtype):
            return self.cast(
                self.below(10, shape) if self.dtype in dt.UNSIGNED else self.below(19, shape) - 9
            )
        shape = (*shape, 1 + (self.dtype in dt.COMPLEX))
        sizes = np.ldexp(2**52 + self.below(2**52, shape), self.below(8, shape) - 57)
        parts = _cast(np.where(self.mask(shape), sizes, -sizes), dt.real_of(self.dtype))
        return parts.view(self.dtype)[..., 0]

    def wild(self, shape: Shape | None = None, hold: int = 1) -> HostArray:
        """Edge values, each `hold` times in a row; then random bit patterns; then tame values."""
        result = self.tame(shape).reshape(-1)
        if self.dtype != dt.bool_:
            count = result.size * 3 // 4
            words = self._source.random_raw(2 * count).astype("<u8")
            result[:count] = words.view(self.dtype)[:count]
        edges = _edges(self.dtype)
        count = min(edges.size**2, result.size // 2)
        result[:count] = edges[np.arange(count) // hold % edges.size]
        return result.reshape(shape or self.shape)

    def pair(self) -> tuple[HostArray, HostArray]:
        """Two wild arrays in which each edge value meets each other."""
        return self.wild(), self.wild(hold=_edges(self.dtype).size)

    def factors(self, shape: Shape | None = None) -> HostArray:
        """For sums of products. Integers wrap exactly, so they may be wild."""
        return self.tame(shape) if is_inexact(self.dtype) else self.wild(shape)

    def spiked(self) -> HostArray:
        """Tame values, with a NaN and each infinity in a row and a column of their own."""
        result = self.tame()
        if self.dtype in dt.FLOAT:
            result[[1, 2, 3], [-1, 0, 5]] = self.cast(np.array([math.nan, math.inf, -math.inf]))
        return result

    def repeating(self, shape: Shape | None = None) -> HostArray:
        """A few values, in no order. Complex ones are tame, as NaNs among them have no agreed order."""
        pool = self.tame((60,)) if self.dtype in dt.COMPLEX else self.wild((60,))
        return pool[self.below(pool.size, shape or self.shape)]


def _cast(x: HostArray, dtype: DType) -> HostArray:
    """ml_dtypes does not promise how it rounds float64, so narrow floats come from float32."""
    with np.errstate(all="ignore"):
        return x.astype(dt.compute_dtype(dtype)).astype(dtype)


@cache
def _edges(dtype: DType) -> HostArray:
    values: list[Any]
    if dtype == dt.bool_:
        values = [False, True]
    elif dtype in dt.INTEGER:
        low, high, bits = np.iinfo(dtype).min, np.iinfo(dtype).max, 8 * dtype.itemsize
        near = [low, low + 1, -7, -2, -1, 0, 1, 2, 3, bits - 1, bits, high // 2 + 1, high - 1, high]
        values = sorted({value for value in near if value >= low})
    elif dtype in dt.COMPLEX:
        parts = [0.0, -0.0, 1.5, -math.inf, math.nan]
        values = [complex(real, imag) for real in parts for imag in parts]
    else:
        info = finfo(dtype)
        tiny, least, eps, most = map(
            float, (info.smallest_subnormal, info.smallest_normal, info.eps, info.max)
        )
        sizes = [0.0, tiny, least, 0.5, 1 - eps / 2, 1, 1 + eps, 2, 2.5, 3, 1 / eps, most, math.inf]
        return _cast(np.array([math.nan, *sizes, *[-size for size in sizes]]), dtype)
    return np.array(values, dtype)
