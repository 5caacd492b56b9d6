"""Covering a range of elements with vectors."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from xplace.dtypes import DType, compute_dtype
from xplace.kernels.ir.memory import leading
from xplace.kernels.ir.target import Target
from xplace.kernels.ir.value import Value, minimum, select

Visit: TypeAlias = Callable[
    [Value, Value | None], None
]  # given a column, and a count if the vector is partial


def lanes_for(target: Target, dtypes: Sequence[DType]) -> int:
    """16 bytes of the narrowest array on a GPU. On a CPU two registers, whose instructions overlap."""
    if target.gpu:
        sizes = [dtype.itemsize for dtype in dtypes]
        return min(16 // min(sizes), 32 // max(sizes))
    return min(64, 2 * target.vector_bytes // max(compute_dtype(dtype).itemsize for dtype in dtypes))


def visit_partial(column: Value, count: Value, lanes: int, visit: Visit) -> None:
    builder = column.builder
    with builder.when(count > 0):
        builder.active = leading(count, lanes)
        visit(column, count)
        builder.active = None


def visit_one(column: Value, stop: Value, lanes: int, visit: Visit) -> None:
    """The vector at `column`, of which only the part before `stop` exists."""
    builder, whole = column.builder, stop - column >= lanes
    with builder.when(whole):
        visit(column, None)
    if lanes > 1:
        with builder.when(~whole):
            visit_partial(column, stop - column, lanes, visit)


def visit_all(start: Value, stop: Value, lanes: int, visit: Visit) -> None:
    rest = (stop - start) & (lanes - 1)
    with start.builder.loop(start, stop - rest, lanes) as column:
        visit(column, None)
    if lanes > 1:
        visit_partial(stop - rest, rest, lanes, visit)


def visit_after(head: Value, start: Value, stop: Value, lanes: int, visit: Visit) -> None:
    """`visit_all`, with the first `head` elements as a partial vector. Both ends share their code."""
    first = minimum(start + head, stop)
    last = stop - ((stop - first) & (lanes - 1))
    with start.builder.loop(0, 2) as turn:
        column = select(turn == 0, start, last)
        visit_partial(column, select(turn == 0, first, stop) - column, lanes, visit)
        with start.builder.loop(select(turn == 0, first, last), last, lanes) as column:
            visit(column, None)
