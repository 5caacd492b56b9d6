"""Creation functions, against NumPy and exact arithmetic."""

import math

import numpy as np
import pytest

import xplace as xp
from tests.namespace.samples import DTYPES, ONE_OF_EACH_SIZE, assert_same, counting


@pytest.mark.parametrize("dtype", DTYPES)
def test_constant_arrays(real_device, dtype):
    for _ in range(2):  # the second round takes the shortcuts
        assert_same(xp.zeros((2, 3), dtype=dtype), np.zeros((2, 3), dtype))
        assert_same(xp.ones_like(xp.empty([3, 2], dtype=dtype).T), np.ones((2, 3), dtype))
        assert_same(xp.full(5, 3, dtype=dtype), np.full(5, 3).astype(dtype))


def test_defaults(real_device):
    made = [xp.zeros(1), xp.eye(1), xp.arange(1), xp.arange(1.0), xp.arange(0, 1, xp.asarray(0.5))]
    made += [xp.full(1, value) for value in (True, 1, 1.0, 1j, xp.ones((), dtype=xp.int8))]
    names = "float32 float32 int64 float32 float32 bool int64 float32 complex64 int8"
    assert [x.dtype.name for x in made] == names.split()


def test_a_new_array_goes_to_the_device_named_then_to_the_arrays_then_to_the_default():
    x = xp.zeros(2)
    for default in "xpu:kl2", "xpu:kl3", "cpu":
        with xp.default_device(default):
            made = (
                xp.zeros(2),
                xp.zeros_like(x),
                xp.zeros_like(x, device="xpu:kl3"),
                xp.zeros(2, device="cpu"),
            )
        assert [str(each.device) for each in made] == [default, "cpu", "xpu:kl3", "cpu"]


@pytest.mark.parametrize(
    ("args", "dtype"),
    [
        ((5,), "int8"),
        ((9, -3, -4), "int64"),
        ((3, 3), "int64"),
        ((3, 0), "uint8"),
        ((127, -129, -255), "int8"),
        ((2**53 - 1, 2**53 + 3), "int64"),
        ((2**64 - 1, 0, -(2**63)), "uint64"),
        ((-(2**63), 2**63, 2**63 + 1), "int64"),
        ((1, 2, 10**30), "int32"),
    ],
    ids=str,
)
def test_arange_of_integers_is_exact(device, args, dtype):
    assert_same(xp.arange(*args, dtype=dtype), np.array(range(*args), dtype))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_arange_of_floats_rounds_each_number_once(device, dtype):
    assert_same(
        xp.arange(0.1, 300.05, 0.1, dtype=dtype), np.array([0.1 + 0.1 * n for n in range(3000)], dtype)
    )
    assert xp.arange(0.0, 1e-300, 1e300, dtype=dtype).tolist() == [0]


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE[1:])
def test_diagonals_and_triangles(device, dtype):
    host = counting((2, 5, 19), dtype)
    for k in -(10**30), -2, 0, 3, 19:
        near = max(k, -5)
        assert_same(xp.eye(5, 19, k=k, dtype=dtype), np.eye(5, 19, near, dtype))
        assert_same(xp.tril(xp.asarray(host), k=k), np.tril(host, near))
        assert_same(xp.triu(xp.asarray(host), k=k), np.triu(host, near))


@pytest.mark.parametrize("indexing", ["xy", "ij"])
def test_meshgrid(real_device, indexing):
    hosts = [counting((2,)), counting((3,), "float32"), counting((4,))]
    for count in range(4):
        grids = xp.meshgrid(*map(xp.asarray, hosts[:count]), indexing=indexing)
        for grid, expected in zip(grids, np.meshgrid(*hosts[:count], indexing=indexing), strict=True):
            assert_same(grid, expected)


def test_python_numbers_are_converted_as_by_astype(real_device):
    assert_same(xp.asarray([1e39, -1e-46, 0.1]), np.float32([np.inf, -0.0, 0.1]))
    assert_same(xp.asarray([1e9, -2.9, math.nan], dtype=xp.int8), np.int8([127, -2, 0]))
    assert_same(xp.asarray([0, 2**70, 0.5], dtype=xp.bool), [False, True, True])
    assert xp.asarray(1 + 2**-8 + 2**-40, dtype=xp.bfloat16).item() == 1 + 2**-7


def test_reshaping_the_numpy_array_later_does_not_reach_ours():
    host = np.arange(6)
    x = xp.asarray(host)
    host.resize((2, 3))
    assert x[1:].tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "negative", lambda: xp.zeros((2, -1))),
        (TypeError, "integer", lambda: (xp.zeros((2, 1)), xp.zeros((2.0, 1)))),
        (TypeError, "integer", lambda: (xp.zeros(1), xp.zeros(True))),
        (ValueError, "too big", lambda: xp.empty((2**40, 2**40))),
        (TypeError, "not an xplace dtype", lambda: xp.zeros(2, dtype=np.dtype("U3"))),
        (TypeError, "not an xplace dtype", lambda: xp.zeros(2, dtype=[])),
        (ValueError, "no device", lambda: xp.zeros(2, device="tpu")),
        (TypeError, "asarray", lambda: xp.zeros_like(np.zeros(2))),
        (OverflowError, "does not fit", lambda: [xp.full(2, n, dtype=xp.uint8) for n in (255, 256)]),
        (TypeError, "imaginary", lambda: xp.full(2, 1j, dtype=xp.float32)),
        (TypeError, "must be a number", lambda: xp.full(2, "1")),
        (ValueError, "one element", lambda: xp.full(2, xp.zeros(2))),
        (ZeroDivisionError, "steps of 0", lambda: xp.arange(0, 1, 0)),
        (ValueError, "finite", lambda: xp.arange(math.inf)),
        (OverflowError, "reach 128", lambda: xp.arange(129, dtype=xp.int8)),
        (TypeError, "real numbers", lambda: xp.arange(1j)),
        (ValueError, "too big", lambda: xp.arange(1e30)),
        (TypeError, "integer", lambda: xp.eye(2, k=0.5)),
        (ValueError, "two dimensions", lambda: xp.tril(xp.zeros(2))),
        (ValueError, "indexing", lambda: xp.meshgrid(xp.zeros(2), indexing="yx")),
    ],
)
def test_bad_input(real_device, error, message, call):
    with pytest.raises(error, match=message):
        call()
