"""Quotients and remainders of integers, floats and complex numbers."""

import math

import numpy as np

from xplace.dtypes import bool_, float32, float64, int32
from xplace.kernels.ir.builder import Variable, rarely
from xplace.kernels.ir.complex import Complex
from xplace.kernels.ir.value import Value, aligned, fma, intrinsic, maximum, select


def truncated_quotient(x: Value, y: Value) -> Value:
    """Integer x / y, toward zero. The minimum divided by -1 wraps."""
    x, y = aligned(x, y)
    x.builder.fail(y == 0, ZeroDivisionError, "An integer divisor is zero. Mask it, or divide as floats.")
    if x.dtype == bool_:
        return x
    if not x.is_signed:
        return _safe_quotient(x, select(y == 0, 1, y))
    return select(y == -1, -x, _safe_quotient(x, select((y == 0) | (y == -1), 1, y)))


def _safe_quotient(x: Value, y: Value) -> Value:
    if x.builder.target.gpu:
        return x / y
    # CPUs divide vectors of floats only. A float that holds x exactly never rounds x / y up to an integer.
    if x.dtype.itemsize < 4:
        return (x.to(float32) / y.to(float32)).to(int32).to(x.dtype)
    dividend = x.to(float64)
    if x.dtype.itemsize == 4:
        return (dividend / y.to(float64)).to(x.dtype)
    inexact = abs(dividend) >= 2.0**53
    return rarely(inexact, lambda: [x / y], [(select(inexact, 0, dividend) / y.to(float64)).to(x.dtype)])[0]


def _opposed(remainder: Value, y: Value) -> Value:
    """Whether a remainder lacks the sign that Python gives it, which is the divisor's."""
    return ((remainder < 0) & (y > 0)) | ((remainder > 0) & (y < 0))


def floor_quotient(x: Value, y: Value) -> Value:
    if not x.is_float:
        quotient = truncated_quotient(x, y)
        return quotient - _opposed(x - quotient * y, y).to(x.dtype)
    quotient = intrinsic("floor", x / y)
    # The division may round up to an integer, as 1 / 0.1 does. The exact residue shows that.
    too_high = _opposed(fma(-quotient, y, x), y) & (abs(quotient) <= 2.0 ** (np.finfo(x.dtype).nmant + 1))
    return select(too_high, quotient - 1, quotient)


def remainder(x: Value, y: Value) -> Value:
    x, y = aligned(x, y)
    if not x.is_float:
        rest = x - truncated_quotient(x, y) * y
        return select(_opposed(rest, y), rest + y, rest)
    rest = _congruent(x, abs(y))
    return intrinsic("copysign", select(_opposed(rest, y), rest + y, rest), y)


def _congruent(x: Value, modulus: Value) -> Value:
    """A float of either sign, smaller than `modulus`, that differs from x by an exact multiple of it."""
    builder, info = x.builder, np.finfo(x.dtype)
    reach = 2.0 ** (info.nmant - 1)  # a quotient below this is off by at most one, and its residue is exact
    rest = Variable(x)

    def reduce_by(step: Value) -> None:
        rest.set(fma(-intrinsic("trunc", rest.get() / step), step, rest.get()))

    def far_above(step: Value) -> Value:
        return (abs(rest.get()) >= step * reach) & (abs(rest.get()) < math.inf) & (step > 0)

    with builder.while_(lambda: builder.any_active(far_above(modulus))):
        step = Variable(modulus)
        with builder.while_(lambda: builder.any_active(far_above(step.get()))):
            step.set(select(far_above(step.get()), step.get() * reach, step.get()))
        reduce_by(step.get())
    reduce_by(modulus)
    return select(abs(x) < modulus, x, rest.get())


def _by_larger_part(x: Complex, y: Complex) -> tuple[Value, Value, Value, Value]:
    """a, b, c, d with x / y = (a + bi) / (c + di) and |c| >= |d|, as Smith's method wants them."""
    kept = abs(y.real) >= abs(y.imag)
    a, b = select(kept, x.real, x.imag), select(kept, x.imag, -x.real)
    return a, b, select(kept, y.real, y.imag), select(kept, y.imag, -y.real)


def paddle_complex_quotient(x: Complex, y: Complex) -> Complex:
    """Smith's method as Paddle 3.3.1 has it. A zero divisor gives NaN in both parts."""
    a, b, c, d = _by_larger_part(x, y)
    ratio = d / c
    scale = 1 / (c + d * ratio)
    return Complex(fma(b, ratio, a) * scale, fma(-a, ratio, b) * scale)


def complex_quotient(x: Complex, y: Complex) -> Complex:
    """Smith's method, scaled so that no step overflows or loses digits unless the quotient does."""
    a, b, c, d = _by_larger_part(x, y)
    info = np.finfo(a.dtype)

    def factor(size: Value) -> Value:
        tiny = size < float(info.smallest_normal) * 2.0**info.nmant
        return select(size > float(info.max) / 2, 0.5, select(tiny, 4.0**info.nmant, size.like(1)))

    above, below = factor(maximum(abs(a), abs(b))), factor(abs(c))
    a, b, c, d = a * above, b * above, c * below, d * below
    ratio = select(c == 0, 0, d / c)
    size, rescale = fma(d, ratio, c), below / above
    return Complex(fma(b, ratio, a) / size * rescale, fma(-a, ratio, b) / size * rescale)


def complex_reciprocal(x: Complex) -> Complex:
    return complex_quotient(Complex(x.real.like(1), x.real.like(0)), x)
