"""Putting a loop's dimensions in the order of memory, and merging those that can be walked as one."""

from collections.abc import Sequence

from xplace.kernels.loops.program import Operand
from xplace.shapes import Shape


def memory_order(shape: Shape, operands: Sequence[Operand]) -> list[int]:
    """The axes from slowest to fastest, in the first array that spans them all. Failing one, row-major."""
    order = list(range(len(shape)))
    long = [axis for axis in order if shape[axis] > 1]
    if len(long) > 1:
        for operand in operands:
            if operand.memory and all(operand.strides[axis] for axis in long):
                ranked = sorted(long, key=lambda axis: -abs(operand.strides[axis]))
                for place, axis in zip(long, ranked, strict=True):
                    order[place] = axis
                break
    return order


def simplified(shape: Shape, operands: Sequence[Operand]) -> tuple[Shape, list[Operand]]:
    """The same loop in memory order, with as few dimensions as can be, but at least one."""
    sizes: list[int] = []
    axes: list[int] = []
    for axis in memory_order(shape, operands):
        size = shape[axis]
        if size == 1:
            continue
        if axes and all(operand.strides[axes[-1]] == operand.strides[axis] * size for operand in operands):
            sizes[-1] *= size
            axes[-1] = axis
        else:
            sizes.append(size)
            axes.append(axis)
    if not axes:
        return (1,), [operand._replace(strides=(0,)) for operand in operands]
    return tuple(sizes), [operand.along(axes) for operand in operands]


def replaced(values: Shape, axis: int, value: int) -> Shape:
    return (*values[:axis], value, *values[axis + 1 :])
