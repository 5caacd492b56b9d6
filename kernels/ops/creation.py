"""Ops that make an array from numbers, or keep a part of one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from xplace import dtypes as dt
from xplace.dtypes import DType
from xplace.kernels.ir.complex import Number, by_part, joined
from xplace.kernels.ir.convert import cast_real
from xplace.kernels.ir.value import Value, maximum, select
from xplace.kernels.loops.formula import Formula
from xplace.kernels.loops.map import map_elements
from xplace.kernels.loops.program import Operand, Program, index_operand
from xplace.kernels.ops.conversion import checked_cast
from xplace.kernels.ops.copies import arrays_of, as_bits, whole
from xplace.kernels.ops.op import Described, Op, PlannedOp, loop_operand
from xplace.shapes import Shape


@dataclass(frozen=True, eq=False, repr=False)
class Creation(PlannedOp):
    """The first two options are the result's shape and dtype.

    `body(dtype, *further options, row-major index, *operands)` gives an element. None leaves it unset.
    """

    body: Callable[..., Number] | None

    def keys(self, operands: Sequence[Described], *options: Any) -> tuple[DType, ...]:
        return (options[1],)

    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        shape, *static = options
        result = program.allocate_result(static[0], shape)
        if self.body is not None:
            inputs = [loop_operand(program, n, x, len(shape), static[0]) for n, x in enumerate(operands)]
            index = index_operand(shape, range(len(shape)))
            map_elements(program, Formula(self.body, tuple(static)), shape, [result], [index, *inputs])


class _Linspace(Creation):
    def keys(self, operands: Sequence[Described], *options: Any) -> tuple[DType, ...]:
        return (dt.real_of(options[1]),)  # a complex result is two real ones

    def integer_dtype(self, number: int, dtype: DType) -> DType:
        return super().integer_dtype(number, dtype) if number else dt.int64


class _Arange(Creation):
    def integer_dtype(self, number: int, dtype: DType) -> DType:
        return dt.uint64 if dtype == dt.uint64 else dt.int64  # a step need not fit the result's dtype


class _Eye(Creation):
    """The last option is the diagonal."""

    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        shape, dtype, k = options
        result = program.allocate_result(dtype, shape)
        map_elements(program, Formula(_one_on_diagonal, (dtype,)), shape, [result], [_diagonals(shape, k)])


@dataclass(frozen=True, eq=False, repr=False)
class _Triangle(PlannedOp):
    """The option is the last diagonal that is kept."""

    lower: bool

    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        (x,) = arrays_of(self, operands)
        if len(x.shape) < 2:
            raise ValueError(f"{self.name} needs two dimensions or more, not the shape {x.shape}.")
        result = as_bits(program.allocate_result(x.dtype, x.shape))
        inputs = [_diagonals(x.shape, *options), as_bits(whole(x))]
        map_elements(program, Formula(_triangle, (self.lower,)), x.shape, [result], inputs)


def _diagonals(shape: Shape, k: int) -> Operand:
    """How far above the diagonal `k` of its matrix each element lies."""
    *batch, rows, columns = shape
    dtype = dt.int32 if rows + columns < 2**30 else dt.int64
    return Operand(dtype, (*[0] * len(batch), -1, 1), None, -max(-rows, min(k, columns)), memory=False)


def _one_on_diagonal(dtype: DType, above: Value) -> Number:
    return checked_cast(above == 0, dtype)


def _triangle(lower: bool, above: Value, x: Number) -> Number:
    return by_part(lambda part: select(above <= 0 if lower else above >= 0, part, 0), x)


def _arange(dtype: DType, index: Value, start: Value, step: Value) -> Number:
    """In float64, or in 64-bit integers that wrap."""
    return checked_cast(start + step * index.to(start.dtype), dtype)


def _fill(dtype: DType, _index: Value, value: Number) -> Number:
    return checked_cast(value, dtype)


def _from_parts(dtype: DType, _index: Value, real: Value, imag: Value) -> Number:
    return checked_cast(joined([real, imag]), dtype)


def _linspace(dtype: DType, index: Value, last: Value, *ends: Value) -> Number:
    """`last` is the index of the point at `stop`. `ends` has start and stop for each part of the dtype."""
    pairs = zip(ends[::2], ends[1::2], strict=True)
    return joined([_between(dt.real_of(dtype), index, last.to(index.dtype), *pair) for pair in pairs])


def _between(dtype: DType, index: Value, last: Value, start: Value, stop: Value) -> Value:
    """Paddle 3.3.1's arithmetic, with each half counted from its own end."""
    start, stop = cast_real(start, dtype), cast_real(stop, dtype)
    work = dt.float64 if dtype in dt.INTEGER else dt.compute_dtype(dtype)
    low, high = cast_real(start, work), cast_real(stop, work)
    finite = (abs(low) < math.inf) & (abs(high) < math.inf)
    # Ends whose difference overflows are so large that halving them is exact.
    scale = select(finite & (abs(high - low) == math.inf), 2, low.like(1))
    low, high = low / scale, high / scale
    step = (high - low) / last.to(work)
    early = index < maximum((last + 1) >> 1, 1)
    steps = select(early, index, index - last)
    point = cast_real((select(early, low, high) + step * steps.to(work)) * scale, dtype)
    return select((steps == 0) & (finite | (last == 0)), select(early, start, stop), point)


EMPTY = Creation("empty", dt.ALL, ("empty",), None)
EMPTY_LIKE = Creation("empty_like", dt.ALL, ("empty",), None)
FULL = Creation("full", dt.ALL, ("full",), _fill)
FULL_LIKE = Creation("full_like", dt.ALL, ("full_like",), _fill)
ZEROS = Creation("zeros", dt.ALL, ("full",), _fill)
ZEROS_LIKE = Creation("zeros_like", dt.ALL, ("full_like",), _fill)
ONES = Creation("ones", dt.ALL, ("full",), _fill)
ONES_LIKE = Creation("ones_like", dt.ALL, ("full_like",), _fill)
LINSPACE = _Linspace("linspace", dt.REAL, ("linspace",), _linspace)
ARANGE = _Arange("arange", dt.NUMERIC, ("arange_tensor",), _arange)
EYE = _Eye("eye", dt.ALL, ("eye",), None)
TRIL = _Triangle("tril", dt.ALL, ("tril",), lower=True)
TRIU = _Triangle("triu", dt.ALL, ("triu",), lower=False)
MESHGRID = Op("meshgrid", dt.ALL, ("meshgrid",))

ALLOCATE = Creation("allocation", dt.ALL, (), None)
FILL = Creation("fill", dt.ALL, (), _fill)
FROM_PARTS = Creation("complex number", dt.COMPLEX, (), _from_parts)
