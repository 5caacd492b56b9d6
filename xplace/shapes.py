"""Shapes, axes and broadcasting."""

import math
import operator
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from numpy.exceptions import AxisError

Shape: TypeAlias = tuple[int, ...]
ShapeLike: TypeAlias = int | Sequence[int]
Axes: TypeAlias = int | tuple[int, ...] | None
MAX_DIMENSIONS = 64  # NumPy's limit


def as_int(value: Any, what: str) -> int:
    try:
        if not isinstance(value, bool):
            return operator.index(value)
    except TypeError:
        pass
    raise TypeError(f"{what} must be an integer, not {value!r}.")


def as_ints(values: Any, what: str) -> tuple[int, ...]:
    """One integer, or a tuple, list or range of them."""
    if type(values) is int:
        return (values,)
    if type(values) is tuple:
        for value in values:  # the usual case, at a third of the cost of a comprehension
            if type(value) is not int:
                break
        else:
            return values
    elif isinstance(values, range) and len(values) <= MAX_DIMENSIONS:
        return tuple(values)
    elif not isinstance(values, (tuple, list)):
        values = (values,)
    return tuple([value if type(value) is int else as_int(value, what) for value in values])


def as_shape(shape: ShapeLike) -> Shape:
    sizes = as_ints(shape, "Each size in a shape")
    if sizes and min(sizes) < 0:
        raise ValueError(f"The shape {sizes} has a negative size.")
    return sizes


def checked_nbytes(shape: Shape, itemsize: int) -> int:
    if len(shape) > MAX_DIMENSIONS:
        raise ValueError(f"An array has at most {MAX_DIMENSIONS} dimensions, not {len(shape)}.")
    if math.prod(filter(None, shape)) * itemsize > sys.maxsize:
        raise ValueError(f"An array of shape {shape} is too big: its size in bytes must fit in 63 bits.")
    return math.prod(shape) * itemsize


def normalize_axis(axis: int, ndim: int) -> int:
    if type(axis) is not int:
        axis = as_int(axis, "An axis")
    if not -ndim <= axis < ndim:
        raise AxisError(axis, ndim)  # both a ValueError and an IndexError
    return axis % ndim


def normalize_axes(axes: Axes, ndim: int) -> tuple[int, ...]:
    """The axes as non-negative numbers, in the order given. None means all of them."""
    if axes is None:
        return tuple(range(ndim))
    result = tuple(normalize_axis(axis, ndim) for axis in as_ints(axes, "An axis"))
    if len(set(result)) < len(result):
        raise ValueError(f"The axes {axes} name an axis twice.")
    return result


def broadcast(*shapes: Shape) -> Shape:
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, size in enumerate(shape, len(result) - len(shape)):
            if size != 1 and result[axis] not in (1, size):
                raise ValueError(
                    f"The shapes {' and '.join(map(str, shapes))} do not broadcast: "
                    "counted from the last axis, sizes must be equal or 1."
                )
            result[axis] = result[axis] if size == 1 else size
    return tuple(result)


def dense_strides(shape: Shape, itemsize: int, order: Iterable[int] | None = None) -> Shape:
    """The strides of an array without gaps. `order` lists the axes from slowest to fastest."""
    strides = [0] * len(shape)
    for axis in reversed(list(range(len(shape)) if order is None else order)):
        strides[axis] = itemsize
        itemsize *= shape[axis] or 1
    return tuple(strides)
