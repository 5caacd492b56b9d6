"""Sorting, searching and set functions, against Python's stable sort and against NumPy."""

import math
from collections import Counter

import numpy as np
import pytest

import xplace as xp
from tests.namespace.samples import DTYPES, assert_same, counting, random_shape
from xplace.api import sorting
from xplace.nn import topk

ORDERED = [name for name in DTYPES if not name.startswith(("float8", "complex"))]


def awkward(dtype, shape, seed=0):
    """Many ties, among the dtype's extreme and special values."""
    if dtype == "bool":
        pool = [False, True]
    elif "int" in dtype:
        low, high = xp.iinfo(dtype).min, xp.iinfo(dtype).max
        pool = [low, low + 1, low // 2, 0, 1, 2, high // 2, high // 2 + 1, high - 1, high]
    else:
        info = xp.finfo(dtype)
        pool = [0.0, info.smallest_normal * info.eps, 1, 1 + info.eps, info.max, math.inf, math.nan]
        pool += [-value for value in pool]
    return np.array(pool, dtype)[np.random.default_rng(seed).integers(len(pool), size=shape)]


def stable_order(row, descending=False, nan_first=False):
    def rank(index):
        value = row[index].item()
        return (-1 if nan_first else 1, 0) if value != value else (0, -value if descending else value)

    return np.array(sorted(range(len(row)), key=rank), np.int64)


def check_sorts(dtype, descending):
    host = awkward(dtype, 150)
    order = stable_order(host, descending)
    assert_same(xp.argsort(xp.asarray(host), descending=descending), order)
    assert_same(xp.sort(xp.asarray(host), descending=descending), host[order])
    host = host[[str(value) != "-0.0" for value in host.tolist()]]  # without it, sort needs no indices
    assert_same(xp.sort(xp.asarray(host), descending=descending), host[stable_order(host, descending)])


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("dtype", ORDERED)
def test_sorts_are_stable_with_nan_last(real_device, dtype, descending):
    check_sorts(dtype, descending)


def test_gpu_kernels_sort_too(device):
    check_sorts("bfloat16", True)
    check_sorts("float64", False)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_every_half_precision_number_sorts(real_device, dtype):
    bits = np.random.default_rng(1).permutation(1 << 16).astype("uint16")
    host = bits[bits != 0x8000].view(dtype)
    with np.errstate(invalid="ignore"):
        order = np.argsort(host.astype("float32"), kind="stable")
    assert_same(xp.sort(xp.asarray(host)), host[order])


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
@pytest.mark.parametrize("shape", [(3000,), (2100, 5)], ids=str)
def test_long_sorts_are_shared_among_threads(real_device, dtype, shape, monkeypatch):
    monkeypatch.setattr(sorting, "_KEYS_PER_THREAD", 100)
    monkeypatch.setattr(sorting, "thread_count", lambda: 5)
    host = awkward(dtype, shape)
    host[::2] = np.random.default_rng(4).integers(-(2**34), 2**34, host[::2].shape)
    x, order = xp.asarray(host), np.argsort(host, 0, kind="stable")
    assert_same(xp.argsort(x, axis=0), order)
    assert_same(xp.sort(x, axis=0), np.take_along_axis(host, order, 0))
    assert_same(xp.sort(x[::2], axis=0), np.sort(host[::2], 0))  # with no ties, even one row is split
    assert_same(topk(x, 700, axis=0, largest=False).indices, order[:700])


def test_sorts_along_any_axis(real_device):
    rng = np.random.default_rng(2)
    for seed in range(8):
        host = awkward("int32", random_shape(rng, least=1), seed)
        x, axis = xp.asarray(host, copy=True), int(rng.integers(-host.ndim, host.ndim))
        assert_same(xp.sort(x, axis=axis), np.sort(host, axis))
        assert_same(xp.argsort(x, axis=axis), np.argsort(host, axis, kind="stable"))
        assert_same(x, host)


@pytest.mark.parametrize("largest", [False, True])
@pytest.mark.parametrize("dtype", ["bfloat16", "float64", "int64"])
def test_topk(real_device, dtype, largest):
    host = awkward(dtype, (90, 2))
    order = np.stack([stable_order(row, largest, nan_first=largest) for row in host.T], axis=1)
    for k in 0, 1, 20, 60, 90:
        values, indices = topk(xp.asarray(host), k, axis=0, largest=largest)
        assert_same(indices, order[:k])
        assert_same(values, np.take_along_axis(host, order[:k], 0))


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("dtype", ["bool", "uint64", "bfloat16", "float64"])
def test_searchsorted(device, dtype, side):
    wanted, exact = awkward(dtype, (3, 20), seed=1), "float32" if dtype == "bfloat16" else dtype
    for size in 0, 2, 3, 8, 37:
        row = awkward(dtype, size)
        order = stable_order(row)
        expected = np.searchsorted(row[order].astype(exact), wanted.astype(exact), side)
        assert_same(xp.searchsorted(xp.asarray(row[order]), xp.asarray(wanted), side=side), expected)


def test_searchsorted_with_a_number_a_sorter_or_a_view(real_device):
    x = xp.asarray([30, 10, 20])
    assert_same(xp.searchsorted(x, 20, sorter=xp.asarray([1, 2, 0])), 1)
    assert_same(xp.searchsorted(x[1:], 10.5), 1)
    assert_same(xp.searchsorted(x[:2][::-1], x, side="right"), [2, 1, 1])


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_isin(device, dtype):
    x = awkward(dtype, (4, 30))
    for size in 0, 2, 9:
        members = awkward(dtype, (size, 1), seed=3)
        expected = (x[..., None] == members[:, 0]).any(-1)
        assert_same(xp.isin(xp.asarray(x), xp.asarray(members)), expected)
        assert_same(xp.isin(xp.asarray(x), xp.asarray(members), invert=True), ~expected)


def test_isin_with_a_number(real_device):
    assert_same(xp.isin(2, xp.arange(3)), True)
    assert_same(xp.isin(xp.arange(3), 2), [False, False, True])


@pytest.mark.parametrize("shape", [(), (0, 2), (6, 20)], ids=str)
@pytest.mark.parametrize("dtype", ["uint64", "bfloat16", "complex64"])
def test_unique(real_device, dtype, shape):
    host = np.asarray(awkward(dtype, shape))
    if dtype == "complex64":
        host.imag = awkward("float32", shape, seed=1)
    x, flat = xp.asarray(host), host.reshape(-1)
    numbers = flat.tolist()  # as keys, the zeros are equal and each NaN object is its own
    counted = Counter(numbers)
    values, indices, inverse, counts = xp.unique_all(x)
    firsts = indices.tolist()
    assert sorted(firsts) == sorted(map(numbers.index, counted))
    assert_same(values, flat[firsts])
    assert_same(counts, np.int64([counted[numbers[first]] for first in firsts]))
    assert_same(inverse, np.int64([firsts.index(numbers.index(n)) for n in numbers]).reshape(shape))
    rising = [(value.real, value.imag) for value in values.tolist() if value == value]
    assert rising == sorted(rising)
    others = xp.unique_values(x), *xp.unique_counts(x), *xp.unique_inverse(x)
    for result, expected in zip(others, (values, values, counts, values, inverse), strict=True):
        assert_same(result, xp.to_numpy(expected))


@pytest.mark.parametrize("shape", [(40,), (3, 0), (3, 4, 5)], ids=str)
def test_nonzero(real_device, shape):
    host = awkward("float32", shape)
    for result, expected in zip(xp.nonzero(xp.asarray(host)), np.nonzero(host), strict=True):
        assert_same(result, expected)


def test_where(real_device):
    condition, x = xp.asarray([[True], [False]]), xp.asarray([1, 2], dtype=xp.int8)
    assert_same(xp.where(condition, x, -1), np.int8([[1, 2], [-1, -1]]))
    assert_same(xp.where(condition, 0.5, x), np.float32([[0.5, 0.5], [1, 2]]))
    assert [indices.tolist() for indices in xp.where(~condition)] == [[1], [0]]


def test_diff(real_device):
    host = counting((4, 5)) ** 3
    x = xp.asarray(host)
    for n in 1, 2, 4, 9:
        assert_same(xp.diff(x, axis=0, n=n), np.diff(host, n, 0))
    assert_same(
        xp.diff(x, prepend=7, append=x[:, :2]), np.diff(host, prepend=np.int32(7), append=host[:, :2])
    )
    assert_same(xp.diff(x, 2, 0), np.diff(host, 2, 0))
    assert_same(xp.diff(x, n=0), host)
    assert xp.diff(x, n=10**30).shape == (4, 0)
    assert_same(xp.diff(xp.asarray([True, False, False])), [True, False])


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (IndexError, "axis -1", lambda x: xp.sort(x[0])),
        (IndexError, "axis 1", lambda x: xp.argsort(x, axis=1)),
        (TypeError, "complex64", lambda x: xp.sort(xp.zeros(2, dtype=xp.complex64))),
        (ValueError, "k must be", lambda x: topk(x, 4)),
        (ValueError, "k must be", lambda x: topk(x, -1)),
        (TypeError, "integer", lambda x: topk(x, 1.0)),
        (ValueError, "vector", lambda x: xp.searchsorted(x[None], x)),
        (ValueError, "side", lambda x: xp.searchsorted(x, x, side="Left")),
        (ValueError, "sorter", lambda x: xp.searchsorted(x, x, sorter=xp.arange(2))),
        (IndexError, "index 3", lambda x: xp.searchsorted(x, x, sorter=xp.arange(1, 4))),
        (TypeError, "asarray", lambda x: xp.searchsorted(1, x)),
        (TypeError, "asarray", lambda x: xp.isin(x, [1, 2])),
        (TypeError, "asarray", lambda x: xp.isin(1, 2)),
        (ValueError, "one dimension", lambda x: xp.nonzero(x[0])),
        (ValueError, "or neither", lambda x: xp.where(x > 0, x)),
        (ValueError, "0 or more", lambda x: xp.diff(x, n=-1)),
        (ValueError, "only along", lambda x: xp.diff(x, append=x[None])),
    ],
)
def test_bad_input(real_device, error, message, call):
    with pytest.raises(error, match=message):
        call(xp.zeros(3))
