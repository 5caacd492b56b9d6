"""Getting data in and out, and changing its dtype."""

from typing import Any

import numpy as np

from xplace import dtypes as dt
from xplace.core import transfer
from xplace.core.array import Array
from xplace.core.dispatch import converted, unary
from xplace.core.gate import gated, not_an_array
from xplace.devices import naming
from xplace.devices.base import HostArray
from xplace.devices.cpu import CPU
from xplace.devices.naming import DeviceLike
from xplace.dtypes import DType, DTypeLike
from xplace.kernels.ops.conversion import ASTYPE, BITCAST
from xplace.shapes import MAX_DIMENSIONS

__all__ = ["asarray", "astype", "bitcast", "to_numpy"]


def asarray(
    obj: Any, /, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None, copy: bool | None = None
) -> Array:
    """An array from an array of ours, NumPy's or CuPy's, from a buffer, or from nested Python numbers.

    Arrays keep their dtype, and share memory where they can unless `copy` is true. Python numbers become
    bool, int64, float32 or complex64. Ours and CuPy's stay on their device; all else goes to the default one.
    """
    wanted = None if dtype is None else dt.as_dtype(dtype)
    placed = obj if isinstance(obj, Array) else transfer.from_cupy(obj)
    goal = placed.device if placed is not None and device is None else naming.device(device)
    if placed is not None:
        source, shared = placed, True
    elif isinstance(obj, list | tuple | dt.Scalar | range) and not isinstance(obj, np.generic):
        source, shared = _from_python(obj, wanted), False
    else:
        host = _from_host(obj)
        source, shared = transfer.from_numpy(host), host.dtype.isnative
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


def _from_host(obj: Any) -> HostArray:
    if isinstance(obj, np.ndarray) and hasattr(obj, "mask"):
        raise TypeError("An xplace array has no mask. Fill the masked array first, with its method `filled`.")
    host = np.asarray(memoryview(obj) if isinstance(obj, bytes) else obj)
    if host.dtype.newbyteorder("=") not in dt.ALL:
        kind = f"NumPy's {host.dtype}" if isinstance(obj, np.ndarray) else type(obj).__name__
        raise TypeError(f"An array cannot be made from {kind}. The dtypes are {dt.names(dt.ALL)}.")
    return host


def _from_python(obj: Any, dtype: DType | None) -> Array:
    kinds = _kinds_in(obj, MAX_DIMENSIONS) or {float}
    natural = dt.promote(*kinds)
    dtype = natural if dtype is None else dtype
    if natural in dt.INTEGER and dtype in dt.INTEGER:
        exact = dtype if kinds <= {bool, int} else natural  # NumPy checks that Python's integers fit
    else:
        exact = dt.complex128 if natural in dt.COMPLEX else dt.float64
    if exact == dtype or dtype not in (dt.float32, dt.bool_) or natural in dt.COMPLEX:
        return converted(CPU.wrap(np.array(obj, exact)), dtype, CPU)
    with CPU.library():  # NumPy follows our rules in these common cases, and needs no kernel for them
        return CPU.wrap(np.array(obj, exact).astype(dtype))


def _kinds_in(obj: Any, depth: int) -> set[DType | type]:
    """The dtypes of the arrays in a nest of sequences, and the types of its Python numbers."""
    if depth < 0:
        raise ValueError(f"An array has at most {MAX_DIMENSIONS} dimensions, but these lists nest deeper.")
    if isinstance(obj, list | tuple | range):
        types: set[DType | type] = set(map(type, obj))
        if types <= dt.SCALAR_DEFAULTS.keys():
            return types
        return set().union(*[_kinds_in(item, depth - 1) for item in obj])
    if isinstance(obj, dt.Scalar) and not isinstance(obj, np.generic):
        return {next(kind for kind in dt.SCALAR_DEFAULTS if isinstance(obj, kind))}
    return {obj.dtype if isinstance(obj, Array) else dt.as_dtype(_from_host(obj).dtype.newbyteorder("="))}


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
