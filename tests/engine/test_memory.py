"""Buffers, foreign arrays and sizes."""

import gc
import sys
import weakref

import numpy as np
import pytest

import xplace as xp
from tests.support import assert_same_bits, run_python

MIB = 1 << 20


@pytest.fixture
def pool():
    limit = xp.memory_pool.limit
    xp.memory_pool.empty()
    yield xp.memory_pool
    xp.memory_pool.limit = limit


def address(x):
    return xp.to_numpy(x).ctypes.data


def test_a_dead_results_buffer_is_used_again(pool):
    first = address(xp.ones(MIB))
    assert address(xp.ones(MIB - 99)) == first
    assert pool.nbytes == 4 * MIB


@pytest.mark.parametrize(
    "view", [xp.to_numpy, lambda x: np.asarray(x)[5:], np.from_dlpack, lambda x: memoryview(np.asarray(x))]
)
def test_a_view_that_outlives_its_array_keeps_the_buffer(view, pool):
    kept = view(xp.full(MIB, 7.0))
    others = [xp.zeros(MIB) for _ in range(3)]
    pool.empty()
    assert np.all(np.asarray(kept) == 7)
    assert len({address(x) for x in others}) == 3


def test_the_pool_stays_within_its_limit(pool):
    pool.limit = 10 * MIB
    results = [xp.full(size * MIB // 4, float(size)) for size in (1, 2, 3, 4, 5, 16, 2)]
    assert 0 < pool.nbytes <= 10 * MIB
    assert [float(xp.max(x)) for x in results] == [1, 2, 3, 4, 5, 16, 2]
    buffer = weakref.ref(xp.to_numpy(results.pop()).base)
    pool.limit = 0
    assert (pool.nbytes, buffer()) == (0, None)
    with pytest.raises(ValueError, match="0 or more"):
        pool.limit = -1


@pytest.mark.parametrize("size", [5, MIB])
def test_calls_leak_no_references_even_when_they_fail(size):
    x, zeros = xp.ones(size, dtype=xp.int32), xp.zeros(size, dtype=xp.int32)

    def counts():
        for _ in range(20):
            x // x
            with pytest.raises(ZeroDivisionError):
                x // zeros
        gc.collect()
        return [
            sys.getrefcount(item) for item in (x, x._data, x._spec, xp.int32, xp.Array)
        ], xp.memory_pool.nbytes

    assert counts() == counts()


@pytest.mark.parametrize("dtype", [xp.bfloat16, xp.float32, xp.float64], ids=str)
def test_results_too_large_for_the_cache_are_whole(dtype):
    """Those are stored past the cache, with a head and a tail on each row that does not start aligned."""
    row = (np.arange(4099) % 7).astype(dtype)
    column = (np.arange(33 * MIB // row.nbytes) % 5).astype(dtype)[:, None]
    result = xp.to_numpy(xp.asarray(row) + xp.asarray(column))
    assert all(np.all(result[start::5] == row + dtype.type(start)) for start in range(5))


def test_foreign_arrays(tmp_path):
    values = np.arange(600, dtype=np.float64).reshape(20, 30)
    unaligned = np.zeros(values.nbytes + 1, np.uint8)[1:].view(np.float64).reshape(20, 30)
    unaligned[...] = values
    np.save(tmp_path / "values.npy", values)
    mapped = np.load(tmp_path / "values.npy", mmap_mode="r")
    for foreign in unaligned, mapped, values.astype(">f8"), np.asfortranarray(values):
        x = xp.asarray(foreign)
        assert_same_bits(x + x, 2 * values)
        assert_same_bits(xp.sum(x, axis=0), values.sum(axis=0))


def test_read_only_and_broadcast_arrays_are_never_written():
    frozen = np.ones(4, np.float32)
    x = xp.asarray(frozen.copy())
    x += 1  # the same plan, now cached
    frozen.flags.writeable = False
    x = xp.asarray(frozen)
    with pytest.raises(ValueError, match="read-only"):
        x += 1
    x = xp.asarray(np.lib.stride_tricks.as_strided(frozen.copy(), (3, 4), (0, 4)))
    with pytest.raises(ValueError, match="share memory"):
        x += 1
    assert frozen.tolist() == [1] * 4


@pytest.mark.filterwarnings("ignore:Setting the shape")
def test_reshaping_the_source_or_an_export_leaves_the_array_alone():
    source = np.arange(6, dtype=np.int64)
    x = xp.asarray(source)
    source.shape = xp.to_numpy(x).shape = (2, 3)
    assert (x + 1).tolist() == [1, 2, 3, 4, 5, 6]
    assert xp.to_numpy(x).shape == (6,)


def test_a_proxy_of_an_array_is_refused_and_not_read():
    x = xp.ones(3)
    x + x
    with pytest.raises(TypeError, match="wraps an xplace array"):
        x + weakref.proxy(x)


def test_more_than_two_to_the_31_elements():
    count = 2**31 + 77
    host = np.zeros(count, np.int8)  # pages that are only read take no memory
    host[-1] = 5
    x = xp.asarray(host)
    assert (int(xp.sum(x)), int(xp.argmax(x))) == (5, count - 1)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc and needs RLIMIT_AS")
def test_memory_stays_flat_and_survives_a_cap():
    output = run_python("""
        import resource, numpy as np, xplace as xp

        def used(field):
            return int(open("/proc/self/statm").read().split()[field]) * resource.getpagesize()

        host = np.ones(30_000, np.float32)
        def churn(sizes):
            for size in sizes:
                xp.asarray(host[:size]) * 2
        xp.ones(1 << 22) + 1
        churn(range(1, 17_000))
        before = used(1)
        churn(range(17_000, 30_000))
        print(used(1) - before < 8 << 20)

        resource.setrlimit(resource.RLIMIT_AS, (used(0) + (200 << 20), resource.RLIM_INFINITY))
        for size in 1 << 28, 1 << 50, 1 << 62:
            try:
                xp.ones(size)
            except (MemoryError, ValueError) as error:
                print(type(error).__name__)
        print([int(xp.sum(xp.ones(millions << 20))) >> 20 for millions in (20, 24, 28)])
    """)
    assert output.split("\n") == ["True", "MemoryError", "MemoryError", "ValueError", "[20, 24, 28]"]
