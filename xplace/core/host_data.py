"""CPU arrays from nested Python numbers, NumPy arrays and buffers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from xplace import dtypes as dt
from xplace.core import transfer
from xplace.core.dispatch import converted
from xplace.devices.base import HostArray, Storage
from xplace.devices.cpu import CPU
from xplace.dtypes import DType
from xplace.shapes import MAX_DIMENSIONS

if TYPE_CHECKING:
    from xplace.core.array import Array

_SEQUENCES = (list, tuple, range)
_PYTHON = (*_SEQUENCES, *dt.SCALAR_DEFAULTS)


def from_host(obj: Any, dtype: DType | None = None) -> tuple[Array, bool]:
    """The array, and whether it shares `obj`'s memory. Only Python's numbers are made into `dtype`."""
    if type(obj) is np.ndarray and obj.dtype in dt.ALL:
        return CPU.wrap(obj.view()), True
    if isinstance(obj, _PYTHON) and not isinstance(obj, np.generic):
        return _from_python(obj, dtype), False
    host = _as_numpy(obj)
    return transfer.from_numpy(host), host.dtype.isnative


def _as_numpy(obj: Any) -> HostArray:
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
    return converted(CPU.wrap(np.array(obj, exact)), dtype, CPU)


def _kinds_in(obj: Any, depth: int) -> set[DType | type]:
    """The dtypes of the arrays in a nest of sequences, and the types of its Python numbers."""
    if depth < 0:
        raise ValueError(f"An array has at most {MAX_DIMENSIONS} dimensions, but these lists nest deeper.")
    if isinstance(obj, _SEQUENCES):
        types: set[DType | type] = set(map(type, obj))
        if types <= dt.SCALAR_DEFAULTS.keys():
            return types
        return set().union(*[_kinds_in(item, depth - 1) for item in obj])
    if type(obj) in dt.SCALAR_DEFAULTS:
        return {type(obj)}
    if isinstance(obj, dt.Scalar) and not isinstance(obj, np.generic):
        return {next(kind for kind in dt.SCALAR_DEFAULTS if isinstance(obj, kind))}
    return {
        obj._spec.dtype if isinstance(obj, Storage) else dt.as_dtype(_as_numpy(obj).dtype.newbyteorder("="))
    }
