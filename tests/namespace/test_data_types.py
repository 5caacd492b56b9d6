"""Questions about dtypes, and inspection."""

import itertools

import numpy as np
import pytest

import xplace as xp
from tests.namespace.samples import DTYPES

STANDARD = [name for name in DTYPES if not name.endswith(("float16", "fn", "m2"))]


@pytest.mark.parametrize(
    ("dtype", "bits", "fraction", "largest", "least_exponent"),
    [
        ("float8_e4m3fn", 8, 3, 448.0, -6),
        ("float8_e5m2", 8, 2, 57344.0, -14),
        ("float16", 16, 10, 65504.0, -14),
        ("bfloat16", 16, 7, (2 - 2**-7) * 2.0**127, -126),
        ("complex64", 32, 23, (2 - 2**-23) * 2.0**127, -126),
    ],
)
def test_finfo(dtype, bits, fraction, largest, least_exponent):
    info = xp.finfo(xp.empty(0, dtype=dtype))
    limits = info.eps, info.max, info.min, info.smallest_normal
    assert limits == (2.0**-fraction, largest, -largest, 2.0**least_exponent)
    assert (info.bits, info.dtype.itemsize * 8, set(map(type, limits))) == (bits, bits, {float})


def test_iinfo():
    assert (xp.iinfo(xp.int8).min, xp.iinfo("uint64").max, xp.iinfo(xp.arange(1)).bits) == (
        -128,
        2**64 - 1,
        64,
    )


def test_result_type_and_can_cast_say_what_ops_do():
    for a, b in itertools.product(DTYPES, repeat=2):
        try:
            common = xp.concat([xp.empty(0, dtype=a), xp.empty(0, dtype=b)]).dtype
        except TypeError:
            assert not xp.can_cast(a, b)
            with pytest.raises(TypeError, match="no common dtype"):
                xp.result_type(a, b)
        else:
            assert (xp.result_type(a, b), xp.can_cast(a, b)) == (common, common.name == b)
            if a in STANDARD and b in STANDARD and {np.dtype(a).kind, np.dtype(b).kind} in ({*"iu"}, {*"fc"}):
                assert common == np.result_type(a, b)


def test_python_numbers_are_weak():
    pairs = [("int8", 1000), ("int8", 1.0), ("bfloat16", 1.0), ("float64", 1j), ("bool", 1)]
    names = [xp.result_type(*pair).name for pair in pairs]
    assert names == ["int8", "float32", "bfloat16", "complex128", "int64"]


@pytest.mark.parametrize(
    "kind", ["bool", "signed integer", "integral", "real floating", "numeric", ("bool", "complex floating")]
)
def test_isdtype_and_the_listed_dtypes(kind):
    expected = [name for name in STANDARD if np.isdtype(np.dtype(name), kind)]
    assert [name for name in STANDARD if xp.isdtype(getattr(xp, name), kind)] == expected
    assert list(xp.__array_namespace_info__().dtypes(kind=kind)) == expected
    assert xp.isdtype(xp.bfloat16, kind) == xp.isdtype(xp.float32, kind)


def test_an_xpu_lists_what_it_can_make_but_float64():
    listed = xp.__array_namespace_info__().dtypes(device="xpu:kl3")
    assert {"float32", "int64", "bool"} <= listed.keys()
    assert not {"float64", "uint64"} & listed.keys()
    assert all(xp.empty(1, dtype=dtype, device="xpu:kl3").dtype == dtype for dtype in listed.values())


def test_inspection_follows_the_default_device():
    info = xp.__array_namespace_info__()
    with xp.default_device("xpu:kl2@2.6.2") as device:
        assert info.default_device() is device
        assert device in info.devices()
        assert info.default_dtypes()["real floating"] == xp.asarray(1.0).dtype
    assert xp.zeros((1,) * info.capabilities()["max dimensions"]).ndim == 64


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "use iinfo", lambda: xp.finfo(xp.int8)),
        (ValueError, "use finfo", lambda: xp.iinfo(xp.float32)),
        (ValueError, "one of the kinds", lambda: xp.isdtype(xp.int8, "integer")),
        (ValueError, "at least one", xp.result_type),
        (TypeError, "not an xplace dtype", lambda: xp.can_cast("int8", "text")),
        (ValueError, "no device", lambda: xp.__array_namespace_info__().default_dtypes(device="tpu")),
        (ValueError, "2025.12", lambda: xp.zeros(1).__array_namespace__(api_version="2019.01")),
    ],
)
def test_bad_input(error, message, call):
    with pytest.raises(error, match=message):
        call()
