"""Reductions along the fastest axis, in an order that no device, thread count or vector width changes.

A row is cut into chunks of `CHUNK` elements. Element i of a chunk goes to lane i % 64. Each lane sums runs
of `RUN` terms, then the runs; then the upper half of the lanes is added to the lower until one is left.
On a CPU the lanes are one long vector. On a GPU a team of threads shares them.
"""

import math
from collections.abc import Sequence
from functools import cache, partial

from xplace.dtypes import DType, int32, uint32, uint64
from xplace.kernels.ir.builder import Builder
from xplace.kernels.ir.complex import Number, by_part
from xplace.kernels.ir.target import Target
from xplace.kernels.ir.value import Value, minimum, select
from xplace.kernels.loops.access import Access, Cursor, describe, divide, divisor_words, loop_words, unravel
from xplace.kernels.loops.formula import Formula, traits
from xplace.kernels.loops.program import Kernel, Operand, Program
from xplace.kernels.loops.reducers import Accumulator, Reducer, Reduction
from xplace.kernels.loops.vectors import Visit, lanes_for, visit_all, visit_one, visit_partial
from xplace.shapes import Shape

LANES = 64
RUN = 8
CHUNK = LANES * RUN * RUN
SHORTEST = 9  # shorter rows would leave most lanes idle


def reduce_rows(
    program: Program,
    stages: Sequence[Reduction],
    then: Formula | None,
    shape: Shape,
    groups: tuple[Sequence[Operand], Sequence[Operand], Sequence[Operand]],
) -> None:
    """Reduce each chunk of the last axis. `groups` holds the outputs, the inputs and the constants.

    With `then`, an output has an element for each input element, `then(*inputs, *results)`. Without it,
    an output has one for each chunk: the last stage's result.
    """
    target, length, inputs = program.target, shape[-1], groups[1]
    operands = [operand for group in groups for operand in group]
    lanes = min(LANES, max(16, 1 << (length - 1).bit_length()))
    dtypes = [operand.dtype for operand in inputs if operand.memory]
    width = max(2, lanes_for(target, dtypes)) if target.gpu else lanes
    accesses = tuple([describe(target, operand, shape[-1:], width) for operand in operands])
    chunks, total = -(-length // CHUNK), math.prod(shape)
    counts = len(groups[0]), len(inputs)
    kernel = _kernel(target, tuple(stages), then, accesses, counts, len(shape), lanes, width, total >= 2**31)
    cost = traits(stages[0].term, tuple([operand.dtype for operand in inputs])).cost
    weight = (sum([dtype.itemsize for dtype in dtypes]) + cost // 2) * (len(stages) + 4 * (then is not None))
    words = loop_words(shape, operands) | divisor_words("chunks", chunks)
    program.launch(kernel, words, total // length * chunks * (lanes // width), total * weight)


class _Chunk:
    """Writes the code for one chunk, as seen by one member of its team. A CPU's team has one member."""

    def __init__(self, start: Value, stop: Value, member: Value, lanes: int, width: int, axis: int) -> None:
        self.builder = start.builder
        self.start, self.stop, self.lanes, self.width, self.axis = start, stop, lanes, width, axis
        self.member = member
        self.own = member * width  # this member's first lane
        self.whole = stop - ((stop - start) & (lanes - 1))  # where the vectors that fill all lanes end

    def at(self, cursors: Sequence[Cursor], column: Value, count: Value | None, width: int) -> list[Cursor]:
        return [c.vector(column, range(self.axis, self.axis + 1), width, count, True) for c in cursors]

    def _visit_rest(self, visit: Visit) -> None:
        if self.width == self.lanes:
            visit_partial(self.whole, self.stop - self.whole, self.width, visit)
        else:
            visit_one(self.whole + self.own, self.stop, self.width, visit)

    def reduce(self, stage: Reduction, inputs: Sequence[Cursor], earlier: Sequence[Number]) -> list[Number]:
        builder, reducer = self.builder, stage.reducer
        given = (*(cursor.access.dtype for cursor in inputs), *(number.dtype for number in earlier))
        dtypes = traits(stage.term, given).results

        def add_to(accumulator: Accumulator, column: Value, count: Value | None) -> None:
            state = stage.term.results(
                *[c.load() for c in self.at(inputs, column, count, self.width)], *earlier
            )
            if builder.active is not None:
                pairs = zip(state, reducer.empty(builder, dtypes), strict=True)
                state = [by_part(partial(select, builder.active), *pair) for pair in pairs]
            accumulator.add(state)

        total = Accumulator(builder, reducer, dtypes, self.width)
        with builder.loop(self.start, self.whole, RUN * self.lanes) as first:
            run = Accumulator(builder, reducer, dtypes, self.width)
            with builder.loop(first, minimum(first + RUN * self.lanes, self.whole), self.lanes) as column:
                add_to(run, column + self.own, None)
            total.add(run.get())
        # Every lane merges a last state, empty if need be, as even that can change a complex product.
        rest = Accumulator(builder, reducer, dtypes, self.width)
        self._visit_rest(partial(add_to, rest))
        return self._across_lanes(reducer, reducer.merge(total.get(), rest.get()))

    def _across_lanes(self, reducer: Reducer, state: list[Number]) -> list[Number]:
        half = self.lanes // 2
        while half:
            if half >= self.width:
                state = reducer.merge(state, [by_part(partial(self._exchange, half), x) for x in state])
            else:
                low, high = (partial(Value.shuffle, picks=range(at, at + half)) for at in (0, half))
                state = reducer.merge([by_part(low, x) for x in state], [by_part(high, x) for x in state])
            half //= 2
        return [by_part(lambda part: part.lane(0), x) for x in state]

    def _exchange(self, distance: int, x: Value) -> Value:
        """The vector of the member whose lanes are `distance` away. A GPU swaps 32 bits at a time."""
        builder, team = self.builder, self.lanes // self.width
        first = (builder.parameter("begin") - self.member).to(int32) & 31
        members = first.like((1 << team) - 1) << first

        def swap(bits: Value) -> Value:
            result = bits
            for lane in range(self.width):
                arguments = f"{members}, {bits.lane(lane)}, i32 {distance // self.width}"
                other = builder.emit(f"call i32 @exchange({arguments})", uint32)
                result = builder.emit(f"insertelement {result}, {other}, i32 {lane}", uint32, self.width)
            return result

        if x.dtype.itemsize == 8:
            bits = x.view(uint64)
            return (swap(bits.to(uint32)).to(uint64) | swap((bits >> 32).to(uint32)).to(uint64) << 32).view(
                x.dtype
            )
        return swap(x.view(uint32)).view(x.dtype) if x.is_float else swap(x.to(uint32)).to(x.dtype)

    def write(
        self, then: Formula, outputs: Sequence[Cursor], inputs: Sequence[Cursor], results: Sequence[Number]
    ) -> None:
        dtypes: list[DType] = [cursor.access.dtype for cursor in outputs]
        width = (
            self.width if self.builder.target.gpu else min(self.width, lanes_for(self.builder.target, dtypes))
        )

        def visit(column: Value, count: Value | None) -> None:
            values = then.results(
                *[cursor.load() for cursor in self.at(inputs, column, count, width)], *results
            )
            for cursor, value in zip(self.at(outputs, column, count, width), values, strict=True):
                cursor.store(value)

        if self.builder.target.gpu:
            with self.builder.loop(self.start + self.own, self.stop, self.lanes) as column:
                visit_one(column, self.stop, width, visit)
        else:
            visit_all(self.start, self.stop, width, visit)


@cache
def _kernel(
    target: Target,
    stages: tuple[Reduction, ...],
    then: Formula | None,
    accesses: tuple[Access, ...],
    counts: tuple[int, int],
    ndim: int,
    lanes: int,
    width: int,
    wide: bool,
) -> Kernel:
    builder, team, axis = Builder(target), lanes // width, ndim - 1
    starts = [Cursor.start(builder, access, number) for number, access in enumerate(accesses)]
    with builder.loop(builder.parameter("begin"), builder.parameter("end")) as item:
        row, number = divide(item >> (team.bit_length() - 1), "chunks", wide)
        coordinates = unravel(row, range(axis), wide)
        cursors = [cursor.moved(coordinates) for cursor in starts]
        outputs, inputs = cursors[: counts[0]], cursors[counts[0] : sum(counts)]
        constants = [cursor.load() for cursor in cursors[sum(counts) :]]
        stop = minimum((number + 1) * CHUNK, builder.word("size", axis))
        chunk = _Chunk(number * CHUNK, stop, item & (team - 1), lanes, width, axis)
        results: list[Number] = []
        for stage in stages:
            last = stage.finish.results(*chunk.reduce(stage, inputs, results), *constants)
            results += last
        if then is not None:
            chunk.write(then, outputs, inputs, results)
        else:
            with builder.when(chunk.member == 0):
                for cursor, result in zip(outputs, last, strict=True):
                    cursor.moved({axis: number}).store(result)
    return Kernel(builder)
