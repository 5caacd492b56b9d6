"""astype against exact arithmetic."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import xplace as xp
from tests.support import assert_same_bits, random_bits

NARROW = [xp.float16, xp.bfloat16, xp.float8_e4m3fn, xp.float8_e5m2]
INTEGERS = [xp.int8, xp.int16, xp.int32, xp.int64, xp.uint8, xp.uint16, xp.uint32, xp.uint64]


def every_value(dtype):
    return np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)


def widened(values):
    with np.errstate(invalid="ignore"):
        return values.astype(np.float64)


def nearest(number, dtype):
    """Round an exact number once, to nearest with ties to even."""
    info = ml_dtypes.finfo(dtype)
    exponent = max(math.frexp(number)[1] - 1, info.minexp)
    unit = Fraction(2) ** (exponent - info.nmant)
    rounded = float(round(Fraction(number) / unit) * unit)
    return math.copysign(rounded if abs(rounded) <= float(info.max) else math.inf, number)


@pytest.mark.parametrize("dtype", NARROW, ids=str)
def test_every_narrow_value_widens_exactly(dtype, engine):
    values = every_value(dtype)
    assert_same_bits(xp.astype(xp.asarray(values), xp.float64), widened(values))


@pytest.mark.parametrize("source", [xp.float32, xp.float64], ids=str)
@pytest.mark.parametrize("dtype", NARROW, ids=str)
def test_narrowing_rounds_once_beside_every_tie(source, dtype, engine):
    codes = every_value(dtype)[: 128 * 256 ** (dtype.itemsize - 1)]
    codes = codes[np.isfinite(widened(codes))]
    low, high = codes[:-1], codes[1:]
    ties = ((widened(low) + widened(high)) / 2).astype(source)
    even = np.where(np.arange(len(low)) % 2 == 0, low, high)
    for given, expected in (np.nextafter(ties, 0), low), (ties, even), (np.nextafter(ties, np.inf), high):
        assert_same_bits(xp.astype(xp.asarray(given), dtype), expected)
        assert_same_bits(xp.astype(xp.asarray(-given), dtype), -expected)


@pytest.mark.parametrize("dtype", NARROW, ids=str)
def test_narrowing_overflows_as_ml_dtypes_does(dtype, engine):
    top = np.float32(ml_dtypes.finfo(dtype).max)
    with np.errstate(over="ignore", invalid="ignore"):
        given = np.array([top * 1.001, top * 1.03, top * 1.2, -top * 2, np.inf, -np.inf, np.nan], np.float32)
        assert_same_bits(xp.astype(xp.asarray(given), dtype), given.astype(dtype))


@pytest.mark.parametrize("source", [xp.int32, xp.int64, xp.uint64], ids=str)
@pytest.mark.parametrize("dtype", [xp.bfloat16, xp.float16, xp.float32], ids=str)
def test_integers_round_once(source, dtype, engine):
    bits, digits = 8 * source.itemsize - 2, ml_dtypes.finfo(dtype).nmant
    ties = [
        (1 << power) + odd * (1 << (power - digits - 1))
        for power in range(digits + 1, bits)
        for odd in (1, 3)
    ]
    given = [tie + nudge for tie in ties for nudge in (-1, 0, 1)]
    given += [-number for number in given] * (source != xp.uint64)
    expected = np.array([nearest(number, dtype) for number in given]).astype(dtype)
    assert_same_bits(xp.astype(xp.asarray(given, dtype=source), dtype), expected)


@pytest.mark.parametrize("source", [xp.bfloat16, xp.float32, xp.float64], ids=str)
@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_floats_truncate_and_saturate(source, dtype, engine):
    limits = np.iinfo(dtype)
    edges = [
        sign * 2.0**power + nudge for sign in (1, -1) for power in range(66) for nudge in (-1, -0.5, 0, 0.5)
    ]
    given = np.array([*edges, math.nan, math.inf, -math.inf, -0.9, 1e38]).astype(source)
    expected = [0 if x != x else int(min(max(x, limits.min), limits.max)) for x in widened(given).tolist()]
    assert xp.astype(xp.asarray(given), dtype).tolist() == expected


def test_integers_wrap_and_truth_is_nonzero(engine):
    given = random_bits(np.random.default_rng(0), np.int64, 99)
    assert_same_bits(xp.astype(xp.asarray(given), xp.int8), given.astype(np.int8))
    assert xp.astype(xp.asarray([0, -0.0, math.nan, 1e-45]), xp.bool).tolist() == [False, False, True, True]
    assert xp.astype(xp.asarray([0j, 1j]), xp.bool).tolist() == [False, True]


def test_complex_to_real_is_refused():
    with pytest.raises(TypeError, match="imaginary part"):
        xp.astype(xp.asarray([1j]), xp.float32)


def test_bfloat16_bits_are_viewed_only_on_request(real_device):
    bits = xp.asarray(np.array([0x3F80, 0xC040], np.uint16))
    assert xp.astype(bits, xp.bfloat16).tolist() == [16256, 49152]
    assert xp.bitcast(bits, xp.bfloat16).tolist() == [1, -3]
    assert xp.bitcast(xp.bitcast(bits, "bfloat16"), "uint16").tolist() == [0x3F80, 0xC040]
    with pytest.raises(TypeError, match="Choose from int16, uint16, float16, bfloat16"):
        xp.bitcast(bits, xp.float32)
