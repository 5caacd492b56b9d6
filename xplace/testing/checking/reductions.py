"""The cases of the ops that merge or order the elements along an axis."""

from collections.abc import Callable
from typing import Any

import numpy as np

from xplace import dtypes as dt
from xplace.testing.checking.case import Case, Form, call, summing
from xplace.testing.checking.draws import Draw
from xplace.testing.values import is_inexact

Forms = Callable[[Draw], list[Form]]


def _along(draw: Callable[[Draw], Any], **options: Any) -> Forms:
    return lambda d: [call(draw(d), axis=-1), call(draw(d), axis=0, **options)]


def _reduced(draw: Callable[[Draw], Any], whole: Callable[[Draw], Any], **options: Any) -> Forms:
    """`whole` is reduced to one number, which a NaN would leave telling nothing."""
    return lambda d: [*_along(draw, keepdims=True, **options)(d), call(whole(d))]


def _addends(d: Draw) -> Any:
    return d.spiked() if is_inexact(d.dtype) else d.wild()


def _near_one(d: Draw) -> Any:
    """No product of these overflows, underflows or wraps to 0."""
    if not is_inexact(d.dtype):
        return d.wild() | ~d.mask(one_in=d.columns)
    nudges = d.tame().astype(np.promote_types(dt.compute_dtype(d.dtype), dt.float64))
    return d.cast(np.where(d.mask(), 1, -1) + nudges * 2.0 ** -(3 + d.columns.bit_length() // 2))


def _seldom(d: Draw) -> Any:
    """About a third of the rows are all zeros."""
    return np.where(d.mask(one_in=d.columns), d.repeating(), np.zeros((), d.dtype))


def _mostly(d: Draw) -> Any:
    """About a third of the rows have no zero."""
    x = d.repeating()
    x[x == 0] = 1
    x[d.mask(one_in=d.columns)] = 0
    return x


def _log_softmax(x: Any, axis: int) -> Any:
    shifted = x - x.max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def _rms_norm(x: Any, weight: Any = 1, *, eps: float = 1e-6, axis: int = -1) -> Any:
    squares = np.mean(x * x, axis, keepdims=True)
    return x / np.sqrt(np.where(np.isinf(squares), np.nan, squares) + eps) * weight


def _layer_norm(x: Any, weight: Any = 1, bias: Any = 0, *, eps: float = 1e-5, axis: int = -1) -> Any:
    return _rms_norm(x - x.mean(axis, keepdims=True), weight, eps=eps, axis=axis) + bias


def _layer_norm_terms(x: Any, weight: Any = 1, bias: Any = 0, **options: Any) -> Any:
    return abs(weight) + abs(_layer_norm(x, weight, **options)) + abs(bias)


def _norms(parameters: int) -> Forms:
    return lambda d: [
        call(d.spiked(), *[d.tame((d.columns,)) for _ in range(parameters)]),
        call(d.tame(), eps=0.5, axis=0),
    ]


def _reversed(x: Any) -> Any:
    return -x if is_inexact(x.dtype) else ~x


def _argsort(x: Any, axis: int, descending: bool = False) -> Any:
    return np.argsort(_reversed(x) if descending else x, axis, kind="stable")


def _sort(x: Any, axis: int, descending: bool = False) -> Any:
    return np.take_along_axis(x, _argsort(x, axis, descending), axis)


def _topk(x: Any, k: int, axis: int = -1, largest: bool = True) -> Any:
    order = np.lexsort((_reversed(x), x == x), axis) if largest else _argsort(x, axis)
    indices = order.take(range(k), axis)
    return np.take_along_axis(x, indices, axis), indices


def _searches(d: Draw) -> list[Form]:
    x = d.repeating()
    row = x[0, np.argsort(x[0].astype(dt.compute_dtype(d.dtype)), kind="stable")]
    return [call(row, x), call(row, x, side="right")]


def _memberships(d: Draw) -> list[Form]:
    x = d.repeating()
    return [call(x, x[0, :20]), call(x, x[:2, :5], invert=True)]


def _unique(*parts: int) -> Case:
    def reference(x: Any) -> Any:
        found = np.unique(x, return_index=True, return_inverse=True, return_counts=True, equal_nan=False)
        return [found[part] for part in parts]

    return Case(lambda d: [call(d.repeating())], reference)


def _moment(reference: Callable[..., Any]) -> Case:
    return Case(_reduced(Draw.spiked, Draw.tame, correction=1), reference)


_EXTREMES = _reduced(Draw.spiked, Draw.tame)
_SORTS = _along(Draw.repeating, descending=True)

CASES = {
    "sum": summing(_reduced(_addends, Draw.factors), np.sum),
    "mean": summing(_EXTREMES, np.mean),
    "prod": Case(_reduced(_near_one, _near_one), np.prod),
    "var": _moment(np.var),
    "std": _moment(np.std),
    **{name: Case(_EXTREMES, getattr(np, name)) for name in ("max", "min", "argmax", "argmin")},
    "all": Case(_reduced(_mostly, _mostly), np.all),
    "any": Case(_reduced(_seldom, _seldom), np.any),
    "count_nonzero": Case(_reduced(Draw.repeating, Draw.repeating), np.count_nonzero),
    "cumulative_sum": summing(_along(_addends, include_initial=True), np.cumulative_sum),
    "cumulative_prod": Case(_along(_near_one, include_initial=True), np.cumulative_prod),
    "softmax": Case(_along(Draw.spiked), lambda x, axis: np.exp(_log_softmax(x, axis)), key=dt.inexact),
    "log_softmax": Case(_along(Draw.spiked), _log_softmax, key=dt.inexact),
    "layer_norm": Case(_norms(2), _layer_norm, key=dt.inexact, terms=_layer_norm_terms),
    "rms_norm": Case(_norms(1), _rms_norm, key=dt.inexact),
    "sort": Case(_SORTS, _sort),
    "argsort": Case(_SORTS, _argsort),
    "topk": Case(lambda d: [call(d.repeating(), 5), call(d.repeating(), 20, axis=0, largest=False)], _topk),
    "searchsorted": Case(_searches, np.searchsorted),
    "isin": Case(_memberships, np.isin),
    "nonzero": Case(lambda d: [call(d.repeating())], np.nonzero),
    "unique_values": _unique(0),
    "unique_inverse": _unique(0, 2),
    "unique_counts": _unique(0, 3),
    "unique_all": _unique(0, 1, 2, 3),
}
