"""Random numbers as functions of a counter: Philox4x32-10, and the distributions made from its words."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

from xplace import dtypes as dt
from xplace.dtypes import DType, uint32, uint64
from xplace.kernels.ir.builder import Variable
from xplace.kernels.ir.convert import cast_real
from xplace.kernels.ir.value import Value, fma, select
from xplace.kernels.scalar.floats import at_least, at_most, next_after, sqrt
from xplace.kernels.scalar.logarithm import log
from xplace.kernels.scalar.trigonometry import sin_cos

Source: TypeAlias = Callable[..., list[Value]]  # (bytes in a word, attempt=0) -> a block's 16 bytes as words

_LOW = 0xFFFFFFFF


def philox(counter: Sequence[Value], key: Value) -> list[Value]:
    """Salmon, Moraes, Dror and Shaw's generator (2011), from two uint64 of counter to four uint32.

    Words stay in the low halves of 64-bit lanes, where a processor multiplies them with no shuffling.
    """
    a, b, c, d = (word for part in counter for word in (part, part >> 32))
    for step in range(10):
        first, second = (a & _LOW) * 0xD2511F53, (c & _LOW) * 0xCD9E8D57
        a = (second >> 32) ^ (b ^ (key + step * 0x9E3779B9))
        c = (first >> 32) ^ (d ^ ((key >> 32) + step * 0xBB67AE85))
        b, d = second, first
    return [word.to(uint32) for word in (a, b, c, d)]


def block_words(
    seed: Value, draw: Value, block: Value, itemsize: int, attempt: Value | int = 0
) -> list[Value]:
    """The counter holds the block's number in 48 bits, the attempt in 16 and the draw's number in 64."""
    words = philox([block | (attempt << 48), draw], seed)
    if itemsize == 4:
        return words
    return [low.to(uint64) | (high.to(uint64) << 32) for low, high in (words[:2], words[2:])]


def _rounded(number: Value, dtype: DType) -> Value:
    """A number as `dtype` holds it, in the dtype of its arithmetic."""
    return cast_real(cast_real(number, dtype), dt.compute_dtype(dtype))


def _fraction(word: Value, places: int, dtype: DType) -> Value:
    """The word's top bits, as a fraction of 1."""
    return (word >> (8 * dtype.itemsize - places)).to(dtype) * 2.0**-places


def uniform(dtype: DType, source: Source, low: Value, high: Value) -> list[Value]:
    low, high = _rounded(low, dtype), _rounded(high, dtype)
    wide, last = low.dtype, next_after(high, low)
    results = []
    for word in source(wide.itemsize):
        share = _fraction(word, 24 if wide == dt.float32 else 53, wide)
        point = at_least(at_most(fma(share, high, fma(-share, low, low)), last), low)
        result = cast_real(point, dtype)
        if dtype != wide:  # rounding down gives each number the share of its own interval, and `high` none
            below = next_after(result, cast_real(point.like(-math.inf), dtype))
            result = select(cast_real(result, wide) > point, below, result)
        results.append(result)
    return results


def normal(dtype: DType, source: Source, mean: Value, std: Value) -> list[Value]:
    """Box and Muller's transform, which turns each two words into two numbers."""
    wide = dt.compute_dtype(dtype)
    words, places, results = source(wide.itemsize), 8 * wide.itemsize - 1, []
    for first, second in zip(words[::2], words[1::2], strict=True):
        radius = sqrt(log(_fraction(first, places, wide) + 2.0 ** -(places + 1)) * -2)
        angle = fma(_fraction(second, places, wide), 2 * math.pi, -math.pi)
        results += [fma(radius * part, std.to(wide), mean.to(wide)) for part in sin_cos(angle, bounded=True)]
    return [cast_real(result, dtype) for result in results]


def _upper_product(x: Value, y: Value) -> Value:
    """The upper 64 bits of x * y."""
    inner = (x >> 32) * (y & _LOW) + ((x & _LOW) * (y & _LOW) >> 32)
    return (x >> 32) * (y >> 32) + (inner >> 32) + (((x & _LOW) * (y >> 32) + (inner & _LOW)) >> 32)


def integers(dtype: DType, source: Source, low: Value, span: Value, surplus: Value) -> list[Value]:
    """Lemire's method (2019): the upper half of word * span, drawn again if the lower is below `surplus`.

    `surplus` is 2**64 % span. A span of 0 stands for 2**64.
    """
    builder = low.builder
    first = source(8)
    words, attempt = [Variable(word) for word in first], Variable(low.like(0))

    def biased(word: Variable) -> Value:
        return word.get() * span < surplus

    with builder.while_(lambda: builder.any_active(biased(words[0]) | biased(words[1]))):
        attempt.set(attempt.get() + 1)
        for word, fresh in zip(words, source(8, attempt.get()), strict=True):
            word.set(select(biased(word), fresh, word.get()))
    return [(select(span == 0, w.get(), _upper_product(w.get(), span)) + low).to(dtype) for w in words]
