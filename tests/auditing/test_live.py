"""`with xp.audit(...)`."""

import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import xplace as xp
from xplace.auditing.live import calls_of
from xplace.devices.tables import SHIPPED_TABLES
from xplace.kernels.ops.op import OPS


def ones(dtype, device="cpu"):
    return xp.asarray(np.ones(2, dtype), device=device)


def here(offset=0):
    return f"{__file__}:{sys._getframe(1).f_lineno + offset}"


def brief(report):
    return [(f.verdict, f.kernel, f.dtype, f.device, f.count) for f in report.findings]


@pytest.mark.parametrize("device", ["cpu", "xpu:kl2"])
def test_the_block_runs_to_its_end_and_gives_lines(device):
    x = ones(xp.bfloat16, device)
    with xp.audit("xpu:kl2", xp.device("xpu:kl3")) as report:
        y = xp.divide(x, 2)
        for _ in range(2):
            y = y / x
    assert report.findings[0].where == [here(-1), here(-3)]
    assert brief(report) == [
        ("fails", "divide", "bfloat16", "xpu:kl2", 3),
        ("native", "divide", "bfloat16", "xpu:kl3", 3),
    ]
    assert xp.to_numpy(y).tolist() == [0.5, 0.5] and y.device == device
    assert not report.passes() and str(report).startswith("fails: divide in bfloat16 on xpu:kl2, 3x at")


def test_rejections_return_after_the_block_even_if_it_raised():
    x = ones(xp.bfloat16, "xpu:kl2")
    with pytest.raises(KeyError), xp.audit("xpu:kl2") as report:
        raise KeyError(x / x)
    with pytest.raises(xp.UnsupportedError):
        x / x
    assert report.findings[0].count == 1


def test_calls_planned_before_the_block_are_seen():
    x = ones(xp.float32)
    x + x
    with xp.audit("xpu:kl2") as outer:
        x + x
        with xp.audit("xpu:kl3@2.6.2", as_dtype=xp.float64) as inner:
            x / x
    assert [finding.kernel for finding in outer.findings] == ["add", "divide"] and outer.passes("fallback")
    assert brief(inner) == [("fallback", "divide", "float64", "xpu:kl3@2.6.2", 1)]


def test_a_finding_names_the_op_and_follows_its_row():
    with xp.audit("xpu:kl2@2025-01") as report:
        xp.divide_raw(ones(xp.float32), ones(xp.float32))
        xp.astype(ones(xp.float32), xp.complex128)
    expected = [("cast", "native", ["astype"]), ("divide_raw", "native", ["divide_raw"])]
    assert [(finding.kernel, finding.verdict, finding.ops) for finding in report.findings] == expected


@pytest.mark.parametrize("table", SHIPPED_TABLES)
def test_an_audit_and_the_simulated_device_agree_on_every_op(table):
    device = xp.device(f"xpu:kl2@{table}")
    for op in OPS.values():
        for dtype in op.dtypes:
            assert {
                call.kernel: call.verdict(device.table) for call in calls_of(op, dtype)
            } == device.verdicts(op, dtype)


@pytest.mark.parametrize(("all_threads", "count"), [(False, 0), (True, 1)])
def test_other_threads(all_threads, count):
    x = ones(xp.float32)
    with xp.audit("xpu:kl2", all_threads=all_threads) as report:
        (thread := threading.Thread(target=lambda: x + x)).start()
        thread.join()
    assert len(report.findings) == count
    assert any("other threads" in line for line in report.blind_spots) != all_threads


def test_an_op_inside_a_library_is_placed_at_the_users_line():
    library = {"__name__": "library"}
    exec(compile("def double(x): return x + x", "/env/site-packages/library.py", "exec"), library)
    with xp.audit("xpu:kl2") as report:
        library["double"](ones(xp.float32))
    assert report.findings[0].where == [here(-1)]


def test_bad_arguments():
    with pytest.raises(ValueError, match="needs an XPU device"), xp.audit("cuda"):
        pytest.fail("the block ran")
    with xp.audit() as report, pytest.raises(ValueError, match="'fails' or 'fallback'"):
        report.passes("native")


def test_it_is_imported_on_first_use():
    code = "import sys, xplace; print('xplace.auditing' in sys.modules, xplace.audit.__module__)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, cwd=Path(xp.__file__).parents[1])
    assert done.stdout.split() == [b"False", b"xplace.auditing.live"]
