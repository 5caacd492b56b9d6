"""Matrix products on the CPU's own threads, where BLAS has none or a slow one.

With few rows in `a`, the time goes to reading `b`. Both loops read it once, in the order of memory and in
its own dtype. BLAS would first copy it into panels, and half precision would need a conversion before that.
"""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cache, partial

from xplace import dtypes as dt
from xplace.dtypes import DType
from xplace.kernels.ir import memory
from xplace.kernels.ir.builder import Builder, Variable
from xplace.kernels.ir.convert import cast_real
from xplace.kernels.ir.target import Target
from xplace.kernels.ir.value import Value, intrinsic, minimum
from xplace.kernels.loops.access import Access, Cursor, Pattern, loop_words, unravel
from xplace.kernels.loops.formula import Formula
from xplace.kernels.loops.map import map_elements
from xplace.kernels.loops.program import Kernel, Operand, Program
from xplace.kernels.loops.reduce import reduce_stages
from xplace.kernels.loops.vectors import visit_all
from xplace.kernels.ops.products import K, M, N, Product, summed, widened
from xplace.shapes import Shape

BAND = 32  # rows of the result in an item
SUMS_BYTES = 1 << 14  # an item's running sums, which must stay in the first-level cache
DEPTH = 4  # rows of `b` that are added to the sums at a time
COLUMNS = 4  # dot products with one row of `a` that run side by side
STRIP = 64  # columns in an item of dot products
SLAB = 96  # the fewest terms of a sum in an item, for each row
SLAB_ELEMENTS = 1 << 15  # and the fewest elements of `b`


def multiply(program: Program, product: Product, threads: int) -> None:
    """Add the launches for a product of real numbers, none of whose sizes is 0.

    The order of summation follows from the shape and the layout, whatever the number of threads.
    """
    if product.shape[N] < min(product.shape[M], BAND):
        product = product.transposed()
    shape, a, b, c = product
    dtype, (*batch, m, n, k) = c.dtype, shape
    wide = dt.compute_dtype(dtype)
    if a.dtype != wide or not _is_dense(a, shape, K):
        a = _packed(program, a, shape, dtype, wide)
    by_rows = n > 1 and _is_dense(b, shape, N)
    if not (by_rows or _is_dense(b, shape, K)):
        b = _packed(program, b, shape, dtype, dtype)

    # Long sums are cut into slabs, which lets each thread read memory of its own, and bounds the error.
    depth = max(SLAB * m, SLAB_ELEMENTS // n) if by_rows else SLAB_ELEMENTS
    slabs = max(1, k // depth)
    depth = -(-k // slabs)
    slabs = -(-k // depth)
    parts = c if slabs == 1 else program.temporary(wide, (*batch, m, n, slabs), [*range(len(batch)), K, M, N])

    band = min(m, BAND)
    items = math.prod(batch) * -(-m // band) * slabs
    width = _strip_width(n, band * wide.itemsize, threads if items < 2 * threads else 1) if by_rows else STRIP
    grid = (*batch, slabs, -(-m // band), -(-n // width))
    words = loop_words(grid, [a, b, parts]) | {("m",): m, ("n",): n, ("k",): k}
    words |= {("band",): band, ("width",): width, ("depth",): depth}
    written = Pattern.STRIDED if by_rows and not _is_dense(parts, shape, N) else Pattern.DENSE
    patterns = (a, Pattern.DENSE), (b, Pattern.DENSE), (parts, written)
    accesses = tuple([Access(x.dtype, x.slot, True, pattern, True) for x, pattern in patterns])
    body = Formula(_add_rows) if by_rows else Formula(_dot_products, (min(m, 3),))
    work = math.prod(batch) * n * k * (b.dtype.itemsize + m // 2)
    program.launch(_kernel(program.target, body, dtype, accesses, len(batch)), words, math.prod(grid), work)
    if slabs > 1:
        reduce_stages(program, [summed(dtype)], None, (*batch, m, n, slabs), [len(shape) - 1], c, [parts])


def _strip_width(columns: int, column_bytes: int, multiple: int) -> int:
    """The wider a strip, the longer the runs of memory that it reads. So there are as few as can be."""
    strips = -(-columns // (SUMS_BYTES // column_bytes // 32 * 32))
    strips += -strips % multiple
    return -(-columns // (32 * strips)) * 32


def _is_dense(x: Operand, shape: Shape, axis: int) -> bool:
    return shape[axis] == 1 or x.strides[axis] == x.dtype.itemsize


def _converted(dtype: DType, stored: DType, x: Value) -> Value:
    return cast_real(cast_real(x, dtype), stored)


def _packed(program: Program, x: Operand, shape: Shape, dtype: DType, stored: DType) -> Operand:
    """A copy of a factor, dense along K. What it repeats along other axes is copied once."""
    sizes = (*[size if step else 1 for size, step in zip(shape[:K], x.strides[:K], strict=True)], shape[K])
    copy = program.temporary(stored, sizes)
    map_elements(program, Formula(_converted, (dtype, stored)), sizes, [copy], [x])
    return copy


class _Item:
    """A band of rows, a strip of columns and a slab of terms, in one matrix of the batch."""

    def __init__(self, item: Value, dtype: DType, starts: Sequence[Cursor], batch_axes: int) -> None:
        self.builder = builder = item.builder
        self.m, self.n, self.k = range(batch_axes, batch_axes + 3)
        batch = unravel(item, range(batch_axes + 3), wide=True)
        slab, band, strip = (batch.pop(axis) for axis in range(batch_axes, batch_axes + 3))
        self.top, self.bottom = _span(band, "band", "m")
        self.left, self.right = _span(strip, "width", "n")
        self.first, self.end = _span(slab, "depth", "k")
        self.a, self.b, c = (cursor.moved(batch) for cursor in starts)
        self.c = c.moved({self.k: slab})
        self.dtype, self.wide = dtype, dt.compute_dtype(dtype)
        self.lanes = builder.target.vector_bytes // self.wide.itemsize

    def rows(self, step: int = 1) -> AbstractContextManager[Value]:
        return self.builder.loop(self.top, self.bottom, step)

    def vector(self, cursor: Cursor, axis: int, start: Value, count: Value | None) -> Cursor:
        return cursor.vector(start, range(axis, axis + 1), self.lanes, count, True)

    def read_b(self, vector: Cursor, soon: dict[int, Value]) -> Value:
        """Also ask for the memory that is `soon` away, as the hardware only foresees one run at a time.

        A prefetch never faults, so it may name an address past the array's end.
        """
        pointer = self.builder.local(f"inttoptr {vector.moved(soon).position} to ptr")
        self.builder.statement(f"call void @llvm.prefetch(ptr {pointer}, i32 0, i32 3, i32 1)")
        result: Value = widened(self.dtype, vector.load())
        return result

    def zeros(self) -> Value:
        return self.builder.constant(0, self.wide).splat(self.lanes)


def _span(number: Value, size: str, limit: str) -> tuple[Value, Value]:
    word = number.builder.word
    return number * word(size), minimum((number + 1) * word(size), word(limit))


@cache
def _kernel(
    target: Target, body: Formula, dtype: DType, accesses: tuple[Access, ...], batch_axes: int
) -> Kernel:
    builder = Builder(target)
    starts = [Cursor.start(builder, access, number) for number, access in enumerate(accesses)]
    with builder.loop(builder.parameter("begin"), builder.parameter("end")) as item:
        body(_Item(item, dtype, starts, batch_axes))
    return Kernel(builder)


def _multiply_add(x: Value, y: Value, total: Value) -> Value:
    return intrinsic("fmuladd", x, y, total) if x.is_float else x * y + total


def _add_rows(item: _Item) -> None:
    """Where `b` is dense along N: each row of the result is a weighted sum of the rows of `b`."""
    item.lanes = min(32, 2 * item.lanes)  # two registers share each weight that is loaded
    builder, size, lanes = item.builder, item.wide.itemsize, item.lanes
    sums, pitch = builder.stack(SUMS_BYTES), builder.word("width") * size

    def sum_at(row: Value, column: Value) -> Value:
        return sums + (row - item.top) * pitch + (column - item.left) * size

    def add(first: Value, depth: int, column: Value, count: Value | None) -> None:
        rows = [item.b.moved({item.k: first + step}) for step in range(depth)]
        terms = [
            item.read_b(item.vector(b, item.n, column, count), {item.k: first.like(depth)}) for b in rows
        ]
        with item.rows() as row:
            weights = item.a.moved({item.m: row}).position + first * size
            total = memory.read(weights, item.wide) * terms[0]
            for step in range(1, depth):
                total = _multiply_add(memory.read(weights + step * size, item.wide), terms[step], total)
            memory.write(sum_at(row, column), memory.read(sum_at(row, column), item.wide, lanes) + total)

    def store(row: Value, column: Value, count: Value | None) -> None:
        total = cast_real(memory.read(sum_at(row, column), item.wide, lanes), item.c.access.dtype)
        item.vector(item.c.moved({item.m: row}), item.n, column, count).store(total)

    with item.rows() as row, builder.loop(item.left, item.right, lanes) as column:
        memory.write(sum_at(row, column), item.zeros())
    whole = item.first + (item.end - item.first) / DEPTH * DEPTH
    for start, stop, depth in (item.first, whole, DEPTH), (whole, item.end, 1):
        with builder.loop(start, stop, depth) as first:
            visit_all(item.left, item.right, lanes, partial(add, first, depth))
    with item.rows() as row:
        visit_all(item.left, item.right, lanes, partial(store, row))


def _dot_products(height: int, item: _Item) -> None:
    """Where `b` is dense along K. A tile that overhangs the edge repeats the last row or column."""
    with item.builder.loop(item.left, item.right, COLUMNS) as left, item.rows(height) as top:
        rows = [{item.m: minimum(top + step, item.bottom - 1)} for step in range(height)]
        columns = [{item.n: minimum(left + step, item.right - 1)} for step in range(COLUMNS)]
        sums = [[Variable(item.zeros()) for _ in rows] for _ in columns]

        def add(start: Value, count: Value | None) -> None:
            places = [item.vector(item.a.moved(row), item.k, start, count).position for row in rows]
            xs = [memory.read(place, item.wide, item.lanes, count) for place in places]
            for column, totals in zip(columns, sums, strict=True):
                vector = item.vector(item.b.moved(column), item.k, start, count)
                y = item.read_b(vector, {item.n: start.like(COLUMNS)})
                for x, total in zip(xs, totals, strict=True):
                    total.set(_multiply_add(x, y, total.get()))

        visit_all(item.first, item.end, item.lanes, add)
        for column, totals in zip(columns, sums, strict=True):
            for row, total in zip(rows, totals, strict=True):
                result = cast_real(_across_lanes(total.get()), item.c.access.dtype)
                memory.write(item.c.moved(row | column).position, result)


def _across_lanes(x: Value) -> Value:
    while x.lanes > 1:
        half = x.lanes // 2
        x = x.shuffle(range(half)) + x.shuffle(range(half, 2 * half))
    return x.lane(0)
