"""Exponentials, logarithms and angles. Real numbers run as generated kernels, complex ones by the library."""

from collections.abc import Callable
from typing import Any

from xplace import dtypes as dt
from xplace.kernels.ir.value import Value
from xplace.kernels.ops.elementwise import Elementwise
from xplace.kernels.ops.op import Accuracy
from xplace.kernels.scalar import complex_library, exponential, logarithm, trigonometry

NOT_COMPLEX = dt.ALL - dt.COMPLEX


def real_function(
    name: str, body: Callable[..., Value], accuracy: Accuracy, kernels: tuple[str, ...] = ()
) -> Elementwise:
    """A real function, which takes integers as float32. By default Paddle's kernel has the same name."""
    return Elementwise(
        name, dt.REAL | dt.BOOL, kernels or (name,), body, operand=dt.inexact, accuracy=accuracy
    )


def function(body: Callable[[Value], Value], ulp: float, library: Any = None) -> Elementwise:
    """The op named as its body is. For complex numbers, `library` is a function, or NumPy's name for one."""
    name = body.__name__
    return Elementwise(
        name,
        dt.COMPUTABLE,
        (name,),
        body,
        operand=dt.inexact,
        generated=NOT_COMPLEX,
        library=library if callable(library) else lambda module, z: getattr(module, library or name)(z),
        accuracy=Accuracy(ulp, same_bits=NOT_COMPLEX),
    )


EXP = function(exponential.exp, 2)
EXPM1 = function(exponential.expm1, 2, complex_library.expm1)
SINH = function(exponential.sinh, 3)
COSH = function(exponential.cosh, 2)
TANH = function(exponential.tanh, 2, complex_library.tanh)

LOG = function(logarithm.log, 2)
LOG1P = function(logarithm.log1p, 2, complex_library.log1p)
LOG2 = function(logarithm.log2, 2, complex_library.log2)
LOG10 = function(logarithm.log10, 2, complex_library.log10)
ASINH = function(logarithm.asinh, 3, "arcsinh")
ACOSH = function(logarithm.acosh, 3, "arccosh")
ATANH = function(logarithm.atanh, 3, "arctanh")
# Its terms are the larger operand and the logarithm that is added to it.
LOGADDEXP = real_function(
    "logaddexp",
    logarithm.logaddexp,
    Accuracy(3, "terms"),
    ("subtract", "abs", "scale", "exp", "log1p", "maximum", "add"),
)

SIN = function(trigonometry.sin, 2)
COS = function(trigonometry.cos, 2)
TAN = function(trigonometry.tan, 4)
ASIN = function(trigonometry.asin, 3, "arcsin")
ACOS = function(trigonometry.acos, 2, "arccos")
ATAN = function(trigonometry.atan, 2, "arctan")
ATAN2 = real_function("atan2", trigonometry.atan2, Accuracy(3))
