"""Powers and lengths."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce

from xplace.kernels.ir.builder import Variable, rarely
from xplace.kernels.ir.complex import Complex
from xplace.kernels.ir.value import Value, fma, intrinsic, is_nan, select
from xplace.kernels.scalar.exponential import Exponential
from xplace.kernels.scalar.floats import bias, bits, fraction_bits, outside, sqrt, times_sign
from xplace.kernels.scalar.logarithm import extended_log

# The exponent's value picks these, so a Python number and an array of it give the same bits.
_SHORTCUTS: dict[float, Callable[[Value], list[Value]]] = {
    1: lambda x: [x],
    3: lambda x: [x * x * x],
    -1: lambda x: [1 / x],
    -2: lambda x: [1 / x / x],
    0.5: lambda x: [_root(x)],
    -0.5: lambda x: [1 / _root(x)],
}


def power(x: Value, y: Value) -> Value:
    if not x.is_float:
        return _integer_power(x, y)
    square = (x * x).splat(max(x.lanes, y.lanes))

    def other_powers() -> list[Value]:
        # One test of the fraction's last bits spares most exponents the comparison with each shortcut.
        brief = bits(y) & ((1 << (fraction_bits(y) - 1)) - 1) == 0
        short = _where(brief, lambda: [reduce(operator.or_, [y == n for n in _SHORTCUTS])], brief)
        result = _where(~short, lambda: [_any_power(x, y)], square)
        return [_where(short, partial(by_shortcuts, result), result)]

    def by_shortcuts(result: Value) -> list[Value]:
        for exponent, shortcut in _SHORTCUTS.items():
            result = _where(y == exponent, partial(shortcut, x), result)
        return [result]

    return _where(y != 2, other_powers, square)


def _where(condition: Value, special: Callable[[], list[Value]], usual: Value) -> Value:
    return rarely(condition, special, [usual])[0]


def _root(x: Value) -> Value:
    """pow differs from sqrt at -0 and at minus infinity."""
    return select(x == -math.inf, math.inf, abs(sqrt(x)))


def _any_power(x: Value, y: Value) -> Value:
    """exp(y log x), with enough bits before its last rounding that a power which is a float is exact."""
    size = abs(x)
    high, low = extended_log(size)
    exponent = y * high
    power = Exponential(exponent, fma(y, low, fma(y, high, -exponent)))
    lead = 1 + power.head
    result = power.scaled(lead + (((1 - lead) + power.head) + power.tail()))

    def special_cases() -> list[Value]:
        at_an_end = (size == 0) | (size == math.inf) | (abs(y) == math.inf)
        value = select(at_an_end, select((size > 1) ^ (y > 0), 0, x.like(math.inf)), result)
        whole = intrinsic("trunc", y) == y
        odd = whole & (intrinsic("trunc", y * 0.5) != y * 0.5)
        value = select(size == 1, 1, value)
        value = select(odd, times_sign(value, x), value)
        undefined = is_nan(x) | is_nan(y) | ((x < 0) & ~whole & ~at_an_end)
        return [select((y == 0) | (x == 1), 1, select(undefined, math.nan, value))]

    return _where(outside(x, 2.0 ** (1 - bias(x)), math.inf) | ~(abs(y) < math.inf), special_cases, result)


def _integer_power(x: Value, y: Value) -> Value:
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


def scaled_length(x: Value, y: Value) -> tuple[Value, Value, Value]:
    """The length of (x, y) times a power of two that keeps its square in range; that power; its inverse."""
    larger, edge, far = select(abs(x) > abs(y), abs(x), abs(y)), bias(x) // 3, bias(x) * 3 // 4
    scale, inverse = (
        select(larger > 2.0**edge, 2.0**-shift, select(larger < 2.0**-edge, 2.0**shift, x.like(1)))
        for shift in (far, -far)
    )
    x, y = x * scale, y * scale
    return sqrt(fma(x, x, y * y)), scale, inverse


def hypot(x: Value, y: Value) -> Value:
    length, _, inverse = scaled_length(x, y)
    return select((abs(x) == math.inf) | (abs(y) == math.inf), math.inf, length * inverse)


def direction(z: Complex) -> Complex:
    """z / |z|, and 0 for 0."""
    length, scale, _ = scaled_length(z.real, z.imag)
    return Complex(*[select(length == 0, 0, part * scale / length) for part in (z.real, z.imag)])
