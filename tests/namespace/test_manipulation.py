"""Views and copies, against NumPy."""

import numpy as np
import pytest

import xplace as xp
from tests.namespace.samples import ONE_OF_EACH_SIZE, assert_same, counting, random_shape, scrambled
from xplace.core.hook import observe


def random_axes(rng, ndim, count=None):
    axes = rng.permutation(ndim)[: rng.integers(ndim + 1) if count is None else count]
    return tuple(int(axis - ndim * rng.integers(2)) for axis in axes)


def test_views_equal_numpys_and_share_memory(real_device):
    rng = np.random.default_rng(1)
    for _ in range(100):
        host = counting(random_shape(rng, most=4, sizes=(0, 1, 1, 2, 3)))
        x, ndim, some = xp.asarray(host), host.ndim, random_axes(rng, host.ndim)
        calls = [
            ("permute_dims", [random_axes(rng, ndim, ndim)], {}),
            ("moveaxis", [some, random_axes(rng, ndim, len(some))], {}),
            ("expand_dims", [random_axes(rng, ndim + 2, 2)], {}),
            ("squeeze", [tuple(axis for axis in some if host.shape[axis] == 1)], {}),
            ("broadcast_to", [(2, *[3 if size == 1 else size for size in host.shape])], {}),
            ("flip", [], {"axis": some}),
            ("flip", [], {}),
            *[("matrix_transpose", [], {})] * (ndim > 1),
        ]
        for name, args, options in calls * 2:  # the second round takes the shortcuts
            result = getattr(xp, name)(x, *args, **options)
            assert_same(result, getattr(np, name)(host, *args, **options), (name, host.shape, args))
            assert not host.size or real_device.module.may_share_memory(result._data, x._data), name


def test_reshape_copies_exactly_when_numpy_must(real_device):
    rng, copies = np.random.default_rng(2), 0
    shapes = [(24,), (-1, 4), (2, 12), (4, 1, 6), (2, 3, 4), (3, 2, 2, 2), (12, -1), (1, 4, 3, 2)]
    for _ in range(40):
        host, x = scrambled(rng, [(2, 3, 4), (6, 1, 4), (24,)][rng.integers(3)])
        for shape in shapes:
            expected = host.reshape(shape)
            assert_same(xp.reshape(x, shape), expected)
            if np.shares_memory(expected, host):
                assert real_device.module.may_share_memory(xp.reshape(x, shape, copy=False)._data, x._data)
            else:
                copies += 1
                with pytest.raises(ValueError, match="copy=False"):
                    xp.reshape(x, shape, copy=False)
    assert 50 < copies < 270


def test_reshape_with_copy_shares_nothing(real_device):
    x = xp.zeros(4)
    for _ in range(2):
        xp.reshape(x, (2, 2), copy=True)[...] = 1
    assert x.tolist() == [0] * 4


def test_transposes_and_unstack(real_device):
    host = counting((2, 3, 4))
    x = xp.asarray(host)
    assert_same(x.mT, host.mT)
    assert_same(xp.permute_dims(x, range(2, -1, -1)), host.T)
    assert_same(x[0].T, host[0].T)
    assert_same(x[0, 0].T, host[0, 0])
    for part, expected in zip(xp.unstack(x, axis=-2), np.unstack(host, axis=-2), strict=True):
        assert_same(part, expected)
    assert [part.shape for part in xp.unstack(xp.zeros(2))] == [(), ()]


def test_broadcasting(real_device):
    column, row = xp.broadcast_arrays(xp.asarray([[1], [2]]), xp.asarray([0.5, 1.5]))
    assert_same(column, [[1, 1], [2, 2]])
    assert_same(row, np.float32([[0.5, 1.5]] * 2))
    assert xp.broadcast_arrays() == xp.broadcast_shapes() == ()
    assert xp.broadcast_shapes((2, 1), (0,), (3, 1, 1)) == (3, 2, 0)


@pytest.mark.parametrize("name", ["concat", "stack", "tile", "repeat", "roll"])
def test_copies_equal_numpys(device, name):
    rng = np.random.default_rng(3)
    for _ in range(14):
        shape = random_shape(rng, least=1)
        host, x = scrambled(rng, shape)
        axis = int(rng.integers(-len(shape), len(shape)))
        axis_or_none = None if rng.random() < 0.3 else axis
        if name in ("concat", "stack"):
            other = -counting(shape if name == "stack" else np.repeat(host, 2, axis).shape)
            axis = axis if name == "stack" else axis_or_none
            result = getattr(xp, name)([x, xp.asarray(other), x], axis=axis)
            expected = getattr(np, name)([host, other, host], axis=axis)
        elif name == "tile":
            counts = random_shape(rng, sizes=(0, 1, 2, 2, 3, 3))
            result, expected = xp.tile(x, counts), np.tile(host, counts)
        elif name == "repeat":
            counts = rng.integers(0, 4, host.size if axis_or_none is None else shape[axis])
            assert_same(xp.repeat(x, 2, axis=axis_or_none), np.repeat(host, 2, axis_or_none))
            result = xp.repeat(x, xp.asarray(counts), axis=axis_or_none)
            expected = np.repeat(host, counts, axis_or_none)
        else:
            axes = None if axis_or_none is None else (axis, 0, -1)
            shift = -7 if axes is None else tuple(int(n) for n in rng.integers(-20, 20, 3))
            result, expected = xp.roll(x, shift, axis=axes), np.roll(host, shift, axes)
        assert_same(result, expected, shape)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_each_size_of_element_is_copied(device, dtype):
    host = counting((35,), dtype)
    x = xp.asarray(host)
    assert_same(xp.concat([x, x]), np.concat([host, host]))
    assert_same(xp.roll(x, 3), np.roll(host, 3))


def test_large_copies_at_odd_offsets(real_device):
    """Large enough for threads and for stores that bypass the cache, which need aligned addresses."""
    host = counting((2**23 + 3,), "float32")
    x = xp.asarray(host)
    assert np.array_equal(xp.concat([x[:1], x, x]), np.concat([host[:1], host, host]))
    assert np.array_equal(xp.roll(x, 5), np.roll(host, 5))
    assert np.array_equal(xp.tile(x, 2), np.tile(host, 2))


def test_joins_promote(real_device):
    parts = [xp.asarray([255], dtype=xp.uint8), xp.asarray([-1], dtype=xp.int8)]
    assert_same(xp.concat(parts), np.int16([255, -1]))
    assert_same(xp.stack([parts[0], xp.asarray([0.5], dtype=xp.float16)]), np.float16([[255], [0.5]]))


@pytest.mark.parametrize("last", ["int32", "int64"])
def test_many_arrays_are_joined(device, last):
    hosts = [*counting((299, 2, 3))[:, ::-1], counting((2, 3), last)]
    parts = list(map(xp.asarray, hosts))
    for axis in 0, -1:
        assert_same(xp.stack(parts, axis=axis), np.stack(hosts, axis))
    assert_same(
        xp.concat([parts[0][:, :0], *parts, parts[0][:, 1:]], axis=1), np.hstack([*hosts, hosts[0][:, 1:]])
    )
    assert_same(xp.stack([part[0, 0] for part in parts]), np.stack([host[0, 0] for host in hosts]))


def test_joining_many_arrays_is_one_gated_op():
    seen, parts = [], [xp.zeros(2, dtype=xp.int8), xp.zeros(2)] * 10
    with observe(lambda call, proceed: seen.append((call.op.name, call.dtypes)) or proceed()):
        xp.stack(parts)
    assert seen == [("stack", (xp.float32,))]
    with pytest.raises(xp.UnsupportedError, match="concat does not support uint64"):
        xp.concat([xp.asarray(np.zeros(2, "uint64"), device="xpu:kl2")] * 20)


def test_roll_along_many_axes_and_by_nothing(real_device):
    host = counting((2,) * 7)
    x = xp.asarray(host)
    assert_same(xp.roll(x, 10**30 + 1, axis=tuple(range(7))), np.flip(host))
    xp.roll(x, 0)[...] = 0
    assert_same(x, counting((2,) * 7))


BAD = [
    (ValueError, "6 elements", lambda x: xp.reshape(x, (4, -1))),
    (ValueError, "one -1", lambda x: xp.reshape(x, (-1, -1))),
    (ValueError, "0 elements", lambda x: xp.reshape(x[:0], (0, -1))),
    (ValueError, "64 dimensions", lambda x: xp.reshape(x, (6,) + (1,) * 64)),
    (TypeError, "integer", lambda x: (xp.reshape(x, (6, 1)), xp.reshape(x, (6.0, True)))),
    (TypeError, "asarray", lambda x: xp.reshape(np.zeros(6), (6,))),
    (IndexError, "axis 3", lambda x: xp.expand_dims(x, 3)),
    (ValueError, "twice", lambda x: xp.expand_dims(x, (0, -4))),
    (ValueError, "size 1", lambda x: xp.squeeze(x, 0)),
    (ValueError, "each of", lambda x: xp.permute_dims(x, (0,))),
    (ValueError, "twice", lambda x: xp.permute_dims(x, (0, 0))),
    (ValueError, "one destination", lambda x: xp.moveaxis(x, (0, 1), 0)),
    (ValueError, "two dimensions", lambda x: x[0].mT),
    (ValueError, "mT", lambda x: x[None].T),
    (ValueError, "broadcast", lambda x: xp.broadcast_to(x, (3,))),
    (ValueError, "negative", lambda x: xp.broadcast_to(x, (-1, 2, 3))),
    (ValueError, "too big", lambda x: xp.broadcast_to(x, (2**62, 2, 3))),
    (ValueError, "broadcast", lambda x: xp.broadcast_arrays(x, x.T)),
    (ValueError, "at least one", lambda x: xp.concat([])),
    (TypeError, "list or tuple", lambda x: xp.concat(x)),
    (TypeError, "asarray", lambda x: xp.concat([x, 1])),
    (ValueError, "only along axis 0", lambda x: xp.concat([x, x.T])),
    (ValueError, "only along axis 1", lambda x: xp.concat([x, x[0]], axis=1)),
    (ValueError, "axis 0", lambda x: xp.concat([x[0, 0]])),
    (ValueError, "one shape", lambda x: xp.stack([x] * 20 + [x[:1]])),
    (TypeError, "asarray", lambda x: xp.concat([x] * 20 + [1])),
    (ValueError, "to_device", lambda x: xp.concat([x] * 20 + [x.to_device("xpu:kl3")])),
    (ValueError, "one shape", lambda x: xp.stack([x, x[:1]])),
    (ValueError, "to_device", lambda x: xp.stack([x, x.to_device("xpu:kl3")])),
    (ValueError, "negative", lambda x: xp.tile(x, (-1,))),
    (ValueError, "too big", lambda x: xp.tile(x, (2**40, 2**40))),
    (ValueError, "0 or more", lambda x: xp.repeat(x, -1)),
    (ValueError, "0 or more", lambda x: xp.repeat(x, xp.asarray([1, -1]), axis=0)),
    (ValueError, "63 bits", lambda x: xp.repeat(x, xp.asarray([2**63 - 1, 2**63 - 1, 3]), axis=1)),
    (ValueError, "1 or 6", lambda x: xp.repeat(x, xp.asarray([1, 1]))),
    (TypeError, "integer", lambda x: xp.repeat(x, x[0], axis=1)),
    (ValueError, "one shift", lambda x: xp.roll(x, (1, 2), axis=0)),
    (IndexError, "axis 2", lambda x: xp.flip(x, axis=2)),
    (IndexError, "axis -3", lambda x: xp.unstack(x, axis=-3)),
]


@pytest.mark.parametrize(("error", "message", "call"), BAD)
def test_bad_input(real_device, error, message, call):
    with pytest.raises(error, match=message):
        call(xp.zeros((2, 3)))
