"""exp and its relatives. Each body serves float32 and float64."""

import math

from xplace.kernels.ir.builder import rarely
from xplace.kernels.ir.value import Value, fma, select
from xplace.kernels.scalar import coefficients
from xplace.kernels.scalar.coefficients import LN_2, LOG2_E
from xplace.kernels.scalar.floats import (
    at_least,
    at_most,
    bias,
    bits,
    copysign,
    fraction_bits,
    pieces,
    polynomial,
    times_sign,
)


def shifter(x: Value) -> float:
    """Adding this rounds to an integer n, and leaves the exponent field of 2**n in the low bits."""
    return 1.5 * 2.0 ** fraction_bits(x) + bias(x)


def power_of_two(shifted: Value) -> Value:
    """2**n, given `n + shifter`. It must be a normal number."""
    return (bits(shifted) << fraction_bits(shifted)).view(shifted.dtype)


def normal_limit(x: Value) -> float:
    """While |x| is at most this, e**x is a normal number."""
    return math.floor((bias(x) - 1) * LN_2[0])


class Exponential:
    """e**(x + low) as 2**n * e**r, with |r| at most ln(2) / 2. `low` holds what x lost to rounding."""

    def __init__(self, x: Value, low: Value | None = None) -> None:
        self.x = x
        self.shifted = fma(x, LOG2_E[0], shifter(x))
        self.n = self.shifted - shifter(x)
        ln_2, ln_2_rest = pieces(LN_2, x.dtype)
        self.head = fma(self.n, -ln_2, x)  # r but for a small correction, and exact
        self.correction = self.n * -ln_2_rest if low is None else fma(self.n, -ln_2_rest, low)
        self.r = fma(self.n, -ln_2_rest, self.head) if low is None else self.head + self.correction
        self.curve = polynomial(self.r, coefficients.EXP[x.dtype])

    def significand(self) -> Value:
        """e**r."""
        return fma(fma(self.curve, self.r, 1), self.r, 1)

    def tail(self) -> Value:
        """e**r - 1 - head."""
        return fma(self.r * self.r, self.curve, self.correction)

    def normal(self) -> Value:
        """The power, for an x within `normal_limit`."""
        return self.significand() * power_of_two(self.shifted)

    def minus_one(self) -> Value:
        """The power less 1, for an x within `normal_limit`."""
        scale = power_of_two(self.shifted)
        return fma(self.tail(), scale, fma(self.head, scale, scale - 1))

    def times(self, factor: Value | float) -> Value:
        """The power times a factor of moderate size, for any x. Only the product overflows or underflows."""
        return self.scaled(self.significand() * factor, factor)

    def scaled(self, value: Value, sign: Value | float = 1) -> Value:
        """value * 2**n, for any x. Far out, where `value` means nothing, the result takes `sign`."""
        x, limit = self.x, normal_limit(self.x)

        def in_two_steps() -> list[Value]:
            half = fma(self.n, 0.5, shifter(x))
            result = value * power_of_two(half) * power_of_two(self.shifted - (half - shifter(x)))
            end = select(x > 0, math.inf, x.like(0))
            end = times_sign(end, sign if isinstance(sign, Value) else x.like(sign))
            return [select(abs(x) > 2 * limit - 1, end, result)]

        return rarely(abs(x) > limit, in_two_steps, [value * power_of_two(self.shifted)])[0]


def exp(x: Value) -> Value:
    power = Exponential(x)
    return power.scaled(power.significand())


def expm1(x: Value) -> Value:
    power = Exponential(at_least(x, -normal_limit(x)))
    (result,) = rarely(x > normal_limit(x), lambda: [power.scaled(power.significand())], [power.minus_one()])
    return copysign(result, x)


def cosh(x: Value) -> Value:
    half = Exponential(abs(x)).times(0.5)
    return half + 0.25 / half


def sinh(x: Value) -> Value:
    power = Exponential(abs(x))
    excess = power.minus_one()
    usual = (excess + excess / (excess + 1)) * 0.5
    return times_sign(rarely(abs(x) > normal_limit(x), lambda: [power.times(0.5)], [usual])[0], x)


def tanh(x: Value) -> Value:
    size, square = abs(x), x * x
    near = fma(size, square * polynomial(square, coefficients.TANH[x.dtype]), size)
    power = Exponential(at_most(size + size, 40))  # from there on the result rounds to 1
    far = 1 - 2 / fma(power.significand(), power_of_two(power.shifted), 1)
    return times_sign(select(size < 0.625, near, far), x)
