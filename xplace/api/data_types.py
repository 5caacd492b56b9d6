"""Questions about dtypes. The answers are the same on every device."""

from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

from xplace import dtypes as dt
from xplace.core.array import Array
from xplace.dtypes import DType, DTypeLike, Scalar

__all__ = ["can_cast", "finfo", "iinfo", "isdtype", "result_type"]

Kind: TypeAlias = DTypeLike | tuple[DTypeLike, ...]

_KINDS = {
    "bool": dt.BOOL,
    "signed integer": dt.SIGNED,
    "unsigned integer": dt.UNSIGNED,
    "integral": dt.INTEGER,
    "real floating": dt.FLOAT | dt.FLOAT8,
    "complex floating": dt.COMPLEX,
    "numeric": dt.NUMERIC | dt.FLOAT8,
}


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def _dtype_of(x: DTypeLike | Array) -> DType:
    return x.dtype if isinstance(x, Array) else dt.as_dtype(x)


def finfo(type: DTypeLike | Array, /) -> FloatInfo:
    """The limits of a floating dtype, as Python numbers. For a complex dtype, those of its parts."""
    return _float_info(dt.real_of(_dtype_of(type)))


@cache
def _float_info(dtype: DType) -> FloatInfo:
    if dtype not in _KINDS["real floating"]:
        raise ValueError(f"finfo takes a floating dtype, not {dtype}. For integers use iinfo.")
    info: Any = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    eps, largest, smallest_normal = float(info.eps), float(info.max), float(info.smallest_normal)
    return FloatInfo(info.bits, eps, largest, -largest, smallest_normal, dtype)


def iinfo(type: DTypeLike | Array, /) -> IntegerInfo:
    """The limits of an integer dtype, as Python numbers."""
    dtype = _dtype_of(type)
    if dtype not in dt.INTEGER:
        raise ValueError(f"iinfo takes an integer dtype, not {dtype}. For floats use finfo.")
    info = np.iinfo(dtype)
    return IntegerInfo(info.bits, info.max, info.min, dtype)


def can_cast(from_: DTypeLike | Array, to: DTypeLike, /) -> bool:
    """Whether promotion leads from one dtype to the other. It does from any integer to any float."""
    source, goal = _dtype_of(from_), dt.as_dtype(to)
    try:
        return dt.promote(source, goal) == goal
    except TypeError:
        return False


def isdtype(dtype: DTypeLike, kind: Kind) -> bool:
    """Whether the dtype is of a kind, is a given dtype, or matches any in a tuple of those.

    The kinds are "bool", "signed integer", "unsigned integer", "integral", "real floating",
    "complex floating" and "numeric".
    """
    dtype = dtype if isinstance(dtype, np.dtype) else dt.as_dtype(dtype)
    choices = [_members(each) for each in (kind if isinstance(kind, tuple) else (kind,))]
    return any(dtype in members for members in choices)


def _members(kind: DTypeLike) -> frozenset[DType]:
    if isinstance(kind, str):
        name = kind.strip().lower()
        if name in _KINDS:
            return _KINDS[name]
        if name not in dt.BY_NAME:
            raise ValueError(f"{kind!r} is neither a dtype nor one of the kinds: {', '.join(_KINDS)}.")
    return frozenset({dt.as_dtype(kind)})


def result_type(*arrays_and_dtypes: Array | Scalar | DTypeLike) -> DType:
    """The dtype that these promote to. A Python number can only raise the category, as in an op."""
    if not arrays_and_dtypes:
        raise ValueError("result_type needs at least one array, dtype or number.")
    return dt.promote(*map(_promoted_as, arrays_and_dtypes))


def _promoted_as(x: Any) -> DType | type:
    number = x.item() if isinstance(x, np.generic) else x
    for kind in dt.SCALAR_DEFAULTS:
        if isinstance(number, kind):
            return kind
    return _dtype_of(x)
