"""softmax, log_softmax and the norms, against their definitions in extended precision."""

import math

import numpy as np
import pytest

import xplace as xp
from tests.math.references import FLOATS, assert_within, bound, computed
from tests.support import assert_same_bits, placed

NAMES = ["softmax", "log_softmax", "layer_norm", "rms_norm"]
each_op = pytest.mark.parametrize("name", NAMES)
# Rows that are too short for lanes, that fit one kernel, and that need several; and a column.
LOOPS = [((3, 5), -1), ((3, 333), -1), ((3, 4100), -1), ((45, 70), 0)]


def definition(name, x, axis):
    """The result, and the size that its error is measured against."""
    x, along = x.astype(np.float64).astype(np.longdouble), {"axis": axis, "keepdims": True}
    if name.endswith("norm"):
        if name == "layer_norm":
            x = x - x.mean(**along)
            x -= x.mean(**along)
        result = x / np.sqrt((x * x).mean(**along) + (1e-5 if name == "layer_norm" else 1e-6))
        return result, abs(result) + (name == "layer_norm")
    gap = x - x.max(**along)
    others = np.exp(gap, where=gap < 0, out=np.zeros_like(gap)).sum(**along) + ((gap == 0).sum(**along) - 1)
    result = np.exp(gap) / (1 + others) if name == "softmax" else gap - np.log1p(others)
    return result, abs(result)


def assert_accurate(name, x, axis):
    got = np.asarray(getattr(xp.nn, name)(x, axis=axis))
    assert (got.dtype, got.shape) == (x.dtype, x.shape)
    (exact, size), info = definition(name, np.asarray(x), axis), xp.finfo(x.dtype)
    errors = abs(got.astype(np.float64) - exact) / np.maximum(size, info.smallest_normal) / info.eps
    assert_within(errors * (2 if x.dtype.itemsize > 2 else 1), bound(name, x.dtype), np.asarray(x))
    return got


def normal(shape, dtype=xp.float32, scale=4):
    return (np.random.default_rng(0).normal(size=shape) * scale).astype(dtype)


@each_op
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_rows_of_every_dtype(name, dtype, engine):
    x = normal((7, 333), dtype)
    got = assert_accurate(name, xp.asarray(x), -1)
    assert_same_bits(got, computed(getattr(xp.nn, name), x, device="cpu"))


@each_op
@pytest.mark.parametrize(("shape", "axis"), LOOPS, ids=str)
def test_every_loop_gives_the_same_bits_on_every_engine(name, shape, axis, engine):
    x = normal(shape)
    got = assert_accurate(name, xp.asarray(x), axis)
    assert_same_bits(got, computed(getattr(xp.nn, name), x, device="cpu", axis=axis))


@pytest.mark.parametrize("name", ["softmax", "layer_norm"])
@pytest.mark.parametrize("axis", [0, 1, -1, (0, 2), (2, 1), None], ids=str)
def test_any_axes(name, axis, real_device):
    assert_accurate(name, xp.asarray(normal((5, 40, 20))), axis)


@pytest.mark.parametrize("name", ["log_softmax", "rms_norm"])
def test_views(name, real_device):
    x = normal((40, 60))
    for view in x.T, x[::-1, ::2], np.broadcast_to(x[:, :1], x.shape):
        assert_accurate(name, placed(view, real_device), -1)


@each_op
def test_a_very_long_row_far_from_zero(name):
    assert_accurate(name, xp.asarray(normal((2, 100_003), scale=1) + 10_000), -1)


@pytest.mark.parametrize("name", NAMES[:2])
@pytest.mark.parametrize("dtype", [xp.float32, xp.float64], ids=str)
def test_tiny_shares_keep_their_digits(name, dtype):
    x = normal((7, 333), dtype, 30 if dtype == xp.float32 else 200)
    x[0, 0] = x[0].max() + 30  # log_softmax is then -1e-13 or so, not 0
    assert_accurate(name, xp.asarray(x), -1)


@each_op
@pytest.mark.parametrize(("shape", "axis"), LOOPS, ids=str)
def test_a_row_with_nan_or_infinity_is_all_nan_and_spoils_no_other(name, shape, axis, engine):
    x = normal(shape, scale=1000)
    expected = computed(getattr(xp.nn, name), x, axis=axis).copy()
    np.moveaxis(expected, axis, -1)[1] = math.nan
    for where, value in (0, math.nan), (-1, -math.nan), (2, math.inf), (slice(None), -math.inf):
        spoiled = x.copy()
        np.moveaxis(spoiled, axis, -1)[1, where] = value
        assert_same_bits(computed(getattr(xp.nn, name), spoiled, axis=axis), expected)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_masks_and_the_ends_of_the_range(dtype, engine):
    top = xp.finfo(dtype).max
    x = np.full((7, 333), -math.inf).astype(dtype)
    x[:, :3] = [top, -top, top]
    shares, logarithms = np.zeros(x.shape), np.full(x.shape, -math.inf)
    shares[:, [0, 2]], logarithms[:, [0, 2]] = 0.5, -math.log(2)
    assert_same_bits(computed(xp.nn.softmax, x), shares.astype(dtype))
    assert_same_bits(computed(xp.nn.log_softmax, x), logarithms.astype(dtype))


@pytest.mark.parametrize("name", NAMES[2:])
def test_squares_that_overflow_give_nan_and_those_of_float16_cannot(name):
    assert np.isnan(computed(getattr(xp.nn, name), normal((7, 333), scale=1e30))).all()
    assert_accurate(name, xp.asarray(normal((7, 333), xp.float16, 10_000)), -1)


def test_a_constant_row_has_the_layer_norm_zero():
    x = np.repeat(normal((7, 1), scale=1e4), 333, axis=1)
    assert not computed(xp.nn.layer_norm, x).any()


@pytest.mark.parametrize(("axis", "shape"), [(-1, (20,)), ((1, 0), (5, 40))], ids=str)
def test_weight_bias_and_eps(axis, shape, engine):
    x, (weight, bias) = normal((5, 40, 20)), normal((2, *shape))
    w, b = (p[..., None] if len(shape) == 2 else p for p in (weight, bias))
    wide, along = x.astype(np.float64), {"axis": axis, "keepdims": True}
    standard = (wide - wide.mean(**along)) / np.sqrt(wide.var(**along) + 3)
    got = computed(xp.nn.layer_norm, x, weight, bias, eps=3, axis=axis)
    np.testing.assert_allclose(got, standard * w + b, atol=5e-6, rtol=0)
    got = computed(xp.nn.rms_norm, x, weight, eps=3, axis=axis)
    np.testing.assert_allclose(got, wide / np.sqrt((wide**2).mean(**along) + 3) * w, rtol=5e-7)


def test_a_bias_alone_and_promotion():
    result = xp.nn.layer_norm(xp.asarray([[1, 3]]), bias=xp.asarray([5, 7], dtype=xp.float16), eps=0)
    assert (result.tolist(), result.dtype) == ([[4, 8]], xp.float16)
    assert_same_bits(xp.nn.softmax(xp.asarray([2, 2])), np.array([0.5, 0.5], np.float32))


@each_op
def test_empty_arrays_and_single_elements(name):
    function = getattr(xp.nn, name)
    assert [function(xp.ones(shape)).shape for shape in [(0, 3), (3, 0)]] == [(0, 3), (3, 0)]
    expected = pytest.approx({"softmax": 1, "rms_norm": -1}.get(name, 0))
    assert float(function(xp.asarray(-9.0), axis=None)) == expected
    assert function(xp.full((2, 1), -9.0)).tolist() == [[expected]] * 2


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: xp.nn.softmax(x, 2), IndexError, "axis 2"),
        (lambda x: xp.nn.softmax(x, (1, -1)), ValueError, "twice"),
        (lambda x: xp.nn.softmax(x, 1.0), TypeError, "integer"),
        (lambda x: xp.nn.softmax(x * 1j), TypeError, "complex64"),
        (lambda x: xp.nn.layer_norm(x, (3,)), TypeError, "no shape"),
        (lambda x: xp.nn.layer_norm(x, xp.ones(2)), ValueError, r"weight .* \(2,\).* \(3,\)"),
        (lambda x: xp.nn.layer_norm(x, bias=1.0), TypeError, "bias .* must be an array"),
        (lambda x: xp.nn.rms_norm(np.float32(1), x), TypeError, "takes an array"),
        (lambda x: xp.nn.rms_norm(x, eps=-1), ValueError, "eps"),
        (lambda x: xp.nn.rms_norm(x, eps=math.nan), ValueError, "eps"),
        (lambda x: xp.nn.rms_norm(x, eps="1"), TypeError, "eps"),
        (lambda x: xp.nn.gelu(x, "erf"), ValueError, '"tanh" or "none"'),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(xp.ones((2, 3)))
