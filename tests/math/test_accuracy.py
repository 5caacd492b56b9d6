"""The real math functions keep their declared bounds and special values, in every form of their kernels."""

import re

import mpmath
import numpy as np
import pytest

import xplace as xp
from tests.gpu_on_host import ptx_of
from tests.math.references import (
    BINARY,
    CASES,
    FLOATS,
    UNARY,
    assert_within,
    bound,
    computed,
    edge_pairs,
    edges,
    every_value,
    float64_ulp_errors,
    in_float64,
    pairs,
    samples,
    ulp_errors,
)
from tests.math.sweep import sweep
from tests.support import assert_same_bits


def inputs(name, dtype, count):
    if name in BINARY:
        return np.concatenate([edge_pairs(dtype), pairs(dtype, count // 6)], axis=1)
    return [
        every_value(dtype) if dtype.itemsize == 2 else np.concatenate([edges(dtype), samples(dtype, count)])
    ]


def test_the_promised_functions_declare_2_ulp():
    promised = [
        "exp",
        "expm1",
        "log",
        "log1p",
        "log2",
        "sin",
        "cos",
        "tanh",
        "erf",
        "pow",
        "sigmoid",
        "rsqrt",
    ]
    assert {bound(name, xp.float32) for name in promised} == {2}


def test_the_measure_sees_small_errors_and_wrong_special_values():
    got = np.array([1 + 2**-22, 2**-148, 0.0, np.inf, 1, np.nan, np.inf, np.nan], np.float32)
    exact = np.array([1, 2.0**-150, -0.0, 3e38, np.nan, 1, 1e39, np.nan])
    assert ulp_errors(got, exact).tolist() == [2, 1.5, np.inf, np.inf, np.inf, np.inf, 0, 0]


@pytest.mark.parametrize("dtype", [xp.float16, xp.bfloat16, xp.float32], ids=str)
@pytest.mark.parametrize("name", CASES)
def test_bounds_up_to_float32(name, dtype):
    """Unary functions get all 65,536 inputs of half precision."""
    case, arrays = CASES[name], inputs(name, dtype, 30_000)
    errors = ulp_errors(computed(case.function, *arrays), in_float64(case.in_float64, *arrays))
    assert_within(errors, bound(name, dtype), *arrays)


@pytest.mark.parametrize("name", CASES)
def test_bounds_in_float64(name):
    case, arrays = CASES[name], inputs(name, xp.float64, 60)
    got, rough = computed(case.function, *arrays), in_float64(case.in_float64, *arrays)
    usual = np.isfinite(rough) & (rough != 0) & np.all([np.isfinite(x) & (x != 0) for x in arrays], axis=0)
    special = ~usual & ~((rough == 0) & (abs(got) < 1e-300) & (got != 0))  # SciPy's tails underflow early
    assert_same_bits(got[special], rough[special])
    arrays = [x[usual] for x in arrays]
    assert_within(float64_ulp_errors(got[usual], case.in_mpmath, *arrays), bound(name, xp.float64), *arrays)


@pytest.mark.parametrize("dtype", [xp.bfloat16, xp.float32, xp.float64], ids=str)
@pytest.mark.parametrize("name", CASES)
def test_every_engine_gives_the_same_bits_whatever_the_neighbours(name, dtype, engine):
    """A vector takes a slow path if one lane needs it, which must not change the others."""
    arrays = inputs(name, dtype, 1000)
    order = np.random.default_rng(0).permutation(len(arrays[0]))[3:]
    expected = computed(CASES[name].function, *arrays, device="cpu")[order]
    assert_same_bits(computed(CASES[name].function, *[x[order] for x in arrays]), expected)


@pytest.mark.parametrize("name", CASES)
def test_the_ptx_leaves_the_driver_no_choice_of_bits(name):
    """No library, no approximation, no flushing, and no product or sum that ptxas would be free to fuse."""
    arrays = [np.ones(99, np.float32)] * (2 if name in BINARY else 1)
    (ptx,) = ptx_of(lambda device: CASES[name].function(*map(device.wrap, arrays)))
    assert re.search(r"\.rn\.f32", ptx)
    assert not re.search(r"\bcall\b|\.approx|\.ftz|div\.full|(add|sub|mul)\.f(32|64)", ptx)


def test_the_sweep_finds_the_worst_error(monkeypatch):
    assert 0.5 < sweep("pow", 2**14)[0] <= 2
    assert 0.5 < sweep("tanh", 2**14 + 1)[0] <= 2
    monkeypatch.setitem(CASES, "tanh", UNARY["tanh"]._replace(function=lambda x: xp.tanh(x) * (1 + 2**-20)))
    assert 8 <= sweep("tanh", 2**14 + 1)[0] <= 18


@pytest.mark.parametrize("dtype", [xp.float32, xp.float64], ids=str)
@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_angles_next_to_multiples_of_a_right_angle(name, dtype):
    with mpmath.workprec(160):
        angles = [float(mpmath.pi / 2 * int(1.37**n)) for n in range(120)]
    # The floats that come nearest of all to such a multiple.
    angles.append(16367173 * 2.0**72 if dtype == xp.float32 else 6381956970095103 * 2.0**797)
    x, case = np.array(angles, dtype), UNARY[name]
    errors = float64_ulp_errors(computed(case.function, x), case.in_mpmath, x.astype(np.float64))
    assert_within(errors * 2.0 ** (np.finfo(dtype).nmant - 52), bound(name, dtype), x)


@pytest.mark.parametrize("dtype", [xp.float32, xp.float64], ids=str)
def test_powers_and_logarithms_that_are_floats_are_exact(dtype):
    digits = np.finfo(dtype).nmant + 1
    exact = [(x, n, x**n) for x in range(-40, 200) for n in range(54) if abs(x**n) <= 2**digits]
    x, n, expected = np.array(exact, dtype).T.copy()
    assert_same_bits(computed(xp.pow, x, n), expected)
    n = np.arange(-149, 128).astype(dtype)
    assert_same_bits(computed(xp.pow, np.full_like(n, 2), n), np.ldexp(np.ones_like(n), n.astype(int)))
    assert_same_bits(computed(xp.log2, np.ldexp(np.ones_like(n), n.astype(int))), n)
    assert computed(xp.log10, np.array([10**n for n in range(11)], dtype)).tolist() == list(range(11))


@pytest.mark.parametrize("dtype", [xp.float32, xp.float64], ids=str)
def test_the_usual_ways_to_pi_round_correctly(dtype):
    one = xp.ones((), dtype=dtype)
    for pi in (
        xp.atan(one) * 4,
        xp.atan2(one, one) * 4,
        xp.atan2(one * 0, -one),
        xp.asin(one) * 2,
        xp.acos(-one),
    ):
        assert_same_bits(pi, np.array(np.pi, dtype))


def test_a_number_as_the_exponent_gives_the_bits_of_an_array(engine):
    x = np.concatenate([edges(xp.float32), samples(xp.float32, 100)])
    for y in 0.0, 1.0, 2.0, 3.0, 4.0, -1.0, -2.0, 0.5, -0.5, 1.7:
        assert_same_bits(xp.asarray(x) ** y, computed(xp.pow, x, np.full_like(x, y)))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_logaddexp(dtype, engine):
    x, y = np.concatenate([edge_pairs(dtype), pairs(dtype, 20)], axis=1)
    got = computed(xp.logaddexp, x, y)
    with np.errstate(all="ignore"):
        a, b = (value.astype(np.float64).astype(np.longdouble) for value in (x, y))
        exact, larger = np.logaddexp(a, b), np.maximum(a, b)
        terms = abs(larger) + (exact - larger)
        errors = abs(got.astype(np.float64) - exact) / np.maximum(terms, xp.finfo(dtype).smallest_normal)
    finite = np.isfinite(exact)
    assert_same_bits(got[~finite], exact[~finite].astype(np.float64).astype(dtype))
    assert_within(errors[finite] / xp.finfo(dtype).eps, bound("logaddexp", dtype), x[finite], y[finite])


def test_integers_and_truth_values_are_taken_as_float32():
    for x in np.arange(-3, 4), np.array([True, False]):
        assert_same_bits(computed(xp.exp, x), computed(xp.exp, x.astype(np.float32)))
        assert_same_bits(computed(xp.atan2, x, x), computed(xp.atan2, *[x.astype(np.float32)] * 2))
