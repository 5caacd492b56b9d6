"""The results of Paddle 3.3.1 on the CPU."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

import xplace as xp
from tests.support import assert_same_bits

ERRORS = {
    "bad_num": ValueError,
    "bad_axis": ValueError,
    "shape_mismatch": ValueError,
    "zero_divisor": ZeroDivisionError,
}


def cases(name):
    loaded = json.loads((Path(__file__).parent / "golden" / f"{name}.json").read_text())["cases"]
    return pytest.mark.parametrize("case", loaded, ids=[case["id"] for case in loaded])


def number(value):
    if isinstance(value, list):
        return complex(*map(number, value))
    return float.fromhex(value) if isinstance(value, str) else value


def array(record):
    dtype = getattr(xp, record["dtype"])
    return np.array([number(value) for value in record["values"]], dtype).reshape(record["shape"])


def linspace(case):
    num = xp.asarray([case["num"]], dtype=case.get("num_dtype", "int32"))
    return xp.linspace(
        xp.asarray(array(case["start"])), xp.asarray(array(case["stop"])), num, dtype=case["dtype"]
    )


def divide_raw(case):
    return xp.divide_raw(xp.asarray(array(case["x"])), xp.asarray(array(case["y"])), case["axis"])


def is_error_case(function, case, device):
    expect = case["expect"]
    if expect.get("error") == "no_kernel":
        if device == "cpu":
            with pytest.raises(xp.UnsupportedError):
                function(case)
    elif "error" in expect:
        with pytest.raises(ERRORS[expect["error"]]):
            function(case)
    elif "undefined" in expect and "x" in case and case["dtype"][0] == "i" and array(case["y"]).min() == -1:
        assert np.iinfo(case["dtype"]).min in xp.to_numpy(function(case))  # the minimum divided by -1 wraps
    elif "undefined" in expect:
        with pytest.raises((ValueError, ZeroDivisionError)):
            function(case)
    return "dtype" not in expect


@cases("linspace")
def test_linspace(case, engine):
    if is_error_case(linspace, case, engine):
        return
    result, expect = xp.to_numpy(linspace(case)), case["expect"]
    if "sha256" in expect:
        assert hashlib.sha256(result.tobytes()).hexdigest() == expect["sha256"]
        return
    expected = array(expect)
    with np.errstate(over="ignore"):
        ends = np.concatenate([array(case[end]).astype(case["dtype"]) for end in ("start", "stop")])
    if len(expected) > 1 and np.isfinite(ends).all():  # our two improvements
        if not np.isfinite(expected).all():
            expected = np.linspace(*ends.astype(np.longdouble) / 4, len(expected)) * 4
            np.testing.assert_allclose(
                result, expected, atol=4 * np.finfo(result.dtype).eps * abs(ends).max()
            )
            expected = result.copy()
        expected[[0, -1]] = ends
    assert_same_bits(result, expected)


@cases("divide_raw")
def test_divide_raw(case, engine):
    if not is_error_case(divide_raw, case, engine):
        assert_same_bits(divide_raw(case), array(case["expect"]))
