"""The families of ops that merge the elements along axes: reductions, normalisations and scans."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from xplace import dtypes as dt
from xplace.dtypes import DType
from xplace.kernels.ir.complex import Number
from xplace.kernels.loops.dimensions import memory_order, replaced
from xplace.kernels.loops.formula import Formula, traits
from xplace.kernels.loops.program import (
    FIRST_OPERAND,
    Layout,
    Operand,
    Program,
    array_operand,
    index_operand,
)
from xplace.kernels.loops.reduce import reduce_stages, reduced_shape
from xplace.kernels.loops.reducers import Reduction
from xplace.kernels.loops.scan import scan
from xplace.kernels.ops.elementwise import result_dtype
from xplace.kernels.ops.op import Described, PlannedOp
from xplace.shapes import Shape, normalize_axes, normalize_axis


class _AlongAxes(PlannedOp):
    """The third option is the `dtype=` argument, which the gate checks beside the input's dtype."""

    def keys(self, operands: Sequence[Described], *options: Any) -> tuple[DType, ...]:
        (given,) = super().keys(operands)
        return (given,) if options[2] is None or options[2] == given else (given, options[2])


@dataclass(frozen=True, eq=False, repr=False)
class Reduce(_AlongAxes):
    """Options: axis, keepdims, dtype, and any further numbers.

    `stages(the input's dtype, dtype)` says what to compute. Each stage's `finish` is given the state, the
    number of elements and the further numbers.
    """

    stages: Callable[[DType, DType | None], Sequence[Reduction]]
    _: KW_ONLY
    indexed: bool = False  # the terms are given the element's index, after the element
    needs_elements: bool = False  # no result stands for an empty axis

    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        (x,) = operands
        assert isinstance(x, Layout)
        self.plan_after(program, None, x.shape, [array_operand(x, FIRST_OPERAND, len(x.shape))], *options)

    def plan_after(
        self, program: Program, source: Formula | None, shape: Shape, inputs: Sequence[Operand], *options: Any
    ) -> None:
        """Reduce `source(*inputs)`, or with no source the one input."""
        axis, keepdims, dtype, *numbers = options
        axes = sorted(normalize_axes(axis, len(shape)))
        count = math.prod([shape[axis] for axis in axes])
        if self.needs_elements and not count:
            raise ValueError(
                f"{self.name} needs at least one element, but is given an empty axis of {shape}."
            )
        stages = self.stages(inputs[0].dtype if source is None else result_dtype(source, inputs), dtype)
        if source is not None:
            stages = [s._replace(term=Formula(_after, (source, len(inputs), s.term))) for s in stages]
        inputs = [*inputs, index_operand(shape, axes)] if self.indexed else inputs
        constants = (count, *numbers)
        known = tuple([operand.dtype for operand in inputs])
        for stage in stages:
            known += traits(
                stage.finish, traits(stage.term, known).results + (dt.float64,) * len(constants)
            ).results
        result = program.allocate_result(known[-1], reduced_shape(shape, axes), memory_order(shape, inputs))
        reduce_stages(program, stages, None, shape, axes, result, inputs, constants)
        if not keepdims:
            assert program.result is not None
            sizes, strides = (
                tuple([value for axis, value in enumerate(values) if axis not in axes])
                for values in (program.result.shape, program.result.strides)
            )
            program.result = program.result._replace(shape=sizes, strides=strides)


def _after(source: Formula, count: int, term: Formula, *inputs: Number) -> list[Number]:
    return term.results(*source.results(*inputs[:count]), *inputs[count:])


@dataclass(frozen=True, eq=False, repr=False)
class Scan(_AlongAxes):
    """Options: axis, include_initial, dtype. `running(the input's dtype, dtype)` says what to compute."""

    running: Callable[[DType, DType | None], Reduction]

    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        (x,), (axis, initial, dtype) = operands, options
        assert isinstance(x, Layout)
        if axis is None and len(x.shape) != 1:
            raise ValueError(
                f"{self.name} needs an axis, unless the array has one dimension. It has {len(x.shape)}."
            )
        axis = normalize_axis(axis or 0, len(x.shape))
        reduction, source = self.running(x.dtype, dtype), array_operand(x, FIRST_OPERAND, len(x.shape))
        (dtype,) = traits(reduction.finish, traits(reduction.term, (x.dtype,)).results).results
        shape = replaced(x.shape, axis, x.shape[axis] + initial)
        result = program.allocate_result(dtype, shape, memory_order(x.shape, [source]))
        scan(program, reduction, x.shape, axis, result, source, initial)
