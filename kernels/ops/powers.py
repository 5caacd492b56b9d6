"""Powers, roots and lengths."""

from xplace import dtypes as dt
from xplace.kernels.ops.elementwise import Elementwise
from xplace.kernels.ops.op import Accuracy
from xplace.kernels.ops.transcendental import by_kind, function, real_function
from xplace.kernels.scalar import complex_functions, division, floats, power

SQUARE = Elementwise("square", dt.NUMERIC, ("square",), lambda x: x * x)
RECIPROCAL = Elementwise(
    "reciprocal",
    dt.COMPUTABLE,
    ("reciprocal",),
    by_kind(lambda x: 1 / x, division.complex_reciprocal),
    operand=dt.inexact,
)
SQRT = function(floats.sqrt, 0.5)
HYPOT = real_function("hypot", power.hypot, Accuracy(2), ("pow", "add", "sqrt"))
# In complex128 the bound is multiplied by 1 + |y| + |y log x|.
POW = Elementwise(
    "pow",
    dt.NUMERIC,
    ("elementwise_pow",),
    by_kind(power.power, complex_functions.power),
    accuracy=Accuracy(2),
)
