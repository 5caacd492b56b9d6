"""Factorisations. All but `qr` raise `LinAlgError` for a matrix with NaN or an infinity."""

from typing import Literal, NamedTuple

from xplace import dtypes as dt
from xplace.core.array import Array
from xplace.core.dispatch import converted
from xplace.core.gate import gated
from xplace.core.keys import as_inexact
from xplace.kernels.ops import linalg as ops
from xplace.kernels.ops.op import Op
from xplace.linalg.library import call, check_matrices, finite, rounded, transposed, widened


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def _of_square(op: Op, x: Array) -> list[Array]:
    check_matrices(op, x, square=True)
    return call(op, op.name, finite(op, x))


def _complex(results: list[Array]) -> list[Array]:
    """NumPy gives real arrays if all eigenvalues happen to be real."""
    return [converted(x, dt.complex_of(x.dtype), x.device) for x in results]


@gated(ops.CHOLESKY, as_inexact(ops.CHOLESKY))
def cholesky(x: Array, /, *, upper: bool = False) -> Array:
    """The lower triangular L for which `L @ conj(L.mT)` is `x`, or with `upper` its conjugate transpose.

    It uses that triangle of `x`, and raises `LinAlgError` unless `x` is positive definite.
    """
    check_matrices(ops.CHOLESKY, x, square=True)
    (factor,) = _of_square(ops.CHOLESKY, transposed(x) if upper else x)
    return rounded(transposed(factor) if upper else factor, x.dtype)


@gated(ops.EIG, as_inexact(ops.EIG))
def eig(x: Array, /) -> EigResult:
    """The eigenvalues, in no set order, and the unit eigenvectors as columns. Both are complex."""
    return EigResult(*_complex(_of_square(ops.EIG, x)))


@gated(ops.EIGVALS, as_inexact(ops.EIGVALS))
def eigvals(x: Array, /) -> Array:
    """The complex eigenvalues, in no set order."""
    return _complex(_of_square(ops.EIGVALS, x))[0]


@gated(ops.EIGH, as_inexact(ops.EIGH))
def eigh(x: Array, /) -> EigResult:
    """The rising eigenvalues and the eigenvectors of a Hermitian matrix, given by its lower triangle."""
    return EigResult(*[rounded(result, x.dtype) for result in _of_square(ops.EIGH, x)])


@gated(ops.EIGVALSH, as_inexact(ops.EIGVALSH))
def eigvalsh(x: Array, /) -> Array:
    """The rising eigenvalues of a Hermitian matrix, given by its lower triangle."""
    return rounded(_of_square(ops.EIGVALSH, x)[0], x.dtype)


@gated(ops.QR, as_inexact(ops.QR))
def qr(x: Array, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """Q with orthonormal columns and upper triangular R, whose product is `x`. "complete" makes Q square."""
    check_matrices(ops.QR, x)
    if mode not in ("reduced", "complete"):
        raise ValueError(f'qr\'s mode is "reduced" or "complete", not {mode!r}.')
    return QRResult(*[rounded(result, x.dtype) for result in call(ops.QR, "qr", widened(x), mode=mode)])


@gated(ops.SVD, as_inexact(ops.SVD))
def svd(x: Array, /, *, full_matrices: bool = True) -> SVDResult:
    """U, the falling singular values S, and Vh. With `full_matrices`, U and Vh are square."""
    check_matrices(ops.SVD, x)
    results = call(ops.SVD, "svd", finite(ops.SVD, x), full_matrices=bool(full_matrices))
    return SVDResult(*[rounded(result, x.dtype) for result in results])


def singular_values(op: Op, x: Array) -> Array:
    """Not yet rounded to half precision."""
    check_matrices(op, x)
    return call(op, "svd", finite(op, x), compute_uv=False)[0]


@gated(ops.SVDVALS, as_inexact(ops.SVDVALS))
def svdvals(x: Array, /) -> Array:
    """The singular values, largest first."""
    return rounded(singular_values(ops.SVDVALS, x), x.dtype)
