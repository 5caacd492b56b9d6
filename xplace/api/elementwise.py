"""Elementwise functions. Operands broadcast, and a Python number takes the dtype of the array beside it."""

from xplace.core.array import Array
from xplace.core.dispatch import binary, unary
from xplace.dtypes import Scalar
from xplace.kernels.ops import arithmetic, logic
from xplace.shapes import as_int

__all__ = [
    "add",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "divide",
    "divide_raw",
    "equal",
    "floor_divide",
    "greater",
    "greater_equal",
    "less",
    "less_equal",
    "multiply",
    "negative",
    "not_equal",
    "positive",
    "remainder",
    "subtract",
]


def add(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """x1 + x2. Integers wrap."""
    return binary(arithmetic.ADD, x1, x2)


def subtract(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """x1 - x2. Integers wrap."""
    return binary(arithmetic.SUBTRACT, x1, x2)


def multiply(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """x1 * x2. Integers wrap."""
    return binary(arithmetic.MULTIPLY, x1, x2)


def divide(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """x1 / x2. Integers are divided as float32."""
    return binary(arithmetic.DIVIDE, x1, x2)


def divide_raw(x: Array | Scalar, y: Array | Scalar, /, axis: int = -1) -> Array:
    """x / y as Paddle's kernel `divide_raw` has it: integers keep their dtype and truncate toward zero.

    The operand with fewer dimensions, x or y, lines up with the other from `axis` on. With -1 their last axes
    line up, as in NumPy. A zero integer divisor raises `ZeroDivisionError`.
    """
    return binary(arithmetic.DIVIDE_RAW, x, y, (axis if type(axis) is int else as_int(axis, "axis"),))


def floor_divide(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """x1 // x2: the floor of the exact quotient. A zero integer divisor raises `ZeroDivisionError`."""
    return binary(arithmetic.FLOOR_DIVIDE, x1, x2)


def remainder(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """x1 % x2, with the sign of x2. A zero integer divisor raises `ZeroDivisionError`."""
    return binary(arithmetic.REMAINDER, x1, x2)


def negative(x: Array, /) -> Array:
    """-x."""
    return unary(arithmetic.NEGATIVE, x)


def positive(x: Array, /) -> Array:
    """+x: a copy."""
    return unary(arithmetic.POSITIVE, x)


def equal(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """x1 == x2."""
    return binary(logic.EQUAL, x1, x2)


def not_equal(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """x1 != x2."""
    return binary(logic.NOT_EQUAL, x1, x2)


def less(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """x1 < x2."""
    return binary(logic.LESS, x1, x2)


def less_equal(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """x1 <= x2."""
    return binary(logic.LESS_EQUAL, x1, x2)


def greater(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """x1 > x2."""
    return binary(logic.GREATER, x1, x2)


def greater_equal(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """x1 >= x2."""
    return binary(logic.GREATER_EQUAL, x1, x2)


def bitwise_and(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """x1 & x2."""
    return binary(logic.BITWISE_AND, x1, x2)


def bitwise_or(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """x1 | x2."""
    return binary(logic.BITWISE_OR, x1, x2)


def bitwise_xor(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """x1 ^ x2."""
    return binary(logic.BITWISE_XOR, x1, x2)


def bitwise_invert(x: Array, /) -> Array:
    """~x."""
    return unary(logic.BITWISE_INVERT, x)


def bitwise_left_shift(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """x1 << x2. A count that is negative or past the width gives 0."""
    return binary(logic.BITWISE_LEFT_SHIFT, x1, x2)


def bitwise_right_shift(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """x1 >> x2. A count that is negative or past the width gives 0, or -1 for a negative x1."""
    return binary(logic.BITWISE_RIGHT_SHIFT, x1, x2)
