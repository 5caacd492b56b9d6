"""Norms, and the products and diagonals of `xp.linalg`. NumPy's own, in float64, are the reference."""

import math

import numpy as np
import pytest

import xplace as xp
from xplace import linalg

VALUES = np.random.default_rng(0).integers(-9, 10, (3, 4, 5))
COMPLEX = VALUES + 1j * VALUES[::-1]


def assert_near(actual, expected, dtype):
    assert (actual.dtype, actual.shape) == (dtype, np.shape(expected))
    np.testing.assert_allclose(np.asarray(actual, float), expected, rtol=4 * xp.finfo(dtype).eps)


@pytest.mark.parametrize("order", [2, 1, 0, 3, 0.5, -1, math.inf, -math.inf])
@pytest.mark.parametrize("dtype, real", [(xp.bfloat16, xp.bfloat16), (xp.complex128, xp.float64)], ids=str)
def test_vector_norm(real_device, order, dtype, real):
    values = COMPLEX if dtype.kind == "c" else VALUES
    for options in {}, {"axis": (0, -1), "keepdims": True}:
        with np.errstate(divide="ignore"):
            expected = np.linalg.vector_norm(values, ord=order, **options)
        assert_near(linalg.vector_norm(xp.asarray(values, dtype=dtype), ord=order, **options), expected, real)


@pytest.mark.parametrize("order", ["fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf])
@pytest.mark.parametrize("keepdims", [False, True])
def test_matrix_norm(real_device, order, keepdims):
    actual = linalg.matrix_norm(xp.asarray(VALUES), ord=order, keepdims=keepdims)
    expected = np.linalg.matrix_norm(VALUES, ord=order, keepdims=keepdims)
    assert (actual.dtype, actual.shape) == (xp.float32, expected.shape)
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=1e-5)


@pytest.mark.parametrize(
    "dtype, exponents", [(xp.float32, [-140, 120]), (xp.float64, [-1060, -482, 0, 478, 1000])], ids=str
)
def test_a_length_neither_overflows_nor_underflows(engine, dtype, exponents):
    """At 2 ** -482 and 2 ** 478, 3 and 4 are summed on different scales."""
    scales = np.ldexp(1.0, exponents)
    x = xp.asarray(np.outer(scales, [3, -4, 12]), dtype=dtype)
    assert linalg.vector_norm(x, axis=1).tolist() == list(13 * scales)


def test_other_orders_do_not_overflow(real_device):
    x = xp.asarray([3e300, 4e300, 5e300], dtype=xp.float64)
    assert float(linalg.vector_norm(x, ord=3)) == pytest.approx(6e300, rel=1e-15)


@pytest.mark.parametrize("order", [1, 2, 3, math.inf])
def test_norms_of_special_values(real_device, order):
    x = xp.asarray([[0, 0], [1, math.inf], [1, math.nan]], dtype=xp.float64)
    np.testing.assert_array_equal(linalg.vector_norm(x, axis=1, ord=order), [0, math.inf, math.nan])
    assert linalg.vector_norm(x[:, :0], axis=1, ord=order).tolist() == [0, 0, 0]


@pytest.mark.parametrize("dtype", [xp.int16, xp.float16, xp.complex64], ids=str)
def test_cross_broadcasts(engine, dtype):
    a = (COMPLEX if dtype.kind == "c" else VALUES).astype(dtype)
    actual = linalg.cross(xp.asarray(a), xp.asarray(a[::-1, :1]), axis=-3)
    np.testing.assert_array_equal(np.asarray(actual), np.cross(a, a[::-1, :1], axis=-3), strict=True)
    assert linalg.cross(xp.asarray([1, 0, 0]), xp.asarray([0, 1, 0])).tolist() == [0, 0, 1]


def test_outer(real_device):
    assert linalg.outer(xp.asarray([1, 2]), xp.asarray([0.5, 3, 4])).tolist() == [[0.5, 3, 4], [1, 6, 8]]


@pytest.mark.parametrize("offset", [0, 2, -1, 9, -(10**30)])
def test_diagonal_and_trace(real_device, offset):
    x, expected = xp.asarray(VALUES, dtype=xp.int8), VALUES.diagonal(max(offset, -9), 1, 2)
    assert linalg.diagonal(x, offset=offset).tolist() == expected.tolist()
    np.testing.assert_array_equal(np.asarray(linalg.trace(x, offset=offset)), expected.sum(-1), strict=True)
    assert linalg.trace(x, offset=offset, dtype="float32").dtype == xp.float32


def test_a_diagonal_is_a_view(real_device):
    x = xp.zeros((2, 3))
    linalg.diagonal(x, offset=1)[...] = 7
    assert x.tolist() == [[0, 7, 0], [0, 0, 7]]


def test_matrix_power(real_device):
    step = xp.asarray([[1, 1], [1, 0]])
    assert int(linalg.matrix_power(step, 90)[0, 1]) == 2880067194370816120  # the 90th Fibonacci number
    assert linalg.matrix_power(xp.stack([step, step]), 0).tolist() == [[[1, 0], [0, 1]]] * 2
    assert_near(linalg.matrix_power(step, -5), [[-3, 5], [5, -8]], xp.float32)
    linalg.matrix_power(step, 1)[...] = 0
    assert step.tolist() == [[1, 1], [1, 0]]


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda x: linalg.vector_norm(x, ord="fro"), ValueError, "a number"),
        (lambda x: linalg.vector_norm(x, axis=2), ValueError, "out of bounds"),
        (lambda x: linalg.matrix_norm(x, ord=3), ValueError, "nuc"),
        (lambda x: linalg.matrix_norm(x[0]), ValueError, "needs matrices"),
        (lambda x: linalg.cross(x, x), ValueError, "3 elements"),
        (lambda x: linalg.cross(x, 1), TypeError, "not int"),
        (lambda x: linalg.outer(x, x[0]), ValueError, "two vectors"),
        (lambda x: linalg.trace(x[0]), ValueError, "needs matrices"),
        (lambda x: linalg.matrix_power(x, 0.5), TypeError, "exponent"),
    ],
)
def test_bad_input_is_named(real_device, call, error, message):
    with pytest.raises(error, match=message):
        call(xp.ones((2, 2)))
