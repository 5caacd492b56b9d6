"""Reading and writing at positions that arrays give.

A gather's or a scatter's operands start with the indexed array. Their options start with its indexed axes,
and the place among its other axes where the indices' own axes go.
"""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from xplace import dtypes as dt
from xplace.dtypes import DType
from xplace.kernels.ir.value import Value, select
from xplace.kernels.loops.access import Cursor
from xplace.kernels.loops.dimensions import replaced
from xplace.kernels.loops.formula import Formula
from xplace.kernels.loops.map import map_cursors, map_elements
from xplace.kernels.loops.program import FIRST_OPERAND, Layout, Operand, Program, array_operand
from xplace.kernels.ops.copies import arrays_of, as_bits, inserted, whole
from xplace.kernels.ops.logic import WHERE
from xplace.kernels.ops.op import Described, Op, PlannedOp
from xplace.shapes import Shape, broadcast, normalize_axis

OUT_OF_RANGE = "An index is out of range."


def integer_operand(number: int, ndim: int) -> Operand:
    """An int64 that belongs to the plan, not to the compiled code."""
    return Operand(dt.int64, (0,) * ndim, None, number, memory=False)


def index_shape(shapes: Sequence[Shape]) -> Shape:
    try:
        return broadcast(*shapes)
    except ValueError as error:
        raise IndexError(f"The index arrays do not fit together. {error}") from None


def other_axes(values: Shape, axes: Shape) -> Shape:
    return tuple([value for axis, value in enumerate(values) if axis not in axes])


def displaceable(x: Layout, axes: Shape, strides: Shape) -> Operand:
    """The array for a loop with these strides, whose body moves along `axes` by itself."""
    # As a step, those moves count when the loop works out the alignment and what it may keep on the stack.
    return whole(x)._replace(strides=strides, step=math.gcd(16, *[x.strides[axis] for axis in axes]))


def _spread(x: Layout, axes: Shape, place: int, count: int) -> Operand:
    """The array for a loop over its other axes, with `count` axes of indices at `place` among them."""
    return as_bits(displaceable(x, axes, inserted(other_axes(whole(x).strides, axes), place, *[0] * count)))


def _lookups(x: Layout, axes: Shape, indices: Sequence[Layout], ndim: int, after: int = 0) -> list[Operand]:
    """For each indexed axis: the indices, which stand still along the last `after` axes, a size, a stride."""
    operands = []
    for slot, (axis, index) in enumerate(zip(axes, indices, strict=True), FIRST_OPERAND + 1):
        operand = array_operand(index, slot, ndim - after)
        operands.append(operand._replace(strides=operand.strides + (0,) * after))
        operands += [integer_operand(number, ndim) for number in (x.shape[axis], x.strides[axis])]
    return operands


def _offset(from_end: bool, *lookups: Value) -> Value:
    """In bytes from the array's first element. A bad index counts as 0, as the code goes on after failing."""
    terms = []
    for index, size, stride in zip(lookups[::3], lookups[1::3], lookups[2::3], strict=True):
        position = index.to(dt.int64)
        if from_end and index.is_signed:
            position += (position >> 63) & size
        outside = position.view(dt.uint64) >= size.view(dt.uint64)
        index.builder.fail(outside, IndexError, OUT_OF_RANGE)
        terms.append(select(outside, 0, position) * stride)
    return sum(terms[1:], terms[0])


def _loaded(*cursors: Cursor) -> list[Any]:
    return [cursor.load() for cursor in cursors]


def _gather(from_end: bool, result: Cursor, source: Cursor, *lookups: Cursor) -> None:
    result.store(source.displaced(_offset(from_end, *_loaded(*lookups))).load())


def _check(from_end: bool, *lookups: Cursor) -> None:
    _offset(from_end, *_loaded(*lookups))


@dataclass(frozen=True, eq=False, repr=False)
class Gather(PlannedOp):
    _: KW_ONLY
    from_end: bool = True  # whether a negative index counts from the end

    def keys(self, operands: Sequence[Described], *options: Any) -> tuple[DType, ...]:
        x, *indices = arrays_of(self, operands)
        for index in indices:
            if index.dtype not in dt.INTEGER:
                raise TypeError(f"{self.name} takes indices of an integer dtype, not {index.dtype}.")
        return (x.dtype,)

    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        (x, *indices), (axes, place) = arrays_of(self, operands), options
        picked, rest = index_shape([index.shape for index in indices]), other_axes(x.shape, axes)
        shape = inserted(rest, place, *picked)
        lookups = _lookups(x, axes, indices, len(shape), len(rest) - place)
        self.launch(program, x, shape, _spread(x, axes, place, len(picked)), lookups)
        if 0 in rest:  # nothing is copied, but bad indices are still bad
            lookups = _lookups(x, axes, indices, len(picked))
            map_cursors(program, Formula(_check, (self.from_end,)), picked, lookups, 4)

    def launch(
        self, program: Program, x: Layout, shape: Shape, source: Operand, lookups: list[Operand]
    ) -> None:
        result = as_bits(program.allocate_result(x.dtype, shape))
        if 0 in x.shape and 0 not in shape:
            raise IndexError(OUT_OF_RANGE)
        map_cursors(program, Formula(_gather, (self.from_end,)), shape, [result, source, *lookups], 8)


class _Take(Gather):
    """The only option is the axis."""

    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        shape, (axis,) = arrays_of(self, operands)[0].shape, options
        if axis is None and len(shape) != 1:
            raise ValueError(f"{self.name} needs an axis for an array of shape {shape}.")
        axis = normalize_axis(axis or 0, len(shape))
        super().plan(program, operands, (axis,), axis)


class _TakeAlongAxis(Gather):
    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        x, indices = arrays_of(self, operands)
        axis = normalize_axis(options[0], len(x.shape))
        if len(indices.shape) != len(x.shape):
            raise ValueError(
                f"{self.name} needs indices with as many dimensions as the array, "
                f"not the shape {indices.shape} for {x.shape}."
            )
        shape = index_shape([replaced(x.shape, axis, 1), indices.shape])
        source = as_bits(displaceable(x, (axis,), replaced(whole(x).strides, axis, 0)))
        self.launch(program, x, shape, source, _lookups(x, (axis,), [indices], len(shape)))


class _Offsets(Gather):
    """What a scatter takes. An op of its own, so that a bad index stops an assignment before it starts."""

    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        (x, *indices), (axes,) = arrays_of(self, operands), options
        shape = index_shape([index.shape for index in indices])
        result = program.allocate_result(dt.int64, shape)
        map_elements(
            program, Formula(_offset, (True,)), shape, [result], _lookups(x, axes, indices, len(shape))
        )


def _scatter(target: Cursor, offsets: Cursor, values: Cursor) -> None:
    target.displaced(*_loaded(offsets)).store(values.load())


class _Scatter(PlannedOp):
    """Write values at a row of offsets. With the last option, a CPU writes them from first to last."""

    def keys(self, operands: Sequence[Described], *options: Any) -> tuple[DType, ...]:
        return (arrays_of(self, operands)[0].dtype,)

    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        (x, offsets, values), (axes, place, in_order) = arrays_of(self, operands), options
        rest = other_axes(x.shape, axes)
        shape, row = inserted(rest, place, *offsets.shape), whole(offsets, 1)
        row = row._replace(strides=inserted((0,) * len(rest), place, *row.strides))
        source = as_bits(array_operand(values, FIRST_OPERAND + 2, len(shape)))
        map_cursors(program, Formula(_scatter), shape, [_spread(x, axes, place, 1), row, source], 4)
        if in_order:  # one thread visits each axis in rising order, and a vector's lanes are stored so too
            program.launches = [launch._replace(work=0) for launch in program.launches]


class _MaskedFill(_Scatter):
    """The mask spans the array's first axes, and the values broadcast over the others."""

    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        x, mask, values = arrays_of(self, operands)
        ndim, target, chosen = len(x.shape), as_bits(whole(x)), whole(mask, 1)
        chosen = chosen._replace(strides=chosen.strides + (0,) * (ndim - len(mask.shape)))
        source = as_bits(array_operand(values, FIRST_OPERAND + 2, ndim))
        map_elements(program, Formula(WHERE.body), x.shape, [target], [chosen, source, target])


# Paddle launches other kernels for each kind of key, so each kind is an op.
GETITEM = Op("__getitem__", dt.ALL, ("slice", "strided_slice"))
GETITEM_ARRAY = Gather("__getitem__[array]", dt.ALL, ("gather_nd",))
GETITEM_MASK = Op("__getitem__[mask]", dt.ALL, ("masked_select",))
SETITEM = Op("__setitem__", dt.ALL, ("set_value", "set_value_with_tensor"))
SETITEM_ARRAY = Op("__setitem__[array]", dt.ALL, ("index_put",))

TAKE = _Take("take", dt.ALL, ("index_select",))
TAKE_ALONG_AXIS = _TakeAlongAxis("take_along_axis", dt.ALL, ("take_along_axis",))
EMBEDDING = _Take("embedding", dt.ALL, ("embedding",), from_end=False)
NONZERO = Op("nonzero", dt.COMPUTABLE, ("nonzero",))

GATHER = Gather("gather", dt.ALL, ())
OFFSETS = _Offsets("offsets", dt.ALL, ())
SCATTER = _Scatter("scatter", dt.ALL, ())
MASKED_FILL = _MaskedFill("masked fill", dt.ALL, ())
