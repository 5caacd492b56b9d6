"""NumPy's functions, given our arrays."""

import operator
import sys

import numpy as np
import pytest

import xplace as xp

VALUES = np.arange(6.0).reshape(2, 3)

STAY_ON_THE_DEVICE = {
    "ufuncs": lambda x: (np.arctan(x), np.power(x, 2), np.absolute(-x), np.maximum(x, 3), np.matmul(x, x.T)),
    "scalars": lambda x: (np.float32(2) < x, np.float32(2) * x, np.divide(x, 4, dtype=np.float16)),
    "reductions": lambda x: (np.sum(x, 0), np.max(x, axis=1, keepdims=True), np.any(x > 4), np.cumsum(x)),
    "creation": lambda x: (np.ones_like(x, "i4"), np.full_like(x, 7, shape=2), np.asarray([1, 2], like=x)),
    "joining": lambda x: (np.concatenate([x, x], axis=1), np.stack([x, x]), np.broadcast_to(x, (2, 2, 3))),
    "choosing": lambda x: (np.where(x > 2, x, 0), np.take(x, [2, 0], -1), np.take(x, [4]), np.clip(x, 1, 2)),
    "axes": lambda x: (np.transpose(x), np.reshape(x, (3, 2)), np.tensordot(x, x.T, 1)),
    "methods": lambda x: (x.astype(np.int32), x.reshape(3, 1, 2).squeeze(), x.reshape(-1), x.sum(axis=0)),
}


@pytest.mark.parametrize("name", STAY_ON_THE_DEVICE)
def test_those_with_a_counterpart_stay_on_the_device(place, name):
    place.assert_same_results(STAY_ON_THE_DEVICE[name], VALUES)


def test_they_are_gated():
    x = xp.asarray(VALUES, dtype=xp.bfloat16, device="xpu:kl2")
    with pytest.raises(xp.UnsupportedError, match="divide does not support bfloat16"):
        np.divide(x, 2)


def test_the_others_are_numpys_own():
    x = xp.asarray(VALUES, device="xpu:kl2")
    assert np.median(x) == 2.5
    assert type(np.concatenate([x, VALUES])) is np.ndarray


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda x: VALUES + x, "not numpy.ndarray"),
        (lambda x: operator.iadd(VALUES.copy(), x), "add with out="),
        (np.cbrt, "cbrt takes no xplace array"),
        (np.add.accumulate, "add.accumulate"),
    ],
)
def test_a_ufunc_never_copies_to_the_host(call, message):
    with pytest.raises(TypeError, match=message):
        call(xp.asarray(VALUES))


def test_the_size_counts_the_elements():
    assert 4000 < sys.getsizeof(xp.ones(1000)) < 4200


def test_a_ufuncs_result_has_the_methods_that_numpy_code_calls_next():
    x = xp.asarray([[1.0, -2.0], [3.0, xp.inf]])
    assert (bool(np.isfinite(x).all()), bool(np.isinf(x).any())) == (False, True)
    assert (np.abs(x).min(0).tolist(), np.amax(x, axis=1).tolist()) == ([1, 2], [1, xp.inf])
