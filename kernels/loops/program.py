"""What a loop shape hands to a device: kernels to launch, and the memory that they need."""

import math
import struct
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from xplace.dtypes import DType, float64, int32, int64
from xplace.kernels.ir.builder import Builder
from xplace.kernels.ir.target import Target
from xplace.shapes import Shape, checked_nbytes, dense_strides

RESULT, WORKSPACE, FIRST_OPERAND = range(3)  # a call's argument slots
MAX_OPERANDS = 256

Words: TypeAlias = dict[tuple[Hashable, ...], int]


class Layout(NamedTuple):
    """All that a plan may know about an array. Strides are in bytes."""

    dtype: DType
    shape: Shape
    strides: Shape
    aligned: bool = True  # its first element is at a multiple of 16 bytes; only a GPU asks


class Operand(NamedTuple):
    """A loop's input or output. Its position is `argument + offset + strides . coordinates`.

    In memory, that is an address. Otherwise it is the number itself: a scalar, a constant or an index.
    """

    dtype: DType
    strides: Shape
    slot: int | None = None
    offset: int = 0
    memory: bool = True
    aligned: bool = True
    step: int = 0  # along the axis that a fold walks

    def along(self, axes: Sequence[int]) -> "Operand":
        return self._replace(strides=tuple([self.strides[axis] for axis in axes]))


def array_operand(layout: Layout, slot: int, ndim: int) -> Operand:
    """The array, broadcast to `ndim` dimensions."""
    strides = [0 if size == 1 else stride for size, stride in zip(layout.shape, layout.strides, strict=True)]
    return Operand(layout.dtype, (0,) * (ndim - len(strides)) + tuple(strides), slot, aligned=layout.aligned)


def constant_operand(number: float, ndim: int) -> Operand:
    """A float64 that belongs to the plan, not to the compiled code."""
    return Operand(float64, (0,) * ndim, None, struct.unpack("q", struct.pack("d", number))[0], memory=False)


def index_operand(shape: Shape, axes: Sequence[int]) -> Operand:
    """The element's row-major position among `axes`: int32 where that holds it, which vectorises better."""
    counted = tuple(size if axis in axes else 1 for axis, size in enumerate(shape))
    strides = (stride * (size > 1) for size, stride in zip(counted, dense_strides(counted, 1), strict=True))
    return Operand(int32 if math.prod(counted) < 2**31 - 64 else int64, tuple(strides), memory=False)


class Kernel:
    """The IR of `i64 @body(arguments, words, begin, end)`, which runs a range of items and gives a status."""

    def __init__(self, builder: Builder) -> None:
        header = "i64 @body(ptr %arguments, ptr %words, i64 %begin, i64 %end) alwaysinline nounwind"
        self.text = builder.finish(header, builder.status.get())
        self.target = builder.target
        self.words = tuple(builder.words)
        self.slots = tuple(builder.arguments)
        self.fallible = builder.fallible


class Launch(NamedTuple):
    kernel: Kernel
    words: tuple[int, ...]
    items: int  # independent of each other: tiles for CPU threads to share, or GPU threads
    work: int  # roughly in bytes moved, to decide how many CPU threads pay


class Program:
    """Launches to run in order. `scalars` maps the slot of each Python number to its dtype in the call."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.launches: list[Launch] = []
        self.result: Layout | None = None  # None if the program writes into one of its operands
        self.workspace = 0
        self.scalars: dict[int, DType] = {}

    @property
    def fallible(self) -> bool:
        return any(launch.kernel.fallible for launch in self.launches)

    def launch(
        self, kernel: Kernel, words: Mapping[tuple[Hashable, ...], int], items: int, work: int
    ) -> None:
        self.launches.append(Launch(kernel, tuple([words[name] for name in kernel.words]), items, work))

    def scalar(self, slot: int, dtype: DType, ndim: int) -> Operand:
        """A Python number given with each call, as a float64, int64 or uint64."""
        self.scalars[slot] = dtype
        return Operand(dtype, (0,) * ndim, slot, memory=False)

    def allocate_result(self, dtype: DType, shape: Shape, order: Sequence[int] | None = None) -> Operand:
        checked_nbytes(shape, dtype.itemsize)
        self.result = Layout(dtype, shape, dense_strides(shape, dtype.itemsize, order))
        return array_operand(self.result, RESULT, len(shape))

    def temporary(self, dtype: DType, shape: Shape, order: Sequence[int] | None = None) -> Operand:
        layout = Layout(dtype, shape, dense_strides(shape, dtype.itemsize, order))
        operand = array_operand(layout, WORKSPACE, len(shape))._replace(offset=self.workspace)
        self.workspace += -(-checked_nbytes(shape, dtype.itemsize) // 64) * 64
        return operand
