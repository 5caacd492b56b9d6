"""Short walks along one axis, side by side for all elements of the other axes."""

from collections.abc import Sequence

from xplace.kernels.loops.access import Cursor
from xplace.kernels.loops.dimensions import replaced
from xplace.kernels.loops.formula import Formula, traits
from xplace.kernels.loops.map import map_cursors
from xplace.kernels.loops.program import Operand, Program
from xplace.kernels.loops.reducers import Accumulator, Reduction
from xplace.shapes import Shape

GROUP = 32  # the most terms that are summed one after another


def grouped(operand: Operand, axis: int, *, start: int = 0, apart: int = 0, step: int = 0) -> Operand:
    """See `axis` as groups. Group g's term k is the element at `start + g * apart + k * step`."""
    stride = operand.strides[axis]
    strides = replaced(operand.strides, axis, stride * apart)
    return operand._replace(strides=strides, offset=operand.offset + stride * start, step=stride * step)


def fold(
    program: Program,
    reduction: Reduction,
    shape: Shape,
    steps: int,
    groups: tuple[Sequence[Operand], Sequence[Operand], Sequence[Operand]],
) -> None:
    """Merge `steps` terms for each element. `groups` holds outputs, inputs and what else `finish` takes."""
    outputs, inputs, extras = groups
    if not steps:  # the inputs may have no memory, which a loop would read to copy a short row ahead
        inputs = [operand._replace(strides=(0,) * len(shape)) for operand in inputs]
    cost = traits(reduction.term, tuple([operand.dtype for operand in inputs])).cost
    body = Formula(_fold, (reduction, len(outputs), len(inputs)))
    map_cursors(program, body, shape, [*outputs, *inputs, *extras], cost, steps)


def _fold(reduction: Reduction, n_outputs: int, n_inputs: int, *cursors: Cursor) -> None:
    outputs, inputs = cursors[:n_outputs], cursors[n_outputs : n_outputs + n_inputs]
    builder = outputs[0].position.builder
    extras = [cursor.load() for cursor in cursors[n_outputs + n_inputs :]]
    dtypes = traits(reduction.term, tuple(cursor.access.dtype for cursor in inputs)).results
    total = Accumulator(builder, reduction.reducer, dtypes, outputs[0].lanes)
    with builder.loop(0, builder.word("steps")) as step:
        total.add(reduction.term.results(*[cursor.stepped(step).load() for cursor in inputs]))
    for cursor, result in zip(outputs, reduction.finish.results(*total.get(), *extras), strict=True):
        cursor.store(result)
