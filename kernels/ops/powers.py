"""Powers, roots and lengths."""

from xplace import dtypes as dt
from xplace.kernels.ir.complex import Complex, Number
from xplace.kernels.ops.elementwise import Elementwise
from xplace.kernels.ops.op import Accuracy
from xplace.kernels.scalar import division, floats, power

_NOT_COMPLEX = dt.ALL - dt.COMPLEX


def _reciprocal(x: Number) -> Number:
    if isinstance(x, Complex):
        return division.complex_quotient(Complex(x.real.like(1), x.real.like(0)), x)
    return 1 / x


SQUARE = Elementwise("square", dt.NUMERIC, ("square",), lambda x: x * x)
RECIPROCAL = Elementwise("reciprocal", dt.COMPUTABLE, ("reciprocal",), _reciprocal, operand=dt.inexact)
SQRT = Elementwise(
    "sqrt",
    dt.COMPUTABLE,
    ("sqrt",),
    floats.sqrt,
    operand=dt.inexact,
    generated=_NOT_COMPLEX,
    library=lambda module, z: module.sqrt(z),
    accuracy=Accuracy(0.5, same_bits=_NOT_COMPLEX),
)
POW = Elementwise(
    "pow",
    dt.NUMERIC,
    ("elementwise_pow",),
    power.integer_power,
    generated=dt.INTEGER,
    library=lambda module, x, y: module.power(x, y),
    accuracy=Accuracy(2, same_bits=dt.INTEGER),
)
HYPOT = Elementwise(
    "hypot", dt.REAL | dt.BOOL, ("pow", "add", "sqrt"), power.hypot, operand=dt.inexact, accuracy=Accuracy(2)
)
