import numpy as np
import pytest

import xplace as xp
from xplace.testing import compare, compare_files, record, xpu_precision

X = np.random.default_rng(0).normal(size=(6, 6)).astype(np.float32)
EYE = np.eye(6, dtype=np.float32)


def through_matmul(x, device, product=xp.matmul):
    """A product with the identity shows what became of each element."""
    with xpu_precision():
        return np.asarray(
            product(xp.asarray(x, device=device), xp.asarray(EYE.astype(x.dtype), device=device))
        )


def in_place(x, y):
    alias = x
    x @= y
    return alias


@pytest.mark.parametrize("product", [xp.matmul, in_place, lambda x, y: xp.tensordot(x, y, axes=1)])
def test_kl3_keeps_the_ten_bits_that_float16_has(product):
    assert np.array_equal(through_matmul(X, "xpu:kl3", product), X.astype(np.float16).astype(np.float32))


def test_kl2_loses_what_is_small_beside_the_largest_element():
    x = X.copy()
    x[0, 0] = 32767
    assert np.array_equal(through_matmul(x, "xpu:kl2"), np.rint(x))


def test_the_model_is_opt_in_and_leaves_other_devices_and_dtypes_alone():
    assert np.array_equal(xp.asarray(X, device="xpu:kl2") @ xp.asarray(EYE, device="xpu:kl2"), X)
    assert np.array_equal(through_matmul(X, "cpu"), X)
    assert np.array_equal(through_matmul(X.astype(np.float16), "xpu:kl3"), X.astype(np.float16))


def test_comparisons_show_what_survives_and_call_it_an_estimate(tmp_path):
    x = X.copy()
    x[0, 0] = 1e5

    def lower_rows(x):
        return (x @ x.T)[1:, 1:] * 2

    with xpu_precision():
        comparison = compare(lower_rows, x, devices=["xpu:kl2", "xpu:kl3"], tolerance=0.01)
        for device in "cpu", "xpu:kl2":
            with record(tmp_path / device[:3]):
                lower_rows(xp.asarray(x, device=device))
    assert [run.ok for run in comparison.runs] == [False, True]
    assert "no card has confirmed" in str(comparison)
    assert "no card has confirmed" in str(compare_files(tmp_path / "cpu", tmp_path / "xpu"))
