import pytest

import xplace as xp
from tests.gpu_on_host import GPU_ON_HOST


@pytest.fixture(params=["cpu", "cuda", "gpu-on-host"])
def engine(request):
    """Each way in which kernels are generated, as the default device."""
    try:
        device = GPU_ON_HOST if request.param == "gpu-on-host" else xp.device(request.param)
    except xp.DeviceUnavailableError as error:
        pytest.skip(str(error))
    with xp.default_device(device):
        yield device
