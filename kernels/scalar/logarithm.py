"""log and its relatives. Each body serves float32 and float64."""

import math

from xplace.dtypes import float32
from xplace.kernels.ir.builder import rarely
from xplace.kernels.ir.value import Value, fma, select
from xplace.kernels.scalar import coefficients
from xplace.kernels.scalar.coefficients import LN_2, LOG2_E, LOG10_2, LOG10_E, TWELFTH
from xplace.kernels.scalar.exponential import exp, power_of_two, shifter
from xplace.kernels.scalar.floats import (
    Constant,
    bias,
    bits,
    copysign,
    fraction_bits,
    outside,
    pieces,
    polynomial,
    sqrt,
    times_sign,
)


def _split_normal(x: Value) -> tuple[Value, Value]:
    """k and f with x = 2**k * (1 + f), and 1 + f from sqrt(1/2) to sqrt(2), for a positive normal x."""
    width, root = fraction_bits(x), bits(x.like(math.sqrt(0.5)))
    moved = bits(x) + (bits(x.like(1)) - root)
    # Written into the last places of 2**width, the exponent becomes a float with no conversion.
    k = ((moved >> width) | bits(x.like(2.0**width))).view(x.dtype) - (2.0**width + bias(x))
    return k, ((moved & ((1 << width) - 1)) + root).view(x.dtype) - 1


def _split(x: Value) -> tuple[Value, Value]:
    """The same for any x. Where the logarithm is infinite or NaN, so is k."""

    def unusual() -> tuple[Value, Value]:
        k, f = _split_normal(x * 2.0 ** fraction_bits(x))
        k = select(x == 0, -math.inf, select(x == math.inf, x, k - fraction_bits(x)))
        return select(x >= 0, k, math.nan), f

    k, f = rarely(outside(x, 2.0 ** (1 - bias(x)), math.inf), unusual, _split_normal(x))
    return k, f


def _tail(f: Value) -> tuple[Value, Value]:
    """Two factors of log(1 + f) - f. In float64 a division is cheaper than the polynomial that it saves."""
    if f.dtype == float32:
        return f * f, polynomial(f, coefficients.LOG[f.dtype])
    u = f / fma(f, 0.5, 1)
    return u, fma(u * u, polynomial(u * u, coefficients.ATANH[f.dtype]), f * -0.5)


def _octave(k: Value, constant: Constant) -> list[float]:
    """Two positive pieces, so that an infinite k stays so, and the first short enough to multiply exactly."""
    return pieces(constant, k.dtype, leading_bits=fraction_bits(k) - bias(k).bit_length())


def _natural(k: Value, f: Value) -> Value:
    high, low = _octave(k, LN_2)
    return fma(k, high, f + fma(*_tail(f), k * low))


def _rebased(f: Value, log_e: Constant) -> Value:
    high, low = pieces(log_e, f.dtype)
    a, b = _tail(f)
    return fma(f, high, fma(a * b, high, f * low))


def log(x: Value) -> Value:
    return _natural(*_split(x))


def log2(x: Value) -> Value:
    k, f = _split(x)
    return k + _rebased(f, LOG2_E)


def log10(x: Value) -> Value:
    k, f = _split(x)
    high, low = _octave(k, LOG10_2)
    return fma(k, high, fma(k, low, _rebased(f, LOG10_E)))


def log1p(x: Value) -> Value:
    k, _ = _split_normal(x + 1)
    scale = power_of_two(shifter(x) - k)
    f = fma(x, scale, scale - 1)  # which keeps what x + 1 rounded away, until the 1 no longer counts
    k, f = rarely(outside(x + 1, 2.0**-60, 2.0**60), lambda: _split(x + 1), [k, f])
    return copysign(_natural(k, f), x)


def extended_log(x: Value) -> tuple[Value, Value]:
    """log(x) as a sum of two floats, with about 11 bits more than one holds. x is positive and finite."""
    k, f = _split(x)
    # log(1 + f) = u + u**3 / 12 + ..., for u = f / (1 + f / 2). Each `_low` is what rounding took away.
    inverse = 1 / fma(f, 0.5, 1)
    u = f * inverse
    u_low = fma(u, f * -0.5, f - u) * inverse
    square = u * u
    cube = square * u
    cube_low = fma(fma(u, u, -square), u, fma(square, u, -cube))
    twelfth, twelfth_low = pieces(TWELFTH, x.dtype)
    head = fma(cube, twelfth, u)
    ln_2, ln_2_low = _octave(k, LN_2)
    total = fma(k, ln_2, head)
    # The terms are added in the order in which they are ready, as waiting is most of this function's time.
    low = fma(cube_low, twelfth, fma(u_low, polynomial(square, (1, 1 / 4, 1 / 16)), k * ln_2_low))
    low += fma(cube, twelfth, u - head)
    low = fma(cube, fma(square, polynomial(square, coefficients.ATANH_REST[x.dtype]), twelfth_low), low)
    low += fma(k, ln_2, -total) + head
    high = total + low
    return high, low - (high - total)


def logaddexp(x: Value, y: Value) -> Value:
    larger, smaller = select(x > y, x, y), select(x > y, y, x)
    gap = select(x == y, 0, smaller - larger)  # equal infinities are no distance apart
    lost, power = (smaller - gap) - larger, exp(gap)  # exp would magnify what the difference lost to rounding
    return larger + log1p(fma(power, select(abs(lost) < 1, lost, 0), power))


def _doubled_if_huge(x: Value, excess: Value) -> Value:
    """log(1 + excess), or log(2x) for an x whose square could overflow. There the two are equal."""
    huge = x > 2.0 ** fraction_bits(x)
    return log1p(select(huge, x, excess)) + select(huge, LN_2[0], x.like(0))


def asinh(x: Value) -> Value:
    return times_sign(_doubled_if_huge(abs(x), fma(x, x / (1 + sqrt(fma(x, x, 1))), abs(x))), x)


def acosh(x: Value) -> Value:
    return _doubled_if_huge(x, select(x < 1, math.nan, (x - 1) + sqrt(fma(x, x, -1))))


def atanh(x: Value) -> Value:
    size = abs(x)
    return times_sign(log1p((size + size) / (1 - size)) * 0.5, x)
