"""Exponentials, logarithms and powers of complex numbers, with the special values of C99 and the standard.

An error is small beside the result's magnitude, which need not hold for each part alone.
"""

import math
from functools import partial

from xplace.dtypes import complex128
from xplace.kernels.ir.builder import Variable, rarely
from xplace.kernels.ir.complex import Complex, parts
from xplace.kernels.ir.convert import cast
from xplace.kernels.ir.value import Value, fma, intrinsic, select
from xplace.kernels.scalar import exponential, logarithm
from xplace.kernels.scalar.coefficients import LOG2_E, LOG10_E
from xplace.kernels.scalar.division import complex_reciprocal
from xplace.kernels.scalar.power import scaled_length
from xplace.kernels.scalar.trigonometry import atan2, sin_cos

_MULTIPLIED = 100  # the largest whole exponent that is multiplied out, and so can give an exact result


def _choose(condition: Value, chosen: Complex, otherwise: Complex) -> Complex:
    return Complex(*map(partial(select, condition), parts(chosen), parts(otherwise)))


def _exp(z: Complex, sine: Value, cosine: Value) -> Complex:
    x, y, power = z.real, z.imag, exponential.Exponential(z.real)
    usual = Complex(power.times(cosine), select(y == 0, y, power.times(sine)))
    imag = select(x == -math.inf, 0, x.like(math.nan))
    return _choose(abs(y) < math.inf, usual, Complex(select(x == math.inf, x, imag), imag))


def exp(z: Complex) -> Complex:
    return _exp(z, *sin_cos(z.imag))


def expm1(z: Complex) -> Complex:
    sine, cosine = sin_cos(z.imag)
    power = _exp(z, sine, cosine)
    cosine_less_one = select(cosine > 0, 0 - sine * sine / (1 + cosine), cosine - 1)
    near = fma(exponential.expm1(z.real), cosine, cosine_less_one)
    return Complex(select(abs(z.real) < 1, near, power.real - 1), power.imag)


def _log(z: Complex, near_one: Value, excess: Value) -> Complex:
    """`excess` is |z|**2 - 1, and is used only `near_one`, where the length itself has lost the digits."""
    length, _, inverse = scaled_length(z.real, z.imag)
    far = logarithm.log(length)
    (far,) = rarely(inverse != 1, lambda: [far + logarithm.log(inverse)], [far])
    far = select((abs(z.real) == math.inf) | (abs(z.imag) == math.inf), math.inf, far)
    return Complex(
        select(near_one, logarithm.log1p(select(near_one, excess, 0)) * 0.5, far), atan2(z.imag, z.real)
    )


def log(z: Complex) -> Complex:
    wide = abs(z.real) > abs(z.imag)
    a, b = select(wide, z.real, z.imag), select(wide, z.imag, z.real)
    excess = (((a * a) - 1) + b * b) + (fma(a, a, -(a * a)) + fma(b, b, -(b * b)))
    return _log(z, abs(excess - 0.25) < 0.75, excess)


def log1p(z: Complex) -> Complex:
    x, y = z.real, z.imag
    return _log(Complex(x + 1, y), fma(x, x, y * y) < 0.25, fma(x, x + 2, y * y))


def _rebased(log_e: float, z: Complex) -> Complex:
    return Complex(*[part * log_e for part in parts(log(z))])


log2, log10 = partial(_rebased, LOG2_E[0]), partial(_rebased, LOG10_E[0])


def power(x: Complex, y: Complex) -> Complex:
    """The error of exp(y log x) grows with |y log x|. complex64 is spared that by way of complex128."""
    lanes = max(x.real.lanes, y.real.lanes)
    square = [part.splat(lanes) for part in parts(x * x)]

    def other_powers() -> tuple[Value, ...]:
        base, exponent = (Complex(*parts(cast(z, complex128))) for z in (x, y))
        n = exponent.real
        whole = (exponent.imag == 0) & (intrinsic("trunc", n) == n) & (abs(n) <= _MULTIPLIED)
        product = _whole_power(base, select(whole, n, 0).splat(lanes))
        result = rarely(~whole, lambda: parts(exp(exponent * log(base))), parts(product))
        return parts(cast(Complex(*result), x.dtype))

    return Complex(*rarely((y.real != 2) | (y.imag != 0), other_powers, square))


def _whole_power(x: Complex, n: Value) -> Complex:
    """By repeated squaring. The first factor is not multiplied by 1, which would make NaN of an infinity."""
    builder = n.builder
    factor = rarely(n < 0, lambda: parts(complex_reciprocal(x)), parts(x))
    result, square = [Variable(n.like(part).splat(n.lanes)) for part in (1, 0)], list(map(Variable, factor))
    rest, started = Variable(abs(n)), Variable(n != n)
    with builder.while_(lambda: builder.any_active(rest.get() != 0)):
        so_far, step = (Complex(*[part.get() for part in z]) for z in (result, square))
        half = intrinsic("trunc", rest.get() * 0.5)
        odd = half + half != rest.get()
        so_far = _choose(odd, _choose(started.get(), so_far * step, step), so_far)
        values = [*parts(so_far), *parts(step * step), half, started.get() | odd]
        for variable, value in zip([*result, *square, rest, started], values, strict=True):
            variable.set(value)
    return Complex(*[part.get() for part in result])
