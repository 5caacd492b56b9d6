"""Getting data in and out, and changing its dtype."""

from typing import Any

from xplace import dtypes as dt
from xplace.core import dlpack, transfer
from xplace.core.array import Array
from xplace.core.dispatch import converted, unary
from xplace.core.gate import gated, not_an_array
from xplace.core.host_data import from_host
from xplace.devices import naming
from xplace.devices.base import HostArray
from xplace.devices.naming import DeviceLike
from xplace.dtypes import DTypeLike
from xplace.kernels.ops.conversion import ASTYPE, BITCAST

__all__ = ["asarray", "astype", "bitcast", "from_dlpack", "to_numpy"]


def asarray(
    obj: Any, /, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None, copy: bool | None = None
) -> Array:
    """An array from an array of ours, NumPy's or CuPy's, from a buffer, or from nested Python numbers.

    Arrays keep their dtype, and share memory where they can unless `copy` is true. Python numbers become
    bool, int64, float32 or complex64. Ours and CuPy's stay on their device; all else goes to the default one.
    """
    wanted = None if dtype is None else dt.as_dtype(dtype)
    placed = obj if isinstance(obj, Array) else transfer.from_cupy(obj)
    goal = placed._spec.device if placed is not None and device is None else naming.device(device)
    source, shared = from_host(obj, wanted) if placed is None else (placed, True)
    if shared and wanted is None and not copy and source._spec.device is goal:
        return source
    result = source
    if wanted is not None and wanted != source.dtype:
        # A cast on the way between two devices is part of the copy, which is never gated.
        on_device = source.device is goal and placed is not None
        result = unary(ASTYPE, source, wanted) if on_device else converted(source, wanted, source.device)
    result = transfer.moved(result, goal)
    shared = shared and result is source
    if copy is False and not shared:
        raise ValueError(
            f"copy=False, but {result.dtype} on {goal} cannot be had from this input without a copy."
        )
    return transfer.copied(result) if copy and shared else result


def from_dlpack(x: Any, /, *, device: DeviceLike | None = None, copy: bool | None = None) -> Array:
    """An array over the memory of another library's array, on the CPU or CUDA, in any of our dtypes.

    It is a copy if `copy` is true, or if `device` names another device than the data's.
    """
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"{type(x).__name__} has no __dlpack__ method. Convert it with xplace.asarray.")
    goal = None if device is None else naming.device(device)
    source = x if isinstance(x, Array) else dlpack.imported(x, goal, copy)
    if goal is None or goal is source.device:
        return transfer.copied(source) if copy else source
    if copy is False:
        raise BufferError(f"copy=False, but data on {source.device} reaches {goal} only as a copy.")
    return transfer.moved(source, goal)


def to_numpy(x: Array, /) -> HostArray:
    """A NumPy array of the same dtype. It shares memory with a CPU array, and is a copy of any other."""
    if not isinstance(x, Array):
        raise TypeError(f"to_numpy takes an xplace array, not {type(x).__name__}.")
    return x.__array__()


def astype(x: Array, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike | None = None) -> Array:
    """Convert to another dtype, rounding once. A float becomes an integer by truncating and saturating."""
    if not isinstance(x, Array):
        raise not_an_array(ASTYPE, x)
    dtype = dt.as_dtype(dtype)
    goal = x._spec.device if device is None else naming.device(device)
    if dtype != x._spec.dtype:
        return transfer.moved(unary(ASTYPE, x, dtype), goal)
    return transfer.copied(x) if copy and goal is x._spec.device else transfer.moved(x, goal)


@gated(BITCAST)
def bitcast(x: Array, dtype: DTypeLike, /) -> Array:
    """The same memory, read as another dtype of the same size.

    This is how to use bfloat16 data that comes as uint16 bits, as in Paddle's tests, and how to hand it back.
    """
    dtype = dt.as_dtype(dtype)
    if dtype.itemsize != x.dtype.itemsize:
        same_size = dt.names(other for other in dt.ALL if other.itemsize == x.dtype.itemsize)
        raise TypeError(
            f"{x.dtype} cannot be read as {dtype}, which has another size. Choose from {same_size}."
        )
    return x.device.wrap(x._data.view(dtype))
