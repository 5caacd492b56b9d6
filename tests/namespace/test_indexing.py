"""`x[key]`, assignment, take and embedding, against NumPy."""

import itertools

import numpy as np
import pytest

import xplace as xp
from tests.gpu_on_host import GPU_ON_HOST
from tests.namespace.samples import DTYPES, ONE_OF_EACH_SIZE, assert_same, counting, random_shape, scrambled
from xplace.core import gathering, small
from xplace.core.hook import observe
from xplace.nn import embedding


@pytest.fixture(params=["numpy", "kernels"])
def either_route(request, monkeypatch):
    """The CPU leaves small calls to NumPy, and gives large ones to the kernels."""
    if request.param == "kernels":
        monkeypatch.setattr(small, "SMALL", -1)


def random_key(rng, shape, kinds):
    """Mostly valid keys, with some indices out of range and some masks of the wrong size."""
    key, axis, picked = [], 0, random_shape(rng, most=2, sizes=(0, 1, 2, 3, 3, 17))
    while rng.random() < 0.85 and (axis < len(shape) or rng.random() < 0.2):
        size, kind = (shape[axis] if axis < len(shape) else 1), rng.choice(kinds)
        reach = size + (not size or rng.random() < 0.03)
        if kind == "int":
            key.append(int(rng.integers(-reach, reach)))
        elif kind == "slice":
            ends = [None if rng.random() < 0.5 else int(rng.integers(-size - 2, size + 3)) for _ in "ab"]
            key.append(slice(*ends, rng.choice([None, None, 1, 2, -1, -3])))
        elif kind == "array":
            key.append(np.asarray(rng.integers(-reach, reach, picked[rng.integers(2) :])))
        elif kind == "mask":
            span = int(rng.integers(3))
            key.append(np.asarray(rng.random(shape[axis : axis + span]) < 0.7))
            axis += span
        else:
            key.append(None if kind == "new" else ...)
        axis += kind in ("int", "slice", "array")
    return key[0] if len(key) == 1 else tuple(key)


def ours(key):
    if isinstance(key, tuple):
        return tuple(map(ours, key))
    return xp.asarray(key) if isinstance(key, np.ndarray) else key


BASIC = ["int", "slice", "slice", "new", "ellipsis"]
KINDS = {
    "basic": BASIC,
    "arrays": [*BASIC, "array", "array", "array"],
    "masks": [*BASIC, "array", "mask", "mask"],
}
SHAPES = [(), (5,), (0, 3), (4, 16), (3, 1, 4), (2, 3, 4, 2)]


@pytest.mark.parametrize("kinds", KINDS)
def test_random_keys_read_as_in_numpy(device, kinds):
    rng, valid = np.random.default_rng(1), 0
    for _ in range(600 if kinds == "basic" else 60):
        host = counting(SHAPES[rng.integers(len(SHAPES))])
        x, key = xp.asarray(host), random_key(rng, host.shape, KINDS[kinds])
        try:
            expected = host[key]
        except IndexError:
            with pytest.raises(IndexError):
                x[ours(key)]
        else:
            assert_same(x[ours(key)], expected, (host.shape, key))
            valid += 1
    assert valid > 30


@pytest.mark.parametrize("kinds", KINDS)
def test_random_keys_assign_as_in_numpy(device, kinds):
    rng, valid = np.random.default_rng(2), 0
    for _ in range(50):
        host = counting(SHAPES[rng.integers(len(SHAPES))])
        x, key = xp.asarray(host, copy=True), random_key(rng, host.shape, KINDS[kinds])
        try:
            shape = host[key].shape
        except IndexError:
            with pytest.raises(IndexError):
                x[ours(key)] = 0
        else:
            values = np.asarray(-counting(shape[rng.integers(2) :]))
            x[ours(key)], host[key] = xp.asarray(values), values
            valid += 1
        assert_same(x, host, (host.shape, key))
    assert valid > 25


@pytest.mark.parametrize(
    "key",
    [
        np.s_[[0, 1], :, [2, 3]],
        np.s_[:, [0, 1], [2, 3]],
        np.s_[0, :, [2, 3]],
        np.s_[:, 0, ..., [2, 3]],
        np.s_[:, [0, 1], None, [2, 3]],
        np.s_[:, True, [0, 2]],
        np.s_[[]],
        np.s_[[True, False]],
        np.s_[range(2), np.int8(1)],
        np.s_[:, np.array([[2], [0]], "uint8")],
    ],
    ids=str,
)
def test_index_axes_go_where_numpy_puts_them(real_device, key):
    host = counting((2, 3, 4))
    assert_same(xp.asarray(host)[key], host[key])


def test_views_in_any_layout_are_indexed_and_assigned(device):
    rng = np.random.default_rng(3)
    for _ in range(4):
        host, x = scrambled(rng, (3, 4, 5))
        mask, rows = rng.random((3, 4)) < 0.5, rng.integers(-4, 4, 6)
        assert_same(x[ours(mask)], host[mask])
        x[:, ours(rows)], host[:, rows] = -1, -1
        assert_same(x, host)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_each_size_of_element_moves(device, dtype):
    host = counting((5, 32), dtype)
    x = xp.asarray(host, copy=True)
    assert_same(x[[4, 0, 4]], host[[4, 0, 4]])
    assert_same(x[1, 2], host[1, 2])
    x[[1, 3]], host[[1, 3]] = x[3:], host[3:].copy()
    assert_same(x, host)


@pytest.mark.parametrize("dtype", DTYPES)
def test_small_and_large_assignments_store_a_number_alike(dtype, monkeypatch):
    def outcome(key, number):
        x = xp.zeros(2, dtype=dtype)
        try:
            x[key] = number
        except OverflowError:
            return None
        return str(x.tolist())

    limits = [65504, 65519.9, 65520, 2**63, 2**64, 10**400, 1e39, 1e-46, -np.inf, np.nan]
    numbers = [
        True,
        -1,
        -128,
        -129,
        255,
        2**24 + 1,
        2**60 + 2**36 + 1,
        -0.0,
        -2.9,
        1 + 2**-11 + 2**-30,
        *limits,
    ]
    calls = [(key, number) for key in (0, xp.asarray([0])) for number in numbers]
    direct = [outcome(*call) for call in calls]
    monkeypatch.setattr(small, "SMALL", -1)
    assert direct == [outcome(*call) for call in calls]


def test_vectors_that_overlap_with_any_steps(either_route):
    for step, other, start in itertools.product((1, 2, -1), (1, 3, -2), range(9, 14)):
        x, target, source = (
            xp.arange(30),
            np.s_[11 : 11 + 4 * step : step],
            np.s_[start : start + 4 * other : other],
        )
        expected = list(range(30))
        x[target], expected[target] = x[source], expected[source]
        assert x.tolist() == expected


def test_an_element_takes_an_array_of_one_element(either_route):
    x = xp.zeros(3)
    x[0], x[1] = xp.ones(()), xp.ones((1, 1))
    with pytest.raises(ValueError, match="broadcast"):
        x[2] = xp.ones(2)
    assert x.tolist() == [1, 1, 0]


def test_masks_on_the_cpu(either_route):
    host, rng = counting((4, 3, 5)), np.random.default_rng(6)
    x, host = xp.asarray(host, copy=True).mT, host.mT
    for shape in (), (4,), (4, 5), (4, 5, 3):
        mask = np.asarray(rng.random(shape) < 0.6)
        assert_same(x[ours(mask)], host[mask])
        assert xp.to_numpy(x[ours(mask)]).flags.c_contiguous
        x[ours(mask)] = host[mask] = -len(shape)
        assert_same(x, host)


def test_a_slice_is_a_view_and_an_element_is_a_copy(device):
    x = xp.arange(4)
    for _ in range(2):  # the second round takes the shortcut
        x[0], x[3] = x[3], x[0]
        assert sorted(x.tolist()) == [0, 1, 2, 3]
    part, cell = x[1:3], x[3, ...]
    part += 10
    cell += 20
    assert x.tolist() == [0, 11, 12, 23]


def test_of_repeated_indices_the_last_wins(device):
    count = 5000 if device is GPU_ON_HOST else 1 << 20  # enough for several threads
    indices = np.random.default_rng(4).integers(-7, 7, count)
    x = xp.zeros(7, dtype=xp.int64)
    x[xp.asarray(indices)] = xp.arange(count)
    assert x.tolist() == [np.flatnonzero(indices % 7 == n)[-1] for n in range(7)]


def test_a_gpu_gives_all_writers_of_an_element_the_last_value(monkeypatch):
    """The host runs a GPU's threads in order, which would hide a race."""
    written, run = [], gathering.run
    monkeypatch.setattr(gathering, "run", lambda op, xs, *rest: written.append(xs[-1]) or run(op, xs, *rest))
    xp.zeros(3, device=GPU_ON_HOST)[[2, 0, -1, 0, 1]] = [1, 2, 3, 4, 5]
    assert written[-1].tolist() == [3, 4, 3, 4, 5]


def test_overlapping_values_indices_and_masks_are_read_first(device):
    x = xp.arange(40)
    x[1:] = x[:-1]
    assert x.tolist() == [0, *range(39)]
    x = xp.arange(40)
    x[xp.arange(39, -1, -1)] = x
    assert x.tolist() == list(range(39, -1, -1))
    x[x] = xp.arange(100, 140)
    assert x.tolist() == list(range(139, 99, -1))
    flags = xp.ones(200, dtype=xp.bool)
    flags[flags[::-1]] = False
    assert not any(flags.tolist())


def test_an_in_place_operator_on_a_part(real_device):
    x = xp.zeros((2, 20_000))
    x[1] += 1
    x[0] = x[1]
    x[:, [0, 0]] += 1
    assert (x[:, :2].tolist(), float(xp.sum(x))) == ([[2, 1], [2, 1]], 40_002)


@pytest.mark.parametrize(
    ("key", "value", "error"),
    [
        ([0, 1, 4], 9, IndexError),
        ([0, -5], 9, IndexError),
        (np.array([0, 2**64 - 1], "uint64"), 9, IndexError),
        ([True, False], 9, IndexError),
        ([0, 1], [1, 2, 3], ValueError),
        ([True, False, True, False], [1, 2, 3], ValueError),
        (slice(1), [1, 2, 3], ValueError),
        (..., 128, OverflowError),
        ([0], [128], OverflowError),
        (..., 1j, TypeError),
        (..., "1", TypeError),
        (..., None, TypeError),
    ],
    ids=str,
)
def test_an_assignment_that_raises_changes_nothing(device, key, value, error):
    x = xp.arange(4, dtype=xp.int8)
    with pytest.raises(error):
        x[key] = value
    assert x.tolist() == [0, 1, 2, 3]


def test_assigned_values_are_converted_as_by_astype(real_device):
    x = xp.zeros(4, dtype=xp.int8)
    x[0], x[1:2], x[[2]], x[3] = -2.9, xp.asarray([[1e9]]), np.float64(7.5), True
    assert x.tolist() == [-2, 127, 7, 1]


@pytest.mark.parametrize("key", [0, [0], [True, False]], ids=str)
def test_read_only_and_broadcast_arrays_are_not_written(key):
    frozen = np.zeros(2)
    frozen.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        xp.asarray(frozen)[key] = 1
    with pytest.raises(ValueError, match="broadcast"):
        xp.broadcast_to(xp.zeros(()), (2,))[key] = 1


@pytest.mark.parametrize(
    ("key", "error", "message"),
    [
        (2, IndexError, "index 2 is out of range for an axis of size 2"),
        (10**30, IndexError, "out of range"),
        ((slice(None), [0, -4]), IndexError, "index -4 is out of range for an axis of size 3"),
        ((slice(0), [3]), IndexError, "index 3 is out of range"),
        (([0], slice(0), 0), IndexError, "Too many indices"),
        ((..., ...), IndexError, "one ellipsis"),
        (([0, 1], [0, 1, 2]), IndexError, "do not fit together"),
        (1.0, IndexError, "not float"),
        ([1.0], IndexError, "array of float32"),
        ("a", IndexError, "not str"),
        (["a"], IndexError, "not this list"),
        (slice(1.5), TypeError, "slice indices"),
        (slice(0, 1, 0), ValueError, "zero"),
    ],
    ids=str,
)
def test_bad_keys(device, key, error, message):
    x = xp.zeros((2, 3))
    assert x[0].shape == (3,)
    with pytest.raises(error, match=message):
        x[key]


def test_a_bad_index_is_named_when_the_plan_is_known(device):
    x = xp.arange(3)
    assert [x[xp.asarray([n])].item() for n in (1, -1)] == [1, 2]
    with pytest.raises(IndexError, match="index 7"):
        x[xp.asarray([7])]


def test_keys_and_values_on_another_device_are_refused():
    x, other = xp.zeros(3), xp.zeros(1, dtype=xp.int64, device="xpu:kl3")
    with pytest.raises(ValueError, match="to_device"):
        x[other]
    with pytest.raises(ValueError, match="to_device"):
        x[:1][other == 0]
    with pytest.raises(ValueError, match="to_device"):
        x[:1] = other


def test_iteration(real_device):
    assert [row.tolist() for row in xp.eye(2)] == [[1, 0], [0, 1]]
    with pytest.raises(TypeError, match="0-d"):
        iter(xp.zeros(()))


def test_each_kind_of_key_is_its_own_op():
    x, seen = xp.zeros(3), []
    mask = x > 0
    assert x[1:].shape == (2,)
    with observe(lambda call, proceed: seen.append((call.op.name, call.in_place)) or proceed()):
        x[1:], x[[0]], x[mask] = x[1:], x[[0]], x[mask]
    reads = [(f"__getitem__{kind}", False) for kind in ("", "[array]", "[mask]")]
    assert seen == reads + [(f"__setitem__{kind}", True) for kind in ("", "[array]", "[array]")]


def test_an_xpu_slices_a_dtype_that_it_cannot_gather():
    x = xp.asarray(counting((3,), "complex128"), device="xpu:kl2")
    assert x[1:].device == x.device
    with pytest.raises(xp.UnsupportedError, match="complex128"):
        x[[0]]


def test_take_and_take_along_axis(device):
    rng = np.random.default_rng(5)
    for _ in range(8):
        host = counting(random_shape(rng, least=1, sizes=(1, 2, 3, 16)))
        axis = int(rng.integers(-host.ndim, host.ndim))
        size = host.shape[axis]
        indices = rng.integers(-size, size, random_shape(rng, most=2))
        assert_same(xp.take(xp.asarray(host), xp.asarray(indices), axis=axis), np.take(host, indices, axis))
        shape = [5 if n == axis % host.ndim else rng.choice([1, each]) for n, each in enumerate(host.shape)]
        indices = rng.integers(-size, size, shape)
        taken = xp.take_along_axis(xp.asarray(host), xp.asarray(indices), axis=axis)
        assert_same(taken, np.take_along_axis(host, indices, axis))


def test_rows_at_odd_addresses_are_taken(device):
    host = counting((6, 9), "float32")
    assert_same(xp.take(xp.asarray(host)[:, :8], xp.asarray([1, 5, 2]), axis=0), host[[1, 5, 2], :8])


def test_embedding(device):
    weight, indices = counting((5, 8), "bfloat16"), np.array([[4, 0], [1, 4]], "int32")
    assert_same(embedding(xp.asarray(indices), xp.asarray(weight)), weight[indices])
    with pytest.raises(IndexError, match=r"index -1 .* are 0 to 4"):
        embedding(xp.asarray(-indices[:, :1] // 4), xp.asarray(weight))


def test_bad_input_to_take(device):
    x, indices = xp.zeros((2, 3)), xp.asarray([0, 3])
    for error, message, call in [
        (IndexError, "index 3", lambda: xp.take(x, indices, axis=-1)),
        (IndexError, "no elements", lambda: xp.take(x[:0], indices, axis=0)),
        (IndexError, "index 3", lambda: xp.take_along_axis(x, indices[:, None])),
        (IndexError, "do not fit", lambda: xp.take_along_axis(x, indices[None], axis=0)),
        (np.exceptions.AxisError, "axis 2", lambda: xp.take(x, indices, axis=2)),
        (ValueError, "needs an axis", lambda: xp.take(x, indices)),
        (ValueError, "as many dimensions", lambda: xp.take_along_axis(x, indices)),
        (TypeError, "integer dtype", lambda: xp.take(x, x[0], axis=0)),
        (TypeError, "asarray", lambda: xp.take(x, [0], axis=0)),
        (TypeError, "asarray", lambda: xp.take(x, 0, axis=0)),
    ]:
        with pytest.raises(error, match=message):
            call()
