"""Seeded inputs, and an exact comparison with NumPy's results."""

import math

import numpy as np

import xplace as xp

DTYPES = [
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float8_e4m3fn", "float8_e5m2", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
]
ONE_OF_EACH_SIZE = ["float8_e4m3fn", "bfloat16", "float32", "complex64", "complex128"]


def counting(shape, dtype="int32"):
    """Elements that differ from their neighbours in every dtype."""
    values = np.arange(1, math.prod(shape) + 1).reshape(shape)
    if dtype in ("int32", "float32"):
        return values.astype(dtype)
    return (values % 2 if dtype == "bool" else values % 13 * (1 + 2j if "complex" in dtype else 1)).astype(
        dtype
    )


def random_shape(rng, least=0, most=3, sizes=(0, 1, 1, 2, 3, 3, 4, 5, 16, 19)):
    return tuple(int(size) for size in rng.choice(sizes, rng.integers(least, most + 1)))


def scrambled(rng, shape):
    """A NumPy array and one of ours with the same elements, permuted, reversed or with gaps in memory."""
    order = tuple(int(axis) for axis in rng.permutation(len(shape)))
    steps = [int(step) for step in rng.choice([1, 1, 1, 3, -1], len(shape))]
    base = counting([shape[order.index(axis)] * abs(step) for axis, step in enumerate(steps)])
    key = (*[slice(None, None, step) for step in steps], ...)
    return base[key].transpose(order), xp.permute_dims(xp.asarray(base, copy=True)[key], order)


def assert_same(actual, expected, note=""):
    """The same dtype, shape and bits. All NaNs count as one."""
    assert isinstance(actual, xp.Array), note
    actual, expected = xp.to_numpy(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), note
    with np.errstate(invalid="ignore"):
        missing = expected != expected
        assert np.array_equal(actual != actual, missing), (note, actual, expected)
    assert actual[~missing].tobytes() == expected[~missing].tobytes(), (note, actual, expected)
