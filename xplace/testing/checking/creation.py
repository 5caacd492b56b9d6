"""The cases of the ops that make arrays, random ones included."""

from collections.abc import Callable
from typing import Any

import numpy as np

import xplace as xp
from xplace import dtypes as dt
from xplace.dtypes import DType
from xplace.shapes import Shape
from xplace.testing.checking.case import Case, Form, call
from xplace.testing.checking.draws import Draw
from xplace.testing.checking.elementwise import PI
from xplace.testing.distance import spacing


def _shaped(d: Draw) -> list[Form]:
    return [call(d.shape, dtype=d.dtype)]


def _like(d: Draw) -> list[Form]:
    return [call(d.tame())]


def _unset(create: Callable[..., Any]) -> Callable[..., Any]:
    """Only the shape and the dtype mean anything."""
    return lambda *args, **options: np.zeros((x := create(*args, **options)).shape, x.dtype)


def _intervals(d: Draw) -> list[Form]:
    start, stop = d.tame((2,)).tolist()
    count = d.rows * d.columns
    return [call(start, stop, count, dtype=d.dtype), call(start, stop, 10, dtype=d.dtype, endpoint=False)]


def _linspace(start: Any, stop: Any, num: int, dtype: DType, endpoint: bool = True) -> Any:
    """As Paddle 3.3.1 has it: each half is counted from its own end."""
    if dtype in dt.COMPLEX:
        ends = (start.real, stop.real), (start.imag, stop.imag)
        parts = [_linspace(*pair, num, dt.real_of(dtype), endpoint) for pair in ends]
        return np.stack(parts, -1).view(dtype)[:, 0]
    work = dt.float64 if dtype in dt.INTEGER else dt.compute_dtype(dtype)
    (start, stop), last, index = np.array([start, stop], work), num - endpoint, np.arange(num)
    step = (stop - start) / last
    rising, falling = start + step * index.astype(work), stop - step * (last - index).astype(work)
    return np.where(index < (last + 1) // 2, rising, falling).astype(dtype)


def _ranges(d: Draw) -> list[Form]:
    count = d.rows * d.columns
    fractions = [call(0.5, 0.5 + count * 2.0**-12, 2.0**-12, dtype=d.dtype)]
    return fractions * (d.dtype in dt.INEXACT) + [call(120, 3, -7, dtype=d.dtype)]


def _frequencies(d: Draw) -> list[Form]:
    return [call(count, d=0.3, dtype=d.dtype) for count in (d.rows * d.columns, 10)]


def _fftfreq(n: int, d: float, dtype: DType) -> Any:
    return ((np.arange(n) + n // 2) % n - n // 2) / (n * np.longdouble(d))


def _philox(seed: int, count: int, size: int) -> Any:
    """The first `count` words of `size` bytes in a seed's first draw. Philox4x32-10: Salmon et al., 2011."""
    low = 0xFFFFFFFF
    a: Any = np.arange(-(-count * size // 16), dtype=np.uint64)
    b = c = d = np.zeros_like(a)
    keys = seed & low, seed >> 32
    for _ in range(10):
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = (second >> 32) ^ b ^ keys[0], second & low, (first >> 32) ^ d ^ keys[1], first & low
        keys = (keys[0] + 0x9E3779B9) & low, (keys[1] + 0xBB67AE85) & low
    return np.stack([a, b, c, d], -1).astype("<u4").view(f"<u{size}").reshape(-1)[:count]


def _fractions(seed: int, count: int, wide: DType, places: int) -> Any:
    """The top bits of each word, as a fraction of 1."""
    words = _philox(seed, count, wide.itemsize) >> (8 * wide.itemsize - places)
    return words.astype(wide) * 2.0**-places


def _uniform(shape: Shape, seed: int, dtype: DType) -> Any:
    wide = dt.compute_dtype(dtype)
    shares = _fractions(seed, shape[0] * shape[1], wide, np.finfo(wide).nmant + 1)
    unit = spacing(shares, dtype)
    return (np.floor(shares / unit) * unit).astype(dtype).reshape(shape)


def _polar(shape: Shape, seed: int, dtype: DType) -> tuple[Any, Any]:
    """Box and Muller's radius for each element, and the angle whose sine it is multiplied by."""
    wide, count = dt.compute_dtype(dtype), shape[0] * shape[1]
    places, index = 8 * wide.itemsize - 1, np.arange(count).reshape(shape)
    shares = _fractions(seed, count + 1, wide, places)
    radius = np.sqrt(-2 * np.log((shares[index & ~1] + 2.0 ** -(places + 1)).astype(np.longdouble)))
    return radius, (2 * shares[index | 1].astype(np.longdouble) - 1 + index % 2 / 2) * PI


def _normal(shape: Shape, seed: int, dtype: DType) -> Any:
    radius, angle = _polar(shape, seed, dtype)
    return radius * np.sin(angle)


def _integers(low: int, high: int, shape: Shape, seed: int, dtype: DType) -> Any:
    """The upper half of word * span. At a span this small, one word in 10**17 would be drawn again."""
    words, span = _philox(seed, shape[0] * shape[1], 8), high - low
    upper = ((words >> 32) * span + ((words & 0xFFFFFFFF) * span >> 32)) >> 32
    return (upper + low).astype(dtype).reshape(shape)


def _draws(*bounds: int) -> Callable[[Draw], list[Form]]:
    return lambda d: [call(*bounds, d.shape, seed=int(d.below(2**63, (1,))[0]), dtype=d.dtype)]


CASES = {
    "empty": Case(_shaped, np.zeros, _unset(xp.empty)),
    "empty_like": Case(_like, np.zeros_like, _unset(xp.empty_like)),
    "zeros": Case(_shaped, np.zeros, as_is=True),
    "zeros_like": Case(_like, np.zeros_like, as_is=True),
    "ones": Case(_shaped, np.ones, as_is=True),
    "ones_like": Case(_like, np.ones_like, as_is=True),
    "full": Case(lambda d: [call(d.shape, d.number(), dtype=d.dtype)], np.full, as_is=True),
    "full_like": Case(lambda d: [call(d.tame(), d.number())], np.full_like, as_is=True),
    "eye": Case(lambda d: [call(*d.shape, k=2, dtype=d.dtype)], np.eye, as_is=True),
    "linspace": Case(_intervals, _linspace, key=dt.real_of, as_is=True),
    "arange": Case(_ranges, lambda *numbers, dtype: np.arange(*numbers).astype(dtype), as_is=True),
    "fftfreq": Case(_frequencies, _fftfreq),
    "rfftfreq": Case(_frequencies, lambda n, d, dtype: np.arange(n // 2 + 1) / (n * np.longdouble(d))),
    "uniform": Case(_draws(), _uniform, as_is=True),
    "normal": Case(_draws(), _normal, terms=lambda *args, **options: _polar(*args, **options)[0]),
    "integers": Case(_draws(5, 105), _integers, as_is=True),
}
