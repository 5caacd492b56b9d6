import pickle

import numpy as np
import pytest

import xplace as xp
from tests.support import run_python
from xplace import dtypes
from xplace.core.hook import observe


def on(device, dtype):
    return xp.asarray(np.ones(3, dtype), device=device)


def test_a_rejection_says_what_would_work():
    x = on("xpu:kl2", xp.bfloat16)
    with pytest.raises(xp.UnsupportedError) as caught:
        x / 2
    error = pickle.loads(pickle.dumps(caught.value))
    assert str(error) == (
        "divide does not support bfloat16 on xpu:kl2 (Paddle table 2026-04). "
        "It supports float16, float32, int32, int64 there; xpu:kl3 supports bfloat16."
    )
    assert (error.op, error.dtype, error.device) == ("divide", xp.bfloat16, x.device)
    assert isinstance(error, TypeError)


@pytest.mark.parametrize("chip", ["kl2", "kl3"])
def test_bfloat16_empty_came_with_the_table_of_2023_12(chip):
    with pytest.raises(xp.UnsupportedError):
        xp.empty(2, dtype="bfloat16", device=f"xpu:{chip}@2.6.2")
    for table in "2023-12", "2025-01", "2026-04":
        x = xp.empty(2, dtype="bfloat16", device=f"xpu:{chip}@{table}")
        assert (xp.empty_like(x).dtype, xp.empty_like(x).device) == (xp.bfloat16, x.device)


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("linspace", "int32, int64, float32, float64"),
        ("divide_raw", "bool, int32, int64, float32, float64, complex64, complex128"),
    ],
)
def test_the_cpu_has_exactly_paddles_dtypes(op, expected):
    assert dtypes.names(dtype for dtype in dtypes.ALL if xp.device("cpu").supports(op, dtype)) == expected


def test_divide_raw_needs_its_registration_and_the_legacy_row():
    device = xp.device("xpu:kl2@2025-01")
    assert [dtype for dtype in dtypes.BY_NAME if device.supports("divide_raw", dtype)] == [
        "float16",
        "float32",
    ]


def test_fallback_runs_only_what_paddles_cpu_has_and_only_inside_the_block():
    double, brain = on("xpu:kl2", xp.float64), on("xpu:kl2", xp.bfloat16)
    with xp.cpu_fallback():
        assert (double / double).device == "xpu:kl2"
        with pytest.raises(xp.UnsupportedError):
            brain / brain
    with pytest.raises(xp.UnsupportedError, match="cpu_fallback"):
        double / double


def test_the_gate_sees_the_promoted_dtype_and_an_explicit_one():
    assert (on("xpu:kl2", xp.bfloat16) / on("xpu:kl2", xp.float32)).dtype == xp.float32
    with pytest.raises(xp.UnsupportedError, match="sum does not support complex64"):
        xp.sum(on("xpu:kl2", xp.float32), dtype=xp.complex64)


def test_the_black_list_names_rows():
    program = "import xplace; print(xplace.device('xpu:kl2').supports('divide', 'float32'))"
    assert run_python(program, XPU_BLACK_LIST="scale,elementwise_div") == "False"
    assert run_python(program, XPU_BLACK_LIST="divide") == "True"


def test_an_unknown_op_gets_a_suggestion():
    with pytest.raises(ValueError, match="Did you mean divide"):
        xp.device("cpu").supports("devide", "float32")


def test_mixed_devices_and_foreign_operands_are_refused():
    x = xp.ones(3)
    with pytest.raises(ValueError, match="arrays on cpu and xpu:kl2"):
        x + on("xpu:kl2", xp.float32)
    for call in lambda: x + np.ones(3), lambda: np.ones(3) + x, lambda: x * [1], lambda: xp.add(1, 2):
        with pytest.raises(TypeError):
            call()


def test_observers_see_cached_plans_once_and_leniency_ends_with_them():
    x, brain, seen = xp.ones(3), on("xpu:kl2", xp.bfloat16), []
    x + x

    def observer(call, proceed):
        seen.append((call.op.name, call.dtype))
        xp.sum(x)
        return proceed()

    with observe(observer, lenient=True):
        x + x
        brain / 2
    x + x
    assert seen == [("add", xp.float32), ("divide", xp.bfloat16)]
    with pytest.raises(xp.UnsupportedError):
        brain / 2
