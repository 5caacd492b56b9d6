"""Exponentials, logarithms and angles. The rarer complex functions are left to the library."""

from collections.abc import Callable
from typing import Any

from xplace import dtypes as dt
from xplace.kernels.ir.complex import Complex, Number
from xplace.kernels.ir.value import Value
from xplace.kernels.ops.elementwise import Elementwise
from xplace.kernels.ops.op import Accuracy
from xplace.kernels.scalar import complex_functions, exponential, logarithm, trigonometry

NOT_COMPLEX = dt.ALL - dt.COMPLEX


def real_function(
    name: str, body: Callable[..., Value], accuracy: Accuracy, kernels: tuple[str, ...] = ()
) -> Elementwise:
    """A real function, which takes integers as float32. By default Paddle's kernel has the same name."""
    return Elementwise(name, dt.ORDERED, kernels or (name,), body, operand=dt.inexact, accuracy=accuracy)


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


def by_kind(for_real: Callable[..., Value], for_complex: Callable[..., Complex]) -> Callable[..., Number]:
    return lambda x, *rest: (for_complex if isinstance(x, Complex) else for_real)(x, *rest)


def _generated(body: Callable[[Value], Value], for_complex: Callable[[Complex], Complex]) -> Elementwise:
    name, either = body.__name__, by_kind(body, for_complex)
    return Elementwise(name, dt.COMPUTABLE, (name,), either, operand=dt.inexact, accuracy=Accuracy(2))


def _complex_tanh(module: Any, z: Any) -> Any:
    """The standard gives the zero at infinity the sign of the imaginary part, and C that of its sine."""
    result = module.asarray(module.tanh(z))
    result.imag = module.where(module.isinf(z.real), module.copysign(0, z.imag), result.imag)
    return result


EXP = _generated(exponential.exp, complex_functions.exp)
EXPM1 = _generated(exponential.expm1, complex_functions.expm1)
SINH = function(exponential.sinh, 3)
COSH = function(exponential.cosh, 2)
TANH = function(exponential.tanh, 2, _complex_tanh)

LOG = _generated(logarithm.log, complex_functions.log)
LOG1P = _generated(logarithm.log1p, complex_functions.log1p)
LOG2 = _generated(logarithm.log2, complex_functions.log2)
LOG10 = _generated(logarithm.log10, complex_functions.log10)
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
