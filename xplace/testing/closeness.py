"""`assert_close`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from xplace import dtypes as dt
from xplace.devices.base import HostArray
from xplace.dtypes import DType
from xplace.testing.distance import Element, chunks, coarser, epsilon, gaps, magnitudes, spacing
from xplace.testing.values import is_inexact, leaves, on_host


def assert_close(
    actual: Any,
    expected: Any,
    *,
    ulp: float | None = None,
    rtol: float = 0.0,
    atol: float = 0.0,
    check_dtype: bool = True,
) -> None:
    """Raise `AssertionError` unless each element is within `ulp` units in the last place of the expected one.

    The default is 2 ulp in half precision and 16 in wider floats. Integers and float8 must be equal. `rtol`
    and `atol` add to the allowance. NaN equals NaN, and the zeros are equal.

    Each side is an xplace, NumPy, CuPy, PyTorch or Paddle array, Python numbers, or a tuple, list or dict of
    arrays. Shapes must be equal. So must dtypes, unless `expected` is a double-precision reference for a
    float, or `check_dtype` is false; the ulp is then that of the coarser dtype.
    """
    __tracebackhide__ = True
    for name, value in {"ulp": ulp or 0, "rtol": rtol, "atol": atol}.items():
        if not value >= 0:
            raise ValueError(f"{name} must be 0 or more, not {value}.")
    left, right = _parts(actual), _parts(expected)
    if not left and not right:
        raise AssertionError("Nothing was compared: neither side holds an array.")
    if left.keys() != right.keys():
        spelled = [", ".join(path or "one array" for path in side) or "nothing" for side in (left, right)]
        raise AssertionError(f"actual holds {spelled[0]}, but expected holds {spelled[1]}.")
    for path in left:
        if problem := _mismatch(left[path], right[path], ulp, rtol, atol, check_dtype):
            raise AssertionError(f"actual{path} is not close to expected{path}: {problem}.")


def _parts(nest: Any, path: str = "") -> dict[str, Any]:
    """The arrays of a nest. A sequence of Python numbers is one array."""
    if isinstance(nest, Mapping):
        items = [(f"{path}[{key!r}]", item) for key, item in nest.items()]
    elif isinstance(nest, tuple | list) and not all(isinstance(x, dt.Scalar) for _, x in leaves(nest)):
        items = [(f"{path}[{index}]", item) for index, item in enumerate(nest)]
    else:
        return {path: nest}
    return {name: part for step, item in items for name, part in _parts(item, step).items()}


def _default_ulp(dtype: DType) -> float:
    return 2 if dtype in dt.HALF else 16 if is_inexact(dtype) and dtype not in dt.FLOAT8 else 0


def _mismatch(left: Any, right: Any, ulp: float | None, rtol: float, atol: float, check_dtype: bool) -> str:
    actual, expected = on_host(left), on_host(right)
    if actual.shape != expected.shape:
        return f"the shape is {actual.shape} against {expected.shape}"
    reference = (
        is_inexact(actual.dtype)
        and 0 < epsilon(expected.dtype) <= epsilon(dt.float64)
        and (actual.dtype.kind == "c") == (expected.dtype.kind == "c")
    )
    typed = hasattr(left, "dtype") and hasattr(right, "dtype")
    if check_dtype and typed and actual.dtype != expected.dtype and not reference:
        return f"the dtype is {actual.dtype} against {expected.dtype}. check_dtype=False compares them anyway"
    ulp = _default_ulp(coarser(actual.dtype, expected.dtype)) if ulp is None else ulp
    return outliers(actual, expected, expected, ulp, rtol, atol)


def outliers(
    actual: HostArray, expected: HostArray, scale: HostArray, ulp: float, rtol: float = 0.0, atol: float = 0.0
) -> str:
    """What is too far from `expected`, if anything. `ulp` and `rtol` count from `scale`'s magnitude."""
    dtype = coarser(actual.dtype, expected.dtype)
    count, position, furthest = 0, 0, -1.0
    for start, (a, b, c) in chunks(actual, expected, scale):
        gap, size = gaps(a, b), magnitudes(c)
        with np.errstate(all="ignore"):
            if a.dtype != b.dtype and is_inexact(a.dtype) and a.dtype.kind != "c" != b.dtype.kind:
                gap = np.where(np.isinf(a) & (a == b.astype(a.dtype)), 0, gap)  # the reference overflows too
            unit = spacing(size, dtype)
            beyond = (gap > ulp * unit + rtol * size + atol) | np.isinf(gap)
            apart = np.where(beyond, gap / unit, -1)
        count += int(np.count_nonzero(beyond))
        if apart.max() > furthest:
            position, furthest = start + int(apart.argmax()), float(apart.max())
    if not count:
        return ""
    terms = [f"{ulp:g} ulp of {dtype}", *[f"{k} {v:g}" for k, v in {"rtol": rtol, "atol": atol}.items() if v]]
    worst = Element.at(position, actual, expected)
    return f"{count} of {actual.size} elements differ by more than {' + '.join(terms)}. The worst is {worst}"
