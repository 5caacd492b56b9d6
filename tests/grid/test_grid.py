"""Every op x dtype x device, from the cases that `xplace check` runs."""

import inspect
from contextlib import nullcontext
from functools import lru_cache

import numpy as np
import pytest

import xplace as xp
from xplace import dtypes as dt
from xplace.core.hook import observe
from xplace.kernels.ops.op import OPS
from xplace.testing.checking import digests
from xplace.testing.checking.running import check
from xplace.testing.checking.trial import CASES, Trial, trials_of

# From Paddle's registrations. Otherwise a real device has every dtype in which an op makes sense.
PADDLE_REALS = {"int32", "int64", "float32", "float64"}
REGISTERED = {
    ("cpu", "linspace"): PADDLE_REALS,
    ("cpu", "divide_raw"): PADDLE_REALS | {"bool", "complex64", "complex128"},
    ("cuda", "linspace"): PADDLE_REALS | {"float16", "bfloat16"},
    ("cuda", "divide_raw"): dt.BY_NAME.keys() - {"uint16", "uint32", "uint64"},
}
NO_OPS = """asarray from_dlpack to_numpy audit fuse cpu_fallback available_devices default_device device
    broadcast_shapes can_cast finfo iinfo isdtype result_type Generator LinAlgError"""


def verdicts(device, op, dtype):
    """What the device's table says, read without the gate."""
    if dtype not in op.dtypes:
        return {"fails"}
    if device.kind == "xpu":
        return {str(device.table.verdict(kernel, dtype, row=op.row)) for kernel in op.kernels_for(dtype)}
    return {"native" if dtype.name in REGISTERED.get((device.kind, op.name), {dtype.name}) else "fails"}


@pytest.fixture(params=OPS)
def op(request):
    """Fixtures vary in a test's order of arguments, which keeps those that share a kernel on one worker."""
    return OPS[request.param]


@pytest.fixture(params=dt.BY_NAME)
def dtype(request):
    return dt.BY_NAME[request.param]


quick_trial = lru_cache(maxsize=1)(Trial)


def test_rejected_as_the_table_says_or_agrees_with_the_reference(op, dtype, xplace_device):
    trial = quick_trial(op, dtype)
    said, outcome = verdicts(xplace_device, op, trial.key), check([trial], xplace_device)
    assert outcome.status == ("passed" if said == {"native"} else "rejected"), outcome.problem
    if "fallback" in said:
        runs = said <= {"native", "fallback"}
        with xp.cpu_fallback(), nullcontext() if runs else pytest.raises(xp.UnsupportedError):
            assert not trial.problem(trial.run(xplace_device))


def test_a_case_calls_its_op_and_notices_a_wrong_element(op):
    trial, called = Trial(op, dt.float32 if dt.float32 in op.dtypes else dt.int32), []
    with observe(lambda call, proceed: called.append(call.op) or proceed()):
        (arrays,) = trial.run(xp.device("cpu"))
    assert called == [op]
    for number, x in enumerate(arrays):
        wrong = np.array(x, order="C").reshape(-1)
        place = np.argmax(np.where(abs(wrong) < 1e30, abs(wrong), 0))
        if x.dtype.kind in "fc":
            wrong[place] = wrong[place] * 1.001 or 1e-30
        else:
            wrong[place] = ~wrong[place]
        assert trial.problem([[*arrays[:number], wrong.reshape(x.shape), *arrays[number + 1 :]]])


def test_every_op_has_a_case():
    assert CASES.keys() == OPS.keys()


def test_every_op_names_kernels_that_paddle_has():
    table = xp.device("xpu:kl3").table
    named = {kernel for op in OPS.values() for kernel in op.kernels + op.complex_kernels}
    assert all(op.kernels for op in OPS.values())
    assert {kernel for kernel in named if table.verdict(kernel, "float32") == "unknown"} == set()


def test_every_public_function_is_an_op_or_is_known_to_compute_nothing():
    public = [name for name in dir(xp) if inspect.isfunction(getattr(xp, name)) and name[0] != "_"]
    public += [name for space in (xp.nn, xp.random, xp.linalg, xp.fft) for name in space.__all__]
    assert set(public) - OPS.keys() <= set(NO_OPS.split())


def test_the_digests_are_those_of_todays_ops():
    trials = [trial for op in OPS.values() for dtype in dt.ALL for trial in trials_of(op, dtype)]
    assert digests.committed().keys() == set(map(digests.key_of, trials)) - {None}, "Run `make digests`."
