"""Operators against NumPy's IEEE arithmetic, Python's integers and exact fractions."""

import itertools
import math
import operator
from fractions import Fraction

import numpy as np
import pytest

import xplace as xp
from tests.support import assert_same_bits, random_bits

FLOATS = [xp.float16, xp.bfloat16, xp.float32, xp.float64]
INTEGERS = [xp.int8, xp.int16, xp.int32, xp.int64, xp.uint8, xp.uint32, xp.uint64]


def float_pairs(dtype, count=4000):
    rng = np.random.default_rng(1)
    edges = np.array([0.0, -0.0, 1, -1, 0.1, 3, math.inf, -math.inf, math.nan]).astype(dtype)
    near = (rng.standard_normal((2, count)) * [[100], [1]]).astype(dtype)
    return np.concatenate(
        [random_bits(rng, dtype, (2, count)), near, np.reshape(np.meshgrid(edges, edges), (2, -1))], 1
    )


def integer_pairs(dtype):
    rng, limits = np.random.default_rng(2), np.iinfo(dtype)
    edges = [limits.min, limits.min + 1, -7, -1, 1, 2, 7, 2**53 - 1, 2**53 + 1, limits.max - 1, limits.max]
    edges = [edge for edge in edges if limits.min <= edge <= limits.max]
    sizes = random_bits(rng, dtype, (2, 999)) >> rng.integers(0, limits.bits, (2, 999)).astype(dtype)
    pairs = [(x, y) for x, y in [*itertools.product(edges, edges), *sizes.T.tolist()] if y]
    return pairs, [xp.asarray(list(column), dtype=dtype) for column in zip(*pairs, strict=True)]


def wrapped(numbers, dtype):
    limits = np.iinfo(dtype)
    return [(number - limits.min) % 2**limits.bits + limits.min for number in numbers]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide", "remainder"])
def test_floats_round_correctly(name, dtype, engine):
    x, y = float_pairs(dtype)
    wide = np.float64 if dtype == xp.float64 else np.float32
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(x.astype(wide), y.astype(wide)).astype(dtype)
    assert_same_bits(getattr(xp, name)(xp.asarray(x), xp.asarray(y)), expected)


@pytest.mark.parametrize("dtype", [xp.float32, xp.float64], ids=str)
def test_floor_divide_is_the_floor_of_the_exact_quotient(dtype, engine):
    x, y = float_pairs(dtype, 500)
    result, checked = xp.to_numpy(xp.asarray(x) // xp.asarray(y)).tolist(), 0
    for a, b, quotient in zip(x.tolist(), y.tolist(), result, strict=True):
        if math.isfinite(a) and math.isfinite(b) and b and abs(a) < abs(b) * 2**23:
            assert quotient == Fraction(a) // Fraction(b)
            checked += 1
    assert checked > 500
    assert (xp.asarray([math.inf, 1, -1], dtype=dtype) // xp.asarray([2, 0, math.inf])).tolist() == [
        math.inf,
        math.inf,
        0,
    ]


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integers_follow_python_and_wrap(dtype, engine):
    pairs, (x, y) = integer_pairs(dtype)
    for function in operator.floordiv, operator.mod, operator.mul:
        assert function(x, y).tolist() == wrapped(itertools.starmap(function, pairs), dtype)
    if engine.supports("divide_raw", dtype):
        assert xp.divide_raw(x, y).tolist() == wrapped([int(Fraction(*pair)) for pair in pairs], dtype)


@pytest.mark.parametrize("dtype", [xp.int8, xp.uint32, xp.int64], ids=str)
def test_shifts_past_the_width(dtype, engine):
    bits = 8 * dtype.itemsize
    pairs = list(itertools.product(wrapped([1, -5, 77], dtype), [0, 1, bits - 1, bits, bits + 1, 127]))
    x, y = (xp.asarray(list(column), dtype=dtype) for column in zip(*pairs, strict=True))
    assert (x << y).tolist() == wrapped([a << b for a, b in pairs], dtype)
    assert (x >> y).tolist() == [a >> b for a, b in pairs]


@pytest.mark.parametrize("function", [xp.divide_raw, xp.floor_divide, xp.remainder])
@pytest.mark.parametrize(
    "shapes", [((3, 70), (70,)), ((70,), (3, 70)), ((), (300_001,)), ((5,), ())], ids=str
)
def test_a_zero_divisor_raises_whichever_operand_is_larger(function, shapes, engine):
    x, y = (np.ones(shape, np.int32) for shape in shapes)
    assert xp.to_numpy(function(xp.asarray(x), xp.asarray(y))).max() <= 1
    y.flat[-1] = 0
    with pytest.raises(ZeroDivisionError, match="divisor is zero"):
        function(xp.asarray(x), xp.asarray(y))


@pytest.mark.parametrize("dtype", [xp.complex64, xp.complex128], ids=str)
def test_complex_division_is_accurate_over_the_whole_range(dtype, engine):
    info, rng = np.finfo(dtype), np.random.default_rng(3)
    parts = random_bits(rng, info.dtype, (4, 600))
    extremes = np.array(
        [info.max, -info.max / 1.5, info.smallest_subnormal * 3, info.smallest_normal], info.dtype
    )
    parts = np.concatenate([parts, rng.choice(extremes, (4, 200))], axis=1)
    parts = parts[:, np.isfinite(parts).all(axis=0)]
    x, y = (np.ascontiguousarray(pair.T).view(dtype)[:, 0] for pair in (parts[:2], parts[2:]))
    checked = 0
    for (a, b, c, d), result in zip(parts.T.tolist(), (xp.asarray(x) / xp.asarray(y)).tolist(), strict=True):
        a, b, c, d = map(Fraction, (a, b, c, d))
        real, imag = (a * c + b * d) / (c * c + d * d), (b * c - a * d) / (c * c + d * d)
        size = max(abs(real), abs(imag))
        if float(info.smallest_normal) < size < float(info.max) / 1.01:
            assert (
                max(abs(Fraction(result.real) - real), abs(Fraction(result.imag) - imag)) / size
                < 4 * info.eps
            )
            checked += 1
    assert checked > 300


@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [
        ("int8", "uint8", "int16"),
        ("int64", "float16", "float16"),
        ("float16", "bfloat16", "float32"),
        ("bool", "int8", "int8"),
        ("float64", "complex64", "complex128"),
        ("bfloat16", 2.5, "bfloat16"),
        ("int8", 2.5, "float32"),
        ("bool", 1, "int64"),
        ("float64", 1j, "complex128"),
        ("float16", np.float64(2), "float16"),
    ],
)
def test_promotion(x, y, expected):
    x, y = xp.ones(2, dtype=x), xp.ones(2, dtype=y) if isinstance(y, str) else y
    assert (x + y).dtype == (y + x).dtype == getattr(xp, expected)


def test_true_division_of_integers_is_float32():
    assert_same_bits(xp.asarray([1, 0]) / xp.asarray([3, 0]), np.array([1 / 3, np.nan], np.float32))


def test_python_integers_must_fit_except_in_comparisons(engine):
    x = xp.asarray([1, 255], dtype=xp.uint8)
    assert (x + 255).tolist() == [0, 254]
    for number in 256, -1, 10**5000:
        with pytest.raises(OverflowError, match="does not fit uint8"):
            x + number
    assert [(x < 256).tolist(), (x == 257).tolist(), (x > -1).tolist()] == [
        [True] * 2,
        [False] * 2,
        [True] * 2,
    ]
    assert (xp.zeros(1, dtype=xp.uint64) + (2**64 - 1)).tolist() == [2**64 - 1]
    assert (xp.ones(1, dtype=xp.float64) * 2**100).tolist() == [2.0**100]
    with pytest.raises(OverflowError):
        xp.ones(1) * 10**400


def test_in_place_keeps_dtype_and_shape_and_fails_whole(engine):
    x = alias = xp.asarray([6, 8, 10])
    x //= 2
    assert alias is x
    for function, other, error in [
        (operator.ifloordiv, xp.asarray([1, 2, 0]), ZeroDivisionError),
        (operator.itruediv, 2, TypeError),
        (operator.iadd, xp.ones((2, 3), dtype=xp.int64), ValueError),
        (operator.iadd, 2**63, OverflowError),
    ]:
        with pytest.raises(error):
            function(x, other)
        assert x.tolist() == [3, 4, 5]


def test_divide_raw_names_the_axes_that_would_work():
    with pytest.raises(ValueError, match="Give 0 to 2, or -1"):
        xp.divide_raw(xp.ones((2, 3, 4)), xp.ones(3), 3)
    with pytest.raises(ValueError, match=r"\(2, 3, 4\) and \(3,\) do not broadcast with axis 0"):
        xp.divide_raw(xp.ones((2, 3, 4)), xp.ones(3), 0)
    xp.divide_raw(xp.ones((2, 3)), xp.ones(3), 1)
    with pytest.raises(TypeError, match="axis must be an integer"):
        xp.divide_raw(xp.ones((2, 3)), xp.ones(3), True)
