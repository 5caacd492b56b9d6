import json
import shlex

import numpy as np
import pytest
from typer.testing import CliRunner

import xplace as xp
from tests.testing.faulty import FaultyDevice
from xplace.cli import app
from xplace.core import gate
from xplace.devices import naming
from xplace.kernels.ops.op import OPS
from xplace.testing.checking import digests
from xplace.testing.checking.running import check
from xplace.testing.checking.trial import CASES, Trial, trials_of


def run(*args):
    result = CliRunner().invoke(app, ["check", *args], catch_exceptions=False)
    return result.exit_code, result.output


def test_a_run_counts_each_device_and_says_what_it_covers():
    options = (
        "--op divide --op NN.relu --dtype float16 --dtype bfloat16 --device cpu --device xpu:kl2 --seed 7"
    )
    status, text = run(*options.split(), "--format", "json")
    assert (status, json.loads(text)["devices"]) == (
        0,
        {
            "cpu": {"passed": 4, "rejected": 0, "failed": 0},
            "xpu:kl2": {"passed": 2, "rejected": 2, "failed": 0},
        },
    )
    status, text = run(*options.split())
    assert all(part in text for part in ["availability only", "No GPU", "All is well, with --seed 7."])


def test_a_fault_of_one_ulp_fails_with_a_command_that_repeats_it(monkeypatch):
    device, named = FaultyDevice(monkeypatch, "multiply"), naming.device
    monkeypatch.setattr(naming, "device", lambda name=None: device if name == "faulty" else named(name))
    status, text = run(
        "--device", "faulty", "--op", "multiply", "--op", "add", "--dtype", "float32", "--quick"
    )
    failure, command = text.splitlines()[:2]
    assert (status, text.splitlines()[-1]) == (1, "1 failed.")
    assert failure.startswith(
        "multiply in float32 on faulty: on the quick inputs, multiply(float32[29, 53], "
    )
    assert "1 of 1537 elements differ, most at [28, 52]" in failure
    assert run(*shlex.split(command)[2:])[1].startswith(failure)


def test_an_accurate_result_with_other_bits_is_caught_by_the_cpu_and_by_the_digest(monkeypatch):
    quick, seeded, *_ = trials_of(OPS["sum"], xp.float32)
    faulty = FaultyDevice(monkeypatch, "sum")
    assert "has other bits than on cpu: 1 of 29" in check([seeded], faulty).problem
    monkeypatch.setitem(digests.committed(), "sum float32 quick", "0" * 12)
    assert "committed digest" in check([quick], xp.device("cpu")).problem


def test_a_gate_that_lets_too_much_through_and_an_op_that_raises_both_fail(monkeypatch):
    monkeypatch.setattr(gate, "admit", lambda *_, **__: None)
    assert "table refuses it" in check([Trial(OPS["divide"], xp.bfloat16)], xp.device("xpu:kl2")).problem
    monkeypatch.setitem(CASES, "add", CASES["add"]._replace(function=lambda x, y: x + y[:2]))
    assert "raises ValueError" in check([Trial(OPS["add"], xp.float32)], xp.device("cpu")).problem


def test_a_seed_decides_the_random_inputs_and_no_others():
    first, again, other = [trials_of(OPS["exp"], xp.float32, seed) for seed in (1, 1, 2)]
    for a, b, c in zip(first, again, other, strict=True):
        x, y, z = [trial.forms[0].args[0] for trial in (a, b, c)]
        assert np.array_equal(x, y, equal_nan=True)
        assert np.array_equal(x, z, equal_nan=True) == a.round.fixed


def test_a_device_on_which_nothing_ran_does_not_pass():
    status, text = run("--device", "xpu:kl2", "--op", "divide", "--dtype", "bfloat16")
    assert (status, "Nothing was checked on xpu:kl2" in text) == (1, True)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--op=sofmax", "softmax"),
        ("--dtype=half32", "float16"),
        ("--device=tpu", "cpu"),
        ("--seed=-1", "seed"),
    ],
)
def test_bad_input_exits_with_2(option, message):
    status, text = run(option)
    assert (status, message in text) == (2, True)
