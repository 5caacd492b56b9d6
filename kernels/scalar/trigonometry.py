"""Sines, cosines, tangents and their inverses. Each body serves float32 and float64."""

import math
from collections.abc import Callable, Sequence

from xplace.dtypes import float32, float64, int32, uint32
from xplace.kernels.ir.builder import Variable, rarely
from xplace.kernels.ir.value import Value, fma, intrinsic, select
from xplace.kernels.scalar import coefficients
from xplace.kernels.scalar.coefficients import HALF_PI, TWO_OVER_PI
from xplace.kernels.scalar.floats import bits, fraction_bits, pieces, polynomial, sign_bit, sqrt, times_sign

_DIGITS = [int(TWO_OVER_PI[at : at + 13], 16) for at in range(0, len(TWO_OVER_PI), 13)]  # of 52 bits each


def _nearest(x: Value, unit: float) -> Value:
    """The nearest multiple of a power of two."""
    return intrinsic("roundeven", x * (1 / unit)) * unit


def _picked(options: Sequence[Value], index: Value) -> Value:
    """`options[index]`. Indexing a vector would give a GPU thread a stack."""
    result = options[0]
    for number, option in enumerate(options[1:], 1):
        result = select(index >= number, option, result)
    return result


def _sparing_registers(function: Callable[[Value], list[Value]], x: Value, like: list[Value]) -> list[Value]:
    """A GPU takes one lane at a time, as the registers of a kernel's rarest path limit its threads."""
    builder = x.builder
    if not builder.target.gpu or x.lanes < 2:
        return function(x)
    results = [Variable(value) for value in like]
    with builder.loop(0, x.lanes) as lane:
        values = function(_picked([x.lane(number) for number in range(x.lanes)], lane))
        for result, value in zip(results, values, strict=True):
            result.set(select(builder.iota(x.lanes) == lane, value, result.get()))
    return [result.get() for result in results]


def _reduce_huge(x: Value) -> tuple[Value, Value]:
    """The quadrant and the rest of any finite float64, by Payne and Hanek's method.

    x is multiplied by one digit of 2 / pi after another. Each product is taken exactly and loses its whole
    turns. Three sums, each for its own range of bits, collect what is left with no rounding that matters.
    """
    builder = x.builder
    coarse, middle, fine = (Variable(x.like(0).splat(x.lanes)) for _ in range(3))
    scaled, place = Variable(x * 2.0**-52), Variable(builder.constant(0, int32))
    with builder.while_(lambda: builder.any_active(scaled.get() != 0)):
        factor, digit = scaled.get(), _picked([x.like(digit) for digit in _DIGITS], place.get())
        product = factor * digit
        for term in (product, fma(factor, digit, -product)):
            term -= _nearest(term, 4)
            for total, unit in ((coarse, 2.0**-44), (middle, 2.0**-88)):
                part = _nearest(term, unit)
                total.set(total.get() + part)
                term -= part
            fine.set(fine.get() + term)
        # A lane stops by itself, so that its neighbours cannot change its bits.
        scaled.set(select(factor > 2.0**-128, factor * 2.0**-52, 0))
        place.set(place.get() + 1)
    quadrant = intrinsic("roundeven", coarse.get())
    head = coarse.get() - quadrant
    high = head + middle.get()
    low = (middle.get() - (high - head)) + fine.get()
    return quadrant, fma(high, HALF_PI[0], fma(high, HALF_PI[1], low * HALF_PI[0]))


def _reduce(x: Value, bounded: bool) -> tuple[Value, Value]:
    """An integer whose low bits are n, and r, with |x| = n * pi / 2 + r."""
    size, shifter = abs(x), 1.5 * 2.0 ** fraction_bits(x)
    shifted = fma(size, 2 / math.pi, shifter)
    n, rest = shifted - shifter, size
    for piece in pieces(HALF_PI, x.dtype, 3):
        rest = fma(n, -piece, rest)
    if bounded:
        return bits(shifted), rest
    usual, huge = [bits(shifted), rest], size > (2.0**16 if x.dtype == float32 else 2.0**40)

    def more_exactly(size: Value) -> list[Value]:
        if x.dtype == float32:
            quadrant, rest = _reduce(size.to(float64), bounded)
            return [quadrant.to(uint32), rest.to(float32)]
        quadrant, rest = _reduce_huge(select(size < math.inf, size, 0))
        return [bits(quadrant + shifter), select(size < math.inf, rest, math.nan)]

    quadrant, rest = rarely(huge, lambda: _sparing_registers(more_exactly, size, usual), usual)
    return quadrant, rest


def sin_cos(x: Value, bounded: bool = False) -> tuple[Value, Value]:
    """A `bounded` x is known to be a few turns at most."""
    quadrant, rest = _reduce(x, bounded)
    square = rest * rest
    sine = fma(rest, square * polynomial(square, coefficients.SIN[x.dtype]), rest)
    cosine = fma(square, polynomial(square, coefficients.COS[x.dtype]), 1)
    top = 8 * x.dtype.itemsize - 1
    odd, second_half = quadrant << top, quadrant << (top - 1)
    return (
        times_sign(select(sign_bit(odd), cosine, sine), second_half ^ bits(x)),
        times_sign(select(sign_bit(odd), sine, cosine), second_half ^ odd),
    )


def sin(x: Value) -> Value:
    return sin_cos(x)[0]


def cos(x: Value) -> Value:
    return sin_cos(x)[1]


def tan(x: Value) -> Value:
    sine, cosine = sin_cos(x)
    return sine / cosine


def _from_quarters(quarters: Value, angle: Value) -> Value:
    """quarters * pi / 2 + angle."""
    high, low = pieces(HALF_PI, angle.dtype)
    return fma(quarters, high, fma(quarters, low, angle))


def _atan_to_one(x: Value) -> Value:
    return fma(x, x * x * polynomial(x * x, coefficients.ATAN[x.dtype]), x)


def atan(x: Value) -> Value:
    size = abs(x)
    steep = size > 1
    angle = _atan_to_one(select(steep, -1 / size, size))
    return times_sign(_from_quarters(select(steep, 1, x.like(0)), angle), x)


def atan2(y: Value, x: Value) -> Value:
    rise, run = abs(y), abs(x)
    steep = rise > run
    slope = select(steep, -run, rise) / select(steep, rise, run)
    slope = select(rise == run, select(run == 0, 0, x.like(1)), slope)  # two zeros or two infinities
    quarters = select(steep, 1, select(sign_bit(x), 2, x.like(0)))
    return times_sign(_from_quarters(quarters, times_sign(_atan_to_one(slope), x)), y)


def _asin_to_half(x: Value) -> tuple[Value, Value]:
    """Whether |x| is over 1/2, and then acos(|x|) / 2, else asin(|x|)."""
    outer = abs(x) > 0.5
    square = select(outer, fma(abs(x), -0.5, 0.5), x * x)
    root = select(outer, sqrt(square), abs(x))
    return outer, fma(root, square * polynomial(square, coefficients.ASIN[x.dtype]), root)


def asin(x: Value) -> Value:
    outer, angle = _asin_to_half(x)
    return times_sign(select(outer, _from_quarters(x.like(1), angle * -2), angle), x)


def acos(x: Value) -> Value:
    outer, angle = _asin_to_half(x)
    quarters = select(outer, select(x < 0, 2, x.like(0)), 1)
    return _from_quarters(quarters, times_sign(select(outer, angle + angle, -angle), x))
