"""Random short programs over random views, run by xplace and by a reference built on NumPy.

The data are small integers in every dtype, so each sum is exact in any order and the bits must be equal.
Every input lies against an unreadable page, so a kernel that reads past it crashes.
"""

import ctypes
import mmap
import operator

import numpy as np

import xplace as xp
from tests.support import assert_same_bits, placed

SIZES = [0, 1, 1, 2, 3, 3, 4, 5, 8, 9, 15, 16, 17, 31, 33, 64, 65, 100, 130]
LONG_SIZES = [513, 1025, 4095, 4096, 4097, 9001, 70_001]
ELEMENTWISE = [operator.add, operator.sub, operator.mul, operator.lt, operator.eq, operator.floordiv]
REDUCTIONS = ["sum", "max", "min", "argmax", "argmin", "any", "count_nonzero", "cumulative_sum"]

_mprotect = ctypes.CDLL(None).mprotect
_mprotect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


def fenced(rng, nbytes):
    """Bytes that start or end at an unreadable page."""
    page = mmap.PAGESIZE
    inside = -(-nbytes // page) * page
    whole = np.frombuffer(mmap.mmap(-1, inside + 2 * page, flags=mmap.MAP_PRIVATE), np.uint8)
    assert not any(_mprotect(whole.ctypes.data + start, page, 0) for start in (0, page + inside))
    start = page if rng.random() < 0.3 else page + inside - nbytes
    return whole[start : start + nbytes]


def random_shape(rng, largest):
    while True:
        ndim = rng.choice([0, 1, 1, 2, 2, 2, 3, 3, 4])
        shape = tuple(int(rng.choice(LONG_SIZES if rng.random() < 0.08 else SIZES)) for _ in range(ndim))
        if np.prod([size or 1 for size in shape]) <= largest:
            return shape


def random_view(rng, shape, dtype, writeable=False):
    """A view that broadcasts to `shape`, or has it if `writeable`; and all of the memory under it."""
    if not writeable and rng.random() < 0.4:
        shape = tuple(size if rng.random() < 0.6 else 1 for size in shape)[rng.integers(len(shape) + 1) :]
    plain = rng.random() < 0.4
    steps = [1 if plain else int(rng.choice([1, 1, 1, -1, 2, -2, 3] + [0] * (not writeable))) for _ in shape]
    order = np.arange(len(shape)) if rng.random() < 0.7 else rng.permutation(len(shape))
    full = [
        max(0, (size - 1) * abs(step) + 1) if size else 0 for size, step in zip(shape, steps, strict=True)
    ]
    memory = fenced(rng, int(np.prod(full)) * dtype.itemsize).view(dtype)
    memory[...] = rng.choice([1, 2, 3] if dtype.kind == "u" else [-2, -1, 1, 2, 3], memory.size)
    base = memory.reshape([full[axis] for axis in order]).transpose(np.argsort(order))
    view = base[(*(slice(None, None, step or 1) for step in steps), ...)]
    return (view if all(steps) else np.broadcast_to(view, shape)), memory


def _reference(name, x, axis, keepdims):
    wide = x.astype(np.float64) if x.dtype in (xp.float16, xp.bfloat16, xp.float32) else x
    options = {} if name == "cumulative_sum" else {"keepdims": keepdims}
    result = np.asarray(getattr(np, name)(wide, axis=axis, **options))
    with np.errstate(over="ignore"):
        return result.astype(x.dtype) if result.dtype == np.float64 else result


def check_program(seed, device, dtypes, elementwise=ELEMENTWISE, reductions=REDUCTIONS, largest=300_000):
    rng = np.random.default_rng(seed)
    shape, dtype = random_shape(rng, largest), dtypes[rng.integers(len(dtypes))]
    in_place = rng.random() < 0.25
    expected, memory = random_view(rng, shape, dtype, writeable=in_place)
    x = placed(expected, device)
    if in_place:
        other = random_view(rng, shape, dtype)[0]
        if rng.random() < 0.3 and shape:
            other = np.flip(expected, rng.integers(len(shape)))
        before, total = memory.copy(), expected + other
        x += placed(other, device)
        assert_same_bits(x, total)
        if x.device.kind != "cuda" and x.size:  # nothing between the view's elements has changed
            np.ndarray(shape, dtype, before, expected.ctypes.data - memory.ctypes.data, expected.strides)[
                ...
            ] = total
            assert_same_bits(memory, before)
        expected = total
    for _ in range(rng.integers(3)):
        function = elementwise[rng.integers(len(elementwise))]
        other = random_view(rng, shape, dtype)[0] if rng.random() < 0.8 else 2
        x = function(x, other if isinstance(other, int) else placed(other, device))
        with np.errstate(all="ignore"):
            expected = np.asarray(function(expected, np.asarray(other, dtype)))
        assert_same_bits(x, expected)
        x, expected = xp.astype(x, dtype, copy=False), expected.astype(dtype)
    name, ndim = reductions[rng.integers(len(reductions))], expected.ndim
    if name == "cumulative_sum" and not ndim:
        return
    axis = int(rng.integers(-ndim, ndim)) if ndim else None
    if name != "cumulative_sum" and rng.random() < 0.5:
        axis = None if name.startswith("arg") else tuple(np.flatnonzero(rng.random(ndim) < 0.6).tolist())
    options = {} if name == "cumulative_sum" else {"keepdims": bool(rng.integers(2))}
    if expected.size or name in ("sum", "any", "count_nonzero", "cumulative_sum"):
        result = xp.to_numpy(getattr(xp, name)(x, axis=axis, **options))
        reference = _reference(name, expected, axis, options.get("keepdims"))
        assert (result.dtype, result.shape) == (reference.dtype, reference.shape)
        assert np.array_equal(result, reference)  # not the bits: the sign of a zero sum or extreme is free
