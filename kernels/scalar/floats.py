"""The makings of math functions: a float's bits, constants in several pieces, and polynomials."""

import math
from collections.abc import Sequence
from typing import TypeAlias

from xplace import dtypes as dt
from xplace.dtypes import DType
from xplace.kernels.ir.convert import cast_real
from xplace.kernels.ir.value import Term, Value, fma, intrinsic, is_nan, select

Constant: TypeAlias = tuple[float, ...]  # the exact sum of these


def fraction_bits(x: Value) -> int:
    return 23 if x.dtype == dt.float32 else 52


def bias(x: Value) -> int:
    return 127 if x.dtype == dt.float32 else 1023


def bits(x: Value) -> Value:
    return x.view(dt.unsigned(x.dtype))


def _sign_mask(x: Value) -> int:
    return 1 << (8 * x.dtype.itemsize - 1)


def sign_bit(x: Value) -> Value:
    """Like the other functions on signs, this takes half precision as it is stored, and keeps NaN's sign."""
    return bits(x) >= _sign_mask(x)


def magnitude(x: Value) -> Value:
    return (bits(x) & (_sign_mask(x) - 1)).view(x.dtype)


def copysign(x: Value, sign: Value) -> Value:
    return times_sign(magnitude(x), sign)


def times_sign(x: Value, sign: Value) -> Value:
    """-x where the top bit of `sign` is set."""
    return (bits(x) ^ (bits(sign) & _sign_mask(x))).view(x.dtype)


def outside(x: Value, low: float, high: float) -> Value:
    """Whether x is NaN or not from `low` up to, but without, `high`. Both are positive.

    LLVM would turn two comparisons of floats into a test of x's class, and that into a dozen instructions.
    """
    start = bits(x.like(low))
    return bits(x) - start >= bits(x.like(high)) - start


def next_after(x: Value, toward: Value) -> Value:
    start, goal = (cast_real(value, dt.compute_dtype(x.dtype)) for value in (x, toward))
    stepped = select((start < goal) ^ (start < 0), bits(x) + 1, bits(x) - 1)
    stepped = select(start == 0, (bits(toward) & _sign_mask(x)) | 1, stepped).view(x.dtype)
    return select(is_nan(start), x, select((start == goal) | is_nan(goal), toward, stepped))


def at_most(x: Value, limit: Term) -> Value:
    """NaN stays. On x86 this is one instruction, where `minimum` is three."""
    return select(x > limit, limit, x)


def at_least(x: Value, limit: Term) -> Value:
    return select(x < limit, limit, x)


def sqrt(x: Value) -> Value:
    return intrinsic("sqrt", x)


def pieces(constant: Constant, dtype: DType, count: int = 2, leading_bits: int = 0) -> list[float]:
    """Numbers of `dtype` whose sum is the constant. With `leading_bits` the first is cut that short."""
    found: list[float] = []
    if leading_bits:
        fraction, exponent = math.frexp(constant[0])
        found.append(math.ldexp(math.trunc(math.ldexp(fraction, leading_bits)), exponent - leading_bits))
    while len(found) < count:
        found.append(float(dtype.type(math.fsum([*constant, *(-piece for piece in found)]))))
    return found


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """The coefficients run from the constant term up. A long one is two chains that overlap in time."""
    if len(coefficients) > 9:
        # The leading terms decide the rounding error, which is least by Horner's rule.
        count = len(coefficients) // 3
        leading, odd, even = coefficients[:count], coefficients[count + 1 :: 2], coefficients[count::2]
        result = fma(polynomial(x * x, odd), x, polynomial(x * x, even))
    else:
        leading, result = coefficients[:-1], x.like(coefficients[-1])
    for coefficient in reversed(leading):
        result = fma(result, x, coefficient)
    return result
