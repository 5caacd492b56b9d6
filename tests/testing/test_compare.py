import copy
import inspect
import math

import numpy as np
import pytest

import xplace as xp
from tests.gpu_on_host import GPU_ON_HOST
from tests.testing.faulty import FaultyDevice
from xplace.testing import AvailabilityOnlyWarning, assert_consistent, compare

X = np.linspace(1, 2, 200, dtype=np.float32).reshape(10, 20)


def program(x):
    shifted = x + 1
    squared = shifted * shifted
    return {"total": xp.sum(squared / 3, axis=-1), "last": squared - 1}


def line_of(function, text):
    lines, start = inspect.getsourcelines(function)
    return f"{__file__}:{start + next(n for n, line in enumerate(lines) if text in line)}"


def test_a_planted_fault_of_one_ulp_is_found_with_its_line(monkeypatch):
    device = FaultyDevice(monkeypatch, "multiply")
    comparison = compare(program, X, devices=["cpu", device])
    first = comparison.first
    assert not comparison.ok
    assert (first.op, first.where, first.origin) == ("multiply", line_of(program, "squared ="), "made here")
    assert first.inherited == 0
    assert first.made == pytest.approx(2**-20 / 9)
    last = comparison.runs[0].steps[-1]
    assert (last.op, last.made, last.origin, last.fault) == ("subtract", 0, "inherited", "")
    with pytest.raises(AssertionError, match=r"(?s)#2 multiply.*same bits.*1 of 200 .* at \[9, 19\].*1 ulp"):
        assert_consistent(program, X, devices=device)


def test_the_gpu_kernels_agree_with_the_cpu():
    (run,) = assert_consistent(program, X, devices=["cpu", GPU_ON_HOST]).runs
    assert [step.op for step in run.steps] == ["add", "multiply", "divide", "sum", "subtract"]
    assert all(step.same_bits for step in run.steps + run.results)


def test_each_real_device_agrees_with_float64(real_device):
    assert 0 < assert_consistent(program, X, dtype="float32").runs[0].results[0].error < 1e-6


def test_a_sum_over_an_array_with_gaps_is_no_false_alarm():
    data = np.random.default_rng(0).normal(size=(40, 300)).astype(np.float32)
    gappy = xp.asarray(data[::-1, :170])
    assert xp.sum(gappy).item() != xp.sum(xp.asarray(gappy, copy=True)).item()
    kl3 = xp.device("xpu:kl3")
    comparison = compare(lambda: xp.sum(xp.device().wrap(data[::-1, :170])), devices=kl3)
    assert comparison.ok, comparison


def test_cancellation_inherits_the_error_that_an_earlier_op_made():
    def cancelling(x):
        big = x + 256
        return big - 256

    comparison = compare(cancelling, X, dtype="bfloat16")
    first = comparison.first
    assert (first.op, first.origin, first.made) == ("subtract", "inherited", 0)
    assert first.error == pytest.approx(0.5)  # 257 rounds to 256, where the largest result is 2
    assert f"Most error made before it: #1 add, bfloat16[10, 20], at {line_of(cancelling, 'big =')}" in str(
        comparison
    )
    assert compare(cancelling, X, dtype="float32").ok
    assert compare(cancelling, X, dtype="bfloat16", tolerance=0.6).ok


def test_an_overflow_is_made_where_it_happens():
    first = compare(lambda x: (x * 300) * 300 / 1000, X, dtype="float16").first
    assert (first.number, first.made, first.origin) == (2, math.inf, "made here")


def test_an_error_that_the_result_does_not_keep_is_no_divergence():
    def noisy(x):
        return x + (x / 3 * 3 - x)

    assert any(step.too_far for step in assert_consistent(noisy, X, dtype="float16").runs[0].steps)
    assert not compare(lambda x: float(xp.sum(noisy(x))), X, dtype="float16").ok


def test_ops_in_place_and_writes_through_numpy_are_followed():
    def mutating(x, alias):
        x += 0.1
        alias *= 2
        np.asarray(x)[0] = 1000
        return x * 2

    before = X.copy()
    (run,) = assert_consistent(mutating, X, X, dtype="float16").runs
    assert run.steps[1].inherited > 0
    assert run.results[0].error == 0
    assert np.array_equal(X, before)


@pytest.mark.parametrize(
    "passed_on",
    [
        copy.copy,
        lambda x: xp.asarray(x, copy=True),
        lambda x: xp.astype(x, x.dtype),
        lambda x: xp.concat([x] * 100)[:10],
        lambda x: xp.reshape(x.T, (-1,)),
        lambda x: x.__imatmul__(xp.eye(20, dtype=x.dtype)),
    ],
)
def test_a_copy_keeps_the_error_of_its_source(passed_on):
    (run,) = compare(lambda x: passed_on(x + 256) - 256, X, dtype="bfloat16").runs
    assert run.results[0].error == pytest.approx(0.5)


def test_a_reference_that_raises_is_a_divergence():
    def divided(x):
        return xp.ones(1, dtype="int32") // xp.astype(x, "int32")

    comparison = compare(divided, np.float32([0.9999]), dtype="float16")
    assert (comparison.ok, comparison.first.op) == (False, "floor_divide")
    assert "the reference raises ZeroDivisionError" in str(comparison)


@pytest.mark.parametrize("wrong", [lambda y: y * 1.000001, lambda y: (y,), lambda y: xp.astype(y, "float16")])
def test_a_program_that_branches_on_the_device_is_caught_by_its_results(wrong):
    def branching(x):
        return x + x if x.device == "cpu" else wrong(x + x)

    comparison = compare(branching, X, devices="xpu:kl3")
    assert not comparison.ok
    assert "result" in str(comparison)


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (program, {"devices": ["cpu", "CPU"]}),
        (program, {"devices": []}),
        (lambda x: x, {"devices": "xpu:kl3"}),
        (lambda x: x.to_device("cpu") + 1, {"devices": "xpu:kl3"}),
        (lambda x: xp.ones(3) + 1, {"dtype": "bfloat16"}),
    ],
)
def test_comparing_nothing_does_not_pass(function, options):
    with pytest.raises(AssertionError, match="Nothing was compared"):
        assert_consistent(function, X, **options)


def test_a_simulated_xpu_is_said_to_check_availability_only():
    with pytest.warns(AvailabilityOnlyWarning, match="availability only"):
        assert "availability only" in str(assert_consistent(program, X, devices=["cpu", "xpu:kl2"]))
    with pytest.raises(xp.UnsupportedError, match="bfloat16 on xpu:kl2"):
        compare(program, X, devices="xpu:kl2", dtype="bfloat16")


def test_unset_elements_are_not_compared():
    assert compare(lambda: xp.zeros_like(xp.empty(999)), devices="xpu:kl3").ok


@pytest.mark.parametrize("options", [{"dtype": "int8"}, {"dtype": "float16", "tolerance": math.nan}])
def test_bad_options(options):
    with pytest.raises(ValueError, match=r"int8|nan"):
        compare(program, X, **options)


def test_a_fused_function_is_compared_op_by_op(monkeypatch):
    first = compare(xp.fuse(program), X, devices=FaultyDevice(monkeypatch, "multiply")).first
    assert (first.op, first.where) == ("multiply", line_of(program, "squared ="))
