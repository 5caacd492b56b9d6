"""DLPack, through NumPy's and CuPy's own exporters and importers.

NumPy's know neither bfloat16 nor float8. Those pass through as unsigned integers, and the type code in the
capsule is rewritten on the way, so that they too are never copied.
"""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING, Any

import numpy as np

from xplace import dtypes as dt
from xplace.core import transfer
from xplace.devices import cuda
from xplace.devices.base import Device
from xplace.devices.cpu import CPU
from xplace.dtypes import DType

if TYPE_CHECKING:
    from xplace.core.array import Array

# From dlpack.h 1.1: DLDeviceType, DLDataTypeCode, and the layouts of DLTensor and its two containers.
_CPU, _CUDA, _CUDA_HOST, _OTHER, _CUDA_MANAGED = 1, 2, 3, 12, 13
_UNSIGNED = 1
_CODES = {dt.bfloat16: 4, dt.float8_e4m3fn: 10, dt.float8_e5m2: 12}
_VERSIONED, _FLAGS_AT, _IS_COPIED = b"dltensor_versioned", 24, 2
_DTYPE_AT = {b"dltensor": 20, _VERSIONED: 52}

_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _type_in(capsule: Any) -> Any:
    """The tensor's type code and its number of bits, in place."""
    name = _name_of(capsule)
    if name not in _DTYPE_AT:
        raise BufferError(f"__dlpack__ gave a capsule named {name!r}, which is not an unused DLPack tensor.")
    pointer = _pointer_in(capsule, name)
    if name == _VERSIONED and (major := ctypes.c_uint32.from_address(pointer).value) != 1:
        raise BufferError(f"xplace reads DLPack 1, not {major}.")
    return (ctypes.c_uint8 * 2).from_address(pointer + _DTYPE_AT[name])


def device_of(x: Array, /) -> tuple[int, int]:
    """DLPack's device type and number. A simulated XPU is an extension device, which no consumer reads."""
    device = x.device
    if isinstance(device, cuda.CudaDevice):
        return _CUDA, device.index
    return _OTHER if device.kind == "xpu" else _CPU, 0


def export(
    x: Array,
    /,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """A DLPack capsule over the array's memory. `dl_device` may ask for a copy on the CPU."""
    source, here = x, device_of(x)
    goal = here if dl_device is None else tuple(dl_device)
    if goal not in (here, (_CPU, 0)) or goal[0] == _OTHER:
        raise BufferError(
            f"An array on {x.device} cannot be exported to the DLPack device {goal}. "
            "Ask for a copy on the CPU, as numpy.from_dlpack(x, device='cpu') does, or use to_device."
        )
    if goal != here:
        if copy is False:
            raise BufferError(f"copy=False, but an array on {x.device} reaches the CPU only as a copy.")
        x = transfer.moved(x, CPU)
    elif copy or (copy is None and _runs_backwards(x)):
        x = transfer.copied(x)
    code = _CODES.get(x.dtype)
    with x.device.library():
        data = x._data if code is None else x._data.view(dt.unsigned(x.dtype))
        if goal[0] == _CPU and stream is not None:
            raise ValueError(f"The CPU has no streams, so stream must be None, not {stream!r}.")
        capsule = data.__dlpack__(stream=stream, max_version=max_version and tuple(max_version))
    if code is not None:
        _type_in(capsule)[0] = code
    if x is not source and _name_of(capsule) == _VERSIONED:
        ctypes.c_uint64.from_address(_pointer_in(capsule, _VERSIONED) + _FLAGS_AT).value |= _IS_COPIED
    return capsule


def _runs_backwards(x: Array) -> bool:
    """PyTorch ends the process when it is handed a negative stride."""
    return min(x._spec.layout.strides, default=0) < 0


class _Producer:
    """Stands between another library's array and the importer, and notes the dtype that it disguised."""

    def __init__(self, array: Any) -> None:
        self._array = array
        self.__dlpack_device__ = array.__dlpack_device__
        self.dtype: DType | None = None

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self._array.__dlpack__(**options)
        kind = _type_in(capsule)
        for dtype, code in _CODES.items():
            if tuple(kind) == (code, 8 * dtype.itemsize):
                self.dtype, kind[0] = dtype, _UNSIGNED
        return capsule


def imported(array: Any, goal: Device | None, copy: bool | None) -> Array:
    """Another library's array where it is. One that we cannot reach is asked for a copy, if `goal` is set."""
    producer: Any = _Producer(array)
    kind, index = map(int, array.__dlpack_device__())
    if kind in (_CUDA, _CUDA_MANAGED) and (goal is None or goal.kind == "cuda"):
        data = cuda.card(index).module.from_dlpack(producer)
    elif kind in (_CPU, _CUDA_HOST):
        data = np.from_dlpack(producer)
    elif goal is None or copy is False:
        raise BufferError(
            f"xplace cannot share memory on the DLPack device {(kind, index)}. For a copy, pass device='cpu'."
        )
    else:
        data = np.from_dlpack(producer, device="cpu")
    data = data if producer.dtype is None else data.view(producer.dtype)
    placed = transfer.from_cupy(data)
    return transfer.from_numpy(data) if placed is None else placed
