"""The cases of the elementwise ops and the casts."""

from collections.abc import Callable
from typing import Any

import numpy as np

from xplace import dtypes as dt
from xplace.dtypes import DType
from xplace.testing.checking.case import Case, Form, call
from xplace.testing.checking.draws import Draw
from xplace.testing.distance import magnitudes, spacing
from xplace.testing.values import is_inexact

PI = 4 * np.arctan(np.longdouble(1))


def _one(d: Draw) -> list[Form]:
    return [call(d.wild())]


def _two(d: Draw) -> list[Form]:
    return _paired(d, *d.pair())


def _paired(d: Draw, x: Any, y: Any) -> list[Form]:
    return [call(x, y), call(x, y[-1]), call(x, d.number())]


def _one_rounded(d: Draw) -> list[Form]:
    """A bound on a complex result counts from its magnitude, so it says nothing of infinities."""
    return [call(d.tame())] if d.dtype in dt.COMPLEX else _one(d)


def _two_rounded(d: Draw) -> list[Form]:
    return _paired(d, d.tame(), d.tame()) if d.dtype in dt.COMPLEX else _two(d)


def _quotients(d: Draw) -> list[Form]:
    if is_inexact(d.dtype):
        return _two_rounded(d)
    x, y = d.pair()
    return _paired(d, x, y | (y == 0))


def _powers(d: Draw) -> list[Form]:
    if is_inexact(d.dtype):
        return _two_rounded(d)
    x, y = d.pair()
    return _paired(d, x, np.where(y < 0, ~y, y))


def _truncated_quotient(x: Any, y: Any) -> Any:
    return x / y if is_inexact(x.dtype) else x if x.dtype == bool else (x - np.fmod(x, y)) // y


def _floor_quotient(x: Any, y: Any) -> Any:
    """Where an operand is infinite, the standard has floor(x / y) and NumPy has Python's answer."""
    return np.where(np.isinf(x) | np.isinf(y), np.floor(x / y), x // y) if is_inexact(x.dtype) else x // y


def _power_terms(x: Any, y: Any) -> Any:
    """exp(y log x) magnifies the rounding of that product, and complex128 has no wider dtype to hold it."""
    return abs(x**y) * (1 + abs(y * np.log(x))) if x.dtype == np.clongdouble else x**y


def _nextafter(x: Any, y: Any) -> Any:
    """Between the two zeros, NumPy's float16 keeps x."""
    return np.where(x == y, y, np.nextafter(x, y))


def _maximum(x: Any, y: Any) -> Any:
    return np.where((x == y) & np.signbit(x), y, np.where(x == y, x, np.maximum(x, y)))


def _minimum(x: Any, y: Any) -> Any:
    return np.where((x == y) & np.signbit(x), x, np.where(x == y, y, np.minimum(x, y)))


def _clip(x: Any, min: Any = None, max: Any = None) -> Any:
    x = x if min is None else _maximum(x, min)
    return x if max is None else _minimum(x, max)


def _erf_and_erfc(z: Any) -> tuple[Any, Any]:
    """Abramowitz and Stegun's series 7.1.6 near 0, and their continued fraction 7.1.14 elsewhere."""
    near, far = np.clip(z, -2, 2), np.maximum(abs(z), 2)
    series, fraction, root = 1, far, np.sqrt(PI).astype(z.dtype)
    for n in range(40, 0, -1):
        series = 1 + series * 2 * near * near / (2 * n + 1)
    for n in range(100, 0, -1):
        fraction = far + n / 2 / fraction
    inner, tail = 2 / root * np.exp(-near * near) * near * series, np.exp(-far * far) / root / fraction
    erf = np.where(abs(z) < 2, inner, np.copysign(1 - tail, z))
    return erf, np.where(z < 2, 1 - erf, tail)


def _sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def _weighted(x: Any, share: Any) -> Any:
    return np.where(share == 0, 0, x * share)


def _gelu(x: Any, approximate: bool = False) -> Any:
    if approximate:
        scale = np.sqrt(8 / PI).astype(x.dtype)
        return _weighted(x, _sigmoid(scale * (x + x * x * x * 44715 / 10**6)))
    wide = x.astype(np.longdouble)  # 1 - erf loses 8 bits on the way to 2
    return _weighted(x, _erf_and_erfc(-wide / np.sqrt(np.longdouble(2)))[1] / 2)


def _logaddexp_terms(x: Any, y: Any) -> Any:
    return abs(np.maximum(x, y)) + np.log1p(np.exp(-abs(x - y)))


def _casts(d: Draw, allowed: Callable[[DType], bool]) -> list[Form]:
    """Each dtype has another first goal."""
    x, dtypes = d.wild(), dt.ordered(dt.ALL)
    start = (dtypes.index(d.dtype) * 5 + 3) % len(dtypes)
    goals = [goal for goal in dtypes[start:] + dtypes[:start] if allowed(goal)]
    return [call(x, goal) for goal in goals[: 2 if x.size > 10**4 else None]]


def _conversions(d: Draw) -> list[Form]:
    return _casts(d, lambda goal: goal != d.dtype and (d.dtype not in dt.COMPLEX or goal.kind in "bc"))


def _reinterpretations(d: Draw) -> list[Form]:
    """Most bytes are no truth value."""
    return _casts(d, lambda goal: goal.itemsize == d.dtype.itemsize and goal != dt.bool_)


def _converted(x: Any, dtype: DType) -> Any:
    x = x.astype(dt.compute_dtype(x.dtype))
    if dtype in dt.INTEGER and is_inexact(x.dtype):
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        over, under = x >= float(high + 1), x <= float(low)
        inside = np.where(over | under | np.isnan(x), 0, x).astype(dtype)
        return np.where(over, high, np.where(under, low, inside))
    if dtype != dt.compute_dtype(dtype):
        x = x.astype(np.longdouble)
        unit = spacing(magnitudes(x), dtype)
        x = (np.rint(x / unit) * unit).astype(dt.float32)
    return x.astype(dtype)


def _function(reference: Callable[..., Any], forms: Callable[[Draw], list[Form]] = _one_rounded) -> Case:
    return Case(forms, reference, key=dt.inexact)


_UNARY = (
    "negative positive real imag conj ceil floor trunc round isnan isinf isfinite logical_not bitwise_invert"
)
_BINARY = """add subtract equal not_equal less less_equal greater greater_equal logical_and logical_or
    logical_xor bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift"""
_FUNCTIONS = "exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"

CASES = {
    **{name: Case(_one, getattr(np, name)) for name in _UNARY.split()},
    **{name: Case(_two, getattr(np, name)) for name in _BINARY.split()},
    **{name: _function(getattr(np, name)) for name in _FUNCTIONS.split()},
    "abs": Case(_one_rounded, np.abs, bounded=dt.COMPLEX),
    "sign": Case(_one_rounded, np.sign, bounded=dt.COMPLEX),
    "square": Case(_one_rounded, np.square, bounded=dt.COMPLEX),
    "sqrt": Case(_one_rounded, np.sqrt, key=dt.inexact, bounded=dt.COMPLEX),
    "reciprocal": Case(_one_rounded, np.reciprocal, key=dt.inexact, bounded=dt.COMPLEX),
    "multiply": Case(_two_rounded, np.multiply, bounded=dt.COMPLEX),
    "divide": Case(_two_rounded, np.divide, key=dt.inexact, bounded=dt.COMPLEX),
    "divide_raw": Case(_quotients, _truncated_quotient, bounded=dt.COMPLEX),
    "floor_divide": Case(_quotients, _floor_quotient, bounded=dt.FLOAT),
    "remainder": Case(_quotients, np.remainder),
    "pow": Case(_powers, np.pow, terms=_power_terms),
    "signbit": _function(np.signbit),
    "copysign": _function(np.copysign, _two),
    "nextafter": Case(lambda d: _two(d)[:2], _nextafter, key=dt.inexact, as_is=True),
    "maximum": Case(_two, _maximum),
    "minimum": Case(_two, _minimum),
    "clip": Case(lambda d: [call(*d.pair(), d.repeating()), call(d.wild(), max=d.number())], _clip),
    "where": Case(lambda d: [call(d.mask(), *d.pair())], np.where),
    "hypot": _function(np.hypot, _two),
    "atan2": _function(np.atan2, _two),
    "logaddexp": Case(_two, np.logaddexp, key=dt.inexact, terms=_logaddexp_terms),
    "relu": Case(_one, lambda x: _maximum(x, 0)),
    "rsqrt": _function(lambda x: 1 / np.sqrt(x)),
    "erf": _function(lambda x: _erf_and_erfc(x)[0]),
    "sigmoid": _function(_sigmoid),
    "silu": _function(lambda x: _weighted(x, _sigmoid(x))),
    "gelu": _function(_gelu, lambda d: [call(d.wild()), call(d.wild(), approximate=True)]),
    "astype": Case(_conversions, _converted, as_is=True),
    "bitcast": Case(_reinterpretations, np.ndarray.view, as_is=True),
}
