"""Sums, products, extremes and moments."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from xplace import dtypes as dt
from xplace.dtypes import DType
from xplace.kernels.ir.complex import Number, by_part, parts
from xplace.kernels.ir.convert import cast, cast_real
from xplace.kernels.ir.value import Value, intrinsic, is_nan, maximum, minimum, select
from xplace.kernels.loops.formula import Formula
from xplace.kernels.loops.reducers import Reducer, Reduction
from xplace.kernels.ops.conversion import checked_cast
from xplace.kernels.ops.op import Accuracy
from xplace.kernels.ops.reduction import Reduce, Scan

SUMMED = Accuracy(32, "terms")


def _lowest(dtype: DType) -> float:
    return -math.inf if dtype in dt.FLOAT else 0 if dtype == dt.bool_ else np.iinfo(dtype).min


def _highest(dtype: DType) -> float:
    return math.inf if dtype in dt.FLOAT else 1 if dtype == dt.bool_ else np.iinfo(dtype).max


def _first_largest(a: Value, a_index: Value, b: Value, b_index: Value) -> tuple[Value, Value]:
    wins = (a > b) | ((a == b) & (a_index < b_index))
    return select(wins, a, b), select(wins, a_index, b_index)


ADDITION = Reducer(operator.add, lambda _: (0,))
PRODUCT = Reducer(operator.mul, lambda _: (1,))
LARGEST = Reducer(maximum, lambda dtype: (_lowest(dtype),))
SMALLEST = Reducer(minimum, lambda dtype: (_highest(dtype),))
_FIRST_LARGEST = Reducer(_first_largest, lambda value, index: (_lowest(value), _highest(index)))


def _term(dtype: DType, wide: DType, x: Number) -> Number:
    return cast(checked_cast(x, dtype), wide)


def rounded(dtype: DType, total: Number, *_: Value) -> Number:
    return cast(total, dtype)


def _total(reducer: Reducer, doubled: bool, given: DType, asked: DType | None) -> Reduction:
    """A sum or product. `doubled` accumulates floats in float64, where rounding errors would pile up."""
    widened = dt.uint64 if given in dt.UNSIGNED else dt.int64 if given in dt.SIGNED | dt.BOOL else given
    dtype = widened if asked is None else asked
    if dtype == dt.bool_:
        raise TypeError("A sum or product needs a numeric dtype. For truth values, use any or all.")
    wide = dt.promote(dtype, dt.float64) if doubled and dtype in dt.INEXACT else dt.compute_dtype(dtype)
    return Reduction(Formula(_term, (dtype, wide)), reducer, Formula(rounded, (dtype,)))


def _average(dtype: DType, total: Number, count: Value, *_: Value) -> Number:
    return cast(by_part(lambda part: part.to(dt.float64) / count, total), dtype)


def mean_stage(given: DType, dtype: DType) -> Reduction:
    """The mean of elements of `given`, as `dtype`. float64 keeps a sum of integers exact for longer."""
    wide = dt.compute_dtype(given) if given in dt.INEXACT else dt.float64
    return Reduction(Formula(_term, (given, wide)), ADDITION, Formula(_average, (dtype,)))


def _deviation(x: Number, mean: Any) -> list[Number]:
    """The deviations' own sum, which is 0 but for the mean's rounding error, corrects for that error."""
    deviation = cast(x, mean.dtype) - mean
    first, *second = [part * part for part in parts(deviation)]
    return [first + second[0] if second else first, deviation]


def _variance(
    dtype: DType, root: bool, squares: Value, drift: Number, count: Value, correction: Value
) -> Value:
    total = squares.to(dt.float64)
    for part in parts(drift):
        total -= select(total < math.inf, part.to(dt.float64) * part.to(dt.float64) / count, 0)
    variance = select((count > correction) & (count > 0), maximum(total, 0) / (count - correction), math.nan)
    return cast_real(intrinsic("sqrt", variance) if root else variance, dtype)


TWO_SUMS = Reducer(lambda a, b, c, d: (a + c, b + d), lambda *_: (0, 0))


def _spread(root: bool, given: DType) -> Sequence[Reduction]:
    wide = dt.compute_dtype(given) if given in dt.INEXACT else dt.float64
    finish = Formula(_variance, (dt.real_of(dt.inexact(given)), root))
    return mean_stage(given, wide), Reduction(Formula(_deviation), TWO_SUMS, finish)


def _extreme(reducer: Reducer, given: DType) -> Sequence[Reduction]:
    wide = dt.uint8 if given == dt.bool_ else dt.compute_dtype(given)
    return [Reduction(Formula(_term, (given, wide)), reducer, Formula(rounded, (given,)))]


def _ranked(largest: bool, x: Value, index: Value) -> tuple[Value, Value]:
    """An integer that is largest for the element sought. NaN outranks all, and the zeros tie."""
    x = cast_real(x, dt.compute_dtype(x.dtype) if x.dtype.itemsize >= 4 or x.dtype in dt.HALF else dt.int32)
    if not x.is_float:
        return x if largest else ~x, index
    magnitude = abs(x).view(dt.int32 if x.dtype == dt.float32 else dt.int64)
    rank = select(x < 0 if largest else x > 0, -magnitude, magnitude)
    return select(is_nan(x), _highest(rank.dtype), rank), index


def _position(largest: bool) -> Sequence[Reduction]:
    return [Reduction(Formula(_ranked, (largest,)), _FIRST_LARGEST, _INDEX)]


def _truth(reducer: Reducer, wide: DType, dtype: DType) -> Sequence[Reduction]:
    return [Reduction(Formula(_term, (dt.bool_, wide)), reducer, Formula(rounded, (dtype,)))]


_INDEX = Formula(lambda _rank, index, _count: index.to(dt.int64))
_MOMENTS = ("mean", "subtract", "pow", "sum", "divide")

SUM = Reduce("sum", dt.COMPUTABLE, ("sum",), lambda *d: [_total(ADDITION, False, *d)], accuracy=SUMMED)
PROD = Reduce(
    "prod", dt.COMPUTABLE, ("prod",), lambda *d: [_total(PRODUCT, True, *d)], accuracy=Accuracy(1, "norm")
)
MEAN = Reduce("mean", dt.COMPUTABLE, ("mean",), lambda d, _: [mean_stage(d, dt.inexact(d))], accuracy=SUMMED)
VAR = Reduce("var", dt.COMPUTABLE, _MOMENTS, lambda d, _: _spread(False, d), accuracy=SUMMED)
STD = Reduce("std", dt.COMPUTABLE, (*_MOMENTS, "sqrt"), lambda d, _: _spread(True, d), accuracy=SUMMED)
MAX = Reduce("max", dt.ORDERED, ("max",), lambda d, _: _extreme(LARGEST, d), needs_elements=True)
MIN = Reduce("min", dt.ORDERED, ("min",), lambda d, _: _extreme(SMALLEST, d), needs_elements=True)
ARGMAX = Reduce(
    "argmax", dt.ORDERED, ("argmax",), lambda *_: _position(True), indexed=True, needs_elements=True
)
ARGMIN = Reduce(
    "argmin", dt.ORDERED, ("argmin",), lambda *_: _position(False), indexed=True, needs_elements=True
)
ALL = Reduce("all", dt.COMPUTABLE, ("all",), lambda *_: _truth(SMALLEST, dt.uint8, dt.bool_))
ANY = Reduce("any", dt.COMPUTABLE, ("any",), lambda *_: _truth(LARGEST, dt.uint8, dt.bool_))
COUNT_NONZERO = Reduce(
    "count_nonzero", dt.COMPUTABLE, ("cast",), lambda *_: _truth(ADDITION, dt.int64, dt.int64)
)
CUMULATIVE_SUM = Scan(
    "cumulative_sum", dt.COMPUTABLE, ("cumsum",), lambda *d: _total(ADDITION, True, *d), accuracy=SUMMED
)
CUMULATIVE_PROD = Scan(
    "cumulative_prod",
    dt.COMPUTABLE,
    ("cumprod",),
    lambda *d: _total(PRODUCT, True, *d),
    accuracy=Accuracy(1, "norm"),
)
