"""Comparisons, and ops on truth values and bits."""

import operator

from xplace import dtypes as dt
from xplace.kernels.ir.complex import Number, by_part
from xplace.kernels.ir.value import Value, minimum, select
from xplace.kernels.ops.elementwise import Elementwise

_BITS = dt.INTEGER | dt.BOOL


def _unsigned(count: Value) -> Value:
    """A negative count becomes one past the width."""
    return count.view(dt.unsigned(count.dtype))


def _shift_left(x: Value, count: Value) -> Value:
    return select(_unsigned(count) < 8 * x.dtype.itemsize, x << count, 0)


def _shift_right(x: Value, count: Value) -> Value:
    if x.is_signed:
        return x >> minimum(_unsigned(count), 8 * x.dtype.itemsize - 1).view(x.dtype)
    return select(count < 8 * x.dtype.itemsize, x >> count, 0)


def _where(condition: Value, x: Number, y: Number) -> Number:
    return by_part(lambda chosen, otherwise: select(condition, chosen, otherwise), x, y)


EQUAL = Elementwise("equal", dt.COMPUTABLE, ("equal",), operator.eq)
NOT_EQUAL = Elementwise("not_equal", dt.COMPUTABLE, ("not_equal",), operator.ne)
LESS = Elementwise("less", dt.ORDERED, ("less_than",), operator.lt)
LESS_EQUAL = Elementwise("less_equal", dt.ORDERED, ("less_equal",), operator.le)
GREATER = Elementwise("greater", dt.ORDERED, ("greater_than",), operator.gt)
GREATER_EQUAL = Elementwise("greater_equal", dt.ORDERED, ("greater_equal",), operator.ge)
COMPARISONS = frozenset({EQUAL, NOT_EQUAL, LESS, LESS_EQUAL, GREATER, GREATER_EQUAL})

BITWISE_AND = Elementwise("bitwise_and", _BITS, ("bitwise_and",), operator.and_)
BITWISE_OR = Elementwise("bitwise_or", _BITS, ("bitwise_or",), operator.or_)
BITWISE_XOR = Elementwise("bitwise_xor", _BITS, ("bitwise_xor",), operator.xor)
BITWISE_INVERT = Elementwise("bitwise_invert", _BITS, ("bitwise_not",), operator.invert)
BITWISE_LEFT_SHIFT = Elementwise("bitwise_left_shift", dt.INTEGER, ("bitwise_left_shift",), _shift_left)
BITWISE_RIGHT_SHIFT = Elementwise("bitwise_right_shift", dt.INTEGER, ("bitwise_right_shift",), _shift_right)

WHERE = Elementwise("where", dt.ALL, ("where",), _where, widen=False, conditions=1)
