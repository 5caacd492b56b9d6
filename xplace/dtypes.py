"""The dtypes, their categories and the promotion rules."""

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

DType: TypeAlias = np.dtype[Any]
DTypeLike: TypeAlias = DType | type | str
Scalar: TypeAlias = bool | int | float | complex

bool_: DType = np.dtype("bool")
int8: DType = np.dtype("int8")
int16: DType = np.dtype("int16")
int32: DType = np.dtype("int32")
int64: DType = np.dtype("int64")
uint8: DType = np.dtype("uint8")
uint16: DType = np.dtype("uint16")
uint32: DType = np.dtype("uint32")
uint64: DType = np.dtype("uint64")
float8_e4m3fn: DType = np.dtype(ml_dtypes.float8_e4m3fn)
float8_e5m2: DType = np.dtype(ml_dtypes.float8_e5m2)
float16: DType = np.dtype("float16")
bfloat16: DType = np.dtype(ml_dtypes.bfloat16)
float32: DType = np.dtype("float32")
float64: DType = np.dtype("float64")
complex64: DType = np.dtype("complex64")
complex128: DType = np.dtype("complex128")

BOOL = frozenset({bool_})
SIGNED = frozenset({int8, int16, int32, int64})
UNSIGNED = frozenset({uint8, uint16, uint32, uint64})
INTEGER = SIGNED | UNSIGNED
HALF = frozenset({float16, bfloat16})
FLOAT = HALF | {float32, float64}
COMPLEX = frozenset({complex64, complex128})
INEXACT = FLOAT | COMPLEX
REAL = INTEGER | FLOAT
ORDERED = REAL | BOOL
NUMERIC = REAL | COMPLEX
COMPUTABLE = BOOL | NUMERIC
FLOAT8 = frozenset({float8_e4m3fn, float8_e5m2})  # storage only: cast, create, move and view
ALL = COMPUTABLE | FLOAT8

BY_NAME: dict[str, DType] = {
    dtype.name: dtype
    for dtype in (
        *(bool_, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float8_e4m3fn, float8_e5m2),
        *(float16, bfloat16, float32, float64, complex64, complex128),
    )
}
SCALAR_DEFAULTS: dict[type, DType] = {bool: bool_, int: int64, float: float32, complex: complex64}
INTEGER_RANGES = {dtype: (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)) for dtype in INTEGER}

_SPELLINGS: dict[object, DType] = {
    **{spelling: dtype for name, dtype in BY_NAME.items() for spelling in (name, dtype, dtype.type)},
    np.longlong: int64,
    np.ulonglong: uint64,
}


def as_dtype(spec: DTypeLike) -> DType:
    """Resolve a dtype, its name, or a scalar type. Python's own types mean the defaults."""
    if isinstance(spec, type) and spec in SCALAR_DEFAULTS:
        return SCALAR_DEFAULTS[spec]
    key = spec.strip().lower() if isinstance(spec, str) else spec
    try:
        return _SPELLINGS[key]
    except (KeyError, TypeError):
        raise TypeError(f"{spec!r} is not an xplace dtype. The dtypes are {names(ALL)}.") from None


def ordered(dtypes: Iterable[DType]) -> list[DType]:
    """The dtypes in display order: bool, integers, floats, complex."""
    present = set(dtypes)
    return [dtype for dtype in BY_NAME.values() if dtype in present]


def names(dtypes: Iterable[DType]) -> str:
    return ", ".join(dtype.name for dtype in ordered(dtypes))


def real_of(dtype: DType) -> DType:
    """The dtype of a complex number's parts; any other dtype as it is."""
    return {complex64: float32, complex128: float64}.get(dtype, dtype)


def complex_of(dtype: DType) -> DType:
    """The narrowest complex dtype that holds a floating dtype."""
    return complex128 if real_of(dtype) == float64 else complex64


def unsigned(dtype: DType) -> DType:
    """The unsigned integers of the same size, which can hold the dtype's bits."""
    return BY_NAME[f"uint{8 * dtype.itemsize}"]


def compute_dtype(dtype: DType) -> DType:
    """The dtype that arithmetic runs in: float32 for the floats narrower than it."""
    return float32 if dtype in HALF or dtype in FLOAT8 else dtype


def inexact(dtype: DType) -> DType:
    """The dtype of a true division or a math function: float32 for bool and integers."""
    return float32 if dtype in INTEGER or dtype in BOOL else dtype


def _rank(dtype: DType) -> int:
    return 0 if dtype in BOOL else 1 if dtype in INTEGER else 3 if dtype in COMPLEX else 2


@cache
def _promote_pair(a: DType, b: DType) -> DType:
    if a == b:
        return a
    if a in FLOAT8 or b in FLOAT8:
        raise TypeError(f"{a} and {b} have no common dtype. Convert float8 data with astype first.")
    low, high = sorted((a, b), key=_rank)
    if low in BOOL or (low in INTEGER and high in INEXACT):
        return high
    common = np.promote_types(compute_dtype(low), compute_dtype(high))
    if low in INTEGER and common not in INTEGER:
        raise TypeError(f"{a} and {b} have no common dtype. Convert one of them with astype.")
    return common


@lru_cache(maxsize=1024)
def promote(*operands: DType | type) -> DType:
    """The common dtype. A Python scalar, given by its type, is weak: it can only raise the category."""
    strong = sorted((item for item in operands if isinstance(item, np.dtype)), key=_rank, reverse=True)
    weak = [SCALAR_DEFAULTS[item] for item in operands if isinstance(item, type)]
    result = strong[0] if strong else weak[0]
    for dtype in strong[1:]:
        result = _promote_pair(result, dtype)
    for dtype in weak:
        if _rank(dtype) > _rank(result):
            result = complex_of(result) if dtype in COMPLEX else dtype
    return result
