"""Elementwise functions. Operands broadcast, and a Python number takes the dtype of the array beside it."""

import numpy as np

from xplace.core.array import Array
from xplace.core.dispatch import binary, run, unary
from xplace.core.gate import not_an_array
from xplace.dtypes import INTEGER, Scalar
from xplace.kernels.ops import arithmetic, logic, numbers, powers, transcendental
from xplace.shapes import as_int

__all__ = [
    "abs",
    "acos",
    "acosh",
    "add",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "ceil",
    "clip",
    "conj",
    "copysign",
    "cos",
    "cosh",
    "divide",
    "divide_raw",
    "equal",
    "exp",
    "expm1",
    "floor",
    "floor_divide",
    "greater",
    "greater_equal",
    "hypot",
    "imag",
    "isfinite",
    "isinf",
    "isnan",
    "less",
    "less_equal",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "multiply",
    "negative",
    "nextafter",
    "not_equal",
    "positive",
    "pow",
    "real",
    "reciprocal",
    "remainder",
    "round",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "sqrt",
    "square",
    "subtract",
    "tan",
    "tanh",
    "trunc",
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


def clip(x: Array, /, min: Array | float | None = None, max: Array | float | None = None) -> Array:
    """x limited to the bounds that are given. NaN in any of the three gives NaN. If min > max, max wins."""
    if isinstance(x, Scalar):
        raise not_an_array(numbers.CLIP, x)
    if (type(min) is int or type(max) is int) and getattr(x, "dtype", None) in INTEGER:
        # A bound that the dtype cannot reach limits nothing, and would not fit it.
        limits = np.iinfo(x.dtype)
        min = None if type(min) is int and min < limits.min else min
        max = None if type(max) is int and max > limits.max else max
    if min is None:
        return unary(numbers.CLIP, x, ()) if max is None else binary(numbers.CLIP, x, max, (("max",),))
    if max is None:
        return binary(numbers.CLIP, x, min, (("min",),))
    return run(numbers.CLIP, (x, min, max), ("min", "max"))


def maximum(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """The larger of each pair. NaN propagates, and +0 is above -0."""
    return binary(numbers.MAXIMUM, x1, x2)


def minimum(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """The smaller of each pair. NaN propagates, and -0 is below +0."""
    return binary(numbers.MINIMUM, x1, x2)


def logical_and(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """Whether both are true. Any number but zero is true."""
    return binary(numbers.LOGICAL_AND, x1, x2)


def logical_or(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """Whether either is true. Any number but zero is true."""
    return binary(numbers.LOGICAL_OR, x1, x2)


def logical_xor(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """Whether exactly one is true. Any number but zero is true."""
    return binary(numbers.LOGICAL_XOR, x1, x2)


def logical_not(x: Array, /) -> Array:
    """Whether x is false or zero."""
    return unary(numbers.LOGICAL_NOT, x)


def abs(x: Array, /) -> Array:
    """|x|, which is real for complex x. A signed integer's minimum wraps to itself."""
    return unary(numbers.ABS, x)


def sign(x: Array, /) -> Array:
    """-1, 0, 1 or NaN. For complex x it is x / |x|, and 0 for 0."""
    return unary(numbers.SIGN, x)


def signbit(x: Array, /) -> Array:
    """Whether the sign bit is set, as it is in -0."""
    return unary(numbers.SIGNBIT, x)


def copysign(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """The magnitude of x1 with the sign bit of x2."""
    return binary(numbers.COPYSIGN, x1, x2)


def nextafter(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """The number next to x1 in the direction of x2."""
    return binary(numbers.NEXTAFTER, x1, x2)


def real(x: Array, /) -> Array:
    """The real part, as a new array."""
    return unary(numbers.REAL, x)


def imag(x: Array, /) -> Array:
    """The imaginary part, as a new array. That of a real number is 0."""
    return unary(numbers.IMAG, x)


def conj(x: Array, /) -> Array:
    """The complex conjugate, as a new array."""
    return unary(numbers.CONJ, x)


def ceil(x: Array, /) -> Array:
    """The smallest integer that is not below x, in the dtype of x."""
    return unary(numbers.CEIL, x)


def floor(x: Array, /) -> Array:
    """The largest integer that is not above x, in the dtype of x."""
    return unary(numbers.FLOOR, x)


def trunc(x: Array, /) -> Array:
    """x without its fraction, in the dtype of x."""
    return unary(numbers.TRUNC, x)


def round(x: Array, /) -> Array:
    """The nearest integer, in the dtype of x. A tie goes to the even one."""
    return unary(numbers.ROUND, x)


def isnan(x: Array, /) -> Array:
    """Whether x, or either part of a complex x, is NaN."""
    return unary(numbers.ISNAN, x)


def isinf(x: Array, /) -> Array:
    """Whether x, or either part of a complex x, is infinite."""
    return unary(numbers.ISINF, x)


def isfinite(x: Array, /) -> Array:
    """Whether x is neither infinite nor NaN."""
    return unary(numbers.ISFINITE, x)


def square(x: Array, /) -> Array:
    """x * x. Integers wrap."""
    return unary(powers.SQUARE, x)


def reciprocal(x: Array, /) -> Array:
    """1 / x. Integers are divided as float32."""
    return unary(powers.RECIPROCAL, x)


def sqrt(x: Array, /) -> Array:
    """The square root, rounded correctly for real x. A negative real x gives NaN."""
    return unary(powers.SQRT, x)


def pow(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """x1 ** x2. Integer powers are exact until they wrap, and a negative one raises `ValueError`."""
    return binary(powers.POW, x1, x2)


def hypot(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """sqrt(x1 ** 2 + x2 ** 2), with no overflow or underflow on the way."""
    return binary(powers.HYPOT, x1, x2)


def exp(x: Array, /) -> Array:
    """e ** x."""
    return unary(transcendental.EXP, x)


def expm1(x: Array, /) -> Array:
    """exp(x) - 1, which stays accurate near 0."""
    return unary(transcendental.EXPM1, x)


def log(x: Array, /) -> Array:
    """The natural logarithm. A negative real x gives NaN."""
    return unary(transcendental.LOG, x)


def log1p(x: Array, /) -> Array:
    """log(1 + x), which stays accurate near 0."""
    return unary(transcendental.LOG1P, x)


def log2(x: Array, /) -> Array:
    """The logarithm to base 2."""
    return unary(transcendental.LOG2, x)


def log10(x: Array, /) -> Array:
    """The logarithm to base 10."""
    return unary(transcendental.LOG10, x)


def logaddexp(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """log(exp(x1) + exp(x2)), with no overflow on the way."""
    return binary(transcendental.LOGADDEXP, x1, x2)


def sin(x: Array, /) -> Array:
    """The sine of an angle in radians, however large."""
    return unary(transcendental.SIN, x)


def cos(x: Array, /) -> Array:
    """The cosine of an angle in radians, however large."""
    return unary(transcendental.COS, x)


def tan(x: Array, /) -> Array:
    """The tangent of an angle in radians, however large."""
    return unary(transcendental.TAN, x)


def asin(x: Array, /) -> Array:
    """The inverse sine, from -pi / 2 to pi / 2."""
    return unary(transcendental.ASIN, x)


def acos(x: Array, /) -> Array:
    """The inverse cosine, from 0 to pi."""
    return unary(transcendental.ACOS, x)


def atan(x: Array, /) -> Array:
    """The inverse tangent, from -pi / 2 to pi / 2."""
    return unary(transcendental.ATAN, x)


def atan2(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """The angle of the point whose y is x1 and whose x is x2, from -pi to pi."""
    return binary(transcendental.ATAN2, x1, x2)


def sinh(x: Array, /) -> Array:
    """The hyperbolic sine."""
    return unary(transcendental.SINH, x)


def cosh(x: Array, /) -> Array:
    """The hyperbolic cosine."""
    return unary(transcendental.COSH, x)


def tanh(x: Array, /) -> Array:
    """The hyperbolic tangent."""
    return unary(transcendental.TANH, x)


def asinh(x: Array, /) -> Array:
    """The inverse hyperbolic sine."""
    return unary(transcendental.ASINH, x)


def acosh(x: Array, /) -> Array:
    """The inverse hyperbolic cosine. A real x below 1 gives NaN."""
    return unary(transcendental.ACOSH, x)


def atanh(x: Array, /) -> Array:
    """The inverse hyperbolic tangent. A real x outside -1 to 1 gives NaN."""
    return unary(transcendental.ATANH, x)
