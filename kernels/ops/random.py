"""Random arrays. An element depends on the seed, the draw's number and its row-major index alone."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from xplace import dtypes as dt
from xplace.dtypes import DType
from xplace.kernels.ir import memory
from xplace.kernels.ir.builder import Builder
from xplace.kernels.ir.target import Target
from xplace.kernels.ir.value import Value, minimum
from xplace.kernels.loops.map import TILE
from xplace.kernels.loops.program import FIRST_OPERAND, RESULT, Kernel, Program
from xplace.kernels.loops.vectors import visit_all, visit_one
from xplace.kernels.ops.op import Accuracy, Described, PlannedOp
from xplace.kernels.scalar import random


@dataclass(frozen=True, eq=False, repr=False)
class Distribution(PlannedOp):
    """Operands: the seed, the draw's number and the parameters. Options: the result's shape and dtype.

    `body(dtype, source of words, *parameters)` gives the adjacent elements that one block of words makes.
    """

    body: Callable[..., Sequence[Value]]

    def keys(self, operands: Sequence[Described], *options: Any) -> tuple[DType, ...]:
        return (options[1],)

    def integer_dtype(self, number: int, dtype: DType) -> DType:
        return dt.uint64

    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        shape, dtype = options
        program.allocate_result(dtype, shape)
        scalars = tuple([dt.float64 if operand is float else dt.uint64 for operand in operands])
        for slot, scalar in enumerate(scalars, FIRST_OPERAND):
            program.scalar(slot, scalar, 0)
        if total := math.prod(shape):
            items = -(-total // (_per_block(dtype) if program.target.gpu else TILE))
            kernel = _kernel(program.target, self.body, dtype, scalars)
            program.launch(kernel, {("total",): total}, items, total * 48)


def _per_block(dtype: DType) -> int:
    return 4 if dt.compute_dtype(dtype) == dt.float32 else 2


def _interleaved(vectors: Sequence[Value]) -> Value:
    """Lane 0 of every vector, then lane 1 of every vector, and so on."""
    if len(vectors) == 1:
        return vectors[0]
    even, odd = _interleaved(vectors[::2]), _interleaved(vectors[1::2])
    return even.shuffle([lane // 2 + lane % 2 * even.lanes for lane in range(2 * even.lanes)], odd)


@cache
def _kernel(
    target: Target, body: Callable[..., Sequence[Value]], dtype: DType, scalars: tuple[DType, ...]
) -> Kernel:
    """Each lane computes one block. The loop over independent elements would compute it for each of them."""
    builder, per_block = Builder(target), _per_block(dtype)
    blocks = 1 if target.gpu else target.vector_bytes // 4
    seed, draw, *parameters = (builder.argument(n).view(d) for n, d in enumerate(scalars, FIRST_OPERAND))

    def visit(column: Value, count: Value | None) -> None:
        builder.active = None  # that mask counts elements, and these lanes are blocks
        block = builder.iota(blocks, dt.uint64) + column.view(dt.uint64) / per_block
        elements = _interleaved(body(dtype, partial(random.block_words, seed, draw, block), *parameters))
        align = per_block * dtype.itemsize if target.gpu else 0
        memory.write(builder.argument(RESULT) + column * dtype.itemsize, elements, count, align)

    begin, end, total = builder.parameter("begin"), builder.parameter("end"), builder.word("total")
    if target.gpu:
        visit_one(begin * per_block, total, per_block, visit)
    else:
        visit_all(begin * TILE, minimum(end * TILE, total), blocks * per_block, visit)
    return Kernel(builder)


_OF_RADIUS = Accuracy(12, "terms")  # its term is the radius of Box and Muller's transform

UNIFORM = Distribution("uniform", dt.FLOAT, ("uniform",), random.uniform)
NORMAL = Distribution("normal", dt.FLOAT, ("gaussian",), random.normal, accuracy=_OF_RADIUS)
INTEGERS = Distribution("integers", dt.INTEGER, ("randint",), random.integers)
