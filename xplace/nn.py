"""The ops of neural networks. Half precision is computed in float32 and rounded once."""

import math
import numbers

from xplace.api.selection import embedding, topk
from xplace.core.array import Array
from xplace.core.dispatch import run, unary
from xplace.kernels.ops import activations, normalization
from xplace.shapes import Axes, as_ints

__all__ = [
    "embedding",
    "erf",
    "gelu",
    "layer_norm",
    "log_softmax",
    "relu",
    "rms_norm",
    "rsqrt",
    "sigmoid",
    "silu",
    "softmax",
    "topk",
]


def relu(x: Array, /) -> Array:
    """max(x, 0). NaN stays NaN."""
    return unary(activations.RELU, x)


def gelu(x: Array, /, approximate: bool | str = False) -> Array:
    """x (1 + erf(x / sqrt(2))) / 2.

    With `approximate` True or "tanh", it is GPT-2's form: x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x**3))) / 2.
    Both forms are within 8 ulp in float32 and float64, even far out in the negative tail.
    """
    if not isinstance(approximate, bool):
        if not isinstance(approximate, str) or approximate.lower() not in ("none", "tanh"):
            raise ValueError(f'approximate must be True, False, "tanh" or "none", not {approximate!r}.')
        approximate = approximate.lower() == "tanh"
    return unary(activations.GELU, x, approximate)


def silu(x: Array, /) -> Array:
    """x * sigmoid(x), within 3 ulp in float32 and float64."""
    return unary(activations.SILU, x)


def sigmoid(x: Array, /) -> Array:
    """1 / (1 + exp(-x))."""
    return unary(activations.SIGMOID, x)


def erf(x: Array, /) -> Array:
    """The error function."""
    return unary(activations.ERF, x)


def rsqrt(x: Array, /) -> Array:
    """1 / sqrt(x)."""
    return unary(activations.RSQRT, x)


def softmax(x: Array, /, axis: Axes = -1) -> Array:
    """exp(x) / sum(exp(x)) along `axis`, with no overflow.

    Minus infinity gets the share 0. A row that holds NaN, plus infinity or only minus infinity gives NaN.
    """
    return unary(normalization.SOFTMAX, x, _axes(axis), ())


def log_softmax(x: Array, /, axis: Axes = -1) -> Array:
    """log(softmax(x)), which stays accurate where softmax rounds to 0 or to 1."""
    return unary(normalization.LOG_SOFTMAX, x, _axes(axis), ())


def layer_norm(
    x: Array, /, weight: Array | None = None, bias: Array | None = None, *, eps: float = 1e-5, axis: Axes = -1
) -> Array:
    """(x - mean(x)) / sqrt(var(x) + eps) * weight + bias, with the mean and variance along `axis`.

    `weight` and `bias` have the shape of those axes. A row gives NaN if its sum of squared deviations
    overflows, which in float32 takes deviations near 1e19.
    """
    return _norm(normalization.LAYER_NORM, x, weight, bias, eps, axis)


def rms_norm(x: Array, /, weight: Array | None = None, *, eps: float = 1e-6, axis: Axes = -1) -> Array:
    """x / sqrt(mean(x ** 2) + eps) * weight, with the mean along `axis`.

    `weight` has the shape of those axes. A row gives NaN if its sum of squares overflows.
    """
    return _norm(normalization.RMS_NORM, x, weight, None, eps, axis)


def _axes(axis: Axes) -> Axes:
    return axis if axis is None or type(axis) is int else as_ints(axis, "An axis")


def _norm(
    op: normalization.Normalize, x: Array, weight: Array | None, bias: Array | None, eps: float, axis: Axes
) -> Array:
    if isinstance(weight, (tuple, list)):
        raise TypeError(f"{op.name} takes the weight array after x, and no shape. Name the axes with axis=.")
    if type(eps) is not float and not isinstance(eps, numbers.Real):
        raise TypeError(f"eps must be a number, not {type(eps).__name__}.")
    if not 0 <= eps < math.inf:
        raise ValueError(f"eps must be finite and not negative, not {eps}.")
    if bias is None:
        operands, names = ([x], ()) if weight is None else ([x, weight], ("weight",))
        return run(op, operands, _axes(axis), names, float(eps))
    given = ([x, bias], ("bias",)) if weight is None else ([x, weight, bias], ("weight", "bias"))
    return run(op, given[0], _axes(axis), given[1], float(eps))
