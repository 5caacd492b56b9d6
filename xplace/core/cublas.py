"""Matrix products by cuBLAS.

`cupy.matmul` falls short on stacks of matrices: it copies strided ones, widens float16 to float32, and sends
bfloat16 to its integer kernel. It also takes tf32 from an environment variable.
"""

from typing import Any, NamedTuple

import numpy as np

from xplace import dtypes as dt
from xplace.dtypes import DType
from xplace.kernels.loops.program import Operand
from xplace.kernels.ops.products import K, M, N, Product

# From library_types.h and cublas_api.h.
_DATA_TYPES = {
    dt.float32: 0,
    dt.float64: 1,
    dt.float16: 2,
    dt.complex64: 4,
    dt.complex128: 5,
    dt.bfloat16: 14,
}
_COMPUTE_TYPES = {dt.float32: 68, dt.float64: 70}
_DISALLOW_REDUCED_PRECISION_REDUCTION = 16  # else the parts of a split sum may be added in half precision
_DEFAULT_ALGORITHM = -1  # it uses tensor cores wherever they keep the precision asked for


class Matrices(NamedTuple):
    """A stack of column-major matrices, measured in elements."""

    transposed: bool
    leading: int
    apart: int


class Gemm(NamedTuple):
    """cuBLAS reads our row-major result as its transpose, so it computes c' = b' a'."""

    rows: int
    columns: int
    depth: int
    batch: int
    b: Matrices
    a: Matrices
    c: Matrices


def gemm_for(product: Product) -> Gemm | None:
    """One call that computes the product from its operands as they lie, if there is one."""
    shape = product.shape
    if len(shape) > 4:
        return None
    b, a, c = (
        _matrices(x, shape, *axes)
        for x, axes in ((product.b, (N, K)), (product.a, (K, M)), (product.c, (N, M)))
    )
    if a is None or b is None or c is None:
        return None
    return Gemm(shape[N], shape[M], shape[K], shape[0] if len(shape) == 4 else 1, b, a, c)


def _matrices(x: Operand, shape: tuple[int, ...], down: int, across: int) -> Matrices | None:
    size = x.dtype.itemsize
    apart = x.strides[0] // size if len(shape) == 4 else 0
    for transposed, (fast, slow) in enumerate([(down, across), (across, down)]):
        leading = x.strides[slow] // size if shape[slow] > 1 else shape[fast]
        if (shape[fast] == 1 or x.strides[fast] == size) and shape[fast] <= leading < 2**31 and apart >= 0:
            return Matrices(bool(transposed), leading, apart)
    return None


def launcher(gemm: Gemm, dtype: DType) -> Any:
    """A function of the CuPy arrays a, b and c, to call with their GPU current."""
    from cupy.cuda import cublas, device

    kind, wide = _DATA_TYPES[dtype], dt.compute_dtype(dtype)
    compute, scales = _COMPUTE_TYPES[dt.real_of(wide)], np.array([1, 0], wide)
    addresses = scales.ctypes.data, scales.ctypes.data + wide.itemsize, scales
    head = int(gemm.b.transposed), int(gemm.a.transposed), gemm.rows, gemm.columns, gemm.depth

    def launch(a: Any, b: Any, c: Any) -> None:
        handle, (one, zero, _alive) = device.get_cublas_handle(), addresses
        mode = cublas.getMathMode(handle)
        cublas.setMathMode(handle, _DISALLOW_REDUCED_PRECISION_REDUCTION)
        try:
            cublas.gemmStridedBatchedEx(
                *(handle, *head, one),
                *(b.data.ptr, kind, gemm.b.leading, gemm.b.apart),
                *(a.data.ptr, kind, gemm.a.leading, gemm.a.apart),
                *(zero, c.data.ptr, kind, gemm.c.leading, gemm.c.apart),
                *(gemm.batch, compute, _DEFAULT_ALGORITHM),
            )
        finally:
            cublas.setMathMode(handle, mode)  # the handle is CuPy's too

    return launch
