"""The loop over independent elements.

A CPU item is a tile of rows and columns. A GPU item is one vector. Where rows are too short for vectors,
or would misalign them on a GPU, the whole array counts as one row.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import compress

from xplace.kernels.ir.builder import Builder
from xplace.kernels.ir.target import Target
from xplace.kernels.ir.value import Value, minimum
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
from xplace.kernels.loops.dimensions import simplified
from xplace.kernels.loops.formula import Formula, traits
from xplace.kernels.loops.program import RESULT, Kernel, Operand, Program
from xplace.kernels.loops.transposed import map_transposed
from xplace.kernels.loops.vectors import lanes_for, visit_after, visit_all, visit_one
from xplace.shapes import Shape

TILE = 4096  # elements in a CPU item
TRANSPOSED_TILE = 64  # the width and height at which both orders of a tile stay in the first-level cache
CACHE = 1 << 25  # bytes, as in a usual last-level cache
LONG_BODY = 128  # instructions, from which a body mostly waits for its own results
GATHER_LANES = 16  # most CPUs gather element by element, so more lanes would only lengthen the code


def map_elements(
    program: Program, formula: Formula, shape: Shape, outputs: Sequence[Operand], inputs: Sequence[Operand]
) -> None:
    """Store `formula(*inputs)` in `outputs`, for every element of `shape`."""
    cost = traits(formula, tuple([operand.dtype for operand in inputs])).cost
    map_cursors(
        program,
        Formula(_apply, (formula, len(outputs))),
        shape,
        [*outputs, *inputs],
        cost,
        plain_inputs=len(inputs),
    )


def _apply(formula: Formula, outputs: int, *cursors: Cursor) -> None:
    results = formula.results(*[cursor.load() for cursor in cursors[outputs:]])
    for cursor, result in zip(cursors[:outputs], results, strict=True):
        cursor.store(result)


def map_cursors(
    program: Program,
    body: Formula,
    shape: Shape,
    operands: Sequence[Operand],
    cost: int,
    steps: int = 1,
    *,
    plain_inputs: int = 0,
    lanes: int = 0,
) -> None:
    """Run `body(*cursors)` on every element. A body that loops reads `steps` from the word of that name.

    Of the last `plain_inputs` operands, the body only loads the element that it is given. A body that
    needs a certain number of `lanes` names it.
    """
    total, target = math.prod(shape), program.target
    if not total:
        return
    shape, operands = simplified(shape, operands)
    arrays = [operand for operand in operands if operand.memory]
    fixed, lanes = lanes, lanes or lanes_for(target, [operand.dtype for operand in arrays])
    # With 32 registers, more of a long body's chains overlap. A fold gets more from each row that it visits.
    folds = steps > 1 and shape[-1] >= 2 * lanes and not target.gpu
    if not fixed and (folds or (cost >= LONG_BODY and target.vector_bytes == 64)):
        lanes = min(64, 2 * lanes)
    work = total * steps * (sum([operand.dtype.itemsize for operand in arrays]) + cost // 2)
    flat = shape[-1] % lanes != 0 if target.gpu else shape[-1] < min(lanes, GATHER_LANES) - 3
    across = None if flat or target.gpu else _transposed_axis(arrays)
    if across is not None:
        order = [*(axis for axis in range(len(shape) - 1) if axis != across), across, len(shape) - 1]
        shape, operands = tuple(shape[axis] for axis in order), [operand.along(order) for operand in operands]
        if map_transposed(program, body, shape, operands, plain_inputs, lanes, work):
            return
    inner = shape if flat else shape[-1:]
    accesses = tuple([describe(target, operand, inner, lanes) for operand in operands])
    if not target.gpu and any(
        a.memory and a.pattern in (Pattern.STRIDED, Pattern.SCATTERED) for a in accesses
    ):
        # A light loop over strided elements is faster one element at a time than with gathers.
        lanes = fixed or (1 if steps > 1 and cost < 16 else min(lanes, GATHER_LANES))

    columns = math.prod(inner)
    rows = total // columns
    first = accesses[0]
    dense_result = first.slot == RESULT and first.pattern is Pattern.DENSE and across is None and steps == 1
    if target.streams and dense_result and columns >= 512 and lanes >= 4 and _outgrows_cache(shape, arrays):
        accesses = (first._replace(stream=min(64, lanes * first.dtype.itemsize)), *accesses[1:])
    if target.gpu:
        width, height = lanes, 1
    elif across is not None:
        width = height = TRANSPOSED_TILE
    else:
        width = TILE if steps == 1 else max(lanes, 2 * TILE // max(steps, 32) & -lanes)
        height = max(1, width // columns)
    tiles = -(-columns // width)
    words = loop_words(shape, operands) | divisor_words("tiles", tiles)
    words |= {
        ("rows",): rows,
        ("columns",): columns,
        ("width",): width,
        ("height",): height,
        ("steps",): steps,
    }
    kernel = _kernel(target, body, accesses, len(shape), len(shape) - len(inner), lanes, total > 2**31 - 128)
    program.launch(kernel, words, -(-rows // height) * tiles, work)


def _outgrows_cache(shape: Shape, arrays: Sequence[Operand]) -> bool:
    """Whether the result, the first array, is large and would be out of the cache by the next op anyway."""
    nbytes = [math.prod(compress(shape, array.strides)) * array.dtype.itemsize for array in arrays]
    return nbytes[0] >= CACHE or (nbytes[0] >= CACHE // 2 and sum(nbytes) >= 2 * CACHE)


def _transposed_axis(arrays: Sequence[Operand]) -> int | None:
    """An outer axis along which some array is closer packed than along the last one."""
    for operand in arrays:
        *outer, last = map(abs, operand.strides)
        closest = min(filter(None, outer), default=last)
        if closest < last and last >= 64:
            return outer.index(closest)
    return None


@cache
def _kernel(
    target: Target, body: Formula, accesses: tuple[Access, ...], ndim: int, outer: int, lanes: int, wide: bool
) -> Kernel:
    builder, stream = Builder(target), accesses[0].stream
    starts = [Cursor.start(builder, access, n).tiled(ndim - 1, lanes) for n, access in enumerate(accesses)]

    def walk(row: Value, start: Value, stop: Value) -> None:
        coordinates = unravel(row, range(outer), wide)
        cursors = [cursor.moved(coordinates) for cursor in starts]

        def visit(column: Value, count: Value | None) -> None:
            body(*[cursor.vector(column, range(outer, ndim), lanes, count, wide) for cursor in cursors])

        if stream:
            itemsize = accesses[0].dtype.itemsize
            head = (-(cursors[0].position + start * itemsize) & (stream - 1)) / itemsize
            visit_after(head, start, stop, lanes, visit)
        else:
            (visit_one if target.gpu else visit_all)(start, stop, lanes, visit)

    begin, end, columns = builder.parameter("begin"), builder.parameter("end"), builder.word("columns")
    if target.gpu:
        row, tile = divide(begin, "tiles", wide) if outer else (begin.like(0), begin)
        walk(row, tile * lanes, columns)
    elif not outer:
        walk(begin.like(0), begin * builder.word("width"), minimum(end * builder.word("width"), columns))
    else:
        width, height = builder.word("width"), builder.word("height")
        with builder.loop(begin, end) as item:
            band, tile = divide(item, "tiles", wide)
            with builder.loop(band * height, minimum((band + 1) * height, builder.word("rows"))) as row:
                walk(row, tile * width, minimum((tile + 1) * width, columns))
    if stream:
        builder.statement("call void @llvm.x86.sse.sfence()")  # nothing else orders such stores
    return Kernel(builder)
