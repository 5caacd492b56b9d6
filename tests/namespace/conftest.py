import pytest

import xplace as xp
from tests.gpu_on_host import GPU_ON_HOST


@pytest.fixture(params=["cpu", "cuda", GPU_ON_HOST], ids=str)
def device(request):
    """Each device that computes by itself, and the GPU's kernels on the host, as the default device."""
    try:
        chosen = xp.device(request.param)
    except xp.DeviceUnavailableError as error:
        pytest.skip(str(error))
    with xp.default_device(chosen):
        yield chosen
