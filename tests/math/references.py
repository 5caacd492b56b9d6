"""What the math functions are judged against, and the measure. Nothing here shares code with a kernel."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import ml_dtypes
import mpmath
import numpy as np
from scipy import special

import xplace as xp
from tests.support import random_bits
from xplace.kernels.ops.op import find_op

FLOATS = [xp.float16, xp.bfloat16, xp.float32, xp.float64]


class Case(NamedTuple):
    function: Callable
    in_float64: Callable  # the reference for narrower dtypes
    in_mpmath: Callable  # the reference for float64


def _times(x, share):
    """x * share, with the limit 0 at minus infinity."""
    return np.where(share == 0, np.copysign(0, x), x * share)


def _gelu_by_tanh(x):
    return _times(x, special.expit(math.sqrt(8 / math.pi) * (x + 0.044715 * x * x * x)))


def _sigmoid(x):
    return 1 / (1 + mpmath.exp(-x))


def _exact_gelu_by_tanh(x):
    return x * _sigmoid(mpmath.sqrt(8 / mpmath.pi) * (x + mpmath.mpf("0.044715") * x**3))


_STANDARD = "exp expm1 log log1p log10 sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh sqrt"

UNARY = {
    name: Case(getattr(xp, name), getattr(np, name), getattr(mpmath, name)) for name in _STANDARD.split()
}
UNARY |= {
    "log2": Case(xp.log2, np.log2, lambda x: mpmath.log(x, 2)),
    "erf": Case(xp.nn.erf, special.erf, mpmath.erf),
    "rsqrt": Case(xp.nn.rsqrt, lambda x: 1 / np.sqrt(x), lambda x: 1 / mpmath.sqrt(x)),
    "sigmoid": Case(xp.nn.sigmoid, special.expit, _sigmoid),
    "silu": Case(xp.nn.silu, lambda x: _times(x, special.expit(x)), lambda x: x * _sigmoid(x)),
    "gelu": Case(xp.nn.gelu, lambda x: _times(x, special.ndtr(x)), lambda x: x * mpmath.ncdf(x)),
    "gelu-tanh": Case(partial(xp.nn.gelu, approximate="tanh"), _gelu_by_tanh, _exact_gelu_by_tanh),
}
BINARY = {
    "pow": Case(xp.pow, np.power, mpmath.power),
    "atan2": Case(xp.atan2, np.arctan2, mpmath.atan2),
    "hypot": Case(xp.hypot, np.hypot, mpmath.hypot),
}
CASES = UNARY | BINARY


def bound(name, dtype):
    """The error that the op declares, in units in the last place."""
    return 0.51 if np.dtype(dtype).itemsize == 2 else find_op(name.partition("-")[0]).accuracy.ulp


def computed(function, *arrays, device=None, **options):
    return np.asarray(function(*[xp.asarray(x, device=device) for x in arrays], **options))


def in_float64(reference, *arrays):
    with np.errstate(all="ignore"):
        return reference(*[x.astype(np.float64) for x in arrays])


def ulp_errors(got, exact):
    """The distance from a more precise result. A wrong NaN, infinity or sign of zero is infinitely far."""
    info = ml_dtypes.finfo(got.dtype)
    with np.errstate(all="ignore"):
        wide = got.astype(np.float64)
        binade = (exact.view(np.uint64) & np.uint64(0x7FF << 52)).view(np.float64)
        errors = np.abs(wide - exact) / np.maximum(binade, float(info.smallest_normal)) * 2.0**info.nmant
        odd = np.flatnonzero(~(errors < np.inf) | (exact == 0))
        a, b = wide.ravel()[odd], exact.ravel()[odd].astype(got.dtype).astype(np.float64)
    alike = ((a == b) & (np.signbit(a) == np.signbit(b))) | (np.isnan(a) & np.isnan(b))
    errors.ravel()[odd] = np.where(alike, 0, np.inf)
    return errors


def float64_ulp_errors(got, reference, *arrays):
    """The same against mpmath, for finite results."""
    with mpmath.workprec(160):
        exact = [reference(*map(mpmath.mpf, point)) for point in zip(*arrays, strict=True)]
        return np.array(
            [float(abs(a - b) / math.ulp(float(b))) for a, b in zip(got.tolist(), exact, strict=True)]
        )


def assert_within(errors, limit, *arrays):
    assert errors.size
    worst = np.argmax(errors)  # a NaN counts as the largest
    assert errors.flat[worst] <= limit, f"{errors.flat[worst]} ulp at {[x.flat[worst] for x in arrays]}"


def every_value(dtype):
    return np.arange(2**16, dtype=np.uint16).view(dtype)


def edges(dtype):
    """Special values, the ends of the range, and small numbers of both signs."""
    info = ml_dtypes.finfo(dtype)
    sizes = [
        0,
        info.smallest_subnormal,
        info.smallest_normal,
        0.5,
        1 - info.epsneg,
        1,
        1 + info.eps,
        2,
        2.5,
        3,
        4,
        7,
    ]
    sizes = np.array([*map(float, sizes), float(info.max), np.inf, np.nan])
    return np.concatenate([sizes, -sizes]).astype(dtype)


def samples(dtype, count, seed=0):
    """Random bit patterns, and numbers of the sizes at which the functions change most."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    patterns = random_bits(rng, dtype, count)
    reach = -1.1 * math.log(float(ml_dtypes.finfo(dtype).smallest_subnormal))
    spread = [rng.uniform(-size, size, count) for size in (1, 4, 1.5 * math.sqrt(reach), reach)]
    spread += [rng.normal(size=count) * 2.0 ** rng.uniform(-15, 12, count), 1 + rng.normal(size=count) / 1000]
    return np.concatenate([patterns, np.concatenate(spread).astype(dtype)])


def edge_pairs(dtype):
    return np.reshape(np.meshgrid(edges(dtype), edges(dtype)), (2, -1))


def pairs(dtype, count, seed=0):
    """Unrelated and nearly equal pairs, and those whose power lies anywhere in the dtype's range."""
    rng, x, y = np.random.default_rng(seed), samples(dtype, count, seed), samples(dtype, count, seed + 1)
    reach = -math.log(float(ml_dtypes.finfo(dtype).smallest_subnormal))
    with np.errstate(all="ignore"):
        wide = x.astype(np.float64)
        exponent = rng.uniform(-reach, reach, x.size) / np.log(abs(wide))
        groups = [
            (x, rng.permutation(y)),
            (x, y),
            (x, wide * rng.uniform(0.5, 2, x.size)),
            (abs(wide), exponent),
        ]
        groups += [(x, exponent.round()), (x, rng.integers(-8, 9, x.size) / 2)]
        return np.concatenate([[a.astype(dtype), b.astype(dtype)] for a, b in groups], axis=1)
