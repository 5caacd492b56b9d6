import math

import numpy as np
import pytest

import xplace as xp
from tests.gpu_on_host import GPU_ON_HOST
from tests.support import assert_same_bits


@pytest.mark.parametrize("dtype", [xp.float16, xp.bfloat16, xp.float32], ids=str)
@pytest.mark.parametrize("axis", [0, 1])
def test_long_sums_and_scans_do_not_drift_along_any_axis(dtype, axis, real_device):
    host = np.full((300_000, 2) if axis == 0 else (2, 300_000), 0.1, dtype)
    exact, x = float(host[0, 0]) * 300_000, xp.asarray(host)
    tolerance = {xp.float16: 2**-11, xp.bfloat16: 2**-8, xp.float32: 2**-20}[dtype]
    assert xp.sum(x, axis=axis).tolist() == pytest.approx([exact] * 2, rel=tolerance)
    assert xp.mean(x, axis=axis).tolist() == pytest.approx([float(host[0, 0])] * 2, rel=tolerance)
    assert float(xp.to_numpy(xp.cumulative_sum(x, axis=axis))[-1, -1]) == pytest.approx(exact, rel=tolerance)


@pytest.mark.parametrize("function", [xp.sum, xp.prod, xp.var, xp.cumulative_sum])
@pytest.mark.parametrize("dtype", [xp.bfloat16, xp.float32, xp.float64], ids=str)
def test_gpu_kernels_add_in_the_cpus_order(function, dtype):
    rng = np.random.default_rng(6)
    for shape, axis in ((3, 9000), 1), ((70, 48), 0), ((5, 24), 1):
        host = (1 + rng.standard_normal(shape) / 50).astype(dtype)
        assert_same_bits(*(function(xp.asarray(host, device=d), axis=axis) for d in (GPU_ON_HOST, "cpu")))


def test_variance_survives_a_large_mean(engine):
    host = (1e6 + np.random.default_rng(7).standard_normal(50_000)).astype(np.float32)
    expected = host.astype(np.float64).std(ddof=1)
    assert float(xp.std(xp.asarray(host), correction=1)) == pytest.approx(expected, rel=1e-6)
    assert float(xp.var(xp.full(50_000, 0.1))) == 0
    assert float(xp.var(xp.asarray([1 + 1j, -1 - 1j]))) == 2


def test_nan_propagates_and_the_first_extreme_wins(engine):
    x = xp.asarray([[0.0, -0.0, -1] * 4, [1, math.nan, math.nan] * 4, [-math.inf] * 12])
    assert_same_bits(xp.max(x, axis=1), np.array([0, math.nan, -math.inf], np.float32))
    assert_same_bits(xp.min(x, axis=1), np.array([-1, math.nan, -math.inf], np.float32))
    assert xp.argmax(x, axis=1).tolist() == [0, 1, 0]
    assert xp.argmin(x, axis=1).tolist() == [2, 1, 0]


def test_empty_axes(engine):
    x = xp.zeros((0, 3))
    assert xp.sum(x, axis=0).tolist() == [0] * 3
    assert xp.prod(x).item() == 1
    assert xp.max(x, axis=1).shape == (0,)
    assert math.isnan(xp.mean(x)) and math.isnan(xp.var(x))
    assert xp.all(x) and not xp.any(x)
    assert xp.cumulative_sum(x, axis=0, include_initial=True).tolist() == [[0] * 3]
    for function in xp.max, xp.argmin:
        with pytest.raises(ValueError, match="needs at least one element"):
            function(x, axis=0)


def test_result_dtypes():
    small = xp.full(300, 100, dtype=xp.int8)
    assert_same_bits(xp.sum(small), np.int64(30_000))
    assert_same_bits(xp.sum(small, dtype=xp.int8), np.int8(30_000 % 256))
    assert_same_bits(xp.sum(xp.ones(300, dtype=xp.uint8)), np.uint64(300))
    assert_same_bits(xp.sum(xp.ones(300, dtype=xp.bool)), np.int64(300))
    assert_same_bits(xp.mean(small), np.float32(100))


@pytest.mark.parametrize(
    ("axis", "error"),
    [(2, IndexError), (-3, ValueError), ((0, -2), ValueError), (1.0, TypeError), (True, TypeError)],
)
def test_bad_axes_are_refused_even_after_a_good_call(axis, error):
    x = xp.ones((2, 2))
    xp.sum(x, axis=1)
    with pytest.raises(error, match=r"ax[ie]s"):
        xp.sum(x, axis=axis)


@pytest.mark.parametrize(("shape", "axis"), [((40_000,), 0), ((1100, 3), 0), ((2, 2049), 1), ((1025, 20), 0)])
def test_a_running_sum_stands_still_on_zeros_and_never_falls(engine, shape, axis):
    rng = np.random.default_rng(5)
    terms = rng.random(shape) * (rng.random(shape) < 0.5)
    sums = np.asarray(xp.cumulative_sum(xp.asarray(terms), axis=axis, include_initial=True))
    np.testing.assert_array_equal(np.sign(np.diff(sums, axis=axis)), np.sign(terms))
    np.testing.assert_allclose(np.delete(sums, 0, axis), np.cumsum(terms, axis), rtol=1e-13)


@pytest.mark.parametrize("shape", [(64, 1), (70, 33), (5, 13, 700)])
def test_running_sums_of_many_integer_rows_wrap_as_numpys_do(engine, shape):
    terms = np.random.default_rng(6).integers(-(2**62), 2**62, shape)
    sums = xp.cumulative_sum(xp.asarray(terms), axis=-1, include_initial=True)
    assert_same_bits(sums, np.cumulative_sum(terms, axis=-1, include_initial=True))
