"""From a matrix product to what computes it best: a generated loop, the device's library or cuBLAS."""

from __future__ import annotations

import math
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from xplace import dtypes as dt
from xplace.core import cublas
from xplace.core.dispatch import converted, in_place, run, unary
from xplace.core.gate import through_gate, verdict
from xplace.core.hook import MAX_SHORTCUTS, SHORTCUTS, Call, add_shortcut
from xplace.core.keys import promoted
from xplace.devices.base import Device, Executable, Spec
from xplace.devices.cpu.threads import thread_count
from xplace.devices.tables import Verdict
from xplace.dtypes import DType
from xplace.kernels.loops.program import Layout, Program
from xplace.kernels.ops import product_loops
from xplace.kernels.ops.conversion import ASSIGN, ROW_MAJOR
from xplace.kernels.ops.creation import ALLOCATE, FILL
from xplace.kernels.ops.products import MATMUL, Product, matrix_product
from xplace.shapes import broadcast

if TYPE_CHECKING:
    from xplace.core.array import Array

THIN = 64  # bytes; with a factor this thin, reading the other one once beats OpenBLAS's packing of it
SMALL = 1 << 16  # multiplications; fewer take less time than a call of NumPy does

_find: Any = SHORTCUTS.get


def matmul(x: Array, y: Array) -> Array:
    """The public op. Like a planned one, it skips the gate for operands that have passed it before."""
    key = MATMUL, getattr(x, "_spec", None), getattr(y, "_spec", None)
    plan: Executable | None = _find(key)
    if plan is not None:
        return plan(x, y)
    device, dtype = promoted(MATMUL, x, y)
    result: Array = through_gate(Call(MATMUL, (dtype,), device, product, (x, y), {}))
    if verdict(MATMUL, device, (dtype,)) == Verdict.NATIVE:
        add_shortcut(key, _plan(x._spec, y._spec))
    return result


def matmul_in_place(x: Array, y: Array) -> Array:
    result = matmul(x, y)
    if result.shape != x.shape:
        raise ValueError(f"Values of shape {result.shape} do not fit an array of shape {x.shape}.")
    return in_place(ASSIGN, x, result)


def product(x: Array, y: Array) -> Array:
    """`x @ y` with no gate, for arrays on one device."""
    return _plan(x._spec, y._spec)(x, y)


@lru_cache(maxsize=MAX_SHORTCUTS)
def _plan(x: Spec, y: Spec) -> Executable:
    device, dtype = x.device, dt.promote(x.dtype, y.dtype)
    result, loop = matrix_product(x.layout, y.layout, dtype)
    if 0 in loop.shape:
        return lambda *_: run(FILL, (0,), result.shape, dtype, device=device)
    if not device.target.gpu and _suits_our_loops(loop):
        program = Program(device.target)
        program.allocate_result(dtype, result.shape)
        product_loops.multiply(program, loop, thread_count())
        return device.load(program, 2)
    by_cublas = device.kind == "cuda" and dtype in dt.INEXACT
    narrow = by_cublas and (dtype == dt.float16 or device.target.processor != "sm_70")  # bfloat16 needs sm_80
    working = dtype if narrow else dt.compute_dtype(dtype)
    if x.dtype != working or y.dtype != working:
        return partial(_converting, device, dtype, working)
    if by_cublas:
        return _by_cublas(device, result, loop)
    tall = len(x.shape) > 2 and len(y.shape) == 2 and len(loop.shape) == 3
    return partial(_by_library, device, result, tall)


def _suits_our_loops(loop: Product) -> bool:
    dtype, (m, n, k) = loop.c.dtype, loop.shape[-3:]
    long_enough = k >= 16 or min(m, n) == 1  # shorter sums would leave most lanes of a vector idle
    thin = long_enough and min(m, n) * dtype.itemsize <= THIN
    return dtype in dt.INTEGER or (dtype in dt.FLOAT and (thin or m * n * k <= SMALL))


def _converting(device: Device, dtype: DType, working: DType, *factors: Array) -> Array:
    x, y = (converted(converted(factor, dtype, device), working, device) for factor in factors)
    return converted(product(x, y), dtype, device)


def _by_library(device: Device, result: Layout, tall: bool, x: Array, y: Array) -> Array:
    z = run(ALLOCATE, (), result.shape, result.dtype, device=device)
    left, out = x._data, z._data
    if tall:  # NumPy would call BLAS once for each matrix
        left, out = left.reshape(-1, x.shape[-1]), out.reshape(-1, result.shape[-1])
    with device.library():
        device.module.matmul(left, y._data, out=out)
    return z


def _by_cublas(device: Device, result: Layout, loop: Product) -> Executable:
    gemm = cublas.gemm_for(loop)
    if gemm is None:
        return lambda x, y: product(*as_stacks(x, y))
    launch = cublas.launcher(gemm, result.dtype)

    def multiply(x: Array, y: Array) -> Array:
        z = run(ALLOCATE, (), result.shape, result.dtype, device=device)
        with device.library():
            launch(x._data, y._data, z._data)
        return z

    return multiply


def as_stacks(x: Array, y: Array) -> list[Array]:
    """Row-major copies whose batch axes merge into one, as each factor has all of them or none."""
    device, batch = x.device, broadcast(x.shape[:-2], y.shape[:-2])
    stacks = (
        factor
        if math.prod(factor.shape[:-2]) == 1
        else device.wrap(device.module.broadcast_to(factor._data, (*batch, *factor.shape[-2:])))
        for factor in (x, y)
    )
    return [unary(ROW_MAJOR, stack) for stack in stacks]
