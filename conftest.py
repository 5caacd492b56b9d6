"""Fixtures for the whole suite."""

import pytest

import xplace as xp


@pytest.fixture(params=["cpu", "cuda"])
def real_device(request):
    """Each device that computes by itself, as the default device."""
    try:
        device = xp.device(request.param)
    except xp.DeviceUnavailableError as error:
        pytest.skip(str(error))
    with xp.default_device(device):
        yield device
