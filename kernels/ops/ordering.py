"""Sorting and searching, through unsigned integer keys that are ordered as the numbers are.

The libraries only ever sort such keys. So NaN, signed zeros, subnormals and half precision go by our rules
on every device, and NumPy's vectorised sort, which is not stable, gives stable results.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import Any

import numpy as np

from xplace import dtypes as dt
from xplace.dtypes import DType
from xplace.kernels.ir.builder import Variable
from xplace.kernels.ir.convert import cast_real
from xplace.kernels.ir.value import Value, is_nan, minimum, select
from xplace.kernels.loops.access import Cursor
from xplace.kernels.loops.formula import Formula
from xplace.kernels.loops.map import map_cursors, map_elements
from xplace.kernels.loops.program import Program, index_operand
from xplace.kernels.ops.copies import arrays_of, inserted, whole
from xplace.kernels.ops.indexing import displaceable, integer_operand
from xplace.kernels.ops.op import Described, Op, PlannedOp

MAX_PACKED = 1 << 32  # the longest axis whose indices fit beside a 32-bit key


class Order(IntEnum):  # part of a plan's key, which a plain Enum would hash in Python
    RISING = auto()  # NaN last
    FALLING = auto()  # NaN last too
    LARGEST_FIRST = auto()  # NaN first, as `max` has it


class NegativeZeroError(Exception):
    """Keys do not tell the two zeros apart, so they cannot give this array's values back."""


def _sign_bit(dtype: DType) -> int:
    return 1 << (8 * dtype.itemsize - 1)


def _key_dtype(dtype: DType) -> DType:
    return dt.uint64 if dtype.itemsize == 8 else dt.uint32  # NumPy vectorises no narrower sort on most CPUs


def _key(order: Order, x: Value) -> Value:
    """Equal numbers have equal keys, and so have all NaNs."""
    key_dtype, sign = _key_dtype(x.dtype), _sign_bit(x.dtype)
    if x.dtype not in dt.FLOAT:
        key = (x.view(dt.unsigned(x.dtype)) ^ sign if x.is_signed else x).to(key_dtype)
        return key if order is Order.RISING else ~key
    bits = x.view(dt.unsigned(x.dtype)).to(key_dtype)
    magnitude, infinity = bits & (sign - 1), int(np.array(np.inf, x.dtype).view(dt.unsigned(x.dtype)))
    below = bits >= sign if order is Order.RISING else bits < sign
    key = select(below, sign - magnitude, magnitude + sign)
    return select(magnitude > infinity, 0 if order is Order.LARGEST_FIRST else 2 * sign - 1, key)


def _key_of_value(order: Order, x: Value, _index: Value) -> Value:
    if x.dtype in dt.FLOAT:
        x.builder.fail(x.view(dt.unsigned(x.dtype)) == _sign_bit(x.dtype), NegativeZeroError, "")
    return _key(order, x)


def _value(order: Order, dtype: DType, key: Value) -> Value:
    sign, narrow = _sign_bit(dtype), dt.unsigned(dtype)
    if dtype not in dt.FLOAT:
        bits = (key if order is Order.RISING else ~key).to(narrow)
        return (bits ^ sign).view(dtype) if dtype in dt.SIGNED else bits.to(dtype)
    negative = key < sign if order is Order.RISING else (key > sign) & (key != 2 * sign - 1)
    magnitude = select(key < sign, sign - key, key - sign)
    return select(negative, magnitude | sign, magnitude).to(narrow).view(dtype)


def _key_alone(order: Order, x: Value, _index: Value) -> Value:
    return _key(order, x)


def _key_with_index(order: Order, x: Value, index: Value) -> Value:
    return (_key(order, x).to(dt.uint64) << 32) | index.to(dt.uint64)


def _index(packed: bool, entry: Value) -> Value:
    return (entry & (MAX_PACKED - 1) if packed else entry).to(dt.int64)


@dataclass(frozen=True, eq=False, repr=False)
class _ToRows(PlannedOp):
    """`body(order, element, index)` for each element, with the axis moved last. Options: axis and order."""

    body: Callable[..., Value]
    packs: bool = False

    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        (x,), (axis, order) = arrays_of(self, operands), options
        axes = [*(n for n in range(len(x.shape)) if n != axis), axis]
        shape = tuple([x.shape[n] for n in axes])
        result = program.allocate_result(dt.uint64 if self.packs else _key_dtype(x.dtype), shape)
        inputs = [whole(x).along(axes), index_operand(shape, [len(shape) - 1] * self.packs)]
        map_elements(program, Formula(self.body, (order,)), shape, [result], inputs)


@dataclass(frozen=True, eq=False, repr=False)
class _FromRows(PlannedOp):
    """`body(*further options, element)`, with the last axis moved back. Options: axis and result dtype."""

    body: Callable[..., Value]

    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        (rows,), (axis, dtype, *static) = arrays_of(self, operands), options
        last = len(rows.shape) - 1
        axes = inserted(tuple(range(last)), axis, last)
        shape = tuple([rows.shape[n] for n in axes])
        result = program.allocate_result(dtype, shape)
        map_elements(program, Formula(self.body, tuple(static)), shape, [result], [whole(rows).along(axes)])


def _before(right: bool, element: Value, wanted: Value) -> Value:
    if not wanted.is_float:
        return element <= wanted if right else element < wanted
    return (element <= wanted) | is_nan(wanted) if right else ~((element >= wanted) | is_nan(element))


def _search(mode: str, result: Cursor, row: Cursor, *inputs: Cursor) -> None:
    """A bisection without branches, in which all lanes take the same number of steps."""
    loaded: list[Any] = [cursor.load() for cursor in inputs]
    wanted, size, stride = loaded
    builder = size.builder

    def comparable(x: Any) -> Value:
        return cast_real(x, dt.uint8 if x.dtype == dt.bool_ else dt.compute_dtype(x.dtype))

    def element(position: Value) -> Value:
        return comparable(row.displaced(position * stride).load())

    wanted, passed, left = comparable(wanted), Variable(size.like(0).splat(result.lanes)), Variable(size)
    with builder.while_(lambda: left.get() > 0):
        half = (left.get() + 1) >> 1
        further = passed.get() + half
        passed.set(select(_before(mode == "right", element(further - 1), wanted), further, passed.get()))
        left.set(left.get() - half)
    if mode in ("left", "right"):
        result.store(passed.get())
    else:
        found = element(minimum(passed.get(), size - 1)) == wanted
        result.store(found if mode == "present" else ~found)


class _Search(PlannedOp):
    """Look for each element of the second operand in the first, a sorted row of the same dtype.

    The option is "left" or "right" for a position, or, if the row has elements, "present" or "absent".
    """

    def plan(self, program: Program, operands: Sequence[Described], *options: Any) -> None:
        (row, wanted), (mode,) = arrays_of(self, operands), options
        shape, (size,), ndim = wanted.shape, row.shape, len(wanted.shape)
        result = program.allocate_result(dt.int64 if mode in ("left", "right") else dt.bool_, shape)
        numbers = [integer_operand(number, ndim) for number in (size, *row.strides)]
        cursors = [result, displaceable(row, (0,), (0,) * ndim), whole(wanted, 1), *numbers]
        map_cursors(program, Formula(_search, (mode,)), shape, cursors, 40 * size.bit_length())


SORT = Op("sort", dt.ORDERED, ("argsort",))
ARGSORT = Op("argsort", dt.ORDERED, ("argsort",))
TOPK = Op("topk", dt.ORDERED, ("topk",))
SEARCHSORTED = Op("searchsorted", dt.ORDERED, ("searchsorted",))
ISIN = Op("isin", dt.ORDERED, ("equal",))
UNIQUE_ALL = Op("unique_all", dt.COMPUTABLE, ("unique",))
UNIQUE_COUNTS = Op("unique_counts", dt.COMPUTABLE, ("unique",))
UNIQUE_INVERSE = Op("unique_inverse", dt.COMPUTABLE, ("unique",))
UNIQUE_VALUES = Op("unique_values", dt.COMPUTABLE, ("unique",))

KEYS = _ToRows("sort keys", dt.ORDERED, (), _key_alone)
KEYS_OF_VALUES = _ToRows("sort keys of values", dt.ORDERED, (), _key_of_value)
KEYS_WITH_INDICES = _ToRows("sort keys with indices", dt.ORDERED, (), _key_with_index, packs=True)
VALUES = _FromRows("values of sort keys", dt.UNSIGNED, (), _value)
INDICES = _FromRows("indices of sort keys", dt.INTEGER, (), _index)
SEARCH = _Search("bisection", dt.ORDERED, ())
