"""Factorisations and solvers, judged by the identities that define them and by known answers."""

import numpy as np
import pytest

import xplace as xp
from xplace import linalg

DTYPES = [xp.float32, xp.float64, xp.complex64]
each_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=str)
each_batch = pytest.mark.parametrize("batch", [(), (2, 3)], ids=str)


def sample(shape, dtype, seed=0):
    real, imag = np.random.default_rng(seed).normal(size=(2, *shape))
    return (real + 1j * imag if dtype.kind == "c" else real).astype(dtype)


def adjoint(a):
    return np.asarray(a).conj().swapaxes(-1, -2)


def positive_definite(batch, dtype):
    a = sample((*batch, 4, 4), dtype)
    return a @ adjoint(a) + np.eye(4, dtype=dtype)


def assert_near(actual, expected, dtype):
    actual = np.asarray(actual)
    np.testing.assert_allclose(actual, np.broadcast_to(expected, actual.shape), 0, 200 * np.finfo(dtype).eps)


@each_dtype
@each_batch
def test_cholesky_reads_one_triangle(real_device, dtype, batch):
    a = positive_definite(batch, dtype)
    lower = np.asarray(linalg.cholesky(xp.asarray(np.tril(a))))
    upper = linalg.cholesky(xp.asarray(np.triu(a)), upper=True)
    assert lower.dtype == dtype and not np.triu(lower, 1).any()
    assert_near(lower @ adjoint(lower), a, dtype)
    assert_near(upper, adjoint(lower), dtype)


@each_dtype
@each_batch
def test_eigh(real_device, dtype, batch):
    a = positive_definite(batch, dtype)
    result = linalg.eigh(xp.asarray(np.tril(a)))
    values, vectors = np.asarray(result.eigenvalues), np.asarray(result.eigenvectors)
    assert (values.dtype, vectors.dtype) == (a.real.dtype, dtype) and (np.diff(values) > 0).all()
    assert_near(vectors * values[..., None, :] @ adjoint(vectors), a, dtype)
    assert_near(linalg.eigvalsh(xp.asarray(a)), values, dtype)


@each_dtype
@each_batch
def test_eig(real_device, dtype, batch):
    a = sample((*batch, 4, 4), dtype)
    values, vectors = map(np.asarray, linalg.eig(xp.asarray(a)))
    assert values.dtype == vectors.dtype == np.result_type(dtype, np.complex64)
    assert_near(a @ vectors, vectors * values[..., None, :], dtype)
    assert_near((abs(vectors) ** 2).sum(axis=-2), 1, dtype)
    assert_near(np.asarray(linalg.eigvals(xp.asarray(a))).sum(axis=-1), a.trace(0, -2, -1), dtype)


def test_real_eigenvalues_are_complex_too(real_device):
    values = linalg.eigvals(xp.asarray([[2, 1], [0, 3]]))
    assert values.dtype == xp.complex64 and set(values.tolist()) == {2, 3}


@each_dtype
@pytest.mark.parametrize("shape", [(5, 3), (2, 3, 5)], ids=str)
@pytest.mark.parametrize("full", [False, True])
def test_qr_and_svd(real_device, dtype, shape, full):
    a, (m, n) = sample(shape, dtype), shape[-2:]
    q, r = map(np.asarray, linalg.qr(xp.asarray(a), mode="complete" if full else "reduced"))
    u, s, vh = map(np.asarray, linalg.svd(xp.asarray(a), full_matrices=full))
    assert q.shape[-1] == u.shape[-1] == (m if full else 3) and vh.shape[-2] == (n if full else 3)
    assert not np.tril(r, -1).any() and (np.diff(s) < 0).all() and s.dtype == a.real.dtype
    for columns in q, u, adjoint(vh):
        assert_near(adjoint(columns) @ columns, np.eye(columns.shape[-1]), dtype)
    assert_near(q @ r, a, dtype)
    assert_near(u[..., :3] * s[..., None, :] @ vh[..., :3, :], a, dtype)
    assert_near(linalg.svdvals(xp.asarray(a)), s, dtype)


@each_dtype
@pytest.mark.parametrize(
    "batch, right, result",
    [((), (4,), (4,)), ((4,), (4,), (4, 4)), ((), (3, 4, 2), (3, 4, 2)), ((2, 1), (3, 4, 1), (2, 3, 4, 1))],
)
def test_solve_and_inv(real_device, dtype, batch, right, result):
    a, b = positive_definite(batch, dtype), sample(right, dtype, 1)
    x = np.asarray(linalg.solve(xp.asarray(a), xp.asarray(b)))
    assert (x.shape, x.dtype) == (result, dtype)
    assert_near(np.matvec(a, x) if b.ndim == 1 else a @ x, b, dtype)
    assert_near(a @ np.asarray(linalg.inv(xp.asarray(a))), np.eye(4), dtype)


def test_determinants(real_device):
    x = xp.asarray([[[1, 2], [3, 4]], [[1, 2], [2, 4]], [[0, 3], [-1, 0]]])
    assert_near(linalg.det(x), [-2, 0, 3], xp.float32)
    result = linalg.slogdet(x)
    assert result.sign.tolist() == [-1, 0, 1]
    assert_near(result.logabsdet, [np.log(2), -np.inf, np.log(3)], xp.float32)
    assert float(linalg.det(xp.eye(3) * 1e30)) == np.inf


@each_dtype
def test_pinv_and_rank_of_a_deficient_matrix(real_device, dtype):
    a = sample((2, 5, 2), dtype) @ sample((2, 2, 4), dtype, 1)
    inverse = np.asarray(linalg.pinv(xp.asarray(a)))
    assert_near(a @ inverse @ a, a, dtype)
    assert_near(inverse @ a @ inverse, inverse, dtype)
    assert_near(a @ inverse, adjoint(a @ inverse), dtype)
    assert linalg.matrix_rank(xp.asarray(a)).tolist() == [2, 2]


def test_rtol_is_relative_to_each_largest_singular_value(real_device):
    x = xp.asarray(np.diag([8.0, 2.0, 0.5]) * np.array([1, 100])[:, None, None])
    assert linalg.matrix_rank(x, rtol=0.1).tolist() == [2, 2]
    assert linalg.matrix_rank(x, rtol=xp.asarray([0.01, 0.5])).tolist() == [3, 1]
    assert_near(linalg.pinv(x[0], rtol=0.1), np.diag([0.125, 0.5, 0]), xp.float64)
    assert not xp.any(linalg.pinv(xp.zeros((2, 3))))


SQUARE = ["cholesky", "det", "eigh", "eigvalsh", "inv", "slogdet"]
ANY_SHAPE = ["pinv", "qr", "svd", "svdvals"]


def results_of(name, x):
    result = getattr(linalg, name)(x)
    return result if isinstance(result, tuple) else [result]


@pytest.mark.parametrize("dtype", [xp.float16, xp.bfloat16], ids=str)
@pytest.mark.parametrize("name", SQUARE + ANY_SHAPE)
def test_half_precision_is_float32_rounded_once(real_device, name, dtype):
    a = positive_definite((), xp.float32).astype(dtype)
    wide = results_of(name, xp.asarray(a.astype(np.float32)))
    for actual, expected in zip(results_of(name, xp.asarray(a)), wide, strict=True):
        np.testing.assert_array_equal(np.asarray(actual), np.asarray(expected).astype(dtype), strict=True)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (2, 0, 0)], ids=str)
@pytest.mark.parametrize("name", [*SQUARE, *ANY_SHAPE, "eig"])
def test_empty_input(real_device, name, shape):
    expected = getattr(np.linalg, name)(np.ones(shape, np.complex64))
    actual = results_of(name, xp.ones(shape, dtype=xp.complex64))
    for ours, theirs in zip(actual, expected if isinstance(expected, tuple) else [expected], strict=True):
        np.testing.assert_array_equal(np.asarray(ours), theirs)
        assert ours.shape == theirs.shape


@pytest.mark.parametrize("name", ["cholesky", "eig", "eigh", "eigvalsh", "matrix_rank", "pinv", "svd"])
@pytest.mark.parametrize("value", [xp.nan, xp.inf])
def test_what_is_not_finite_is_refused(real_device, name, value):
    with pytest.raises(linalg.LinAlgError, match=f"{name} needs finite numbers"):
        results_of(name, xp.asarray([[1, 0, 0], [0, value, 0], [0, 0, 1]]))


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda x: linalg.inv(x), linalg.LinAlgError, "the matrix is singular"),
        (lambda x: linalg.inv(xp.stack([xp.eye(2), x])), linalg.LinAlgError, "of the stack is singular"),
        (lambda x: linalg.solve(x, x[0]), linalg.LinAlgError, "singular"),
        (lambda x: linalg.matrix_power(x, -1), linalg.LinAlgError, "singular"),
        (lambda x: linalg.cholesky(-x), linalg.LinAlgError, "not positive definite"),
        (lambda x: linalg.det(x[:1]), linalg.LinAlgError, r"\(\.\.\., M, M\), not the shape \(1, 2\)"),
        (lambda x: linalg.svd(x[0]), linalg.LinAlgError, "needs matrices"),
        (lambda x: linalg.solve(x, xp.ones(3)), ValueError, "right side"),
        (lambda x: linalg.solve(x, xp.ones(())), ValueError, "right side"),
        (lambda x: linalg.qr(x, mode="raw"), ValueError, "reduced"),
        (lambda x: linalg.inv(np.eye(2)), TypeError, "not numpy.ndarray"),
        (lambda x: linalg.solve(x, xp.ones(2, device="xpu:kl3")), ValueError, "to_device"),
        (lambda x: linalg.inv(xp.astype(x, xp.float8_e5m2)), xp.UnsupportedError, "float8_e5m2"),
    ],
)
def test_bad_input_is_named(real_device, call, error, message):
    with pytest.raises(error, match=message):
        call(xp.ones((2, 2)))


def test_an_xpu_factors_only_under_fallback():
    x = xp.asarray([[3.0, 0.0], [0.0, 4.0]], device="xpu:kl3")
    with xp.cpu_fallback():
        values = linalg.svd(x).S
    assert (values.device, values.tolist()) == ("xpu:kl3", [4, 3])
    with pytest.raises(xp.UnsupportedError, match="svd does not support float32"):
        linalg.svd(x)
