"""`x[key]` and `x[key] = value`, with NumPy's meaning of a key on every device."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from itertools import repeat
from types import EllipsisType, NoneType
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from xplace import dtypes as dt
from xplace.core import gathering, small, transfer
from xplace.core.dispatch import as_operand, common_device, converted, in_place, run
from xplace.core.gate import gated, verdict
from xplace.core.gathering import Picks
from xplace.core.hook import SHORTCUTS, add_shortcut
from xplace.core.host_data import from_host
from xplace.core.views import reshaped
from xplace.devices.base import Executable, Storage
from xplace.devices.tables import Verdict
from xplace.kernels.ops import indexing as ops
from xplace.kernels.ops.conversion import ASSIGN
from xplace.kernels.ops.op import Op
from xplace.kernels.ops.views import reshapes_in_place
from xplace.shapes import Shape

if TYPE_CHECKING:
    from xplace.core.array import Array

Items: TypeAlias = tuple[Any, ...]  # a key's ints, slices, Nones, ellipsis, and arrays on the right device

_BASIC = frozenset({int, slice, NoneType, EllipsisType})
_WHOLE = slice(None)
_FIRST_AXIS = ((0,), 0)  # the options of a gather
_INDEX_DTYPES = dt.INTEGER | dt.BOOL
_find: Any = SHORTCUTS.get


def getitem(x: Array, key: Any, /) -> Array:
    """Integers, slices, `...` and None give a view, but a single element is a copy. Arrays give a copy."""
    if type(key) in _BASIC or _is_basic_tuple(key):
        wrap = _find((ops.GETITEM, x._spec))
        if wrap is not None:
            try:
                result: Array = wrap(x._data[key])
                return result
            except (IndexError, OverflowError):
                pass  # for the same message as on other devices
        elif x.device.module is np and verdict(ops.GETITEM, x.device, (x.dtype,)) == Verdict.NATIVE:
            add_shortcut((ops.GETITEM, x._spec), x.device.wrap)
        return _get_basic(x, key if type(key) is tuple else (key,))
    if type(key) is Storage._public:
        plan: Executable | None = _find((ops.GETITEM_ARRAY, None, x._spec, key._spec, _FIRST_AXIS))
        if plan is not None:
            try:
                return plan(x, key)
            except IndexError:
                pass  # for a message that names the index
        elif key._spec.dtype is dt.bool_ and key._spec.device is x._spec.device:
            return _get_masked(x, key)
    picks = _whole_axes(x, key)
    if picks is not None:
        return gathering.gather(x, picks, ops.GETITEM_ARRAY)
    items = _items(ops.GETITEM, x, key)
    if _is_basic_tuple(items):
        return getitem(x, items)
    return _get_masked(x, items[0]) if _is_one_mask(items) else _get_picked(x, items)


def setitem(x: Array, key: Any, value: Any, /) -> None:
    """The value is converted as by `astype`. If this raises, the array is unchanged."""
    basic = type(key) in _BASIC or _is_basic_tuple(key)
    if not basic:
        key = _items(ops.SETITEM, x, key)
        basic = _is_basic_tuple(key)
    if isinstance(value, Storage):
        if value._spec.device is not x._spec.device:
            common_device(ops.SETITEM, x, value)
    elif type(value) not in dt.SCALAR_DEFAULTS:
        if isinstance(value, (list, tuple, range, np.ndarray)):
            value = transfer.moved(from_host(value, x.dtype)[0], x.device)
        else:
            value = as_operand(ops.SETITEM, value)
    (_set_basic if basic else _set_picked)(x, key, value)


def iterate(x: Array, /) -> Iterator[Array]:
    if not x.shape:
        raise TypeError("A 0-d array cannot be iterated over.")
    return map(getitem, repeat(x), range(x.shape[0]))


@gated(ops.GETITEM)
def _get_basic(x: Array, items: Items) -> Array:
    part = _select(x, items)[0]
    return part if part.shape or ... in items else transfer.copied(part)


@gated(ops.GETITEM_MASK)
def _get_masked(x: Array, mask: Array) -> Array:
    if small.is_small(x._spec) and mask._spec.shape == x._spec.shape[: len(mask._spec.shape)]:
        return x._spec.device.wrap(np.ascontiguousarray(x._data[mask._data]))
    return gathering.gather(*_select(x, (mask,)))


@gated(ops.GETITEM_ARRAY)
def _get_picked(x: Array, items: Items) -> Array:
    return gathering.gather(*_select(x, items))


@gated(ops.SETITEM)
def _set_basic(x: Array, key: Any, value: Any) -> None:
    if small.assigned(x, key, value):
        return
    gathering.check_writeable(x)
    target, spec = _select(x, key if type(key) is tuple else (key,))[0], x._spec
    if isinstance(value, Storage):
        address = spec.device.address
        if value._spec is target._spec and address(value._data) == address(target._data):
            return  # the last step of `x[key] += y`
        value = gathering.fitted(converted(value, spec.dtype, spec.device), target.shape)
    elif type(value) is not float or spec.dtype not in dt.INEXACT:
        value = converted(value, spec.dtype, spec.device)
    in_place(ASSIGN, target, value)


@gated(ops.SETITEM_ARRAY)
def _set_picked(x: Array, items: Items, value: Any) -> None:
    if len(items) == 1 and small.filled(x, items[0], value):
        return
    gathering.check_writeable(x)
    values = converted(value, x._spec.dtype, x._spec.device)
    picks = _whole_axes(x, items)
    if picks is not None:
        gathering.scatter(x, picks, values)
    elif _is_one_mask(items) and values.ndim <= x.ndim - items[0].ndim:  # no need to count the true elements
        mask = items[0]
        _check_mask(mask, x.shape)
        values = gathering.fitted(values, x.shape[mask.ndim :])
        run(ops.MASKED_FILL, (x, gathering.apart_from(x, mask), gathering.apart_from(x, values)))
    else:
        gathering.scatter(*_select(x, items), values)


def _is_basic_tuple(key: Any) -> bool:
    if type(key) is not tuple:
        return False
    for item in key:  # noqa: SIM110 - `all` takes three times as long
        if type(item) not in _BASIC:
            return False
    return True


def _is_one_mask(items: Items) -> bool:
    return len(items) == 1 and items[0]._spec.dtype is dt.bool_


def _whole_axes(x: Array, key: Any) -> Picks | None:
    """What a key of only integer arrays and `:` picks. Such a key, the usual one, needs no view of x."""
    axes: Shape = ()
    indices: tuple[Any, ...] = ()
    for axis, item in enumerate(key if type(key) is tuple else (key,)):
        if isinstance(item, Storage) and item._spec.dtype in dt.INTEGER:
            axes, indices = (*axes, axis), (*indices, item)
        elif type(item) is not slice or not item.start is item.stop is item.step is None:
            return None
    if not axes or axis >= len(x._spec.shape):
        return None
    return Picks(axes, indices, axes[0] if axes[-1] - axes[0] < len(axes) else 0)


def _items(op: Op, x: Array, key: Any) -> Items:
    if not isinstance(key, tuple):
        return (_item(op, x, key),)
    return tuple([item if type(item) in _BASIC else _item(op, x, item) for item in key])


def _item(op: Op, x: Array, item: Any) -> int | Array:
    array: Any = item
    if isinstance(item, Storage):
        if item._spec.device is not x._spec.device:
            common_device(op, x, item)
    elif isinstance(item, (list, tuple, range, np.ndarray, bool, np.bool_)):
        array = transfer.moved(_host_indices(item), x.device)
    elif hasattr(item, "__index__") and not getattr(item, "shape", ()):
        return operator.index(item)
    else:
        raise _bad_index(type(item).__name__)
    if array._spec.dtype not in _INDEX_DTYPES:
        raise _bad_index(f"an array of {array.dtype}")
    result: Array = array
    return result


def _host_indices(item: Any) -> Array:
    try:
        array = from_host(item)[0]
    except (TypeError, OverflowError) as error:
        raise _bad_index(f"this {type(item).__name__}") from error
    return array if array.size or isinstance(item, np.ndarray) else from_host(item, dt.int64)[0]


def _bad_index(kind: str) -> IndexError:
    return IndexError(
        f"An index is an integer, a slice, `...`, None, or an array or list of integers or booleans, "
        f"not {kind}."
    )


def _check_mask(mask: Array, sizes: tuple[int, ...]) -> None:
    """As in NumPy, an axis of the mask may also be empty."""
    spanned = sizes[: mask.ndim]
    if len(spanned) < mask.ndim or any(
        n not in (0, size) for n, size in zip(mask.shape, spanned, strict=True)
    ):
        raise IndexError(f"A mask of shape {mask.shape} does not match the axes of sizes {spanned}.")


def _span(item: Any) -> int:
    """How many of the array's axes an item other than an ellipsis indexes."""
    if isinstance(item, Storage) and item._spec.dtype == dt.bool_:
        return len(item._spec.shape)
    return item is not None and item is not ...


def _select(x: Array, items: Items) -> tuple[Array, Picks]:
    """The view that the basic items give, and what the arrays pick from it."""
    shape = x._spec.shape
    spare = len(shape) - sum(map(_span, items))
    if spare < 0:
        raise IndexError(f"Too many indices: {len(shape) - spare} for an array of shape {shape}.")
    basic: list[Any] = []
    arrays: dict[int, Array] = {}  # by their first axis in the view
    advanced: list[tuple[int, int]] = []  # each integer's or array's place in the key, and in the view
    axis = ndim = ellipses = 0  # the axes so far: of x, and of the view
    for number, item in enumerate(items):
        kind = type(item)
        if kind is int:
            if not -shape[axis] <= item < shape[axis]:
                raise gathering.out_of_range(item, shape[axis])
            basic.append(item)
            advanced.append((number, ndim))
            axis += 1
        elif kind is slice:
            basic.append(_within(item, shape[axis]))
            axis, ndim = axis + 1, ndim + 1
        elif item is None:
            basic.append(None)
            ndim += 1
        elif item is ...:
            if ellipses:
                raise IndexError("An index may have only one ellipsis.")
            basic += [_WHOLE] * spare
            axis, ndim, ellipses = axis + spare, ndim + spare, 1
        else:
            span = _span(item)
            if item.dtype == dt.bool_:
                _check_mask(item, shape[axis:])
            basic += [_WHOLE] * span or [None]  # a 0-d mask picks from a new axis
            arrays[ndim] = item
            advanced.append((number, ndim))
            axis, ndim = axis + span, ndim + max(span, 1)
    part = x._spec.device.wrap(x._data[(*basic, ...)])
    adjacent = advanced and advanced[-1][0] - advanced[0][0] < len(advanced)
    return _picks(part, arrays, advanced[0][1] if adjacent else 0) if arrays else (part, _NO_PICKS)


_NO_PICKS = Picks((), (), 0)


def _within(item: slice, size: int) -> slice:
    """The same slice in small Python integers, which CuPy reads as NumPy does."""
    span = range(*item.indices(size))
    if len(span) < 2:
        return slice(span[0], span[0] + 1) if span else slice(0, 0)
    return slice(span.start, None if span.stop < 0 else span.stop, span.step)


def _picks(part: Array, arrays: dict[int, Array], place: int) -> tuple[Array, Picks]:
    masks = {axis: item for axis, item in arrays.items() if item.dtype == dt.bool_}
    if len(arrays) == len(masks) == 1:
        ((axis, mask),) = masks.items()
        merged = (*part.shape[:axis], mask.size, *part.shape[axis + mask.ndim :])
        if mask.ndim > 1 and mask.size and reshapes_in_place(part._spec.layout, merged):
            return reshaped(part, merged), Picks((axis,), (gathering.flat_positions(mask),), place, True)
    indices: dict[int, Array] = {}
    for axis, item in arrays.items():
        indices.update(enumerate(gathering.coordinates(item) if axis in masks else (item,), axis))
    return part, Picks(tuple(indices), tuple(indices.values()), place, len(masks) == len(arrays))
