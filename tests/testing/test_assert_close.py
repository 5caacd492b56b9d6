import math

import numpy as np
import pytest

import xplace as xp
from xplace.testing import assert_close

BITS = {"float16": np.uint16, "bfloat16": np.uint16, "float32": np.uint32, "float64": np.uint64}


def stepped(x, steps):
    """Positive floats are ordered as their bits are."""
    return (x.view(BITS[x.dtype.name]) + steps).view(x.dtype)


@pytest.mark.parametrize("value", [0.0, 1e-40, 1e-7, 1.25, 3e4])
def test_the_default_is_a_count_of_ulp_at_any_magnitude(xplace_dtype, value):
    x = np.array([value], np.float64).astype(xplace_dtype)
    allowed = 2 if xplace_dtype.itemsize == 2 else 16
    assert_close(stepped(x, allowed), x)
    with pytest.raises(AssertionError, match=rf"\({allowed + 1} ulp\)"):
        assert_close(stepped(x, allowed + 1), x)


def test_a_failure_gives_the_count_the_worst_index_both_values_and_the_ulp():
    expected = np.ones((300, 400), np.float32)
    actual = expected.copy()
    actual[0, 1], actual[299, 7] = 1 + 2**-15, 1.5
    with pytest.raises(AssertionError) as caught:
        assert_close(xp.asarray(actual), expected)
    assert "2 of 120000 elements" in str(caught.value)
    assert "at [299, 7]: 1.5 against 1.0 (4.19e+06 ulp)" in str(caught.value)


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (math.nan, 1.0),
        (1.0, math.nan),
        (math.inf, -math.inf),
        (1e308, math.inf),
        (complex(math.nan, 1), complex(1, math.nan)),
        (complex(math.inf, 1), complex(math.inf, 2)),
    ],
)
def test_no_allowance_hides_a_nan_or_an_infinity(actual, expected):
    with pytest.raises(AssertionError):
        assert_close(actual, expected, rtol=1, atol=0.5)


def test_what_counts_as_equal():
    assert_close(xp.asarray([math.nan, math.inf, -0.0, 0.1]), [-math.nan, math.inf, 0.0, 0.1])
    assert_close(np.float16([np.inf]), np.float64([1e6]))
    assert_close(np.float32([1e-9]), np.float32([0]), atol=1e-8)
    assert_close(np.arange(3, dtype=">i4"), np.arange(3, dtype="<i4"))
    assert_close(xp.zeros((0, 3)), np.zeros((0, 3)))


def test_integers_are_exact_past_the_reach_of_float64():
    with pytest.raises(AssertionError, match="9223372036854775807 against 9223372036854775806"):
        assert_close(np.int64([2**63 - 1]), np.int64([2**63 - 2]))


@pytest.mark.parametrize(
    ("actual", "expected", "message"),
    [
        (np.ones(3), np.ones((1, 3)), r"shape is \(3,\) against \(1, 3\)"),
        (np.ones(3, "f2"), np.ones(3, "f4"), "dtype is float16 against float32"),
        (np.ones(3, "i8"), np.ones(3), "dtype is int64 against float64"),
        ({"a": np.ones(1)}, {"b": np.ones(1)}, r"holds \['a'\], but expected holds \['b'\]"),
        ({"a": (np.ones(1), np.ones(1))}, {"a": [np.ones(1), np.zeros(1)]}, r"actual\['a'\]\[1\] is not"),
        ({}, {}, "Nothing was compared"),
    ],
)
def test_structure_is_compared_too(actual, expected, message):
    with pytest.raises(AssertionError, match=message):
        assert_close(actual, expected)


def test_bad_arguments():
    with pytest.raises(ValueError, match="ulp must be 0 or more"):
        assert_close(1.0, 2.0, ulp=math.nan)
    with pytest.raises(TypeError, match="this is str"):
        assert_close("1", "1")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("library", ["torch", "paddle"])
def test_other_libraries_arrays_keep_their_dtype(library):
    module = pytest.importorskip(library)
    make = module.tensor if library == "torch" else module.to_tensor
    for name in ["bfloat16", "float16", "float32", "int32"]:
        theirs = make([1.0, -3.0, 200.0]).to(getattr(module, name))
        assert_close(theirs, xp.asarray([1, -3, 200], dtype=name), ulp=0)
        with pytest.raises(AssertionError, match=r"at \[1\]"):
            assert_close(theirs, xp.asarray([1, 3, 200], dtype=name))


def test_arrays_on_each_device_and_its_own_librarys(xplace_device):
    x = xp.asarray([1.0, 2.0])
    assert_close(x, xplace_device.module.asarray([1.0, 2.0], "float32"))
    with pytest.raises(AssertionError):
        assert_close(x, xplace_device.module.asarray([1.0, 2.5], "float32"))
