"""The array class."""

from __future__ import annotations

import operator
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from xplace import dtypes as dt
from xplace.core import dlpack, indexing, printing, transfer
from xplace.core.dispatch import dispatch, in_place, unary
from xplace.core.hook import SHORTCUTS
from xplace.core.matmul import matmul, matmul_in_place
from xplace.core.numpy_protocols import NumPyProtocols
from xplace.core.views import view
from xplace.devices import naming
from xplace.devices.base import Device, Executable, HostArray, Storage
from xplace.devices.cpu import CPU
from xplace.dtypes import DType, Scalar
from xplace.kernels.ops import arithmetic, logic, numbers, powers
from xplace.kernels.ops.elementwise import Elementwise
from xplace.kernels.ops.views import MATRIX_TRANSPOSE, TRANSPOSE
from xplace.shapes import Shape

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")

Operator: TypeAlias = "Callable[[Array, Array | Scalar], Array]"
_find: Any = SHORTCUTS.get


def _operator(op: Elementwise, reflected: bool = False) -> Operator:
    """`dispatch.binary`, written out again: one more Python call would add a fifth to a small op's time."""

    def forward(self: Array, other: Any, /) -> Array:
        plan: Executable | None = _find(
            (op, None, self._spec, getattr(other, "_spec", None) or type(other), ())
        )
        return _unplanned(op, self, other) if plan is None else plan(self, other)

    def backward(self: Array, other: Any, /) -> Array:
        plan: Executable | None = _find((op, None, type(other), self._spec, ()))
        return _unplanned(op, other, self) if plan is None else plan(other, self)

    return backward if reflected else forward


def _unplanned(op: Elementwise, x: Any, y: Any) -> Any:
    # Another library's array is refused with a reason. Anything else may know how to combine with us.
    if all(isinstance(item, Storage | Scalar | list | tuple) or hasattr(item, "dtype") for item in (x, y)):
        return dispatch(op, None, (x, y), ())
    return NotImplemented


def _in_place(op: Elementwise) -> Operator:
    return lambda self, other: in_place(op, self, other)


def _three_forms(op: Elementwise) -> tuple[Operator, Operator, Operator]:
    return _operator(op), _operator(op, reflected=True), _in_place(op)


class Array(NumPyProtocols):
    """An n-dimensional array on a device. Make one with `asarray` or another creation function."""

    __slots__ = ()

    def __init__(self) -> None:
        raise TypeError("Make an array with xplace.asarray, xplace.zeros or another creation function.")

    @property
    def dtype(self) -> DType:
        return self._spec.dtype

    @property
    def device(self) -> Device:
        return self._spec.device

    @property
    def shape(self) -> Shape:
        return self._spec.shape

    @property
    def ndim(self) -> int:
        return len(self._spec.shape)

    @property
    def size(self) -> int:
        return self._spec.size

    @property
    def T(self) -> Array:
        """A matrix's transpose, as a view. With fewer dimensions, the array as it is."""
        return view(TRANSPOSE, self)

    @property
    def mT(self) -> Array:
        """A view with the last two axes swapped."""
        return view(MATRIX_TRANSPOSE, self)

    __getitem__ = indexing.getitem
    __setitem__ = indexing.setitem
    __iter__ = indexing.iterate
    __dlpack__ = dlpack.export
    __dlpack_device__ = dlpack.device_of

    def to_device(self, device: naming.DeviceLike, /, *, stream: Any = None) -> Array:
        """This array if it is on the device, else a copy there."""
        if stream is not None:
            raise ValueError("to_device takes no stream. On CUDA it uses CuPy's current one: `with stream:`.")
        return transfer.moved(self, naming.device(device))

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version not in (None, *API_VERSIONS):
            raise ValueError(f"xplace serves the Array API {', '.join(API_VERSIONS)}, not {api_version!r}.")
        return __import__("xplace")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        if self.device is CPU:
            return np.array(self._data.view(), dtype, copy=copy)
        if copy is False:
            raise ValueError(f"NumPy cannot see an array on {self.device} without a copy.")
        return np.asarray(transfer.moved(self, CPU)._data.view(), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (np.asarray(self), self.device)

    def __copy__(self) -> Array:
        return transfer.copied(self)

    def __deepcopy__(self, _memo: object) -> Array:
        return transfer.copied(self)

    __repr__ = printing.described

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def item(self) -> Any:
        """The only element, as a Python number."""
        if self._spec.size != 1:
            raise TypeError(f"Only an array of one element is a number. This one has the shape {self.shape}.")
        return (transfer.moved(self, CPU) if self._spec.device.kind == "cuda" else self)._data.item()

    def tolist(self) -> Any:
        """The elements as nested lists of Python numbers."""
        return np.asarray(self).tolist()

    def __bool__(self) -> bool:
        if self._spec.size != 1:
            raise ValueError(
                f"An array of shape {self.shape} has no truth value. Use xplace.any or xplace.all."
            )
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self.dtype not in dt.INTEGER or self.shape:
            raise TypeError(f"Only a 0-d integer array is an index, not {self.dtype} of shape {self.shape}.")
        return operator.index(self.item())

    def __contains__(self, value: Any, /) -> bool:
        return bool(np.any(np.asarray(self == value)))

    def __len__(self) -> int:
        if not self._spec.shape:
            raise TypeError("A 0-d array has no length.")
        return self._spec.shape[0]

    __add__, __radd__, __iadd__ = _three_forms(arithmetic.ADD)
    __sub__, __rsub__, __isub__ = _three_forms(arithmetic.SUBTRACT)
    __mul__, __rmul__, __imul__ = _three_forms(arithmetic.MULTIPLY)
    __truediv__, __rtruediv__, __itruediv__ = _three_forms(arithmetic.DIVIDE)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _three_forms(arithmetic.FLOOR_DIVIDE)
    __mod__, __rmod__, __imod__ = _three_forms(arithmetic.REMAINDER)
    __pow__, __rpow__, __ipow__ = _three_forms(powers.POW)
    __and__, __rand__, __iand__ = _three_forms(logic.BITWISE_AND)
    __or__, __ror__, __ior__ = _three_forms(logic.BITWISE_OR)
    __xor__, __rxor__, __ixor__ = _three_forms(logic.BITWISE_XOR)
    __lshift__, __rlshift__, __ilshift__ = _three_forms(logic.BITWISE_LEFT_SHIFT)
    __rshift__, __rrshift__, __irshift__ = _three_forms(logic.BITWISE_RIGHT_SHIFT)
    __eq__ = _operator(logic.EQUAL)  # type: ignore[assignment]
    __ne__ = _operator(logic.NOT_EQUAL)  # type: ignore[assignment]
    __lt__ = _operator(logic.LESS)
    __le__ = _operator(logic.LESS_EQUAL)
    __gt__ = _operator(logic.GREATER)
    __ge__ = _operator(logic.GREATER_EQUAL)

    __matmul__, __imatmul__ = matmul, matmul_in_place

    def __rmatmul__(self, other: Array, /) -> Array:
        return matmul(other, self)

    def __neg__(self) -> Array:
        return unary(arithmetic.NEGATIVE, self)

    def __pos__(self) -> Array:
        return unary(arithmetic.POSITIVE, self)

    def __abs__(self) -> Array:
        return unary(numbers.ABS, self)

    def __invert__(self) -> Array:
        return unary(logic.BITWISE_INVERT, self)


Storage._public = Array


def _unpickle(data: HostArray, device: Device) -> Array:
    x = transfer.moved(transfer.from_numpy(data), device)
    return (
        x if device.is_writeable(x._data) else transfer.copied(x)
    )  # protocol 5 keeps NumPy's read-only flag
