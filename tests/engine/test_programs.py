import operator

import pytest

import xplace as xp
from tests.engine.programs import check_program


@pytest.mark.parametrize("dtype", [xp.float32, xp.int16], ids=str)
def test_random_programs_agree_with_numpy(dtype, engine):
    """Few ops, so that the time goes to many layouts and not to compiling. `make fuzz` takes all."""
    for seed in range(150 * dtype.itemsize, 150 * dtype.itemsize + 120):
        check_program(seed, engine, [dtype], [operator.sub], ["sum", "sum", "argmax", "cumulative_sum"])
