"""How a kernel reaches an operand's elements, a vector at a time.

`describe` sorts an operand into a pattern when a call is planned, and a `Cursor` writes the code for that
pattern. Sizes and strides are words, so one compiled kernel serves every array with the same patterns.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from xplace.dtypes import DType, float64, int64, uint32, uint64
from xplace.kernels.ir import memory
from xplace.kernels.ir.builder import Builder
from xplace.kernels.ir.complex import Number, by_part
from xplace.kernels.ir.target import Target
from xplace.kernels.ir.value import Value
from xplace.kernels.loops.program import Operand, Words
from xplace.shapes import Shape

MAX_PERIOD = 64


class Pattern(Enum):
    """What the lanes of one vector hold."""

    UNIFORM = auto()  # one element
    DENSE = auto()  # neighbours
    REVERSED = auto()  # neighbours, backwards
    ALTERNATE = auto()  # every second element
    STRIDED = auto()  # equally spaced elements
    PERIODIC = auto()  # a short row over and over, as the channel means of an image are
    SCATTERED = auto()  # elements of several rows


class Access(NamedTuple):
    """The part of an operand that is compiled in."""

    dtype: DType
    slot: int | None
    memory: bool
    pattern: Pattern
    moves: bool  # False if it is the same element all through the loop
    align: int = 0
    stream: int = 0  # if whole vectors are stored past the cache, their alignment


def describe(target: Target, operand: Operand, inner: Shape, lanes: int) -> Access:
    """Classify an operand for vectors that run through the last dimensions, whose sizes are `inner`."""
    itemsize, split = operand.dtype.itemsize, len(operand.strides) - len(inner)
    outer, strides = operand.strides[:split], operand.strides[split:]
    if any(strides[axis - 1] != strides[axis] * inner[axis] for axis in range(1, len(inner))):
        repeats = operand.memory and not (any(operand.strides[:-1]) or operand.step or target.gpu)
        pattern = Pattern.PERIODIC if repeats and inner[-1] <= MAX_PERIOD else Pattern.SCATTERED
    elif strides[-1] == 0:
        pattern = Pattern.UNIFORM
    elif not operand.memory:
        pattern = Pattern.STRIDED
    else:
        known = {itemsize: Pattern.DENSE, -itemsize: Pattern.REVERSED, 2 * itemsize: Pattern.ALTERNATE}
        pattern = known.get(strides[-1], Pattern.STRIDED)
    align = 0
    if target.gpu and pattern is Pattern.DENSE and operand.aligned:
        wanted = min(16, lanes * itemsize)
        align = 0 if any(part % wanted for part in (operand.offset, operand.step, *outer)) else wanted
    return Access(operand.dtype, operand.slot, operand.memory, pattern, any(operand.strides), align)


def divisor_words(name: Hashable, size: int) -> Words:
    """`n * magic >> shift` equals `n // size` for all n below 2**31 (Granlund and Montgomery, 1994)."""
    shift = 31 + min(31, (size - 1).bit_length())
    return {("size", name): size, ("magic", name): -(-(1 << shift) // max(size, 1)), ("shift", name): shift}


def loop_words(shape: Shape, operands: Sequence[Operand]) -> Words:
    words: Words = {}
    for axis, size in enumerate(shape):
        words |= divisor_words(axis, size)
    for number, operand in enumerate(operands):
        words["offset", number], words["step", number] = operand.offset, operand.step
        for axis, stride in enumerate(operand.strides):
            words["stride", number, axis] = stride
    return words


def divide(n: Value, name: Hashable, wide: bool) -> tuple[Value, Value]:
    """Quotient and remainder by a divisor of `divisor_words`. `wide` allows n of 2**31 and more."""
    word = n.builder.word
    if wide:
        quotient = (n.view(uint64) / word("size", name).view(uint64)).view(int64)
        return quotient, n - quotient * word("size", name)
    short, magic = n.to(uint32), word("magic", name).to(uint32)
    quotient = (short.to(int64) * magic.to(int64)) >> word("shift", name)
    return quotient, (short - quotient.to(uint32) * word("size", name).to(uint32)).to(int64)


def unravel(flat: Value, axes: range, wide: bool) -> dict[int, Value]:
    coordinates = {}
    for axis in reversed(axes[1:]):
        flat, coordinates[axis] = divide(flat, axis, wide)
    return coordinates | dict.fromkeys(axes[:1], flat)


@dataclass(frozen=True, eq=False)
class Cursor:
    """An operand at some place in the loop. With `lanes`, it stands for the vector that starts there."""

    access: Access
    number: int
    position: Value
    lanes: int = 0
    count: Value | None = None  # the lanes that hold data, if not all do
    axis: int = 0  # the one that the lanes run along

    @staticmethod
    def start(builder: Builder, access: Access, number: int) -> Cursor:
        offset = builder.word("offset", number)
        return Cursor(
            access, number, offset if access.slot is None else builder.argument(access.slot) + offset
        )

    def _stride(self, axis: int) -> Value:
        return self.position.builder.word("stride", self.number, axis)

    def moved(self, coordinates: dict[int, Value]) -> Cursor:
        position = self.position
        for axis, coordinate in coordinates.items() if self.access.moves else ():
            position += coordinate * self._stride(axis)
        return replace(self, position=position)

    def stepped(self, steps: Value) -> Cursor:
        return self.displaced(steps * steps.builder.word("step", self.number))

    def tiled(self, axis: int, lanes: int) -> Cursor:
        """Copy a periodic row to the stack, repeated so that a vector can start at any of its elements."""
        if self.access.pattern is not Pattern.PERIODIC:
            return self
        builder, dtype = self.position.builder, self.access.dtype
        tile = builder.stack((MAX_PERIOD + lanes) * dtype.itemsize)
        with builder.loop(0, builder.word("size", axis) + lanes) as index:
            source = self.moved({axis: divide(index, axis, wide=False)[1]})
            memory.store(tile + index * dtype.itemsize, memory.load(source.position, dtype))
        return replace(self, position=tile)

    def vector(self, column: Value, axes: range, lanes: int, count: Value | None, wide: bool) -> Cursor:
        """The vector that starts `column` elements into the dimensions `axes`."""
        pattern, itemsize, cursor = self.access.pattern, self.access.dtype.itemsize, self
        if pattern is Pattern.SCATTERED:
            cursor = self.moved(unravel(column.builder.iota(lanes) + column, axes, wide))
        elif pattern is Pattern.PERIODIC:
            cursor = replace(self, position=self.position + divide(column, axes[-1], wide)[1] * itemsize)
        elif pattern is Pattern.DENSE:
            cursor = replace(self, position=self.position + column * itemsize)
        elif pattern is not Pattern.UNIFORM:
            cursor = self.moved({axes[-1]: column})
        return replace(cursor, lanes=lanes, count=count, axis=axes[-1])

    def spread(self, dtype: DType = int64) -> Value:
        """Each lane's own position."""
        position = self.position.to(dtype)
        if position.lanes or not self.lanes:
            return position
        return position.builder.iota(self.lanes, dtype) * self._stride(self.axis).to(dtype) + position

    def displaced(self, nbytes: Value) -> Cursor:
        """The vector `nbytes` further on, which may be another distance for each lane."""
        if not nbytes.lanes:
            return replace(self, position=self.position + nbytes)
        scattered = self.access._replace(pattern=Pattern.SCATTERED)
        return replace(self, access=scattered, position=self.spread() + nbytes)

    def load(self) -> Number:
        dtype, pattern, lanes = self.access.dtype, self.access.pattern, self.lanes
        if not self.access.memory:
            if pattern is Pattern.UNIFORM:
                return self.position.view(dtype) if dtype == float64 else self.position.to(dtype)
            return self.spread(dtype)
        if pattern is Pattern.UNIFORM or not lanes:
            return memory.load(self.position, dtype)
        if pattern in (Pattern.DENSE, Pattern.PERIODIC):
            return memory.load(self.position, dtype, lanes, self.count, self.access.align)
        if self.count is None and lanes > 1 and not self.position.builder.target.gpu:
            reach = (lanes - 1) * dtype.itemsize
            if pattern is Pattern.REVERSED:
                backwards = memory.load(self.position - reach, dtype, lanes)
                return by_part(lambda part: part.shuffle(range(lanes - 1, -1, -1)), backwards)
            if pattern is Pattern.ALTERNATE:
                # The two loads overlap by one element, so that the second ends on the last one wanted.
                halves = (memory.load(self.position + offset, dtype, lanes) for offset in (0, reach))
                picks = [2 * lane + (2 * lane >= lanes) for lane in range(lanes)]
                return by_part(lambda low, high: low.shuffle(picks, high), *halves)
        return memory.load(self.spread(), dtype, lanes, self.count)

    def store(self, x: Number) -> None:
        access = self.access
        assert x.dtype == access.dtype, (x.dtype, access.dtype)
        if access.stream and self.count is None:
            memory.store(self.position, x, self.lanes, None, access.stream, stream=True)
        elif access.pattern is Pattern.DENSE:
            memory.store(self.position, x, self.lanes, self.count, access.align)
        else:
            memory.store(self.spread(), x, self.lanes, self.count)
