"""Powers, roots and lengths."""

from xplace import dtypes as dt
from xplace.kernels.ir.complex import Complex, Number
from xplace.kernels.ops.elementwise import Elementwise
from xplace.kernels.ops.op import Accuracy
from xplace.kernels.ops.transcendental import NOT_COMPLEX, function, real_function
from xplace.kernels.scalar import division, floats, power


def _reciprocal(x: Number) -> Number:
    if isinstance(x, Complex):
        return division.complex_quotient(Complex(x.real.like(1), x.real.like(0)), x)
    return 1 / x


SQUARE = Elementwise("square", dt.NUMERIC, ("square",), lambda x: x * x)
RECIPROCAL = Elementwise("reciprocal", dt.COMPUTABLE, ("reciprocal",), _reciprocal, operand=dt.inexact)
SQRT = function(floats.sqrt, 0.5)
HYPOT = real_function("hypot", power.hypot, Accuracy(2), ("pow", "add", "sqrt"))
POW = Elementwise(
    "pow",
    dt.NUMERIC,
    ("elementwise_pow",),
    power.power,
    generated=NOT_COMPLEX,
    library=lambda module, x, y: module.power(x, y),
    accuracy=Accuracy(2, same_bits=NOT_COMPLEX),
)
