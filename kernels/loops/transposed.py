"""The CPU's loop for inputs that lie across the result, as in `x.T + y`.

A strip of such an input is turned in registers, a square at a time, and put on the stack. From there it is
read as rows. That takes a fraction of the time of gathering each vector.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from xplace.dtypes import unsigned
from xplace.kernels.ir import memory
from xplace.kernels.ir.builder import Builder
from xplace.kernels.ir.target import Target
from xplace.kernels.ir.value import Value, minimum, select
from xplace.kernels.loops.access import (
    Access,
    Cursor,
    Pattern,
    describe,
    divide,
    divisor_words,
    loop_words,
    unravel,
)
from xplace.kernels.loops.formula import Formula
from xplace.kernels.loops.program import Kernel, Operand, Program
from xplace.kernels.loops.vectors import visit_all
from xplace.shapes import Shape

HEIGHT, WIDTH = 128, 128  # of an item
MOST_TURNED = 8  # each has a strip on the stack, and its own code


def map_transposed(
    program: Program,
    body: Formula,
    shape: Shape,
    operands: Sequence[Operand],
    inputs: int,
    lanes: int,
    work: int,
) -> bool:
    """The last `inputs` operands are only read. False, with no launch, if none of those can be turned."""
    target, (*outer, rows, columns) = program.target, shape
    accesses = [describe(target, operand, shape[-1:], lanes) for operand in operands]
    turned = tuple(
        number
        for number, (access, operand) in enumerate(zip(accesses, operands, strict=True))
        if number >= len(operands) - inputs
        and access.memory
        and access.pattern is Pattern.STRIDED
        and operand.strides[-2] == operand.dtype.itemsize <= 8
    )
    side = target.vector_bytes // max([4, *(operands[number].dtype.itemsize for number in turned)])
    if not 0 < len(turned) <= MOST_TURNED or min(rows, columns) < side:
        return False
    bands, tiles = -(-rows // HEIGHT), -(-columns // WIDTH)
    words = loop_words(shape, operands) | divisor_words("bands", bands) | divisor_words("tiles", tiles)
    kernel = _kernel(target, body, tuple(accesses), turned, len(shape), side, lanes)
    program.launch(kernel, words, math.prod(outer) * bands * tiles, work)
    return True


def _turn(square: list[Value]) -> list[Value]:
    """Transpose, by swapping the off-diagonal blocks of each size."""
    side = len(square)
    for block in (1 << power for power in range(side.bit_length() - 1)):
        upper = [lane + (side - block) * bool(lane & block) for lane in range(side)]
        lower = [pick + block for pick in upper]
        square = [
            square[row & ~block].shuffle(lower if row & block else upper, square[row | block])
            for row in range(side)
        ]
    return square


def _lane_addresses(cursor: Cursor) -> list[Value]:
    """A lane that holds no data repeats the first."""
    spread, count = cursor.spread(), cursor.count
    places = [spread.lane(lane) for lane in range(cursor.lanes)]
    return (
        places if count is None else [select(count > n, place, places[0]) for n, place in enumerate(places)]
    )


def load_square(cursor: Cursor) -> list[Value]:
    """The vector at the cursor and those at the elements that follow in memory: as many as it has lanes."""
    return _turn([memory.read(place, cursor.access.dtype, cursor.lanes) for place in _lane_addresses(cursor)])


def store_square(cursor: Cursor, square: Sequence[Value]) -> None:
    rows = zip(_lane_addresses(cursor), _turn([x.splat(cursor.lanes) for x in square]), strict=True)
    for place, row in reversed(list(rows)):  # the first lane last, over those that repeat it
        memory.write(place, row)


@cache
def _kernel(
    target: Target,
    body: Formula,
    accesses: tuple[Access, ...],
    turned: tuple[int, ...],
    ndim: int,
    side: int,
    lanes: int,
) -> Kernel:
    builder, across, along = Builder(target), ndim - 2, ndim - 1
    rows, columns = builder.word("size", across), builder.word("size", along)
    starts = [Cursor.start(builder, access, number) for number, access in enumerate(accesses)]
    pitch = side + WIDTH  # a square at an edge moves back to fit, and may start before its item does
    strips = {number: builder.stack(side * pitch * accesses[number].dtype.itemsize) for number in turned}

    def on_strip(cursor: Cursor, row: Value | int, column: Value) -> Value:
        return strips[cursor.number] + (column + row * pitch + side) * cursor.access.dtype.itemsize

    def fill_strip(cursor: Cursor, top: Value, left: Value, right: Value) -> None:
        bits = unsigned(cursor.access.dtype)
        with builder.loop(left, right, side) as start:
            column = minimum(start, columns - side)
            sources = [cursor.moved({across: top, along: column + n}).position for n in range(side)]
            for row, vector in enumerate(_turn([memory.read(source, bits, side) for source in sources])):
                memory.write(on_strip(cursor, row, column - left), vector)

    def walk(cursors: Sequence[Cursor], left: Value, right: Value) -> None:
        def visit(column: Value, count: Value | None) -> None:
            body(*[cursor.vector(column, range(along, ndim), lanes, count, True) for cursor in cursors])

        visit_all(left, right, lanes, visit)

    with builder.loop(builder.parameter("begin"), builder.parameter("end")) as item:
        rest, tile = divide(item, "tiles", True)
        matrix, band = divide(rest, "bands", True)
        cursors = [cursor.moved(unravel(matrix, range(across), True)) for cursor in starts]
        left, right = tile * WIDTH, minimum((tile + 1) * WIDTH, columns)
        with builder.loop(band * HEIGHT, minimum((band + 1) * HEIGHT, rows), side) as first:
            top = minimum(first, rows - side)
            for number in turned:
                fill_strip(cursors[number], top, left, right)
            with builder.loop(first, top + side) as row:
                in_row = [cursor.moved({across: row}) for cursor in cursors]
                for cursor in map(cursors.__getitem__, turned):
                    dense = cursor.access._replace(pattern=Pattern.DENSE)
                    in_row[cursor.number] = replace(
                        cursor, access=dense, position=on_strip(cursor, row - top, -left)
                    )
                walk(in_row, left, right)
    return Kernel(builder)
