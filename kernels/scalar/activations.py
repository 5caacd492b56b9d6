"""erf and the activation functions. They keep their relative accuracy in the tails too."""

from xplace.dtypes import float32
from xplace.kernels.ir.builder import rarely
from xplace.kernels.ir.value import Value, fma, select
from xplace.kernels.scalar import coefficients
from xplace.kernels.scalar.coefficients import GELU_CUBIC, GELU_LINEAR
from xplace.kernels.scalar.exponential import Exponential, exp, normal_limit, power_of_two
from xplace.kernels.scalar.floats import at_most, copysign, pieces, polynomial, times_sign


def relu(x: Value) -> Value:
    return select(x <= 0, 0, x)


def erf(x: Value) -> Value:
    size = at_most(abs(x), 4 if x.dtype == float32 else 6)  # from there on the result rounds to 1
    near = fma(size, polynomial(size * size, coefficients.ERF[x.dtype]), size)
    power = Exponential(polynomial(size - 1, coefficients.LOG_ERFC[x.dtype]))
    far = fma(-power.significand(), power_of_two(power.shifted), 1)
    return times_sign(select(size < 1, near, far), x)


def sigmoid(x: Value) -> Value:
    small = exp(-abs(x))
    above, inverse = select(x < 0, small, 1), 1 / (1 + small)
    guess = above * inverse
    # The residual is taken from `small` itself, and so makes up for the rounding of 1 + small too.
    return fma(fma(-guess, small, above - guess), inverse, guess)


def _times_sigmoid(x: Value, z: Value, z_low: Value | None = None) -> Value:
    """x * sigmoid(z + z_low), for a z that is at most `normal_limit`."""
    power = Exponential(-z, None if z_low is None else -z_low)
    usual = x / fma(power.significand(), power_of_two(power.shifted), 1)
    return rarely(z < -normal_limit(z), lambda: [Exponential(z, z_low).times(x)], [usual])[0]


def silu(x: Value) -> Value:
    return _times_sigmoid(x, at_most(x, 40))  # from there on the sigmoid rounds to 1


def gelu_by_tanh(x: Value) -> Value:
    """x (1 + tanh(z / 2)) / 2 is x sigmoid(z). exp magnifies the rounding of z, so that is carried along."""
    linear, linear_low = pieces(GELU_LINEAR, x.dtype, leading_bits=12)
    cubic, cubic_low = pieces(GELU_CUBIC, x.dtype)
    t = at_most(x, 8)  # from there on the sigmoid rounds to 1
    square = t * t
    slope = fma(square, cubic, linear)
    slope_low = fma(square, cubic, linear - slope) + fma(square, cubic_low, linear_low)
    slope_low = fma(fma(t, t, -square), cubic, slope_low)
    z = t * slope
    return _times_sigmoid(x, z, fma(t, slope_low, fma(t, slope, -z)))


def gelu(x: Value) -> Value:
    """x P(N < x) for a standard normal N, which is max(x, 0) - |x| P(N > |x|)."""
    size = at_most(abs(x), 14.6 if x.dtype == float32 else 38.8)  # from there on the tail rounds to 0
    half = size * -0.5
    exponent = size * half
    above, below = (
        polynomial(size, c[x.dtype]) for c in (coefficients.MILLS_ABOVE, coefficients.MILLS_BELOW)
    )
    power = Exponential(exponent, fma(size, half, -exponent))
    tail = power.scaled(power.significand() * (size * above / below))
    return copysign(select(x > 0, x, 0) - tail, x)
