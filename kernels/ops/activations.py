"""The elementwise ops of neural networks."""

from xplace import dtypes as dt
from xplace.kernels.ir.value import Value
from xplace.kernels.ops.elementwise import Elementwise
from xplace.kernels.ops.op import Accuracy
from xplace.kernels.ops.transcendental import real_function
from xplace.kernels.scalar import activations, floats


def _gelu(x: Value, by_tanh: bool) -> Value:
    return activations.gelu_by_tanh(x) if by_tanh else activations.gelu(x)


RELU = Elementwise("relu", dt.REAL, ("relu",), activations.relu)
GELU = real_function("gelu", _gelu, Accuracy(8))
SILU = real_function("silu", activations.silu, Accuracy(3))
SIGMOID = real_function("sigmoid", activations.sigmoid, Accuracy(2))
ERF = real_function("erf", activations.erf, Accuracy(2))
RSQRT = real_function("rsqrt", lambda x: 1 / floats.sqrt(x), Accuracy(2))
