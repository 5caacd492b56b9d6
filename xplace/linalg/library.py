"""Calling `numpy.linalg` or `cupy.linalg`, with the same checks, dtypes and errors for both."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from numpy.linalg import LinAlgError

from xplace import dtypes as dt
from xplace.core.array import Array
from xplace.core.dispatch import converted
from xplace.devices.base import Device
from xplace.dtypes import DType
from xplace.kernels.ops.op import Op

_FAILURES = {
    "cholesky": "is not positive definite",
    "inv": "is singular",
    "solve": "is singular",
}


def check_matrices(op: Op, x: Array, square: bool = False) -> None:
    """As in NumPy, the error is a `LinAlgError`, which is a `ValueError`."""
    if x.ndim < 2 or (square and x.shape[-1] != x.shape[-2]):
        wanted = "(..., M, M)" if square else "(..., M, N)"
        raise LinAlgError(f"{op.name} needs matrices, of shape {wanted}, not the shape {x.shape}.")


def widened(x: Array, dtype: DType | None = None) -> Array:
    """`x` as `dtype`, by default its own inexact one, in the dtype that the libraries compute that in."""
    dtype = dt.inexact(x.dtype) if dtype is None else dtype
    return converted(converted(x, dtype, x.device), dt.compute_dtype(dtype), x.device)


def rounded(result: Array, dtype: DType) -> Array:
    """A result that was computed for input of `dtype`."""
    return (
        converted(result, dtype, result.device) if dtype in dt.HALF and result.dtype == dt.float32 else result
    )


def finite(op: Op, x: Array) -> Array:
    """`widened(x)`, for an iterative method: NaN or infinity would make some fail and others never end."""
    wide = widened(x)
    with x.device.library():
        if not x.device.module.isfinite(wide._data).all():
            raise LinAlgError(f"{op.name} needs finite numbers, but the matrix has NaN or an infinity.")
    return wide


def call(op: Op, name: str, *arrays: Array, **options: Any) -> list[Array]:
    """The results of the library's function `name`."""
    device = arrays[0].device
    try:
        with device.library(), _reporting_failures(device):
            results = getattr(device.module.linalg, name)(*[x._data for x in arrays], **options)
    except LinAlgError as error:
        matrix = "the matrix" if arrays[0].ndim == 2 else "a matrix of the stack"
        raise LinAlgError(
            f"{op.name} failed: {matrix} {_FAILURES.get(name, 'gave no convergence')}."
        ) from error
    return [device.wrap(data) for data in (results if isinstance(results, tuple) else [results])]


def _reporting_failures(device: Device) -> AbstractContextManager[object]:
    """By default CuPy returns garbage instead, to save a wait for the GPU."""
    if device.kind != "cuda":
        return nullcontext()
    import cupyx

    context: AbstractContextManager[object] = cupyx.errstate(linalg="raise")
    return context


def transposed(x: Array) -> Array:
    return x.device.wrap(x._data.swapaxes(-1, -2))
