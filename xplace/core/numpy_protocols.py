"""NumPy's functions, given our arrays: those that have a counterpart here stay on the device, and are gated.

Dask computes on its chunks in this way. NEP 13 defines the protocol for ufuncs, and NEP 18 that for the rest.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from xplace.devices.base import Storage
from xplace.dtypes import DTypeLike
from xplace.shapes import Axes

if TYPE_CHECKING:
    from xplace.core.array import Array

_OUR_NAMES = {
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **{name: f"bitwise_{name}" for name in ("invert", "left_shift", "right_shift")},
    **{"absolute": "abs", "conjugate": "conj", "power": "pow", "rint": "round"},
}


def _full(xp: Any, x: Array, fill_value: Any, dtype: Any = None, order: Any = None, shape: Any = None) -> Any:
    dtype = x.dtype if dtype is None else np.dtype(dtype)
    return xp.full(x.shape if shape is None else shape, fill_value, dtype=dtype, device=x.device)


def _filled(value: int, xp: Any, x: Array, *args: Any, **options: Any) -> Any:
    return _full(xp, x, value, *args, **options)


def _taken(xp: Any, x: Array, indices: Any, axis: int | None = None) -> Any:
    indices = xp.asarray(indices, device=x.device)
    return (
        xp.reshape(x, -1)[indices] if axis is None else x[(slice(None),) * range(x.ndim)[axis] + (indices,)]
    )


def _reduced(name: str, xp: Any, x: Array, axis: Axes = None, keepdims: bool = False, **options: Any) -> Any:
    given = {option: value for option, value in options.items() if value is not None}
    return getattr(xp, name)(x, axis=axis, keepdims=bool(keepdims), **given)


# Each takes our namespace, and then NumPy's arguments.
_FUNCTIONS: dict[object, Callable[..., Any]] = {
    **{getattr(np, name): partial(_reduced, name) for name in ("all", "any", "max", "min", "prod", "sum")},
    np.broadcast_to: lambda xp, x, shape: xp.broadcast_to(x, shape),
    np.clip: lambda xp, x, a_min=None, a_max=None: xp.clip(x, a_min, a_max),
    np.concatenate: lambda xp, arrays, axis=0: xp.concat(arrays, axis=axis),
    np.cumsum: lambda xp, x, axis=None, dtype=None: xp.cumulative_sum(
        xp.reshape(x, -1) if axis is None else x, axis=axis, dtype=dtype
    ),
    np.full_like: _full,
    np.ones_like: partial(_filled, 1),
    np.reshape: lambda xp, x, shape: xp.reshape(x, shape),
    np.stack: lambda xp, arrays, axis=0: xp.stack(arrays, axis=axis),
    np.take: _taken,
    np.tensordot: lambda xp, a, b, axes=2: xp.tensordot(a, b, axes=axes),
    np.transpose: lambda xp, x, axes=None: xp.permute_dims(x, axes or [*range(x.ndim)][::-1]),
    np.where: lambda xp, mask, *choices: xp.where(mask, *choices) if choices else xp.nonzero(mask),
    np.zeros_like: partial(_filled, 0),
}


def _reducing_method(name: str) -> Callable[..., Array]:
    """What follows a ufunc in NumPy code, as in `np.isfinite(x).all()`."""
    return lambda x, *args, **options: _reduced(name, x.__array_namespace__(), x, *args, **options)


class NumPyProtocols(Storage):
    """The part of `Array` that NumPy and Dask call: the two protocols, and some of ndarray's methods."""

    __slots__ = ()
    __array_priority__ = 100.0
    __array_namespace__: Callable[..., Any]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """As our operators do, it refuses an ndarray beside our array, and copies nothing to the host."""
        xp, dtype = self.__array_namespace__(), options.pop("dtype", None)
        function = getattr(xp, _OUR_NAMES.get(ufunc.__name__, ufunc.__name__), None)
        if function is None or method != "__call__" or options:
            form = ufunc.__name__ + f".{method}" * (method != "__call__")
            raise TypeError(
                f"The ufunc {form}{''.join(f' with {option}=' for option in options)} takes no xplace array. "
                "Convert it with xplace.to_numpy, or the other arrays with xplace.asarray."
            )
        # NumPy turns its scalar into a 0-d array before it compares.
        operands = [x[()] if type(x) is np.ndarray and not x.ndim else x for x in inputs]
        if dtype is not None:
            operands = [x.astype(dtype, copy=False) if isinstance(x, type(self)) else x for x in operands]
        return function(*operands)

    def __array_function__(
        self, function: Any, types: Collection[type], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        """Any other function, and one that is given an ndarray too, is NumPy's own, on the host."""
        xp = self.__array_namespace__()
        if function in _FUNCTIONS and all(issubclass(kind, Storage) for kind in types):
            return _FUNCTIONS[function](xp, *args, **kwargs)
        if hasattr(function, "_implementation"):
            return function._implementation(*args, **kwargs)
        return xp.asarray(function(*args, **kwargs), device=self._spec.device)  # the call had `like=self`

    def __sizeof__(self) -> int:
        """With the elements, so that a Dask worker knows when to spill."""
        return object.__sizeof__(self) + self._spec.size * self._spec.dtype.itemsize

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Array:
        """`xplace.astype`."""
        result: Array = self.__array_namespace__().astype(self, dtype, copy=copy)
        return result

    def reshape(self, shape: Any, /, *sizes: int) -> Array:
        """`xplace.reshape`, given a shape or its sizes."""
        result: Array = self.__array_namespace__().reshape(self, (shape, *sizes) if sizes else shape)
        return result

    def squeeze(self, axis: Axes = None) -> Array:
        """`xplace.squeeze`, by default of all axes of size 1."""
        ones = tuple([n for n, size in enumerate(self._spec.shape) if size == 1])
        result: Array = self.__array_namespace__().squeeze(self, ones if axis is None else axis)
        return result

    def sum(self, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Array:
        """`xplace.sum`."""
        result: Array = self.__array_namespace__().sum(self, axis=axis, dtype=dtype, keepdims=keepdims)
        return result

    all = _reducing_method("all")
    any = _reducing_method("any")
    max = _reducing_method("max")
    min = _reducing_method("min")
