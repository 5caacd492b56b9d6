"""Elementwise functions with one right answer: signs, parts, rounding, order, logic and integer powers."""

import numpy as np
import pytest

import xplace as xp
from tests.math.references import FLOATS, computed, edge_pairs, edges, every_value, pairs, samples
from tests.support import assert_same_bits, random_bits


def _larger(x, y):
    """NumPy leaves the order of the zeros open."""
    return np.where((x == 0) & (y == 0), x + y, np.maximum(x, y))


def _smaller(x, y):
    return -_larger(-x, -y)


UNARY = {
    name: getattr(np, name)
    for name in ["abs", "sign", "ceil", "floor", "trunc", "round", "square", "reciprocal", "sqrt"]
}
UNARY |= {name: getattr(np, name) for name in ["isnan", "isinf", "isfinite", "logical_not"]}
UNARY["relu"] = lambda x: np.where(x <= 0, 0, x)
LOGICAL = ["logical_and", "logical_or", "logical_xor"]


def function(name):
    return xp.nn.relu if name == "relu" else getattr(xp, name)


def by_numpy(reference, *arrays):
    """Half precision by way of float32, which has enough digits that no second rounding shows."""
    dtype = arrays[0].dtype
    with np.errstate(all="ignore"):
        result = reference(*[x.astype(np.float32) if dtype in FLOATS[:2] else x for x in arrays])
        return result.astype(dtype) if dtype in FLOATS[:2] and result.dtype != bool else result


def floats(dtype):
    ties = np.arange(-9, 9, 0.5).astype(dtype)
    return (
        every_value(dtype)
        if dtype.itemsize == 2
        else np.concatenate([edges(dtype), ties, samples(dtype, 300)])
    )


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("name", UNARY)
def test_unary_functions_of_floats(name, dtype, engine):
    x = floats(dtype)
    assert_same_bits(computed(function(name), x), by_numpy(UNARY[name], x))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_binary_functions_of_floats(dtype, engine):
    x, y = np.concatenate([edge_pairs(dtype), pairs(dtype, 100)], axis=1)
    assert_same_bits(computed(xp.maximum, x, y), by_numpy(_larger, x, y))
    assert_same_bits(computed(xp.minimum, x, y), by_numpy(_smaller, x, y))
    z = y[::-1].copy()
    assert_same_bits(
        computed(xp.clip, x, y, z), by_numpy(lambda a, b, c: _smaller(_larger(a, b), c), x, y, z)
    )
    with np.errstate(all="ignore"):
        assert_same_bits(computed(xp.nextafter, x, y), np.where(x == y, y, np.nextafter(x, y)))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_sign_bits_are_kept_even_in_nan(dtype, engine):
    x, bits = floats(dtype), f"u{dtype.itemsize}"
    y, top = x[::-1].copy(), np.array(1 << (8 * dtype.itemsize - 1), bits)
    assert_same_bits(computed(xp.signbit, x), x.view(bits) >= top)
    assert_same_bits(computed(xp.copysign, x, y).view(bits), x.view(bits) & ~top | y.view(bits) & top)


@pytest.mark.parametrize("dtype", [xp.int8, xp.uint16, xp.int64], ids=str)
def test_integers(dtype, engine):
    x, y = random_bits(np.random.default_rng(0), dtype, (2, 99))
    x[:4] = np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1
    for name in "abs", "sign", "square", "isnan", "isfinite", "relu":
        assert_same_bits(computed(function(name), x), UNARY[name](x))
    assert_same_bits(computed(xp.round, x), x)
    assert_same_bits(computed(xp.maximum, x, y), np.maximum(x, y))
    assert_same_bits(computed(xp.minimum, x, y), np.minimum(x, y))
    y = np.concatenate([np.arange(70), y[70:] & np.iinfo(dtype).max]).astype(dtype)
    powers = [pow(a, b, 2**64) for a, b in zip(x.tolist(), y.tolist(), strict=True)]
    assert_same_bits(computed(xp.pow, x, y), np.array(powers, np.uint64).astype(dtype))


def test_a_negative_integer_power_is_refused(engine):
    for exponent in -1, xp.asarray([1, -1]):
        with pytest.raises(ValueError, match="no negative integer power"):
            xp.asarray([2, 3]) ** exponent


@pytest.mark.parametrize("name", LOGICAL)
def test_logic_takes_any_number_but_zero_as_true(name, engine):
    for x, y in np.array([[0, 0, 1, 1], [0, 1, 0, 1]], bool), edge_pairs(xp.float32):
        assert_same_bits(computed(function(name), x, y), getattr(np, name)(x, y))


def test_clip_takes_any_of_its_bounds():
    x = xp.asarray([0, 5, 255], dtype=xp.uint8)
    assert [xp.clip(x, *bounds).tolist() for bounds in [(), (3,), (None, 7), (3, 7), (7, 3), (-1, 999)]] == [
        [0, 5, 255],
        [3, 5, 255],
        [0, 5, 7],
        [3, 5, 7],
        [3, 3, 3],
        [0, 5, 255],
    ]
    assert xp.clip(x, 1, 2).dtype == xp.uint8
    assert xp.clip(x, xp.asarray([[1], [9]], dtype=xp.uint8)).tolist() == [[1, 5, 255], [9, 9, 255]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: xp.exp(1.0), "exp"),
        (lambda: xp.exp([1.0]), "list"),
        (lambda: xp.clip(1.0, xp.ones(2)), "clip"),
        (lambda: xp.floor(xp.asarray([1j])), "floor.*complex64"),
        (lambda: xp.atan2(xp.asarray([1j]), 1), "atan2.*complex64"),
        (lambda: xp.nn.gelu(xp.asarray([1j])), "gelu.*complex64"),
    ],
)
def test_what_is_no_array_or_has_no_meaning_is_refused(call, message):
    with pytest.raises(TypeError, match=message):
        call()
