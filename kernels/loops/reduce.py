"""Reductions over any axes, as passes that each shorten one axis.

The passes follow from the shape, with its axes in the order of memory, and from nothing else.
"""

from collections.abc import Hashable, Sequence

from xplace.dtypes import float64
from xplace.kernels.loops import rows
from xplace.kernels.loops.dimensions import memory_order, replaced, simplified
from xplace.kernels.loops.folds import GROUP, fold, grouped
from xplace.kernels.loops.formula import UNCHANGED, Formula, traits
from xplace.kernels.loops.map import map_elements
from xplace.kernels.loops.program import Layout, Operand, Program, array_operand, constant_operand
from xplace.kernels.loops.reducers import Reduction
from xplace.shapes import Shape, dense_strides


def reduced_shape(shape: Shape, axes: Sequence[int]) -> Shape:
    return tuple(1 if axis in axes else size for axis, size in enumerate(shape))


def summation_order(shape: Shape, axes: Sequence[int], inputs: Sequence[Operand]) -> Hashable:
    """What the layout of the inputs decides: the order of the axes, and which reduced ones merge."""
    order = memory_order(shape, inputs)
    sizes, (*_, marker) = simplified(shape, [*inputs, _marker(shape, axes, order)])
    return tuple(order), tuple(size for size, step in zip(sizes, marker.strides, strict=True) if not step)


def _marker(shape: Shape, axes: Sequence[int], order: Sequence[int]) -> Operand:
    """Standing still along just the reduced axes, this keeps them from merging with the others."""
    kept = reduced_shape(shape, axes)
    return array_operand(Layout(float64, kept, dense_strides(kept, 1, order)), 0, len(shape))


def reduce_stages(
    program: Program,
    stages: Sequence[Reduction],
    then: Formula | None,
    shape: Shape,
    axes: Sequence[int],
    output: Operand,
    inputs: Sequence[Operand],
    constants: Sequence[float] = (),
) -> None:
    """Run reductions over the same axes, each of which sees the results of those before it.

    `output` takes `then(*inputs, *results)` for every element, or with no `then` the last result. Rows that
    fit in a chunk go through all stages in one kernel, while they are in the cache.
    """
    kept = reduced_shape(shape, axes)
    if 0 in kept or (then is not None and 0 in shape):
        return
    order = memory_order(shape, inputs)
    if 0 not in shape:
        sizes, (*operands, merged, marker) = simplified(shape, [*inputs, output, _marker(shape, axes, order)])
        if all(marker.strides[:-1]) and not marker.strides[-1] and rows.SHORTEST <= sizes[-1] <= rows.CHUNK:
            rows.reduce_rows(program, stages, then, sizes, ([merged], operands, _constants(constants, sizes)))
            return
    inputs = list(inputs)
    for number, stage in enumerate(stages, 1):
        if then is None and number == len(stages):
            result = output
        else:
            state = traits(stage.term, tuple(operand.dtype for operand in inputs)).results
            (dtype,) = traits(stage.finish, state + (float64,) * len(constants)).results
            result = program.temporary(dtype, kept, order)
        if 0 in shape:
            fold(program, stage, kept, 0, ([result], inputs, _constants(constants, kept)))
        else:
            _reduce(program, stage, shape, result, inputs, constants)
        inputs.append(result)
    if then is not None:
        map_elements(program, then, shape, [output], inputs)


def _constants(numbers: Sequence[float], shape: Shape) -> list[Operand]:
    return [constant_operand(number, len(shape)) for number in numbers]


def _reduce(
    program: Program,
    reduction: Reduction,
    shape: Shape,
    output: Operand,
    inputs: Sequence[Operand],
    constants: Sequence[float],
) -> None:
    """Reduce the axes along which `output` does not move."""
    shape, (*inputs, output) = simplified(shape, [*inputs, output])
    axes = [axis for axis, stride in enumerate(output.strides) if not stride]
    if not axes:
        fold(program, reduction, shape, 1, ([output], inputs, _constants(constants, shape)))
        return
    by_row = axes[-1] == len(shape) - 1 and shape[-1] >= rows.SHORTEST
    axis = axes[-1] if by_row else max(axes, key=shape.__getitem__)
    length = shape[axis]
    left = replaced(shape, axis, -(-length // (rows.CHUNK if by_row else GROUP)))
    final = left[axis] == 1 and len(axes) == 1
    if final:
        now, outputs, extras = reduction, [output], _constants(constants, shape)
    else:
        state = traits(reduction.term, tuple(operand.dtype for operand in inputs)).results
        now, outputs, extras = (
            reduction._replace(finish=UNCHANGED),
            [program.temporary(d, left) for d in state],
            [],
        )

    if by_row:
        rows.reduce_rows(program, [now], None, shape, (outputs, inputs, extras))
    else:
        # Groups interleave, so that neighbouring groups read neighbouring memory whatever the other axes are.
        whole, rest = divmod(length, GROUP)
        terms = [grouped(operand, axis, apart=1, step=whole) for operand in inputs]
        fold(program, now, replaced(shape, axis, whole), GROUP, (outputs, terms, extras))
        terms = [grouped(operand, axis, start=length - rest, step=1) for operand in inputs]
        last = [grouped(operand, axis, start=whole) for operand in outputs]
        fold(program, now, replaced(shape, axis, min(rest, 1)), rest, (last, terms, extras))
    if not final:
        _reduce(program, reduction._replace(term=UNCHANGED), left, output, outputs, constants)
