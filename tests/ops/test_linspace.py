import numpy as np
import pytest

import xplace as xp
from tests.support import assert_same_bits, random_bits


def by_the_rule(start, stop, num, dtype):
    work = np.float64 if dtype.kind == "i" else dtype.type
    low, high, index = work(start), work(stop), np.arange(num)
    step = (high - low) / work(num - 1)
    points = np.where(
        index < num // 2, low + step * index.astype(work), high - step * index[::-1].astype(work)
    )
    return points.astype(dtype)


@pytest.mark.parametrize("dtype", [xp.float32, xp.float64, xp.int32, xp.int64], ids=str)
def test_each_half_is_counted_from_its_own_end(dtype, engine):
    rng = np.random.default_rng(4)
    for num in [*rng.integers(2, 300, 30).tolist(), 200_003]:
        start, stop = (rng.standard_normal(2) * 10.0 ** rng.integers(0, 8)).astype(dtype).tolist()
        assert_same_bits(xp.linspace(start, stop, num, dtype=dtype), by_the_rule(start, stop, num, dtype))
        without_end = xp.linspace(start, stop, num - 1, dtype=dtype, endpoint=False)
        assert_same_bits(without_end, by_the_rule(start, stop, num, dtype)[:-1])


@pytest.mark.parametrize("dtype", [xp.float32, xp.float64, xp.int32, xp.int64], ids=str)
def test_finite_ends_are_exact_and_nothing_overflows(dtype, engine):
    limits = np.iinfo(dtype) if dtype.kind == "i" else np.finfo(dtype)
    ends = random_bits(np.random.default_rng(5), dtype, (40, 2))
    for pair in [np.array([limits.min, limits.max], dtype), *ends[np.isfinite(ends).all(axis=1)]]:
        for num in 2, 3, 8:
            points = xp.to_numpy(xp.linspace(*pair.tolist(), num, dtype=dtype))
            assert_same_bits(points[[0, -1]], pair)
            assert np.all((pair.min() <= points) & (points <= pair.max()))


def test_ends_and_num_may_be_arrays_on_any_device():
    start, num = xp.asarray([[1.0]], device="xpu:kl3"), xp.asarray(3, device="xpu:kl2")
    result = xp.linspace(start, np.array([2], np.int8), num)
    assert (result.tolist(), result.dtype, result.device) == ([1, 1.5, 2], xp.float32, "cpu")


def test_complex_is_two_real_ones(engine):
    assert xp.linspace(1j, 2 - 1j, 3).tolist() == [1j, 1, 2 - 1j]


def test_only_tables_keep_half_precision_from_the_cpu():
    with pytest.raises(xp.UnsupportedError, match="It supports int32, int64, float32, float64 there"):
        xp.linspace(0, 1, 3, dtype="float16")
    assert xp.linspace(0, 1, 3, dtype="float16", device="xpu:kl3").tolist() == [0, 0.5, 1]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((0, 1, -1), ValueError, "num must be 0 or more"),
        ((0, 1, 2.0), TypeError, "num must be an integer"),
        ((0, 1, True), TypeError, "num must be an integer"),
        ((0, 1, 2**62), ValueError, "too big"),
        ((0, 1, 2**70), ValueError, "too big"),
        ((0, 1, 2**50), MemoryError, "GiB"),
        (("0", 1, 2), TypeError, "start must be a number"),
        ((0, np.ones(2), 2), ValueError, "stop must be a number or an array of one element"),
    ],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        xp.linspace(*arguments)
