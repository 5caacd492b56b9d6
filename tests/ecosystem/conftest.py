import numpy as np
import pytest

import xplace as xp


class Place:
    """A device, and the float dtype to use there."""

    def __init__(self, device, dtype):
        self.device, self.dtype = xp.device(device), np.dtype(dtype)
        self.tolerance = 1e-7 if dtype == "float64" else 2e-3

    def put(self, values):
        return xp.asarray(values, device=self.device, copy=True)

    def assert_same_results(self, function, *inputs):
        """`function` gives arrays on this device with the values that it gives for NumPy's."""
        inputs = [x.astype(self.dtype) if x.dtype.kind == "f" else x for x in inputs]
        results = function(*map(self.put, inputs)), function(*inputs)
        for actual, expected in zip(*[r if isinstance(r, tuple) else [r] for r in results], strict=True):
            if isinstance(actual, xp.Array):
                assert (actual.device, actual.shape) == (self.device, np.shape(expected))
            else:
                assert np.ndim(expected) == 0
            np.testing.assert_allclose(np.asarray(actual), expected, self.tolerance, self.tolerance)


@pytest.fixture(params=["cpu-float64", "cuda-float64", "xpu:kl3-float32"])
def place(request):
    try:
        place = Place(*request.param.split("-"))
    except xp.DeviceUnavailableError as error:
        pytest.skip(str(error))
    with xp.cpu_fallback():
        yield place
