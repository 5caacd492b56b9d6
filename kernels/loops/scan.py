"""Running totals along one axis: total each group, those totals in groups again, and so on up.

A result is its group's running total, plus a carry from each level above, the lowest first. At the end of a
group that is exactly the sum which the next group starts from, so a zero never changes a running sum, and
one of positive terms never falls. Adding the carries together first would lose both.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal

from xplace.dtypes import COMPLEX, INTEGER, int64
from xplace.kernels.ir.complex import Number, parts
from xplace.kernels.loops.access import Cursor
from xplace.kernels.loops.dimensions import memory_order, replaced
from xplace.kernels.loops.folds import GROUP, fold, grouped
from xplace.kernels.loops.formula import UNCHANGED, Formula, traits
from xplace.kernels.loops.map import map_cursors
from xplace.kernels.loops.program import Operand, Program, index_operand
from xplace.kernels.loops.reducers import Accumulator, Reduction
from xplace.kernels.loops.transposed import load_square, store_square
from xplace.shapes import Shape

_GROUP_BITS = GROUP.bit_length() - 1
_SQUARE = 8  # where a group's terms are neighbours, a CPU takes this many from as many groups at once
_ENOUGH_ROWS = 64
_Stores = Literal["before", "after", "total"]  # the running total before or after each term, or only the last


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
    if initial:
        fold(program, reduction, replaced(shape, axis, 1), 0, ([output], [x], []))
        output = grouped(output, axis, start=1, apart=1)
    (dtype,) = traits(reduction.term, (x.dtype,)).results
    plain, order = Reduction(UNCHANGED, reduction.reducer, UNCHANGED), memory_order(shape, [x])
    # Integers add up alike in any order, so a CPU with enough rows for its threads walks each of them once.
    many_rows = x.strides[axis] == x.dtype.itemsize and math.prod(shape) >= _ENOUGH_ROWS * shape[axis] > 0
    if dtype in INTEGER and many_rows and not program.target.gpu:
        walked = [grouped(operand, axis, step=1) for operand in (output, x)]
        body = Formula(_walk, (reduction, "after", False))
        map_cursors(program, body, replaced(shape, axis, 1), walked, 1, shape[axis])
        return
    levels: list[tuple[Shape, Operand]] = [(shape, x)]
    while (length := levels[-1][0][axis]) > GROUP:
        above = replaced(shape, axis, -(-length // GROUP))
        totals = program.temporary(dtype, above, order)
        adding = plain if len(levels) > 1 else reduction._replace(finish=UNCHANGED)
        _walk_groups(program, adding, "total", axis, totals, *levels[-1])
        levels.append((above, totals))
    for above, totals in levels[1:]:
        _walk_groups(program, plain, "before", axis, totals, above, totals)
    _walk_groups(program, reduction, "after", axis, output, shape, x, [totals for _, totals in levels[1:]])


def _walk_groups(
    program: Program,
    reduction: Reduction,
    stores: _Stores,
    axis: int,
    output: Operand,
    shape: Shape,
    x: Operand,
    carries: Sequence[Operand] = (),
) -> None:
    whole, rest = divmod(shape[axis], GROUP)
    # A last group that is not full needs a carry, but nothing needs its total.
    for first, count, steps in (0, whole, GROUP), (whole, min(rest, 1) * (stores != "total"), rest):
        groups = replaced(shape, axis, count)
        walked = [x] if stores == "total" else [output, x]
        operands = [grouped(operand, axis, start=first * GROUP, apart=GROUP, step=1) for operand in walked]
        adjacent = all(item.step == item.dtype.itemsize and item.dtype not in COMPLEX for item in operands)
        squares = adjacent and steps == GROUP and not program.target.gpu
        operands = [output, *operands] if stores == "total" else operands
        if carries:
            operands.append(grouped(carries[0], axis, start=first, apart=1))
        if carries[1:]:
            operands.append(index_operand(groups, [axis])._replace(dtype=int64, offset=first))
            operands += [grouped(carry, axis, step=1) for carry in carries[1:]]
        body, cost = Formula(_walk, (reduction, stores, squares)), traits(reduction.term, (x.dtype,)).cost
        map_cursors(program, body, groups, operands, cost, steps, lanes=_SQUARE * squares)


def _walk(
    reduction: Reduction, stores: _Stores, squares: bool, output: Cursor, x: Cursor, *above: Cursor
) -> None:
    """Each lane walks one group. `above` holds its carry, its number, and the carries of further levels."""
    builder, carries = x.position.builder, [cursor.load() for cursor in above[:1]]
    for level, cursor in enumerate(above[2:], 1):
        (group,) = parts(above[1].load())
        carries.append(cursor.stepped(group >> _GROUP_BITS * level).load())
    total = Accumulator(
        builder, reduction.reducer, traits(reduction.term, (x.access.dtype,)).results, x.lanes
    )

    def take(element: Number) -> Any:
        earlier = total.get()
        total.add(reduction.term.results(element))
        state = earlier if stores == "before" else total.get()
        for carry in carries:
            state = reduction.reducer.merge([carry], state)
        return reduction.finish.results(*state)[0]

    with builder.loop(0, builder.word("steps"), _SQUARE if squares else 1) as step:
        results = list(map(take, load_square(x.stepped(step)) if squares else [x.stepped(step).load()]))
        if stores != "total" and squares:
            store_square(output.stepped(step), results)
        elif stores != "total":
            output.stepped(step).store(*results)
    if stores == "total":
        output.store(*total.get())
