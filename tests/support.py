"""Helpers for tests. They share no code with the kernels."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

import xplace as xp

ROOT = Path(__file__).parent.parent


def assert_same_bits(actual, expected):
    """Equal dtypes, shapes and bits, where all NaNs count as the same."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if actual.dtype.kind == "c":
        actual, expected = (np.stack([x.real, x.imag]) for x in (actual, expected))
    bits = f"u{actual.itemsize}"
    with np.errstate(invalid="ignore"):
        wrong = (actual.view(bits) != expected.view(bits)) & ~((actual != actual) & (expected != expected))
    assert not wrong.any(), f"{wrong.sum()} differ, first {actual[wrong][:3]} for {expected[wrong][:3]}"


def random_bits(rng, dtype, shape):
    """Any value of the dtype, with all exponents equally likely."""
    dtype = np.dtype(dtype)
    if dtype == np.bool_:
        return rng.random(shape) < 0.5
    count = int(np.prod(shape))
    return np.frombuffer(rng.bytes(count * dtype.itemsize), dtype).reshape(shape).copy()


def placed(view, device):
    """A NumPy view on a device, with its strides kept. `asarray` would close the gaps on the way."""
    device = xp.device(device)
    if device.kind != "cuda":
        return device.wrap(view.view())
    low, high = np.lib.array_utils.byte_bounds(view)
    start = low - low % 16
    host = np.zeros(max(16, high - start), np.uint8)
    offset = view.ctypes.data - start
    copy = np.ndarray(view.shape, view.dtype, host, offset, view.strides)
    copy[...] = view
    memory = device.module.asarray(host).data
    return device.wrap(device.module.ndarray(view.shape, view.dtype, memory + offset, view.strides))


def run_python(source, *, timeout=120, check=True, **environment):
    """Run a program in a new process, and give what it printed."""
    environment = {**os.environ, "PYTHONPATH": str(ROOT), **environment}
    command = [sys.executable, "-c", textwrap.dedent(source)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=timeout)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip() if check else done
