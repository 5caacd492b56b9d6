"""Our arrays as Dask's chunks, on a cluster of two processes."""

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

import xplace as xp
import xplace.dask

VALUES = np.random.default_rng(0).normal(size=(6, 8))


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "dashboard_address": None, "preload": [xplace.dask.__name__]}
    with LocalCluster(n_workers=2, host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        yield client


def test_chunks_stay_on_their_device(client, place):
    def computed(values):
        x = da.from_array(values, chunks=(3, 4))
        results = da.tanh(x) / 2, x - x.mean(axis=0), x.max(), x @ x.T, x[[5, 0], 1:].T, x.rechunk((2, 8))
        return da.compute(*results)

    place.assert_same_results(computed, VALUES)


def test_a_variance_and_a_scan(client):
    x = da.from_array(xp.asarray(VALUES), chunks=(3, 4))
    spread, running = da.compute(x.std(axis=1), x.cumsum(axis=0))
    np.testing.assert_allclose(xp.to_numpy(spread), VALUES.std(axis=1))
    np.testing.assert_allclose(xp.to_numpy(running), VALUES.cumsum(axis=0))


def test_a_workers_refusal_reaches_the_client(client):
    x = da.from_array(xp.asarray(VALUES, dtype=xp.bfloat16, device="xpu:kl2"), chunks=3)
    with pytest.raises(xp.UnsupportedError) as refusal:
        (x / x).compute()
    assert (refusal.value.op, refusal.value.dtype, refusal.value.device) == ("divide", xp.bfloat16, "xpu:kl2")


def test_fallback_is_chosen_inside_the_task(client):
    def divided(chunk):
        with xp.cpu_fallback():
            return chunk / 2

    x = da.from_array(xp.asarray(VALUES, device="xpu:kl2"), chunks=(3, 8))
    halves = client.gather([client.submit(divided, chunk) for chunk in client.compute([*x.blocks])])
    assert all(half.device == "xpu:kl2" for half in halves)
    np.testing.assert_array_equal(np.vstack(halves), VALUES / 2)
    with xp.cpu_fallback(), pytest.raises(xp.UnsupportedError, match="float64"):
        (x / 2).compute()
