"""Fixtures for the whole suite."""

import os

import pytest

os.environ["SCIPY_ARRAY_API"] = "1"  # SciPy reads it once, when it is first imported

pytest_plugins = ["pytest_xplace", "pytester"]


def pytest_addoption(parser):
    parser.addoption("--full-grid", action="store_true", help="test the same bits in every dtype and round")


@pytest.fixture
def real_device(xplace_real_device):
    """Each device that computes by itself, as the default device."""
    return xplace_real_device
