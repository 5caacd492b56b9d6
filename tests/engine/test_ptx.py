"""What can be known of the CUDA kernels with no card."""

import re
import shutil
import subprocess

import numpy as np
import pytest

import xplace as xp
from tests.gpu_on_host import ptx_of


def spread_of_kernels(device):
    for dtype in xp.bfloat16, xp.float16, xp.float32, xp.float64, xp.int32, xp.complex64:
        x, channel = (device.wrap(np.ones(shape, dtype)) for shape in ((8, 3, 5000), (3,)))
        xp.divide_raw(x, x)
        xp.divide_raw(x, channel, 1)
        xp.linspace(0, 9, 1000, dtype=dtype, device=device)
        xp.sum(x, axis=(0, 2))
    x = device.wrap(np.ones((8, 5000), np.float16))
    xp.cumulative_sum(x, axis=1)
    xp.fuse(lambda x: xp.tanh(x * 0.5) + x)(x)
    xp.fuse(lambda x: xp.max(xp.abs(x - 1), axis=1))(x)


def test_kernels_assemble_with_no_spills(tmp_path):
    if shutil.which("ptxas") is None:
        pytest.skip("ptxas, from the CUDA toolkit, is not on the PATH")
    kernels = ptx_of(spread_of_kernels)
    assert len(kernels) >= 24
    for ptx in kernels:
        (tmp_path / "kernel.ptx").write_text(ptx)
        command = ["ptxas", "-arch=sm_90", "--verbose", "kernel.ptx"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert " 0 bytes stack frame, 0 bytes spill stores" in done.stdout + done.stderr


@pytest.mark.parametrize("dtype", [xp.bfloat16, xp.float32, xp.float64], ids=str)
def test_division_is_ieee_and_moves_16_bytes_at_a_time(dtype):
    (ptx,) = ptx_of(lambda device: device.wrap(np.ones(999, dtype)) / device.wrap(np.ones(999, dtype)))
    assert len(re.findall(r"ld\.global\.(?:v4\.b32|v2\.b64)", ptx)) == 2
    assert re.search(r"st\.global\.(v4\.b32|v2\.b64)", ptx)
    assert "div.rn" in ptx
    assert not re.search(r"\.ftz|\.approx|div\.full", ptx)


def test_a_misaligned_view_gets_no_wide_loads():
    (ptx,) = ptx_of(lambda device: -device.wrap(np.ones(999, np.float32)[1:]))
    assert not re.search(r"ld\.global\.v\d", ptx)


def test_products_and_sums_are_never_contracted():
    (ptx,) = ptx_of(lambda device: xp.linspace(0, 1, 99, device=device))
    assert "fma" not in ptx
    assert not re.search(r"(add|sub|mul)\.f32", ptx)  # ptxas may fuse those that name no rounding
