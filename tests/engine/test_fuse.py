import asyncio
import math
from collections import namedtuple

import numpy as np
import pytest

import xplace as xp
from tests.support import assert_same_bits, placed
from xplace.kernels.loops import map as map_loops


def normal(shape, dtype="float32", seed=0):
    return xp.asarray(np.random.default_rng(seed).standard_normal(shape).astype(dtype))


def chain(x, y, a):
    return xp.where(x > y, (x * a + y) / (y * y + 1), xp.abs(x) - 0.1)


@pytest.fixture
def launches(monkeypatch):
    """The number of launches in each program that the CPU runs, among those that it loads from now on."""
    counts, kind = [], type(xp.device("cpu"))
    load = kind.load

    def counting(device, program, operands):
        executable = load(device, program, operands)
        return lambda *args: counts.append(len(program.launches)) or executable(*args)

    monkeypatch.setattr(kind, "load", counting)
    return counts


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "float64"])
def test_a_chain_has_the_bits_of_numpy_and_of_its_ops(engine, dtype):
    x, y = normal((5, 37), dtype), normal(37, dtype, 1)
    fused = xp.fuse(chain)(x, y, 1.5)
    assert_same_bits(fused, chain(x, y, 1.5))
    x, y, number = np.asarray(x), np.asarray(y), np.dtype(dtype).type
    expected = np.where(x > y, (x * number(1.5) + y) / (y * y + number(1)), np.abs(x) - number(0.1))
    assert_same_bits(fused, expected)


def test_a_chain_and_its_reduction_are_one_launch(launches):
    x, y = normal((3, 211)), normal(211, seed=1)
    xp.fuse(chain)(x, y, 2.0)
    xp.fuse(lambda x, y: xp.sum(xp.exp(x - y) * 2, axis=1))(x, y)
    assert launches == [1, 1]


def test_other_numbers_and_sizes_compile_nothing():
    fused = xp.fuse(chain)
    fused(normal(100), normal(100), 1.0)
    kernels = map_loops._kernel.cache_info().misses
    results = [
        fused(normal(size), normal(size, seed=1), a) for size, a in [(100, 2.5), (5003, -3.0), (77, 4)]
    ]
    assert map_loops._kernel.cache_info().misses == kernels
    assert_same_bits(results[1], chain(normal(5003), normal(5003, seed=1), -3.0))


STEPS = [
    lambda a, b: a + b,
    lambda a, b: a * 0.75 - b,
    lambda a, b: xp.maximum(a, b),
    lambda a, b: xp.astype(a, xp.float16) * b,
    lambda a, b: xp.where(a < b, a, 2),
    lambda a, b: xp.astype(a * 9, xp.int32) % 5 + b,
]


@pytest.mark.parametrize("seed", range(16))
def test_random_programs_on_random_layouts_keep_their_bits_and_layout(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.choice([2, 7, 70], 3))

    def operand():
        order = rng.permutation(3) if rng.random() < 0.3 else np.arange(3)
        sizes = [shape[axis] if rng.random() < 0.75 else 1 for axis in order]
        values = rng.standard_normal(sizes).astype(np.float32).transpose(np.argsort(order))
        return placed(values[::-1] if rng.random() < 0.2 else values, "cpu")

    steps = [(STEPS[rng.integers(len(STEPS))], *rng.integers(3 + n, size=2)) for n in range(3)]
    axes = tuple(np.flatnonzero(rng.random(3) < 0.6).tolist())
    closing = [None, xp.sum, xp.var, xp.max][seed % 4]

    def program(*values):
        for step, a, b in steps:
            values = (*values, step(values[a] + values[-1], values[b]))
        return closing(values[-1], axis=axes) if closing else values[-1]

    operands = [operand() for _ in range(3)]
    fused, plain = xp.fuse(program)(*operands), program(*operands)
    assert_same_bits(fused, plain)
    assert np.asarray(fused).strides == np.asarray(plain).strides


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_a_sum_over_broadcast_operands_keeps_its_order(engine, axis):
    def spread(x, centre):
        return xp.sum(xp.square(x - centre), axis=axis)

    x, centre = normal((90, 130)), normal(130, seed=1)
    assert_same_bits(xp.fuse(spread)(x, centre), spread(x, centre))


def test_python_runs_on_each_call():
    state = {"scale": 2.0, "shift": xp.ones(3)}

    @xp.fuse
    def scaled(x, power, *, negate=False):
        y = x * (state["scale"] * math.sqrt(power)) + state["shift"]
        return -y if negate else y

    assert scaled(xp.ones(3), 4).tolist() == [5] * 3
    state.update(scale=3.0, shift=xp.zeros(3))
    assert scaled(x=xp.ones(3), power=9, negate=True).tolist() == [-9] * 3


def test_containers_views_nesting_and_ops_after_a_reduction():
    pair = namedtuple("pair", "a b")
    inner = xp.fuse(lambda x: x * x)

    def program(x):
        step = inner(x[1:] - x[:-1])
        return pair({"same": x, "unit": x / xp.sqrt(xp.sum(inner(x)))}, [step, 7])

    x = xp.asarray([1.0, 2.0, 2.0, 4.0])
    result = xp.fuse(program)(x)
    assert result.a["same"] is x
    assert_same_bits(result.a["unit"], np.float32([1, 2, 2, 4]) / np.float32(5))
    assert (result.b[0].tolist(), result.b[1]) == ([1, 0, 4], 7)


def test_library_ops_and_paddles_broadcasting_run_between_kernels():
    def program(z, rows):
        return xp.divide_raw(xp.abs(xp.exp(z * 1j) + 2), rows, axis=0) + 1

    z, rows = xp.astype(normal((3, 3)), xp.complex64), normal(3, seed=1)
    assert_same_bits(xp.fuse(program)(z, rows), program(z, rows))


def test_in_place_on_own_values_reaches_every_name():
    @xp.fuse
    def program(x):
        y = other = x * 2
        before = y + 0
        y += 1
        total = xp.sum(y)
        total *= 2
        return before, other, total

    assert [x.tolist() for x in program(xp.asarray([1, 2]))] == [[2, 4], [3, 5], 16]


@pytest.mark.parametrize("wrap", [xp.fuse, lambda function: function])
def test_a_wider_float_is_rounded_once_into_the_target(wrap):
    def program(x, y):
        total = x * 1
        total += y
        return total

    x, y = normal(99), normal(99, "float64", 1)
    assert_same_bits(wrap(program)(x, y), (np.asarray(x) + np.asarray(y)).astype(np.float32))


def _add_to_argument(x):
    x += 1


def _assign(x):
    (x * 2)[0] = 1


def _widen_in_place(x):
    y = x * 2
    y += xp.astype(x, xp.float64)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x if xp.sum(x) > 0 else -x, "For a branch on values, use where"),
        (lambda x: float(x[0, 0]), "needs an array's values"),
        (lambda x: np.asarray(x + 1), "needs an array's values"),
        (lambda x: x @ x, "takes elementwise ops and reductions"),
        (lambda x: xp.sort(x + 1), "takes elementwise ops and reductions"),
        (lambda x: xp.cumulative_sum(x, axis=0), "cumulative_sum cannot be fused"),
        (lambda x: (x + 1)[0], "Only the arguments"),
        (_add_to_argument, "made outside it"),
        (_assign, "takes elementwise ops and reductions"),
        (lambda x: sum([x] * 600), "at most 512 ops"),
    ],
)
def test_what_cannot_be_fused_is_explained(function, message):
    x = xp.ones((2, 2))
    with pytest.raises(xp.FuseError, match=message):
        xp.fuse(function)(x)
    assert x.tolist() == [[1, 1], [1, 1]]


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda x: x // (x - 1), ZeroDivisionError),
        (lambda x: x + 300, OverflowError),
        (lambda x: x + xp.ones(3, dtype=xp.int8), ValueError),
        (lambda x: x + xp.ones(2, device="xpu:kl3"), ValueError),
        (_widen_in_place, TypeError),
    ],
)
def test_bad_input_raises_what_it_does_unfused(function, error):
    x = xp.asarray([1, 2], dtype=xp.int8)
    with pytest.raises(error) as plain:
        function(x)
    with pytest.raises(error) as fused:
        xp.fuse(function)(x)
    assert str(fused.value) == str(plain.value)


@pytest.mark.parametrize("key", [slice(None), [0]])
def test_a_write_that_a_put_off_op_would_see_is_refused(key):
    shift = xp.ones(2)

    @xp.fuse
    def program(x):
        y = x + shift
        shift[key if isinstance(key, slice) else xp.asarray(key)] = 5.0
        return y

    with pytest.raises(xp.FuseError, match="also reads"):
        program(xp.ones(2))
    assert shift.tolist() == [1, 1]


def test_a_value_that_outlives_its_call_is_refused():
    kept = []
    xp.fuse(lambda x: kept.append(x + 1))(xp.ones(2))
    for use in (lambda: kept[0] * 2, kept[0].tolist, lambda: xp.fuse(lambda x: x + kept[0])(xp.ones(2))):
        with pytest.raises(xp.FuseError, match="has ended"):
            use()


def test_each_op_is_gated():
    fused = xp.fuse(lambda x: (x + x) * x)
    x = xp.ones(4, dtype=xp.bfloat16, device="xpu:kl2")
    with xp.cpu_fallback():
        assert fused(x).device == "xpu:kl2"
    with pytest.raises(xp.UnsupportedError, match="multiply does not support bfloat16"):
        fused(x)


def test_each_op_is_audited():
    fused, x = xp.fuse(lambda x: x * x / x), xp.ones(4, dtype=xp.bfloat16)
    fused(x)
    with xp.audit("xpu:kl2") as report:
        fused(x)
    assert {(f.kernel, f.verdict) for f in report.findings} == {("multiply", "fallback"), ("divide", "fails")}


def test_a_coroutine_is_refused():
    async def later(x):
        await asyncio.sleep(0)
        return x

    with pytest.raises(TypeError, match="plain function"):
        xp.fuse(later)
