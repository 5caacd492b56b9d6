"""matmul, tensordot and vecdot, against einsum's plain loops in wider arithmetic."""

import operator
import os
import subprocess
import sys

import numpy as np
import pytest

import xplace as xp
from tests.gpu_on_host import GPU_ON_HOST
from xplace.core import cublas
from xplace.core.matmul import as_stacks
from xplace.kernels.ops.products import matrix_product


def in_any_layout(rng, values):
    """The same values: row-major, with the axes in another order, with gaps, or backwards."""
    kind = rng.integers(5)
    if kind == 0:
        order = rng.permutation(values.ndim)
        return values.transpose(order).copy().transpose(np.argsort(order))
    if kind == 1:
        return np.concatenate([values, values], axis=-1)[..., : values.shape[-1]]
    if kind == 2:
        return np.repeat(values, 2, axis=-1)[..., ::2]
    return values[::-1].copy()[::-1] if kind == 3 else values


def random_factors(rng, dtype, sizes=(1, 2, 3, 5, 17, 40, 70)):
    """Small whole numbers, so that every order of summation gives the exact result."""
    m, k, n = rng.choice(sizes, 3)
    batches = [((), ()), ((), ()), ((3,), ()), ((), (2,)), ((2,), (2,)), ((2, 1), (3,))]
    left, right = batches[rng.integers(len(batches))]
    shapes = (*left, m, k) if rng.integers(6) else (k,), (*right, k, n) if rng.integers(6) else (k,)
    return [in_any_layout(rng, rng.integers(-9, 10, shape).astype(dtype)) for shape in shapes]


def plain_product(a, b, dtype):
    left, right = "...mk" if a.ndim > 1 else "k", "...kn" if b.ndim > 1 else "k"
    result = "..." + "m" * (a.ndim > 1) + "n" * (b.ndim > 1)
    return np.einsum(f"{left},{right}->{result}", a.astype(dtype), b.astype(dtype))


def assert_same(actual, expected):
    np.testing.assert_array_equal(np.asarray(actual), expected, strict=True)


@pytest.mark.parametrize("dtype", [xp.float32, xp.bfloat16, xp.int8, xp.complex64], ids=str)
def test_any_shapes_and_layouts_give_the_exact_product(real_device, dtype):
    rng = np.random.default_rng(0)
    for _ in range(25):
        a, b = random_factors(rng, dtype)
        exact = plain_product(a, b, np.complex128 if dtype == xp.complex64 else np.int64)
        assert_same(xp.asarray(a) @ xp.asarray(b), exact.astype(dtype))


@pytest.mark.parametrize("dtype", [xp.float16, xp.bfloat16], ids=str)
@pytest.mark.parametrize(
    "m, k, n, order", [(1, 5000, 70, "C"), (2, 70001, 5, "F"), (70, 3001, 1, "C"), (40, 5000, 40, "C")]
)
def test_half_precision_accumulates_in_float32_and_rounds_once(real_device, dtype, m, k, n, order):
    rng = np.random.default_rng(1)
    a, b = rng.integers(0, 2, (m, k)).astype(dtype), rng.integers(0, 3, (k, n)).astype(dtype, order=order)
    assert_same(xp.asarray(a) @ xp.asarray(b), plain_product(a, b, np.int64).astype(dtype))


@pytest.mark.parametrize("size", [2, 128])
def test_float32_keeps_the_bits_that_tf32_would_drop(real_device, size):
    a = np.full((size, size), 1 + 2.0**-20, np.float32)
    assert_same(xp.asarray(a) @ xp.asarray(np.eye(size, dtype=np.float32)), a)


def test_a_long_sum_does_not_stall(real_device):
    ones = xp.ones(2**24 + 2**20, dtype=xp.bfloat16)
    assert float(ones @ ones) == 2**24 + 2**20


def test_integers_wrap(real_device):
    a = [[2**63 - 1, 3], [-(2**62), 2**40]]
    exact = [[sum(a[i][k] * a[k][j] for k in range(2)) for j in range(2)] for i in range(2)]
    x = xp.asarray(a)
    assert (x @ x).tolist() == [[(value + 2**63) % 2**64 - 2**63 for value in row] for row in exact]


@pytest.mark.parametrize("size", [3, 70])
def test_factors_are_promoted_before_they_are_multiplied(real_device, size):
    counts = xp.full((size, size), 257, dtype=xp.int32)  # 256 as a bfloat16
    assert_same(counts @ xp.ones(size, dtype=xp.bfloat16), np.full(size, 256 * size, xp.bfloat16))
    mixed = xp.ones((size, size), dtype=xp.float16) @ xp.ones((size, size), dtype=xp.bfloat16)
    assert_same(mixed, np.full((size, size), size, np.float32))


@pytest.mark.parametrize("size", [3, 70])
def test_infinities_stay_in_their_row_and_raise_no_warning(real_device, size):
    a, b = np.ones((size, size), np.float32), np.ones((size, size), np.float32)
    a[-1, -1], b[-1, 0] = np.inf, 0
    with np.errstate(invalid="ignore"):
        assert_same(xp.asarray(a) @ xp.asarray(b), plain_product(a, b, np.float64).astype(np.float32))


@pytest.mark.parametrize("left, right", [((2, 0), (0, 3)), ((0, 2), (2, 3)), ((0, 2, 2), (2,)), ((0,), (0,))])
def test_empty_factors(real_device, left, right):
    assert_same(xp.ones(left) @ xp.ones(right), np.ones(left, np.float32) @ np.ones(right, np.float32))


def test_the_number_of_threads_changes_no_bit():
    script = """
import numpy as np, xplace as xp, zlib
a, b = (xp.asarray(np.random.default_rng(0).random(shape, "f")) for shape in [(2, 700), (700, 999)])
print(zlib.crc32(np.asarray(a @ b)))"""
    environments = [os.environ | {"XPLACE_NUM_THREADS": count} for count in "15"]
    assert len({subprocess.check_output([sys.executable, "-c", script], env=e) for e in environments}) == 1


def test_in_place_reads_the_old_values_and_keeps_the_array(real_device):
    x = y = xp.asarray([[1.0, 2.0], [3.0, 4.0]])
    x @= x
    assert x is y and x.tolist() == [[7, 10], [15, 22]]
    for other, error in (xp.ones(2), ValueError), (xp.ones((2, 2), dtype=xp.complex64), TypeError):
        with pytest.raises(error):
            x @= other
    assert x.tolist() == [[7, 10], [15, 22]]


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda x: x @ x, ValueError, "3 columns and the second 2 rows"),
        (lambda x: x @ xp.ones(()), ValueError, "0-d"),
        (lambda x: xp.ones((2, 3, 3)) @ xp.ones((3, 3, 3)), ValueError, "do not broadcast"),
        (lambda x: x @ 2.0, TypeError, "not float"),
        (lambda x: operator.matmul(np.ones((2, 2)), x), TypeError, "not numpy.ndarray"),
        (lambda x: (x > 0) @ (xp.ones(3) > 0), xp.UnsupportedError, "bool"),
        (lambda x: x @ xp.ones(3, device="xpu:kl2"), ValueError, "to_device"),
        (lambda x: xp.vecdot(x, xp.ones((2, 1))), ValueError, "equal sizes"),
        (lambda x: xp.vecdot(x, xp.ones(3), axis=-2), ValueError, "out of bounds"),
        (lambda x: xp.vecdot(x, 1.0), TypeError, "not float"),
        (lambda x: xp.tensordot(x, x, axes=1), ValueError, "same sizes"),
        (lambda x: xp.tensordot(x, x, axes=3), ValueError, "3 axes"),
        (lambda x: xp.tensordot(x, x, axes=([0, 0], [0, 1])), ValueError, "twice"),
    ],
)
def test_bad_input_is_named(real_device, call, error, message):
    with pytest.raises(error, match=message):
        call(xp.ones((2, 3)))


def test_a_product_that_ran_under_fallback_is_still_refused_outside():
    x = xp.asarray(np.ones((2, 2)), device="xpu:kl2")
    with xp.cpu_fallback():
        assert (x @ x).device == "xpu:kl2"
    with pytest.raises(xp.UnsupportedError, match="matmul does not support float64"):
        x @ x


@pytest.mark.parametrize("axes", [0, 1, ([0, 2], [2, 0]), ([-1], [0]), (1, 1)], ids=str)
def test_tensordot(real_device, axes):
    a, b = np.arange(24, dtype="f").reshape(2, 3, 4), np.arange(24, dtype="f").reshape(4, 3, 2)
    assert_same(xp.tensordot(xp.asarray(a), xp.asarray(b), axes=axes), np.tensordot(a, b, axes))


@pytest.mark.parametrize("device", ["cpu", GPU_ON_HOST], ids=str)
def test_vecdot_conjugates_broadcasts_and_rounds_once(device):
    z = np.arange(24).reshape(2, 3, 4) * (1 + 2j)
    x, y = xp.asarray(z, device=device), xp.asarray(z[1, :, :1], device=device)
    assert_same(xp.vecdot(x, y, axis=-2), (z.conj() * z[1, :, :1]).sum(axis=-2))
    x, y = (xp.asarray(values, dtype=xp.float16, device=device) for values in ([301, 300], [301, -302]))
    assert_same(xp.vecdot(x, y), np.float16(1))  # each product alone overflows float16


def test_the_arguments_for_cublas_describe_the_factors():
    """Read the memory as cuBLAS documents that it does: column-major, from the numbers alone."""

    def read(data, stack, count, rows, columns):
        assert stack.leading >= (columns if stack.transposed else rows)
        steps = (stack.leading, 1) if stack.transposed else (1, stack.leading)
        strides = [step * data.itemsize for step in (stack.apart, *steps)]
        return np.lib.stride_tricks.as_strided(data, (count, rows, columns), strides)

    def call_for(x, y):
        result, loop = matrix_product(x._spec.layout, y._spec.layout, xp.float32)
        return np.zeros(result.shape, np.float32), cublas.gemm_for(loop)

    rng, copied = np.random.default_rng(2), 0
    for _ in range(300):
        a, b = random_factors(rng, np.float32, (1, 2, 3, 5))
        x, y = xp.asarray(a, device="cpu"), xp.asarray(b, device="cpu")
        if call_for(x, y)[1] is None:
            (x, y), copied = as_stacks(x, y), copied + 1
        c, call = call_for(x, y)
        first = read(np.asarray(y), call.b, call.batch, call.rows, call.depth)
        second = read(np.asarray(x), call.a, call.batch, call.depth, call.columns)
        assert not call.c.transposed
        read(c, call.c, call.batch, call.rows, call.columns)[...] = first @ second
        assert_same(c, plain_product(a, b, np.float32))
    assert 0 < copied < 250
