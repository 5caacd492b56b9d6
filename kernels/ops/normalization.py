"""softmax and the norms: reductions along some axes, and then a pass that gives each element its result."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from xplace import dtypes as dt
from xplace.dtypes import DType
from xplace.kernels.ir.complex import Complex
from xplace.kernels.ir.convert import cast_real
from xplace.kernels.ir.value import Value, select
from xplace.kernels.loops.dimensions import memory_order
from xplace.kernels.loops.formula import Formula
from xplace.kernels.loops.program import FIRST_OPERAND, Layout, Program, array_operand
from xplace.kernels.loops.reduce import reduce_stages
from xplace.kernels.loops.reducers import Reducer, Reduction
from xplace.kernels.ops.op import Accuracy, Described, PlannedOp, dtype_of
from xplace.kernels.ops.products import widened
from xplace.kernels.ops.statistics import ADDITION, TWO_SUMS
from xplace.kernels.scalar.exponential import Exponential
from xplace.kernels.scalar.floats import at_least, sqrt
from xplace.kernels.scalar.logarithm import log1p
from xplace.shapes import Shape, normalize_axes

Stage: TypeAlias = tuple[Callable[..., Any], Reducer, Callable[..., Any]]


@dataclass(frozen=True, eq=False, repr=False)
class Normalize(PlannedOp):
    """Operands: x, and the parameters that are given. Options: axis, the parameters' names, and eps if any.

    A stage is `term(x, *earlier results)`, a reducer, and `finish(*state, count, *eps)`. `then(x, *results)`
    gives an element, which is multiplied by "weight" and has "bias" added. All see x in its compute dtype.
    """

    stages: Sequence[Stage]
    then: Callable[..., Value]

    def keys(self, operands: Sequence[Described], *options: Any) -> tuple[DType, ...]:
        return (dt.inexact(dt.promote(*map(dtype_of, operands))),)

    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        (x, *parameters), (axis, names, *eps) = operands, options
        if not isinstance(x, Layout):
            raise TypeError(f"{self.name} takes an array, not a number.")
        (dtype,), axes = self.keys(operands), sorted(normalize_axes(axis, len(x.shape)))
        layouts = [x, *[self._along(x.shape, axes, *pair) for pair in zip(names, parameters, strict=True)]]
        inputs = [array_operand(item, slot, len(x.shape)) for slot, item in enumerate(layouts, FIRST_OPERAND)]
        stages = [
            Reduction(Formula(_term, (term, dtype, names)), reducer, Formula(finish))
            for term, reducer, finish in self.stages
        ]
        result = program.allocate_result(dtype, x.shape, memory_order(x.shape, inputs))
        then, count = Formula(_then, (self.then, dtype, names)), math.prod([x.shape[axis] for axis in axes])
        reduce_stages(program, stages, then, x.shape, axes, result, inputs, (count, *eps))

    def _along(self, shape: Shape, axes: Sequence[int], name: str, parameter: Described) -> Layout:
        """A parameter with its axes placed on `axes` of the shape."""
        wanted = tuple([shape[axis] for axis in axes])
        if not isinstance(parameter, Layout):
            raise TypeError(f"The {name} of {self.name} must be an array of shape {wanted}, not a number.")
        if parameter.shape != wanted:
            raise ValueError(
                f"The {name} of {self.name} has the shape {parameter.shape}, but the normalised axes of "
                f"{shape} have {wanted}. Name those axes with axis=."
            )
        strides = dict(zip(axes, parameter.strides, strict=True))
        return parameter._replace(shape=shape, strides=tuple([strides.get(n, 0) for n in range(len(shape))]))


def _term(term: Callable[..., Any], dtype: DType, names: tuple[str, ...], x: Value, *rest: Any) -> Any:
    return term(widened(dtype, x), *rest[len(names) :])


def _then(then: Callable[..., Value], dtype: DType, names: tuple[str, ...], x: Value, *rest: Any) -> Value:
    result = _term(then, dtype, names, x, *rest)
    for name, parameter in zip(names, rest, strict=False):
        value = widened(dtype, parameter)
        result = result * value if name == "weight" else result + value
    return cast_real(result, dtype)


def _shifted_exponential(x: Value, peak: Value) -> Exponential:
    """exp(x - peak). exp would magnify the difference's rounding error, so Knuth's two-sum recovers it."""
    gap = x - peak
    back = gap - x
    return Exponential(gap, (x - (gap - back)) - (peak + back))


def _share(x: Value, peak: Value) -> Value:
    """A term of a sum that holds a 1, beside which those too small to be normal numbers are nothing."""
    return Exponential(at_least(x - peak, -80)).normal()


def _peaks_and_others(x: Value, peak: Value) -> tuple[Value, Value]:
    """The peak's own 1 is counted apart, as it would round the small terms away."""
    power, is_peak = _shifted_exponential(x, peak), x - peak == 0
    return select(is_peak, 1, x.like(0)), select(is_peak, 0, power.scaled(power.significand()))


def _inverse_root(squares: Value, count: Value, eps: Value) -> Value:
    """Squares that overflowed give NaN, where the scale 0 would pass for a result."""
    scale = (1 / sqrt(squares.to(dt.float64) / count + eps)).to(squares.dtype)
    return select(squares < math.inf, scale, math.nan)


def _mean(total: Value, count: Value, _eps: Value) -> Value:
    return (total.to(dt.float64) / count).to(total.dtype)


def _deviations(x: Value, mean: Value) -> tuple[Value, Value]:
    return x - mean, (x - mean) * (x - mean)


def _drift_and_scale(total: Value, squares: Value, count: Value, eps: Value) -> Complex:
    """The deviations' own mean is the first mean's rounding error. A stage has one result: a pair."""
    drift = _mean(total, count, eps)
    return Complex(drift, _inverse_root(at_least(squares - drift * total, 0), count, eps))


# This maximum may drop a NaN, but the sum that follows does not.
_PEAK: Stage = lambda x: x, Reducer(at_least, lambda _: (-math.inf,)), lambda peak, _count: peak

SOFTMAX = Normalize(
    "softmax",
    dt.ORDERED,
    ("softmax",),
    [_PEAK, (_share, ADDITION, lambda total, _count: 1 / total)],
    lambda x, peak, scale: _shifted_exponential(x, peak).times(1) * scale,  # so that NaN reaches zeros too
    accuracy=Accuracy(32),
)
LOG_SOFTMAX = Normalize(
    "log_softmax",
    dt.ORDERED,
    ("log_softmax",),
    [_PEAK, (_peaks_and_others, TWO_SUMS, lambda peaks, others, _count: log1p((peaks - 1) + others))],
    lambda x, peak, logarithm: (x - peak) - logarithm,
    accuracy=Accuracy(32),
)
LAYER_NORM = Normalize(
    "layer_norm",
    dt.ORDERED,
    ("layer_norm",),
    [(lambda x: x, ADDITION, _mean), (_deviations, TWO_SUMS, _drift_and_scale)],
    lambda x, mean, pair: ((x - mean) - pair.real) * pair.imag,
    accuracy=Accuracy(32, "terms"),  # the weight, its product with the normalised element, and the bias
)
RMS_NORM = Normalize(
    "rms_norm",
    dt.ORDERED,
    ("rms_norm",),
    [(lambda x: x * x, ADDITION, _inverse_root)],
    lambda x, scale: x * scale,
    accuracy=Accuracy(32),
)
