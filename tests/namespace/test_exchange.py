"""DLPack, pickling, printing and Python's conversions."""

import copy
import gc
import operator
import pickle
import weakref

import numpy as np
import pytest

import xplace as xp
from tests.namespace.samples import DTYPES, assert_same, counting

NOT_IN_NUMPY = ["bfloat16", "float8_e4m3fn", "float8_e5m2"]


class Foreign:
    """An array of some other library, which offers nothing but DLPack."""

    def __init__(self, x):
        self.__dlpack__, self.__dlpack_device__ = x.__dlpack__, x.__dlpack_device__


class Legacy(Foreign):
    """One from before DLPack 1.0."""

    def __init__(self, x):
        super().__init__(x)
        self.__dlpack__ = lambda stream=None: x.__dlpack__(stream=stream)


@pytest.mark.parametrize("dtype", [name for name in DTYPES if name not in NOT_IN_NUMPY])
def test_numpy_shares_memory_both_ways(dtype):
    host = counting((4, 6), dtype)[1:, ::2].T
    x = xp.from_dlpack(host)
    assert_same(x, host)
    back = np.from_dlpack(x)
    assert (back.ctypes.data, back.strides, back.dtype) == (host.ctypes.data, host.strides, host.dtype)


@pytest.mark.parametrize("wrapper", [Foreign, Legacy])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", *NOT_IN_NUMPY])
def test_dtypes_that_numpy_lacks_are_shared_too(real_device, dtype, wrapper):
    x = xp.asarray(counting((5,), dtype))
    shared = xp.from_dlpack(wrapper(x))
    x[0] = 4
    assert (shared.dtype, shared.device, shared.tolist()) == (x.dtype, x.device, [4, 2, 3, 4, 5])


def test_numpy_refuses_bfloat16_and_never_reads_it_as_integers():
    with pytest.raises((BufferError, RuntimeError), match="dtype"):
        np.from_dlpack(xp.ones(2, dtype=xp.bfloat16))


@pytest.mark.parametrize("dtype", ["bool", "int64", "float16", "float32", "complex64", *NOT_IN_NUMPY])
def test_pytorch_shares_memory_both_ways(dtype):
    torch = pytest.importorskip("torch")
    theirs = torch.tensor([[0, 1, 2], [3, 4, 5]]).to(getattr(torch, dtype)).T
    x = xp.from_dlpack(theirs)
    assert (x.dtype.name, x.tolist()) == (dtype, theirs.tolist())
    back = torch.from_dlpack(x)
    assert (back.dtype, back.data_ptr(), back.stride()) == (theirs.dtype, theirs.data_ptr(), theirs.stride())
    assert torch.from_dlpack(x[::-1]).tolist() == theirs.tolist()[::-1]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_cupy_shares_memory_both_ways(dtype):
    try:
        cupy = xp.device("cuda").module
    except xp.DeviceUnavailableError as error:
        pytest.skip(str(error))
    x = xp.asarray(counting((4, 6), dtype), device="cuda")[1:, ::2]
    theirs = cupy.from_dlpack(x)
    back = xp.from_dlpack(theirs)
    x[0, 0] = 0
    assert_same(back, theirs.get())
    assert_same(back, xp.to_numpy(x))
    assert_same(xp.from_dlpack(theirs, device="cpu"), theirs.get())


@pytest.mark.parametrize(
    "export",
    [
        lambda x: x[5:],
        lambda x: np.from_dlpack(x[5:]),
        lambda x: np.asarray(x)[5:],
        lambda x: xp.from_dlpack(Foreign(x)),
        lambda x: xp.broadcast_to(x, (2, *x.shape))[1],
    ],
)
def test_a_view_outlives_its_array(export):
    """Results this large come from the pool, which must not lend the memory out again."""
    x = xp.full(1 << 16, 7.0)
    alive, view = weakref.ref(x), export(x)
    del x
    gc.collect(0)
    others = [xp.zeros(1 << 16) for _ in range(8)]
    assert alive() is None
    assert np.all(np.asarray(view) == 7)
    assert not any(np.shares_memory(np.asarray(view), np.asarray(other)) for other in others)


def test_an_export_lets_go_of_the_memory():
    host = np.zeros(3)
    alive, x = weakref.ref(host), xp.from_dlpack(host)
    capsule, theirs = x.__dlpack__(), np.from_dlpack(x)
    del host, x, theirs
    assert alive() is not None
    del capsule
    assert alive() is None


def test_copies_are_made_only_when_asked_for_or_needed():
    host = np.zeros(3, np.float32)
    x = xp.asarray(host)
    made = [xp.from_dlpack(host, copy=True), np.from_dlpack(x, copy=True), np.from_dlpack(x[::-1])]
    made += [xp.from_dlpack(host, device="xpu:kl3"), xp.from_dlpack(x, copy=True)]
    shared = [xp.from_dlpack(host, copy=False, device="cpu"), np.from_dlpack(x[::-1], copy=False)]
    host += 1
    assert [each.tolist()[0] for each in made + shared] == [0] * 5 + [1] * 2


def test_read_only_memory_stays_read_only():
    host = np.zeros(3)
    host.flags.writeable = False
    x = xp.from_dlpack(host)
    assert not np.from_dlpack(x).flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        x[0] = 1


def test_an_xpu_exports_only_a_copy_on_the_cpu():
    x = xp.ones(3, device="xpu:kl3")
    np.from_dlpack(x, device="cpu")[...] = 0
    assert xp.from_dlpack(Foreign(x), device="cpu").tolist() == [1, 1, 1]
    for call in (
        lambda: np.from_dlpack(x),
        lambda: np.from_dlpack(x, device="cpu", copy=False),
        lambda: xp.from_dlpack(Foreign(x)),
        lambda: xp.from_dlpack(np.ones(3), device="xpu:kl3", copy=False),
    ):
        with pytest.raises(BufferError, match="copy"):
            call()


def test_what_has_no_dlpack_is_refused():
    with pytest.raises(AttributeError, match="asarray"):
        xp.from_dlpack([1])
    with pytest.raises(ValueError, match="stream"):
        xp.zeros(1).__dlpack__(stream=1)


@pytest.mark.parametrize("protocol", [2, 5])
@pytest.mark.parametrize("name", ["cpu", "xpu:kl2@2.6.2"])
def test_a_pickle_keeps_the_device_and_gives_an_array_of_its_own(name, protocol):
    host = counting((3, 4), "float32")
    x = xp.asarray(host, device=name, copy=True)
    frozen = host.copy()
    frozen.flags.writeable = False
    for original in x, x[::-1, 1], x[0, 0], x[:0], xp.asarray(frozen, device=name):
        for twin in pickle.loads(pickle.dumps(original, protocol)), copy.deepcopy(original):
            assert twin.device is x.device
            assert_same(twin, xp.to_numpy(original))
            twin[...] = 0
    assert_same(x, host)


def test_a_pickle_holds_only_the_views_elements():
    assert len(pickle.dumps(xp.zeros(1 << 20)[:3])) < 1000


def test_repr():
    assert repr(xp.asarray(True)) == "Array(True, dtype=bool, device='cpu')"
    assert repr(xp.zeros((0, 2))) == "Array([], shape=(0, 2), dtype=float32, device='cpu')"
    assert repr(xp.eye(2, dtype=xp.int8)) == "Array([[1, 0],\n       [0, 1]], dtype=int8, device='cpu')"
    long = "Array([   0,    1,    2, ..., 1997, 1998, 1999], shape=(2000,), dtype=int64, device='cpu')"
    assert repr(xp.arange(2000)) == long
    assert f"{xp.asarray(0.125):.2e}" == "1.25e-01"


@pytest.mark.parametrize("name", ["cpu", "xpu:kl3"])
@pytest.mark.parametrize("dtype", ["bfloat16", "int32"])
def test_repr_reads_only_the_elements_that_it_shows(name, dtype):
    host = counting((9, 2, 700), dtype)
    x = xp.asarray(host, device=name)
    shown = np.array2string(
        host.astype("float32" if dtype == "bfloat16" else dtype), separator=", ", prefix="Array("
    )
    assert repr(x).startswith(f"Array({shown}, shape=(9, 2, 700)")
    with xp.cpu_fallback():
        assert "shape=(1099511627776,)" in repr(xp.broadcast_to(x[0, 0, 0], (2**40,)))


def test_python_conversions(real_device):
    one = xp.asarray([[-2.5]], dtype=xp.bfloat16)
    assert (bool(one), int(one), float(one), complex(one), len(one)) == (True, -2, -2.5, -2.5, 1)
    assert (-2.5 in one, 2.5 in one, None in one) == (True, False, False)
    assert "abc"[xp.asarray(1, dtype=xp.uint8)] == "b"
    for error, call, x in [
        (ValueError, bool, xp.zeros(2)),
        (TypeError, float, xp.zeros(2)),
        (TypeError, float, xp.asarray(1j)),
        (ValueError, int, xp.asarray(xp.nan)),
        (TypeError, operator.index, xp.zeros(())),
        (TypeError, len, xp.zeros(())),
        (TypeError, hash, xp.zeros(())),
    ]:
        with pytest.raises(error):
            call(x)
