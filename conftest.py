"""Fixtures for the whole suite."""

import pytest

pytest_plugins = ["pytest_xplace", "pytester"]


@pytest.fixture
def real_device(xplace_real_device):
    """Each device that computes by itself, as the default device."""
    return xplace_real_device
