import copy
import pickle

import numpy as np
import pytest

import xplace as xp
from tests.support import assert_same_bits, random_bits
from xplace import dtypes


@pytest.mark.parametrize("dtype", dtypes.BY_NAME.values(), ids=str)
def test_every_dtype_travels_ungated_and_unchanged(dtype, real_device):
    host = random_bits(np.random.default_rng(9), dtype, (5, 7)).T[::-1]
    x = xp.asarray(host).to_device("xpu:kl2@2.6.2").to_device(real_device)
    assert xp.to_numpy(x).tobytes() == host.tobytes()
    assert_same_bits(pickle.loads(pickle.dumps(x)), host)


def test_memory_is_shared_only_on_the_cpu():
    host = np.zeros(3, np.float32)
    shared, copied, away = xp.asarray(host), xp.asarray(host, copy=True), xp.asarray(host, device="xpu:kl3")
    duplicate = copy.copy(shared)
    host += 1
    xp.to_numpy(away)[...] = 9
    assert [x.tolist() for x in (shared, copied, away, duplicate)] == [[1] * 3] + [[0] * 3] * 3
    for call in (
        lambda: xp.asarray(host, device="xpu:kl3", copy=False),
        lambda: xp.asarray(host, dtype=xp.float64, copy=False),
        lambda: xp.asarray([1], copy=False),
        lambda: np.asarray(away, copy=False),
    ):
        with pytest.raises(ValueError, match="without a copy"):
            call()


@pytest.mark.parametrize(
    ("given", "dtype"),
    [(True, "bool"), ([1, True], "int64"), ([[1, 2.5]], "float32"), ([1j], "complex64"), ([], "float32"),
     (np.float64(1), "float64"), ([np.ones(2), [1, 2]], "float64"), (b"ab", "uint8"), (range(3), "int64")],
)  # fmt: skip
def test_python_numbers_take_the_defaults_and_numpy_keeps_its_dtype(given, dtype):
    assert xp.asarray(given).dtype == dtypes.BY_NAME[dtype]


@pytest.mark.parametrize(
    ("given", "error"),
    [("12", TypeError), ([None], TypeError), ([[1], [2, 3]], ValueError), ([2**63, -1], OverflowError),
     (np.ma.array([1], mask=[True]), TypeError), (np.ones(1, "M8[s]"), TypeError)],
)  # fmt: skip
def test_what_is_not_an_array_of_numbers_is_refused(given, error):
    with pytest.raises(error):
        xp.asarray(given)


def test_repr_shows_dtype_and_device():
    x = xp.asarray([1.5, 2], dtype="bfloat16", device="xpu:kl2")
    assert repr(x) == "Array([1.5, 2. ], dtype=bfloat16, device='xpu:kl2')"


@pytest.fixture
def cupy():
    try:
        return xp.device("cuda").module
    except xp.DeviceUnavailableError as error:
        pytest.skip(str(error))


def test_cupy_arrays_are_shared_and_ops_follow_the_current_stream(cupy):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        theirs = cupy.zeros(1 << 24, cupy.float32)
        ours = xp.asarray(theirs)
        for _ in range(20):
            theirs += 1
            ours *= 2
        stream.synchronize()
    assert float(theirs.min()) == float(theirs.max()) == 2**21 - 2


def test_ops_run_on_the_arrays_own_card(cupy):
    if cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("it needs two cards")
    x = xp.ones(99, device="cuda:1") + 1
    assert (x._data.device.id, cupy.cuda.runtime.getDevice(), x.tolist()) == (1, 0, [2] * 99)
