"""Complex functions: accuracy against mpmath, and special values against Python's, which follow C99."""

import cmath
import math

import mpmath
import numpy as np
import pytest

import xplace as xp
from tests.math.references import UNARY, assert_within, computed, edge_pairs, pairs
from tests.support import assert_same_bits

INF, NAN, PI = math.inf, math.nan, math.pi
IN_CMATH = [
    "exp",
    "log",
    "sqrt",
    "sin",
    "cos",
    "tan",
    "sinh",
    "cosh",
    "tanh",
    "asin",
    "acos",
    "atan",
    "asinh",
    "acosh",
    "atanh",
]
each_dtype = pytest.mark.parametrize("dtype", [xp.complex64, xp.complex128], ids=str)


def from_parts(parts):
    return np.ascontiguousarray(parts.T).view(np.result_type(parts, 1j))[:, 0]


def points(dtype, count=60):
    rng = np.random.default_rng(0)
    return (np.exp(2j * PI * rng.random(count)) * 10 ** rng.uniform(-6, 1.5, count)).astype(dtype)


def errors(got, reference, *arrays):
    """In units of the dtype's epsilon times the result's magnitude."""
    with mpmath.workprec(160):
        exact = [
            reference(*map(mpmath.mpc, point)) for point in zip(*[x.tolist() for x in arrays], strict=True)
        ]
        relative = [float(abs(a - b) / abs(b)) for a, b in zip(got.tolist(), exact, strict=True)]
    return np.array(relative) / np.finfo(got.dtype).eps


@each_dtype
@pytest.mark.parametrize("name", [*IN_CMATH, "expm1", "log1p", "log2", "log10"])
def test_accuracy(name, dtype, real_device):
    z, case = points(dtype), UNARY[name]
    got = computed(case.function, z)
    assert got.dtype == dtype
    assert_within(errors(got, case.in_mpmath, z), 4, z)


@each_dtype
def test_powers(dtype, real_device):
    x = points(dtype)
    for y in x[::-1] / 8, (np.arange(60) % 9 - 4).astype(dtype):
        growth = 1 if dtype == xp.complex64 else 1 + abs(y) + abs(y * np.log(x))
        assert_within(errors(computed(xp.pow, x, y), mpmath.power, x, y) / growth, 2, x, y)
    exact = [(1 + 1j, 20, -1024), (2j, -3, 0.125j), (0, 0, 1), (NAN, 0, 1), (0, 2.5, 0), (INF, 1, INF)]
    x, y, expected = np.array(exact, dtype).T.copy()
    assert computed(xp.pow, x, y).tolist() == expected.tolist()


@each_dtype
def test_logarithms_keep_their_digits_on_the_unit_circle_and_at_the_ends(dtype):
    z, info = points(dtype), np.finfo(dtype)
    circle = z / abs(z)
    sizes = computed(xp.log, circle).real
    with mpmath.workprec(300):
        exact = [float(mpmath.log(abs(mpmath.mpc(point)))) for point in circle.tolist()]
    np.testing.assert_allclose(sizes, exact, rtol=4 * info.eps, atol=info.eps**2)
    for ends in circle * info.max, circle * (info.smallest_subnormal * 9):
        assert_within(errors(computed(xp.log, ends), mpmath.log, ends), 2, ends)


@pytest.mark.parametrize("name", ["exp", "expm1", "log", "log1p", "pow"])
def test_every_engine_gives_the_same_bits_whatever_the_neighbours(name, engine):
    z = from_parts(np.concatenate([edge_pairs(xp.float32), pairs(xp.float32, 50)], axis=1))
    order = np.random.default_rng(0).permutation(z.size)
    arrays = [z, np.where(order % 2, z[order], order % 11 - 5).astype(z.dtype)] if name == "pow" else [z]
    expected = computed(getattr(xp, name), *arrays, device="cpu")[order[3:]]
    assert_same_bits(computed(getattr(xp, name), *[x[order[3:]] for x in arrays]), expected)


@each_dtype
def test_size_direction_and_reciprocal_over_the_whole_range(dtype, engine):
    for scale in 1, float(np.finfo(dtype).max) / 2**10, float(np.finfo(dtype).smallest_normal) * 2**22:
        z = points(dtype) * scale
        assert_within(errors(computed(xp.abs, z), abs, z), 1.5, z)
        assert_within(errors(computed(xp.sign, z), mpmath.sign, z), 2, z)
        assert_within(errors(computed(xp.reciprocal, z), lambda z: 1 / z, z), 2, z)


@each_dtype
def test_functions_of_the_parts(dtype, engine):
    z = from_parts(edge_pairs(np.finfo(dtype).dtype))
    for name in "real", "imag", "conj", "isnan", "isinf", "isfinite":
        assert_same_bits(computed(getattr(xp, name), z), getattr(np, name)(z))
    assert_same_bits(computed(xp.round, z), from_parts(np.rint([z.real, z.imag])))
    z = np.array([0, complex(INF, NAN), complex(NAN, 0), complex(0, -3)], dtype)
    assert_same_bits(computed(xp.abs, z), np.array([0, INF, NAN, 3], z.real.dtype))
    assert_same_bits(computed(xp.sign, z), np.array([0, *[complex(NAN, NAN)] * 2, complex(0, -1)], dtype))


def assert_alike(got, expected, where, signed=True):
    for a, b in (got.real, expected.real), (got.imag, expected.imag):
        a, b = (a, b) if signed else (abs(a), abs(b))
        assert a == pytest.approx(b, rel=1e-6, abs=0, nan_ok=True), where
        assert math.isnan(b) or math.copysign(1, a) == math.copysign(1, b), where


@each_dtype
@pytest.mark.parametrize("name", IN_CMATH)
def test_special_values_and_branch_cuts(name, dtype, real_device):
    parts = [0.0, -0.0, 0.5, -0.5, 1.25, -1.25, INF, -INF]
    z = np.array([complex(a, b) for a in parts for b in parts], dtype)
    checked = 0
    for point, got in zip(z.tolist(), computed(getattr(xp, name), z).tolist(), strict=True):
        try:
            expected = getattr(cmath, name)(point)
        except ValueError:  # where C signals a pole or an invalid operation
            continue
        assert_alike(got, expected, point, signed=math.isfinite(point.real) or math.isfinite(point.imag))
        checked += 1
    assert checked >= 40


@each_dtype
@pytest.mark.parametrize(
    ("name", "point", "expected"),
    [
        ("exp", (1000, INF), (NAN, NAN)),
        ("exp", (-1000, NAN), (NAN, NAN)),
        ("exp", (INF, NAN), (INF, NAN)),
        ("exp", (-INF, NAN), (0, 0)),
        ("exp", (NAN, 1), (NAN, NAN)),
        ("log", (1, NAN), (NAN, NAN)),
        ("expm1", (-0.0, 0), (0, 0)),
        ("expm1", (INF, 0), (INF, 0)),
        ("expm1", (-INF, 2), (-1, 0)),
        ("expm1", (NAN, 0), (NAN, 0)),
        ("expm1", (0, INF), (NAN, NAN)),
        ("log1p", (-1, 0), (-INF, 0)),
        ("log1p", (-3, -0.0), (math.log(2), -PI)),
        ("log1p", (-INF, INF), (INF, 0.75 * PI)),
        ("log1p", (NAN, INF), (INF, NAN)),
        ("log", (-0.0, 0), (-INF, PI)),
        ("log2", (0, 0), (-INF, 0)),
        ("log10", (INF, 1), (INF, 0)),
        ("sqrt", (NAN, INF), (INF, INF)),
        ("atanh", (1, 0), (INF, 0)),
        ("tanh", (INF, 2), (1, 0)),
        ("tanh", (0, INF), (0, NAN)),
        ("tanh", (NAN, 0), (NAN, 0)),
    ],
)
def test_the_standards_other_special_cases(name, point, expected, dtype, real_device):
    got = computed(getattr(xp, name), np.full(3, complex(*point), dtype))
    assert_alike(complex(got[0]), complex(*expected), point)


def test_the_library_takes_arrays_with_no_axes(real_device):
    for name in "sqrt", "tanh":
        assert complex(getattr(xp, name)(xp.asarray(1j))) == pytest.approx(getattr(cmath, name)(1j))
