"""Copies between devices. They are never gated, and keep the order of the axes in memory."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from xplace import dtypes as dt
from xplace.core.dispatch import run, unary
from xplace.devices import cuda
from xplace.devices.base import Device, HostArray
from xplace.devices.cpu import CPU
from xplace.kernels.loops.dimensions import memory_order
from xplace.kernels.loops.program import array_operand
from xplace.kernels.ops.conversion import CONVERT
from xplace.kernels.ops.creation import ALLOCATE
from xplace.shapes import dense_strides

if TYPE_CHECKING:
    from xplace.core.array import Array


def copied(x: Array) -> Array:
    return unary(CONVERT, x, x.dtype)


def moved(x: Array, device: Device) -> Array:
    """`x` itself if it is on the device, else a copy there."""
    source = x.device
    if source is device:
        return x
    if isinstance(source, cuda.CudaDevice):
        x = _without_gaps(x)
        host = run(ALLOCATE, (), (x.size,), x.dtype, device=CPU)._data
        source.download(x._data, host)
        data = _laid_out(host, x)
        return device.upload(data) if isinstance(device, cuda.CudaDevice) else device.wrap(data)
    if isinstance(device, cuda.CudaDevice):
        return device.upload(_without_gaps(x)._data)
    return copied(device.wrap(x._data))


def _without_gaps(x: Array) -> Array:
    layout = x._spec.layout
    order = memory_order(x.shape, [array_operand(layout, 0, x.ndim)])
    return x if layout.strides == dense_strides(x.shape, x.dtype.itemsize, order) else copied(x)


def _laid_out(flat: HostArray, like: Array) -> HostArray:
    return type(flat)(like.shape, like.dtype, flat, 0, like._spec.layout.strides)


def from_numpy(data: HostArray) -> Array:
    """A CPU array over the same memory. Only data in the other byte order is copied."""
    if not data.dtype.isnative:
        data = data.astype(data.dtype.newbyteorder("="))
    return CPU.wrap(data.view(dt.as_dtype(data.dtype)))


def from_cupy(data: Any) -> Array | None:
    """An array over the same memory, if `data` is CuPy's. Unaligned elements would fault in a kernel."""
    cupy = sys.modules.get("cupy")
    if cupy is None or not isinstance(data, cupy.ndarray):
        return None
    itemsize = dt.as_dtype(data.dtype).itemsize
    if any(offset % itemsize for offset in (data.data.ptr, *data.strides)):
        raise ValueError(f"The CuPy array's elements are not aligned to their size, {itemsize} bytes.")
    return cuda.card(data.device.id).wrap(data.view())
