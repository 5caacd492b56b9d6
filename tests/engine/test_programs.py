import operator
from functools import partial

import numpy as np
import pytest

import xplace as xp
from tests.engine.programs import check_program, fenced
from tests.support import assert_same_bits, placed, random_bits


@pytest.mark.parametrize("dtype", [xp.float32, xp.int16], ids=str)
def test_random_programs_agree_with_numpy(dtype, engine):
    """Few ops, so that the time goes to many layouts and not to compiling. `make fuzz` takes all."""
    for seed in range(150 * dtype.itemsize, 150 * dtype.itemsize + 120):
        check_program(seed, engine, [dtype], [operator.sub], ["sum", "sum", "argmax", "cumulative_sum"])


@pytest.mark.parametrize("dtype", ["bool", "bfloat16", "float32", "complex64"])
def test_transposed_inputs_of_any_size_stay_inside_their_memory(dtype):
    rng, dtype = np.random.default_rng(3), xp.zeros(0, dtype=dtype).dtype
    for shape in [(1, 64, 16), (2, 65, 130), (1, 129, 257), (3, 300, 17), (1, 256, 128), (2, 70, 3)]:
        x = fenced(rng, int(np.prod(shape)) * dtype.itemsize).view(dtype).reshape(shape)
        x[...] = random_bits(rng, dtype, shape)
        y, chosen = random_bits(rng, dtype, x.mT.shape), rng.random(x.mT.shape) < 0.5
        result = xp.where(xp.asarray(chosen), xp.asarray(x.mT), xp.asarray(y))
        assert_same_bits(result, np.where(chosen, x.mT, y))


@pytest.mark.parametrize("function", [xp.sum, partial(xp.cumulative_sum, include_initial=True)])
def test_an_empty_axis_is_never_read(function):
    rng = np.random.default_rng(1)
    at_the_fence = fenced(rng, 4).view(np.float32)
    empty = np.lib.stride_tricks.as_strided(at_the_fence, (130, 5, 0), (0, 4, 20))
    assert not np.asarray(function(placed(empty, "cpu"), axis=-1)).any()
