"""Powers and lengths."""

import math

from xplace.kernels.ir.builder import Variable
from xplace.kernels.ir.complex import Complex
from xplace.kernels.ir.value import Value, fma, select
from xplace.kernels.scalar.floats import bias, bits, sqrt


def integer_power(x: Value, y: Value) -> Value:
    """By repeated squaring, so exact until it wraps."""
    builder = x.builder
    if y.is_signed:
        builder.fail(y < 0, ValueError, "An integer has no negative integer power. Convert it to a float.")
    lanes = max(x.lanes, y.lanes)
    result, square = Variable(select((y & 1) != 0, x, 1)), Variable(x.splat(lanes))
    rest = Variable(bits(y) >> 1)
    with builder.while_(lambda: builder.any_active(rest.get() != 0)):
        square.set(square.get() * square.get())
        result.set(select((rest.get() & 1) != 0, result.get() * square.get(), result.get()))
        rest.set(rest.get() >> 1)
    return result.get()


def _scaled_length(x: Value, y: Value) -> tuple[Value, Value, Value]:
    """The length of (x, y) times a power of two that keeps its square in range; that power; its inverse."""
    larger, edge, far = select(abs(x) > abs(y), abs(x), abs(y)), bias(x) // 3, bias(x) * 3 // 4
    scale, inverse = (
        select(larger > 2.0**edge, 2.0**-shift, select(larger < 2.0**-edge, 2.0**shift, x.like(1)))
        for shift in (far, -far)
    )
    x, y = x * scale, y * scale
    return sqrt(fma(x, x, y * y)), scale, inverse


def hypot(x: Value, y: Value) -> Value:
    length, _, inverse = _scaled_length(x, y)
    return select((abs(x) == math.inf) | (abs(y) == math.inf), math.inf, length * inverse)


def direction(z: Complex) -> Complex:
    """z / |z|, and 0 for 0."""
    length, scale, _ = _scaled_length(z.real, z.imag)
    return Complex(*[select(length == 0, 0, part * scale / length) for part in (z.real, z.imag)])
