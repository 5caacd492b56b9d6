"""Seeded random arrays. A seed means the same numbers on every device, whatever the number of threads.

They come from Philox4x32-10, which is made for simulation and is not fit for secrets.
"""

import numbers
import os
import sys
import threading

from xplace import dtypes as dt
from xplace.core.array import Array
from xplace.core.dispatch import run
from xplace.devices import naming
from xplace.devices.naming import DeviceLike
from xplace.dtypes import DType, DTypeLike
from xplace.kernels.ops import random as ops
from xplace.shapes import ShapeLike, as_int, as_shape

__all__ = ["Generator", "integers", "normal", "uniform"]

_WORDS = 2**64
_LARGEST = {dt.float16: 65504.0, dt.bfloat16: (2 - 2**-7) * 2.0**127, dt.float32: (2 - 2**-23) * 2.0**127}
_COUNTING = threading.Lock()  # shared, so that a generator holds only numbers, and can be pickled
os.register_at_fork(
    before=_COUNTING.acquire, after_in_parent=_COUNTING.release, after_in_child=_COUNTING.release
)


class Generator:
    """A sequence of draws, each independent of the others. Its whole state is `seed` and `draws`.

    `seed` is an integer from 0 to 2**64 - 1. With none, the operating system gives one.
    """

    def __init__(self, seed: int | None = None) -> None:
        self.seed = int.from_bytes(os.urandom(8)) if seed is None else as_int(seed, "The seed")
        if not 0 <= self.seed < _WORDS:
            raise ValueError("The seed must be from 0 to 2**64 - 1.")
        self.draws = 0

    def __repr__(self) -> str:
        return f"<Generator with seed {self.seed}, after {self.draws} draws>"

    def uniform(
        self,
        shape: ShapeLike = (),
        *,
        low: float = 0.0,
        high: float = 1.0,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Floats spread evenly from `low` up to, but without, `high`. Both are rounded to the dtype first."""
        dtype = dt.float32 if dtype is None else dt.as_dtype(dtype)
        low, high = _finite(low, "low", dtype), _finite(high, "high", dtype)
        if low > high:
            raise ValueError(f"low must not be above high, but they are {low} and {high}.")
        return self._draw(ops.UNIFORM, shape, dtype, device, low, high)

    def normal(
        self,
        shape: ShapeLike = (),
        *,
        mean: float = 0.0,
        std: float = 1.0,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Normally distributed floats. They reach 6.6 standard deviations, and in float64 9.4."""
        dtype = dt.float32 if dtype is None else dt.as_dtype(dtype)
        mean, std = _finite(mean, "mean", dtype), _finite(std, "std", dtype)
        if std < 0:
            raise ValueError(f"std must be 0 or more, not {std}.")
        return self._draw(ops.NORMAL, shape, dtype, device, mean, std)

    def integers(
        self,
        low: int,
        high: int | None = None,
        shape: ShapeLike = (),
        *,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Integers from `low` up to, but without, `high`, all equally likely. `integers(n)` starts at 0."""
        dtype = dt.int64 if dtype is None else dt.as_dtype(dtype)
        if high is None:
            low, high = 0, low
        low, high = as_int(low, "low"), as_int(high, "high")
        if low >= high:
            raise ValueError(f"There is no integer from {low} up to, but without, {high}.")
        least, most = dt.INTEGER_RANGES.get(dtype, (low, high))  # the gate refuses any other dtype
        if low < least or high - 1 > most:
            raise ValueError(f"{dtype} holds {least} to {most}, and not all of {low} to {high - 1}.")
        span = high - low
        return self._draw(ops.INTEGERS, shape, dtype, device, low % _WORDS, span % _WORDS, _WORDS % span)

    def _draw(
        self, op: ops.Distribution, shape: ShapeLike, dtype: DType, device: DeviceLike | None, *numbers: float
    ) -> Array:
        shape, device = as_shape(shape), naming.device(device)
        with _COUNTING:
            draw = self.draws
            self.draws += 1
        return run(op, (self.seed, draw, *numbers), shape, dtype, device=device)


def _finite(number: float, what: str, dtype: DType) -> float:
    if type(number) is not float and not isinstance(number, numbers.Real):
        raise TypeError(f"{what} must be a real number, not {type(number).__name__}.")
    if not abs(number) <= _LARGEST.get(dtype, sys.float_info.max):
        raise ValueError(f"{what} must be a finite number that {dtype} holds, not {number}.")
    return float(number)


def uniform(
    shape: ShapeLike = (),
    *,
    low: float = 0.0,
    high: float = 1.0,
    seed: int | None = None,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """Floats spread evenly from `low` up to, but without, `high`: the first draw of `Generator(seed)`."""
    return Generator(seed).uniform(shape, low=low, high=high, dtype=dtype, device=device)


def normal(
    shape: ShapeLike = (),
    *,
    mean: float = 0.0,
    std: float = 1.0,
    seed: int | None = None,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """Normally distributed floats: the first draw of `Generator(seed)`."""
    return Generator(seed).normal(shape, mean=mean, std=std, dtype=dtype, device=device)


def integers(
    low: int,
    high: int | None = None,
    shape: ShapeLike = (),
    *,
    seed: int | None = None,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """Integers from `low` up to, but without, `high`: the first draw of `Generator(seed)`."""
    return Generator(seed).integers(low, high, shape, dtype=dtype, device=device)
