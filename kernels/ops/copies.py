"""Ops that copy blocks of their operands into a new row-major array."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from xplace import dtypes as dt
from xplace.dtypes import DType
from xplace.kernels.ir.complex import Number
from xplace.kernels.ir.convert import cast
from xplace.kernels.loops.dimensions import replaced
from xplace.kernels.loops.formula import UNCHANGED, Formula
from xplace.kernels.loops.map import map_elements
from xplace.kernels.loops.program import FIRST_OPERAND, Layout, Operand, Program, array_operand
from xplace.kernels.ops.op import Described, Op, PlannedOp
from xplace.shapes import Shape, normalize_axis


def arrays_of(op: Op, operands: Sequence[Described]) -> list[Layout]:
    for operand in operands:
        if isinstance(operand, type):
            raise TypeError(f"{op.name} takes arrays, not a Python {operand.__name__}. Use xplace.asarray.")
    return [operand for operand in operands if not isinstance(operand, type)]


def whole(x: Layout, number: int = 0) -> Operand:
    """A call's array, for a loop of its own shape."""
    return array_operand(x, FIRST_OPERAND + number, len(x.shape))


def as_bits(operand: Operand) -> Operand:
    """Dtypes of one size then share a kernel."""
    return operand if operand.dtype.itemsize > 8 else operand._replace(dtype=dt.unsigned(operand.dtype))


def _advanced(operand: Operand, axis: int, count: int) -> Operand:
    return operand._replace(offset=operand.offset + count * operand.strides[axis])


def _cast_to(dtype: DType, x: Number) -> Number:
    return cast(x, dtype)


def _copy(program: Program, shape: Shape, destination: Operand, source: Operand) -> None:
    if source.dtype == destination.dtype:
        map_elements(program, UNCHANGED, shape, [as_bits(destination)], [as_bits(source)])
    else:
        map_elements(program, Formula(_cast_to, (destination.dtype,)), shape, [destination], [source])


@dataclass(frozen=True, eq=False, repr=False)
class Join(PlannedOp):
    """The option is the axis."""

    new_axis: bool

    def keys(self, operands: Sequence[Described], *options: Any) -> tuple[DType, ...]:
        return (dt.promote(*dt.ordered({x.dtype for x in arrays_of(self, operands)})),)

    def joined(self, shapes: Sequence[Shape], axis: int) -> tuple[Shape, int]:
        """The result's shape, and the axis as a number from 0."""
        first = shapes[0]
        axis = normalize_axis(axis, len(first) + self.new_axis)
        for shape in dict.fromkeys(shapes):
            free = not self.new_axis and len(shape) == len(first)
            if (replaced(shape, axis, first[axis]) if free else shape) != first:
                wanted = "one shape" if self.new_axis else f"shapes that differ only along axis {axis}"
                raise ValueError(f"{self.name} needs {wanted}, not {first} and {shape}.")
        if self.new_axis:
            return inserted(first, axis, len(shapes)), axis
        return replaced(first, axis, sum([shape[axis] for shape in shapes])), axis

    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        arrays, (dtype,) = arrays_of(self, operands), self.keys(operands)
        shape, axis = self.joined([x.shape for x in arrays], *options)
        place = program.allocate_result(dtype, shape)
        for number, x in enumerate(arrays):
            block = x
            if self.new_axis:
                block = x._replace(shape=inserted(x.shape, axis, 1), strides=inserted(x.strides, axis, 0))
            _copy(program, block.shape, place, whole(block, number))
            place = _advanced(place, axis, block.shape[axis])


def inserted(values: Shape, axis: int, *new: int) -> Shape:
    return (*values[:axis], *new, *values[axis:])


@dataclass(frozen=True, eq=False, repr=False)
class _Repetition(PlannedOp):
    """The option has a count for each axis. Each axis is walked as two, of which one stands still in x."""

    each_element: bool  # else the whole axis repeats

    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        (x,), (counts,) = arrays_of(self, operands), options
        ndim = max(len(counts), len(x.shape))
        sizes, counts = ((1,) * (ndim - len(values)) + values for values in (x.shape, counts))
        source = array_operand(x, FIRST_OPERAND, ndim)
        result = program.allocate_result(x.dtype, tuple([a * b for a, b in zip(sizes, counts, strict=True)]))
        shape: Shape = ()
        reads: Shape = ()
        writes: Shape = ()
        for size, count, read, write in zip(sizes, counts, source.strides, result.strides, strict=True):
            shape += (size, count) if self.each_element else (count, size)
            reads += (read, 0) if self.each_element else (0, read)
            writes += (write * shape[-1], write)
        _copy(program, shape, result._replace(strides=writes), source._replace(strides=reads))


class _Rotation(PlannedOp):
    """Each option is an axis and its shift, from 0 to the axis's size. Each doubles the number of blocks."""

    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        (x,) = arrays_of(self, operands)
        result = program.allocate_result(x.dtype, x.shape)
        for wrapped in itertools.product((False, True), repeat=len(options)):
            shape, destination, source = x.shape, result, whole(x)
            for wraps, (axis, shift) in zip(wrapped, options, strict=True):
                kept = x.shape[axis] - shift
                shape = replaced(shape, axis, shift if wraps else kept)
                source = _advanced(source, axis, kept * wraps)
                destination = _advanced(destination, axis, shift * (not wraps))
            _copy(program, shape, destination, source)


CONCAT = Join("concat", dt.ALL, ("concat",), new_axis=False)
STACK = Join("stack", dt.ALL, ("stack",), new_axis=True)
TILE = _Repetition("tile", dt.ALL, ("tile",), each_element=False)
REPEAT = Op("repeat", dt.ALL, ("repeat_interleave",))
ROLL = Op("roll", dt.ALL, ("roll",))

REPETITION = _Repetition("repetition", dt.ALL, (), each_element=True)
ROTATION = _Rotation("rotation", dt.ALL, ())
