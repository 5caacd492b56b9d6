"""Running totals along one axis: total each group, scan those totals, then scan inside each group."""

from xplace.kernels.ir.complex import Number
from xplace.kernels.loops.dimensions import memory_order, replaced
from xplace.kernels.loops.folds import GROUP, fold, grouped
from xplace.kernels.loops.formula import UNCHANGED, Formula, traits
from xplace.kernels.loops.program import Operand, Program
from xplace.kernels.loops.reducers import Reduction
from xplace.shapes import Shape


def scan(
    program: Program,
    reduction: Reduction,
    shape: Shape,
    axis: int,
    output: Operand,
    x: Operand,
    initial: bool,
) -> None:
    """With `initial`, the output is one longer along `axis`, and starts with the total of no elements."""
    single = replaced(shape, axis, 1)
    if initial:
        fold(program, reduction, single, 0, ([output], [x], []))
        output = grouped(output, axis, start=1, apart=1)
    whole, rest = divmod(shape[axis], GROUP)
    if shape[axis] <= GROUP:
        walks = [grouped(output, axis, step=1)], [grouped(x, axis, step=1)], ()
        fold(program, reduction, single, shape[axis], walks, running=True)
        return

    (dtype,) = traits(reduction.term, (x.dtype,)).results
    order, groups = memory_order(shape, [x]), replaced(shape, axis, whole)
    totals = program.temporary(dtype, groups, order)
    carries = program.temporary(dtype, replaced(shape, axis, whole + 1), order)
    terms = grouped(x, axis, apart=GROUP, step=1)
    fold(program, reduction._replace(finish=UNCHANGED), groups, GROUP, ([totals], [terms], []))
    scan(program, Reduction(UNCHANGED, reduction.reducer, UNCHANGED), groups, axis, carries, totals, True)

    carried = reduction._replace(finish=Formula(_finish_with_carry, (reduction,)))
    for first, count, steps in (0, whole, GROUP), (whole, min(rest, 1), rest):
        place, source = (
            grouped(item, axis, start=first * GROUP, apart=GROUP, step=1) for item in (output, x)
        )
        carry = grouped(carries, axis, start=first, apart=1)
        fold(
            program, carried, replaced(shape, axis, count), steps, ([place], [source], [carry]), running=True
        )


def _finish_with_carry(reduction: Reduction, total: Number, carry: Number) -> list[Number]:
    return reduction.finish.results(*reduction.reducer.merge([carry], [total]))
