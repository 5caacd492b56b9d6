"""The same-bits ops give the committed digests in the GPU's form, on any thread count and any vector width.

By default an op runs in one dtype. With `--full-grid`, every op runs in every dtype.
"""

import zlib

import pytest

from tests.engine.test_targets import BaselineCpu
from tests.gpu_on_host import GPU_ON_HOST
from xplace import dtypes as dt
from xplace.devices.cpu import HostDevice, threads
from xplace.kernels.ops.normalization import Normalize
from xplace.kernels.ops.op import OPS
from xplace.kernels.ops.reduction import Reduce, Scan
from xplace.testing.checking import digests
from xplace.testing.checking.running import check
from xplace.testing.checking.trial import LARGE, QUICK, Trial, trials_of

BASELINE = BaselineCpu("baseline")


class Threaded(HostDevice):
    """A plan keeps its thread count, and a new device has no plans."""

    kind = description = "cpu"


def dtypes_with_digests(op, round):
    return [dtype for dtype in dt.ordered(round.dtypes) if digests.key_of(Trial(op, dtype, round))]


def pytest_generate_tests(metafunc):
    round, every = SAMPLES[metafunc.function]
    full, cells = metafunc.config.getoption("full_grid"), []
    for name, op in OPS.items():
        dtypes, lot = dtypes_with_digests(op, round), zlib.crc32(name.encode())
        if dtypes and not full:
            floats = [dtype for dtype in dtypes if dtype in dt.FLOAT] or dtypes
            merges = isinstance(op, (Reduce, Scan, Normalize))
            dtypes = [floats[lot % len(floats)]] * ((merges and round is LARGE) or lot // 100 % every == 0)
        cells += [pytest.param(op, dtype, id=f"{name}-{dtype}") for dtype in dtypes]
    metafunc.parametrize(("op", "dtype"), cells)


def test_the_gpu_form(op, dtype, pytestconfig):
    trials = trials_of(op, dtype)[: None if pytestconfig.getoption("full_grid") else 1]
    outcome = check(trials, GPU_ON_HOST)
    assert outcome.status == "passed", outcome.problem


def test_a_processor_with_short_vectors_and_no_fma(op, dtype):
    outcome = check([Trial(op, dtype)], BASELINE)
    assert outcome.status == "passed", outcome.problem


def test_any_number_of_threads(op, dtype, monkeypatch):
    trial = Trial(op, dtype, LARGE)
    monkeypatch.setattr(threads, "WORK_PER_THREAD", 1)
    for count in (1, 5):
        monkeypatch.setattr(threads, "thread_count", lambda count=count: count)
        assert (
            trial.digest(trial.run(Threaded(f"{count} threads")))
            == digests.committed()[digests.key_of(trial)]
        )


# The round that decides the dtypes, and one in how many ops is tried without --full-grid.
SAMPLES = {
    test_the_gpu_form: (QUICK, 1),
    test_a_processor_with_short_vectors_and_no_fma: (QUICK, 12),
    test_any_number_of_threads: (LARGE, 6),  # and each op that merges elements
}
