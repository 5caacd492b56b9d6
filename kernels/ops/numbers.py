"""Ops on a number's sign, parts, kind and order, and rounding to integers."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from xplace import dtypes as dt
from xplace.kernels.ir.complex import Complex, Number, by_part, parts
from xplace.kernels.ir.convert import cast
from xplace.kernels.ir.value import Value, intrinsic, is_nan, maximum, minimum, select
from xplace.kernels.ops.elementwise import Elementwise
from xplace.kernels.ops.op import Accuracy
from xplace.kernels.scalar import floats, power


def _abs(x: Number) -> Value:
    if isinstance(x, Complex):
        return power.hypot(x.real, x.imag)
    return floats.magnitude(x) if x.dtype in dt.HALF else abs(x)


def _sign(x: Number) -> Number:
    if isinstance(x, Complex):
        return power.direction(x)
    return select(x > 0, 1, select(x < 0, -1, select(x == 0, 0, x)))


def _conj(x: Number) -> Number:
    return Complex(x.real, -x.imag) if isinstance(x, Complex) else x


def _imag(x: Number) -> Value:
    return x.imag if isinstance(x, Complex) else x.like(0)


def _rounded(how: str, x: Number) -> Number:
    """The fence keeps LLVM from rounding float16 as such, which on x86 takes one element at a time."""
    if x.dtype not in dt.INEXACT:
        return x
    return by_part(lambda part: intrinsic(how, intrinsic("arithmetic.fence", part)), x)


def _any_part(test: Callable[[Value], Value], x: Number) -> Value:
    if x.dtype not in dt.INEXACT:
        return parts(x)[0].builder.constant(0, dt.bool_)
    return reduce(operator.or_, map(test, parts(x)))


def _is_finite(x: Number) -> Value:
    return ~_any_part(lambda part: ~(abs(part) < math.inf), x)


def _clip(x: Value, *rest: Any) -> Value:
    """The bounds that were given, and last the option that names them."""
    *bounds, sides = rest
    for side, bound in zip(sides, bounds, strict=True):
        x = maximum(x, bound) if side == "min" else minimum(x, bound)
    return x


def _logical(combine: Callable[..., Value], *operands: Number) -> Value:
    return combine(*[cast(x, dt.bool_) for x in operands])


_FOR_COMPLEX = Accuracy(2)  # real results are exact

ABS = Elementwise("abs", dt.COMPUTABLE, ("abs",), _abs, widen=False, accuracy=_FOR_COMPLEX)
SIGN = Elementwise("sign", dt.NUMERIC, ("sign",), _sign, accuracy=Accuracy(3))
SIGNBIT = Elementwise(
    "signbit",
    dt.ORDERED,
    ("copysign", "sign", "less_than"),
    floats.sign_bit,
    operand=dt.inexact,
    widen=False,
)
COPYSIGN = Elementwise(
    "copysign", dt.ORDERED, ("copysign",), floats.copysign, operand=dt.inexact, widen=False
)
NEXTAFTER = Elementwise(
    "nextafter", dt.ORDERED, ("nextafter",), floats.next_after, operand=dt.inexact, widen=False
)

REAL = Elementwise("real", dt.NUMERIC, ("real",), lambda x: parts(x)[0], widen=False)
IMAG = Elementwise("imag", dt.NUMERIC, ("imag",), _imag, widen=False)
CONJ = Elementwise("conj", dt.NUMERIC, ("conj",), _conj, widen=False)

CEIL = Elementwise("ceil", dt.REAL, ("ceil",), partial(_rounded, "ceil"))
FLOOR = Elementwise("floor", dt.REAL, ("floor",), partial(_rounded, "floor"))
TRUNC = Elementwise("trunc", dt.REAL, ("trunc",), partial(_rounded, "trunc"))
ROUND = Elementwise("round", dt.NUMERIC, ("round",), partial(_rounded, "roundeven"))

ISNAN = Elementwise("isnan", dt.COMPUTABLE, ("isnan",), partial(_any_part, is_nan))
ISINF = Elementwise("isinf", dt.COMPUTABLE, ("isinf",), partial(_any_part, lambda x: abs(x) == math.inf))
ISFINITE = Elementwise("isfinite", dt.COMPUTABLE, ("isfinite",), _is_finite)

MAXIMUM = Elementwise("maximum", dt.ORDERED, ("maximum",), maximum)
MINIMUM = Elementwise("minimum", dt.ORDERED, ("minimum",), minimum)
CLIP = Elementwise("clip", dt.REAL, ("clip",), _clip)

LOGICAL_AND = Elementwise("logical_and", dt.COMPUTABLE, ("logical_and",), partial(_logical, operator.and_))
LOGICAL_OR = Elementwise("logical_or", dt.COMPUTABLE, ("logical_or",), partial(_logical, operator.or_))
LOGICAL_XOR = Elementwise("logical_xor", dt.COMPUTABLE, ("logical_xor",), partial(_logical, operator.xor))
LOGICAL_NOT = Elementwise("logical_not", dt.COMPUTABLE, ("logical_not",), partial(_logical, operator.invert))
